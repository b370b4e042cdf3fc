//! Launching a kernel with fields: its form for their layouts, and the upkeep around it.

use std::any::Any;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use isokern_ir::field::{Binding, Form, Part, Style, Survey, Tree};
use isokern_runtime::library::{self, Argument, FieldArgument, Kernel, Untyped};
use isokern_runtime::{Backend, Device, Error, ErrorKind, Event, Grid, Queue, Result};
use smallvec::SmallVec;

use crate::invalid;
use crate::store::{Locked, Shared};

/// Summing in a copy costs about this many times less, for each number, than an atomic addition.
const ATOMIC_OVER_MERGE: u64 = 8;

/// What a kernel's handle stands for.
#[derive(Clone)]
pub(crate) struct Target {
    pub tree: Arc<Shared>,
    pub node: usize,
    pub field: Option<usize>,
}

impl Target {
    pub fn check_device(&self, device: &Device) -> Result<()> {
        let home = self.tree.queue.device();
        if home == device {
            return Ok(());
        }
        let label = self.tree.layout.label(self.node);
        Err(invalid(format!("{label} is on {home}, but the queue is on {device}")))
    }
}

impl FieldArgument for Target {
    unsafe fn launch(
        &self,
        kernel: &Kernel,
        queue: &Queue,
        grid: Grid,
        arguments: &[Argument<'_>],
    ) -> Result<Event> {
        let prepared =
            Call::new(kernel, queue, grid, arguments).map_err(|error| refusal(kernel, error));
        // SAFETY: the caller's promise is passed on.
        unsafe { prepared?.run(kernel, arguments) }
    }
}

fn refusal(kernel: &Kernel, error: Error) -> Error {
    let name = &kernel.module().kernels[kernel.index()].name;
    library::error(error.kind(), format!("cannot launch kernel `{name}`: {error}"))
}

/// A kernel as it is for some layouts and a kind of device.
struct Variant {
    layouts: Vec<Arc<Tree>>,
    bindings: Vec<Binding>,
    form: Form,
    survey: Survey,
    /// Trees and columns, each with how many places in the kernel add to it.
    only_added: Vec<((usize, usize), u64)>,
    /// Without replicas, and with them.
    lowered: [OnceLock<Result<Lowered>>; 2],
}

/// With the parts that it takes after its own arguments.
type Lowered = (Kernel, Vec<(usize, Part)>);

impl Variant {
    fn of(
        kernel: &Kernel,
        trees: &[&Shared],
        bindings: &[Binding],
        form: Form,
    ) -> Result<Arc<Self>> {
        let known = kernel.attachment::<Mutex<Vec<Arc<Self>>>>();
        let mut known = known.lock().unwrap_or_else(PoisonError::into_inner);
        let layouts = || trees.iter().map(|tree| &tree.layout);
        let is_it = |it: &&Arc<Self>| {
            it.form == form && it.bindings == bindings && it.layouts.iter().eq(layouts())
        };
        if let Some(variant) = known.iter().find(is_it) {
            return Ok(variant.clone());
        }
        let (layouts, bindings) = (Vec::from_iter(layouts().cloned()), bindings.to_vec());
        let survey = library::run_passes(|| {
            Survey::new(kernel.module(), kernel.index(), layouts.clone(), bindings.clone(), form)
                .map_err(invalid)
        })?;
        let (only_added, lowered) = (survey.only_added().into_iter().collect(), Default::default());
        let variant = Arc::new(Self { layouts, bindings, form, survey, only_added, lowered });
        known.push(variant.clone());
        Ok(variant)
    }

