//! Plans and runs the complex transform along one axis.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::Arc;

use isokern_lang::Complex;
use isokern_runtime::library::Untyped;
use isokern_runtime::{Backend, Buffer, Grid, Queue, Result};

use super::cache::cached;
use super::pass::{Pass, prime_factors, split};
use super::plain_kernel::{self, Ends, TILE, radices, transform_plainly};
use super::roots::root;
use super::tuned::{self, Tuned};
use super::tuned_kernel::transform_in_registers;
use super::{FftFloat, bluestein};
use crate::function::stateless;
use crate::host::fft::HostPass;
use crate::host::is_for_the_host;
use crate::plan::{Job, Plan};
use crate::tree::Tree;
use crate::{Array, Expr, assign};

thread_local! {
    /// The elements from which a transform is worth kernels of its own.
    static LEAST_TUNED: Cell<usize> = const { Cell::new(1 << 18) };
}

/// For tests: during `work`, this thread treats every transform as a large one.
pub fn with_tuned_transforms<R>(work: impl FnOnce() -> R) -> R {
    let usual = LEAST_TUNED.replace(0);
    let result = work();
    LEAST_TUNED.set(usual);
    result
}

/// Complex numbers that are contiguous, and aligned for packing.
#[derive(Clone)]
pub(super) struct Data<T> {
    elements: Tree,
    packed: Tree,
    precision: PhantomData<T>,
}

impl<T: FftFloat> Data<T> {
    pub fn of(elements: &Expr<Complex<T>>) -> Option<Self> {
        let elements = elements.flatten().tree().ok()?;
        elements.memory().filter(|memory| memory.address().is_multiple_of(8))?;
        let packed = elements.reinterpret::<Complex<T>, T::Packed>().ok()?;
        Some(Self { elements, packed, precision: PhantomData })
    }

    pub fn allocate(queue: &Queue, len: usize) -> Result<Self> {
        let array = Array::<Complex<T>>::allocate(queue, &[len])?;
        Ok(Self::of(&array.view()).expect("a new array is contiguous and aligned"))
    }

    pub fn elements(&self) -> Expr<Complex<T>> {
        Expr::new(Ok(self.elements.clone()))
    }

    pub fn queue(&self) -> &Queue {
        self.elements.queue.as_ref().expect("the transform gave it one")
    }

    fn memory(&self) -> &Untyped {
        self.elements.memory().expect("it is contiguous")
    }
}

enum Step<T: FftFloat> {
    Host(Arc<HostPass<T>>),
    Plain(Pass, Buffer<T::Packed>),
    Tuned(Pass, Tuned, Buffer<T::Packed>),
}

enum Method<T: FftFloat> {
    Passes(Vec<Step<T>>),
    /// With the chirp and the filter.
    Bluestein(Untyped),
}

#[derive(Clone, Copy)]
enum Kind {
    Plain,
    Tuned,
    HostForward,
    HostInverse,
}

/// With the bytes of its tables.
fn plan<T: FftFloat>(
    queue: &Queue,
    len: usize,
    inner: usize,
    kind: Kind,
) -> Result<(Method<T>, usize)> {
    let mut bytes = 0;
    let mut upload = |table: Vec<Complex<T>>| {
        bytes += size_of_val(&table[..]);
        queue.upload(&Vec::from_iter(table.into_iter().map(T::__pack)))
    };
    let prime = prime_factors(len).pop().unwrap_or(1);
    let tuned = || {
        let limits = queue.device().limits();
        let most = tuned::longest::<T>(limits, inner > 1);
        let lengths =
            if len <= most { vec![len] } else { split(len, tuned::longest::<T>(limits, true)) };
        let points = |pass: Pass| match prime {
            ..=tuned::LARGEST_PRIME => Some(pass.len),
            _ if prime <= plain_kernel::LARGEST_PRIME => None,
            _ => Some((2 * len - 1).next_power_of_two()).filter(|&points| points <= most),
        };
        let tune = |pass| Some((pass, Tuned::new::<T>(limits, pass, points(pass)?)?));
        Pass::all(&lengths, inner).into_iter().map(tune).collect::<Option<Vec<_>>>()
    };
    let steps = if let Kind::HostForward | Kind::HostInverse = kind {
        let passes = HostPass::all(len, inner, matches!(kind, Kind::HostInverse));
        bytes = passes.iter().map(HostPass::bytes).sum();
        passes.into_iter().map(|pass| Step::Host(pass.into())).collect()
    } else if let Some(passes) = matches!(kind, Kind::Tuned).then(tuned).flatten() {
        let step = |(pass, (tuned, table))| Ok(Step::Tuned(pass, tuned, upload(table)?));
        passes.into_iter().map(step).collect::<Result<_>>()?
    } else if prime <= plain_kernel::LARGEST_PRIME {
        let step = |pass: Pass| {
            let roots = (0..pass.len).map(|k| root(k, pass.len));
            Ok(Step::Plain(pass, upload(pass.twiddles().into_iter().chain(roots).collect())?))
        };
        Pass::all(&split(len, TILE), inner).into_iter().map(step).collect::<Result<_>>()?
    } else {
        let table = queue
            .upload(&bluestein::chirp_and_filter::<T>(len, bluestein::padded_len(len)).concat())?;
        let bytes = table.len() * size_of::<Complex<T>>();
        return Ok((Method::Bluestein(Untyped::of(table)), bytes));
    };
    Ok((Method::Passes(steps), bytes))
}

