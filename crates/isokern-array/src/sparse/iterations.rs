//! One iteration of each solver. Their scalars stay on the device, so each waits only for its [`Status`].

use isokern_lang::{Float, Number};
use isokern_runtime::Result;
use isokern_runtime::library::Tape;

use super::{Operator, Outcome, Scalar};
use crate::function::stateless;
use crate::spread::Team;
use crate::{Array, Expr, assign, invalid, zip};

pub(super) struct System<'a, T> {
    pub operator: &'a dyn Operator<T>,
    /// Whether the operator always does the same.
    pub is_fixed: bool,
    pub inverse_diagonal: Option<Array<T>>,
}

pub(super) struct Status {
    /// Of the residual.
    pub norm: f64,
    pub failure: Option<Outcome>,
}

/// The residual's square, a number that is usable only if the steps were, and their divisors.
type Summary<T> = [T; 4];

/// Improves the correction and writes the summary. It always works on the same arrays, which it owns or borrows.
pub(super) type Step<'a, T> =
    Box<dyn FnMut(&mut Array<T>, &mut Array<Summary<T>>) -> Result<()> + 'a>;

pub(super) struct Iteration<'a, T> {
    step: Step<'a, T>,
    /// It starts at zero. Its small steps would be lost in `x`.
    pub correction: Array<T>,
    summary: Array<Summary<T>>,
    may_record: bool,
    /// Of the first step. Planning each anew would be most of a small system's time.
    tape: Option<Tape>,
}

impl<'a, T: Scalar> Iteration<'a, T> {
    pub fn new(system: &System<'_, T>, step: Step<'a, T>, x: &Array<T>) -> Result<Self> {
        let (correction, summary) =
            (Array::zeros(x.queue(), x.shape())?, Array::allocate(x.queue(), &[])?);
        Ok(Self { step, correction, summary, may_record: system.is_fixed, tape: None })
    }

    pub fn advance(&mut self) -> Result<Status> {
        let team = Team::of(self.summary.queue());
        let mut step = || (self.step)(&mut self.correction, &mut self.summary);
        match &self.tape {
            // SAFETY: the step's arrays are as they were, since it lives on and is not called again.
            Some(tape) => unsafe {
                tape.play(|why| {
                    team.as_ref().map_or(Err(why.clone()), |it| it.note::<()>(&Err(why)))
                })?
            },
            None if std::mem::take(&mut self.may_record) => self.tape = Tape::record(step)?,
            None => step()?,
        }
        self.summary.item().map(Status::of)
    }
}

stateless! {
    InnerProducts[T: Scalar] |(a, b, c): (T, T, T)| -> [T; 2] { [a.__conjugate() * b, c.__conjugate() * b] }
    SumOfPairs[T: Scalar] |(a, b): ([T; 2], [T; 2])| -> [T; 2] { [a[0] + b[0], a[1] + b[1]] }
    + COMMUTES
    Conjugated[T: Scalar] |z: T| -> T { z.__conjugate() }
    First[T: Scalar] |pair: [T; 2]| -> T { pair[0] }
    Second[T: Scalar] |pair: [T; 2]| -> T { pair[1] }
    Gathered[T: Scalar] |(a, b, c, d): (T, T, T, T)| -> Summary<T> { [a, b, c, d] }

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

/// Ends a step, and keeps `next` as the `rho` of the one after it.
fn conclude<T: Scalar>(
    targets: (&mut Array<T>, &mut Array<Summary<T>>),
    next: Expr<T>,
    [square, lengths, first, second]: [&Expr<T>; 4],
) -> Result<()> {
    let summary = zip::<(T, T, T, T)>((square, lengths, first, second)).map(Gathered);
    assign(targets, zip::<(T, Summary<T>)>((next, summary)))
}

impl Status {
    fn of<T: Scalar>(summary: Summary<T>) -> Self {
        let [square, lengths, first, second] = summary.map(T::__magnitude);
        let failure = if ![square, first, second].iter().all(|it| it.is_finite()) {
            Some(Outcome::NotFinite)
        } else {
            (!lengths.is_finite() || lengths == T::Real::ZERO).then_some(Outcome::Breakdown)
        };
        Self { norm: square.cast::<f64>().sqrt(), failure }
    }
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
) -> Result<Step<'a, T>> {
    let (mut p, mut q) =
        (system.preconditioned(&r).eval()?, Array::allocate(r.queue(), r.shape())?);
    let mut rho = inner_products(&system.preconditioned(&r), &r, &r.view())?.0.eval()?;
    Ok(Box::new(move |x, summary| {
        q.assign(system.apply(&p)?)?;
        let (curvature, _) = inner_products(&p.view(), &q, &p.view())?;
        let alpha = &rho / &curvature;
        System::step((x, &mut r), &alpha, &p, &q)?;
        let (next, square) = inner_products(&system.preconditioned(&r), &r, &r.view())?;
        p.assign(system.preconditioned(&r) + &next / &rho * &p)?;
        conclude((&mut rho, summary), next, [&square, &alpha, &curvature, &curvature])
    }))
}