    fn lowered(&self, kernel: &Kernel, replicates: bool) -> Result<&Lowered> {
        let lower = || {
            let lowered = self.survey.lower(replicates);
            let (derived, used) = kernel.derived(&lowered.module)?;
            Ok((derived, used.iter().map(|id| lowered.parts[id.0 as usize]).collect()))
        };
        let lowered =
            self.lowered[usize::from(replicates)].get_or_init(|| library::run_passes(lower));
        lowered.as_ref().map_err(Error::clone)
    }
}

fn form_for(device: &Device) -> Form {
    let (style, most) = match device.backend() {
        Backend::Check => (Style::Watched, 256),
        Backend::Cpu => (Style::Vectors, 1024),
        _ => (Style::Threads, 256),
    };
    let limits = device.limits();
    Form { style, group_items: limits.group_items.min(limits.group_size[0]).min(most) as u64 }
}

struct Call<'a> {
    queue: &'a Queue,
    grid: Grid,
    trees: SmallVec<[&'a Shared; 2]>,
    variant: Arc<Variant>,
}

impl<'a> Call<'a> {
    fn new(kernel: &Kernel, queue: &'a Queue, grid: Grid, given: &[Argument<'a>]) -> Result<Self> {
        let (device, mut trees) = (queue.device(), SmallVec::<[&Shared; 2]>::new());
        let mut bindings = SmallVec::<[Binding; 8]>::new();
        for (parameter, argument) in given.iter().enumerate() {
            let target = argument.as_field().and_then(|it| (it as &dyn Any).downcast_ref());
            let Some(target @ &Target { ref tree, node, field }) = target else { continue };
            target.check_device(device)?;
            let known = trees.iter().position(|&known| std::ptr::eq(known, &**tree));
            let index = known.unwrap_or(trees.len());
            trees.extend(known.is_none().then_some(&**tree));
            bindings.push(Binding { parameter, tree: index, node, field });
        }
        let variant = Variant::of(kernel, &trees, &bindings, form_for(device))?;
        if variant.survey.sweep().is_some() && library::items_of(grid).is_some() {
            let message = "it calls `cell()`, so its grid must be `Grid::active()`";
            return Err(library::error(ErrorKind::InvalidGrid, message.into()));
        }
        Ok(Self { queue, grid, trees, variant })
    }

