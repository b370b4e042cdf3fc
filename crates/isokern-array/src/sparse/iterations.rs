//! One iteration of each solver. Their scalars stay on the device, so each waits only for its [`Status`].

use isokern_lang::{Float, Number};
use isokern_runtime::Result;

use super::{Operator, Outcome, Scalar};
use crate::function::stateless;
use crate::{Array, Expr, assign, invalid, zip};

pub(super) struct System<'a, T> {
    pub operator: &'a dyn Operator<T>,
    pub inverse_diagonal: Option<Array<T>>,
}

pub(super) struct Status {
    /// Of the residual.
    pub norm: f64,
    pub failure: Option<Outcome>,
}

/// Improves the correction, which starts at zero.
pub(super) type Iteration<'a, T> = Box<dyn FnMut(&mut Array<T>) -> Result<Status> + 'a>;

stateless! {
    InnerProducts[T: Scalar] |(a, b, c): (T, T, T)| -> [T; 2] { [a.__conjugate() * b, c.__conjugate() * b] }
    SumOfPairs[T: Scalar] |(a, b): ([T; 2], [T; 2])| -> [T; 2] { [a[0] + b[0], a[1] + b[1]] }
    + COMMUTES
    First[T: Scalar] |pair: [T; 2]| -> T { pair[0] }
    Second[T: Scalar] |pair: [T; 2]| -> T { pair[1] }
    Gathered[T: Scalar] |(a, b, c, d): (T, T, T, T)| -> [T; 4] { [a, b, c, d] }

    /// A step whose length is zero or no number is not taken, so that the iterate survives a failure.
    Advance[T: Scalar] |(from, length, direction): (T, T, T)| -> T {
        if length.__is_usable() { from + length * direction } else { from }
    }
}

/// The inner products of `a` and of `c` with `b`, with no axes.
fn inner_products<T: Scalar>(a: &Expr<T>, b: &Array<T>, c: &Expr<T>) -> Result<(Expr<T>, Expr<T>)> {
    let products = zip::<(T, T, T)>((a, b, c)).map(InnerProducts);
    let sums = products.reduce_axis(Vec::from_iter(0..b.ndim()), [T::default(); 2], SumOfPairs)?;
    Ok((sums.map(First), sums.map(Second)))
}

fn advanced<T: Scalar>(from: &Array<T>, length: &Expr<T>, direction: Expr<T>) -> Expr<T> {
    zip::<(T, T, T)>((from, length, direction)).map(Advance)
}

/// Waits for the residual's square, a number that is usable only if the steps were, and their divisors.
fn status<T: Scalar>(
    square: &Expr<T>,
    lengths: &Expr<T>,
    divisors: [&Expr<T>; 2],
) -> Result<Status> {
    let values =
        zip::<(T, T, T, T)>((square, lengths, divisors[0], divisors[1])).map(Gathered).item()?;
    let [square, lengths, first, second] = values.map(T::__magnitude);
    let failure = if ![square, first, second].iter().all(|it| it.is_finite()) {
        Some(Outcome::NotFinite)
    } else {
        (!lengths.is_finite() || lengths == T::Real::ZERO).then_some(Outcome::Breakdown)
    };
    Ok(Status { norm: square.cast::<f64>().sqrt(), failure })
}

impl<T: Scalar> System<'_, T> {
    pub fn apply(&self, x: &Array<T>) -> Result<Expr<T>> {
        let image = self.operator.apply(x)?;
        match (x.shape(), image.shape()?) {
            (from, to) if from == to => Ok(image),
            (from, to) => Err(invalid(format!(
                "the operator is not square: it takes the shape {from:?} to {to:?}"
            ))),
        }
    }

    fn preconditioned(&self, residual: &Array<T>) -> Expr<T> {
        self.inverse_diagonal.as_ref().map_or_else(|| residual.view(), |inverse| residual * inverse)
    }

    /// Moves `x` along the direction, and the residual against its image.
    fn step(
        (x, r): (&mut Array<T>, &mut Array<T>),
        length: &Expr<T>,
        direction: &Array<T>,
        image: &Array<T>,
    ) -> Result<()> {
        let back = Expr::scalar(T::default()) - image;
        let moved =
            zip::<(T, T)>((advanced(x, length, direction.view()), advanced(r, length, back)));
        assign((x, r), moved)
    }
}

pub(super) fn conjugate_gradients<'a, T: Scalar>(
    system: &'a System<'a, T>,
    mut r: Array<T>,
) -> Result<Iteration<'a, T>> {
    let (mut p, mut q) =
        (system.preconditioned(&r).eval()?, Array::allocate(r.queue(), r.shape())?);
    let (mut rho, _) = inner_products(&system.preconditioned(&r), &r, &r.view())?;
    Ok(Box::new(move |x| {
        q.assign(system.apply(&p)?)?;
        let (curvature, _) = inner_products(&p.view(), &q, &p.view())?;
        let alpha = &rho / &curvature;
        System::step((x, &mut r), &alpha, &p, &q)?;
        let (next, square) = inner_products(&system.preconditioned(&r), &r, &r.view())?;
        p.assign(system.preconditioned(&r) + &next / &rho * &p)?;
        rho = next;
        status(&square, &alpha, [&curvature; 2])
    }))
}

pub(super) fn bicgstab<'a, T: Scalar>(
    system: &'a System<'a, T>,
    mut r: Array<T>,
) -> Result<Iteration<'a, T>> {
    let (shadow, mut p) = (r.eval()?.view(), r.eval()?);
    let room = || Array::<T>::allocate(r.queue(), r.shape());
    let (mut direction, mut v, mut t) = (room()?, room()?, room()?);
    let (mut rho, _) = inner_products(&shadow, &r, &r.view())?;
    Ok(Box::new(move |x| {
        direction.assign(system.preconditioned(&p))?;
        v.assign(system.apply(&direction)?)?;
        let (slope, _) = inner_products(&shadow, &v, &v.view())?;
        let alpha = &rho / &slope;
        System::step((x, &mut r), &alpha, &direction, &v)?;

        direction.assign(system.preconditioned(&r))?;
        t.assign(system.apply(&direction)?)?;
        let (overlap, size) = inner_products(&r.view(), &t, &t.view())?;
        let omega = overlap.map(Conjugated) / &size;
        System::step((x, &mut r), &omega, &direction, &t)?;

        let (next, square) = inner_products(&shadow, &r, &r.view())?;
        p.assign(&r + &next / &rho * (&alpha / &omega) * (&p - &omega * &v))?;
        rho = next;
        status(&square, &(&alpha / &omega), [&slope, &size])
    }))
}

stateless!(Conjugated[T: Scalar] |z: T| -> T { z.__conjugate() });