pub(super) fn bicgstab<'a, T: Scalar>(
    system: &'a System<'a, T>,
    mut r: Array<T>,
) -> Result<Step<'a, T>> {
    let (shadow, mut p) = (r.eval()?.view(), r.eval()?);
    let room = || Array::<T>::allocate(r.queue(), r.shape());
    let (mut direction, mut v, mut t) = (room()?, room()?, room()?);
    let mut rho = inner_products(&shadow, &r, &r.view())?.0.eval()?;
    Ok(Box::new(move |x, summary| {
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
        conclude((&mut rho, summary), next, [&square, &(&alpha / &omega), &slope, &size])
    }))
}

#[cfg(test)]
mod tests {
    use isokern_runtime::Device;

    use super::*;
    use crate::Context;
    use crate::sparse::SparseMatrix;

    #[test]
    fn an_iteration_with_a_matrix_has_a_tape() -> Result<()> {
        const LEN: usize = 4100;
        let context = Context::new([Device::check(0), Device::check(1)])?;
        for queue in [&Device::check(0).queue()?, &*context] {
            let entries = (0..LEN).flat_map(|at| [(at, at, 4.0f32), (at, (at + 1) % LEN, 1.0)]);
            let operator = &SparseMatrix::<f32>::from_triplets(queue, [LEN; 2], entries)?;
            let system = System { operator, is_fixed: true, inverse_diagonal: None };
            let x = Array::ones(queue, LEN)?;
            for start in [conjugate_gradients, bicgstab] {
                let mut iteration = Iteration::new(&system, start(&system, x.eval()?)?, &x)?;
                iteration.advance()?;
                assert!(iteration.tape.is_some());
            }
        }
        Ok(())
    }

    #[test]
    fn a_tape_repeats_launches_but_not_work_that_waits_or_takes_much_memory() -> Result<()> {
        let queue = Device::check(0).queue()?;
        let mut x = Array::<u32>::ones(&queue, 3)?;
        let tape = Tape::record(|| x.assign((&x * 2).eval()?))?.expect("it only launches");
        // SAFETY: `x` lives on.
        unsafe { tape.play(Err) }?;
        assert_eq!(x.to_vec()?, [4; 3]);
        assert!(Tape::record(|| x.assign(&x + x.sum()?))?.is_none());
        assert!(Tape::record(|| Array::<u8>::allocate(&queue, &[5 << 20]).map(drop))?.is_none());
        assert!(Tape::record(|| queue.wait())?.is_none());
        let event = queue.callback(|| ())?;
        assert!(Tape::record(|| event.wait())?.is_none());
        assert!(Tape::record(|| queue.callback(|| ()).map(drop))?.is_none());
        Ok(())
    }
}