    /// # Safety
    ///
    /// As for [`Kernel::launch`], with the arguments that this was made from.
    #[track_caller]
    unsafe fn run(&self, kernel: &Kernel, given: &[Argument<'_>]) -> Result<Event> {
        let refuse = |error| refusal(kernel, error);
        let mut stores = self.lock_with_usage().map_err(refuse)?;
        let (grid, replicates) = self.prepare(&mut stores).map_err(refuse)?;
        if library::ready::is_rehearsing() && !self.variant.only_added.is_empty() {
            // SAFETY: the caller's promise.
            unsafe { self.submit(kernel, given, &mut stores, grid, !replicates) }?;
        }
        // SAFETY: the caller's promise.
        unsafe { self.submit(kernel, given, &mut stores, grid, replicates) }
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run), after [`prepare`](Self::prepare).
    #[track_caller]
    unsafe fn submit(
        &self,
        kernel: &Kernel,
        given: &[Argument<'_>],
        stores: &mut [Locked<'_>],
        grid: Grid,
        replicates: bool,
    ) -> Result<Event> {
        let (queue, survey) = (self.queue, &self.variant.survey);
        let refuse = |error| refusal(kernel, error);
        let (lowered, parts) = self.variant.lowered(kernel, replicates).map_err(refuse)?;
        let buffers = parts.iter().map(|&(tree, part)| stores[tree].for_launch(queue, part));
        let buffers = buffers.collect::<Result<SmallVec<[Untyped; 8]>>>().map_err(refuse)?;
        let own = given.iter().map(|it| it.as_field().map_or(*it, |_| Argument::scalar(0u32)));
        let arguments: SmallVec<[_; 24]> =
            own.chain(buffers.iter().map(|buffer| Argument::untyped(buffer, true))).collect();
        // SAFETY: each store holds the parts of the layout that the kernel was lowered for, at the
        // sizes that its `Sizes` give. The caller answers for the other arguments.
        let event = unsafe { lowered.launch(queue, grid, &arguments) }?;
        for (index, store) in stores.iter_mut().enumerate() {
            survey.activated(index).for_each(|node| store.note_activation(node));
            survey.deactivated(index).for_each(|node| store.note_deactivation(node));
        }
        for &((tree, column), _) in self.variant.only_added.iter().filter(|_| replicates) {
            stores[tree].merge_replicas(queue, column)?;
        }
        stores.iter_mut().try_for_each(|store| store.collect(queue))?;
        if let Some(sweep) = survey.sweep() {
            stores[sweep.tree].ask_for_usage(queue)?;
        }
        Ok(event)
    }

    /// Locks the trees, at a moment when their usage is known wherever the launch depends on it.
    fn lock_with_usage(&self) -> Result<SmallVec<[Locked<'a>; 2]>> {
        loop {
            let (mut stores, mut awaited) = (self.lock(), None);
            for (index, store) in stores.iter_mut().enumerate() {
                if self.needs_usage(index, store) {
                    awaited = store.awaited_usage(self.queue)?.or(awaited);
                }
            }
            let Some(glance) = awaited else { return Ok(stores) };
            drop(stores);
            glance.wait()?;
        }
    }

    fn needs_usage(&self, tree: usize, store: &Locked<'_>) -> bool {
        let Variant { survey, form, .. } = &*self.variant;
        // The checker would take long over idle groups, and its schedule depends on the grid.
        form.style == Style::Watched && survey.sweep().is_some_and(|sweep| sweep.tree == tree)
            || survey.activated(tree).any(|node| store.may_grow(node, self.reuses(tree, node)))
    }

    /// Whether one slot may take a second block during the launch.
    fn reuses(&self, tree: usize, node: usize) -> bool {
        self.variant.survey.deactivated(tree).any(|other| other == node)
    }

    /// By address, so that two launches with the same trees cannot hold one each.
    fn lock(&self) -> SmallVec<[Locked<'a>; 2]> {
        let mut order: SmallVec<[_; 2]> = self.trees.iter().copied().enumerate().collect();
        order.sort_by_key(|&(_, tree)| std::ptr::from_ref(tree));
        let mut locked: SmallVec<[_; 2]> =
            order.iter().map(|&(at, tree)| (at, tree.lock())).collect();
        locked.sort_by_key(|it| it.0);
        locked.into_iter().map(|it| it.1).collect()
    }

    /// Gives the grid, and whether additions go to replicas.
    fn prepare(&self, stores: &mut [Locked<'_>]) -> Result<(Grid, bool)> {
        let (queue, Variant { survey, only_added, .. }) = (self.queue, &*self.variant);
        for (index, store) in stores.iter_mut().enumerate() {
            for node in survey.activated(index) {
                store.keep_room(queue, node, self.reuses(index, node))?;
            }
        }
        let mut grid = self.grid;
        if let Some(sweep) = survey.sweep() {
            let groups = sweep.group_count(stores[sweep.tree].prepare_sweep(queue, sweep)?);
            grid = Grid::groups(groups as usize, sweep.group_items as usize);
        }
        if only_added.is_empty() || !library::runs_host_functions(queue.device()) {
            return Ok((grid, false));
        }
        let (mut additions, mut copied) = (0u64, 0u64);
        for &((tree, column), places) in only_added {
            additions += places;
            copied += stores[tree].cells_of(column) * queue.device().limits().compute_units as u64;
        }
        let saved = additions.saturating_mul(library::items_of(grid).unwrap_or(0));
        let mut replicate = |&((tree, column), _): &((usize, usize), u64)| {
            stores[tree].for_launch(queue, Part::Replicas(column)).is_ok()
        };
        // Atomics serve where there is no memory for the copies.
        Ok((
            grid,
            saved.saturating_mul(ATOMIC_OVER_MERGE) >= copied
                && only_added.iter().all(&mut replicate),
        ))
    }
}