/// Along the middle axis of `[outer, len, inner]`, which is the source's number of elements and is not 0.
pub(super) fn transform<T: FftFloat>(
    source: &Expr<Complex<T>>,
    target: &Data<T>,
    shape @ [outer, len, inner]: [usize; 3],
    ends: Ends<T>,
) -> Result<()> {
    let (queue, count) = (target.queue(), outer * len * inner);
    let kind = match is_for_the_host(queue) {
        true if ends.sign < T::ZERO => Kind::HostInverse,
        true => Kind::HostForward,
        false if count >= LEAST_TUNED.get() && len > 1 => Kind::Tuned,
        false => Kind::Plain,
    };
    let key = [len, inner, kind as usize];
    let steps = match &*cached(queue.device(), key, || plan::<T>(queue, len, inner, kind))? {
        Method::Passes(steps) => return run(steps, source, target, ends),
        Method::Bluestein(table) => Expr::of_memory(queue, table),
    };
    bluestein::in_memory(&source.reshape(shape), target, &steps, ends)
}

stateless!(Pack[T: FftFloat] |z: Complex<T>| -> T::Packed { T::__pack(z) });

fn run<T: FftFloat>(
    steps: &[Step<T>],
    source: &Expr<Complex<T>>,
    target: &Data<T>,
    ends: Ends<T>,
) -> Result<()> {
    let (queue, count) = (target.queue(), target.elements.len());
    let is_shifted = |data: &Data<T>| {
        data.memory().overlaps(target.memory()) && !data.memory().is_at(target.memory())
    };
    let mut from = Data::of(source).filter(|data| !is_shifted(data));
    // Only a kernel that is compiled for this transform anyway computes the expression itself.
    if from.is_none() && !matches!(steps[0], Step::Tuned(..)) {
        assign::store(queue, &target.elements, source.flatten().borrow_tree()?)?;
        from = Some(target.clone());
    }
    for (number, step) in steps.iter().enumerate() {
        // Only the last pass writes where it read.
        let left = steps.len() - 1 - number;
        let is_apart = from.as_ref().is_some_and(|from| !from.memory().overlaps(target.memory()));
        let to = if left == 0 || left == 1 && is_apart {
            target.clone()
        } else {
            Data::allocate(queue, count)?
        };
        let ends = Ends { scale: if left == 0 { ends.scale } else { T::ONE }, ..ends };
        match (step, &from) {
            (Step::Host(pass), Some(from)) => {
                pass.run(queue, from.memory(), to.memory(), ends.scale)?
            }
            (_, Some(from)) => launch(step, &from.packed, &to, ends)?,
            (_, None) => launch(step, source.flatten().map(Pack).borrow_tree()?, &to, ends)?,
        }
        from = Some(to);
    }
    Ok(())
}

fn launch<T: FftFloat>(step: &Step<T>, from: &Tree, to: &Data<T>, ends: Ends<T>) -> Result<()> {
    let (queue, given) = (to.queue(), Tree::given());
    let fuses = queue.device().backend() == Backend::Check || !queue.device().is_software();
    let plan = |settings: &[usize]| {
        let plan = Plan::new(queue, &[&[fuses.into()], settings].concat()).unrolled();
        plan.flat(Job::load(from))?.flat(Job::store(&to.packed, &given))
    };
    // SAFETY: the entries move packed numbers, and the table and the grid are the pass's.
    unsafe {
        match step {
            &Step::Plain(pass, ref table) => {
                let (columns, mut plan) = (from.len() / pass.len, plan(&[])?);
                let grid = Grid::groups(columns.div_ceil(TILE / pass.len), plain_kernel::GROUP);
                let (operands, radices) = (plan.operands(queue)?, radices(pass.len));
                transform_plainly::launch::<T>(
                    queue, grid, operands, table, pass, columns, radices, ends,
                )
            }
            Step::Tuned(pass, tuned, table) => {
                let (columns, mut plan) = (from.len() / pass.len, plan(&tuned.settings)?);
                let grid = Grid::groups(columns.div_ceil(tuned.width), tuned.items);
                transform_in_registers::launch::<T>(
                    queue,
                    grid,
                    plan.operands(queue)?,
                    table,
                    columns,
                    ends,
                )
            }
            Step::Host(_) => unreachable!("its input is in memory"),
        }
    }
    .map(drop)
}
