//! Finds the code that a module's users will need, by making their launches without running them.
//!
//! That also finds the kernels with which a tree is kept in order.

use isokern_field::erased::AnyTree;
use isokern_ir::signature::{Parameter, Takes};
use isokern_runtime::library::Untyped;
use isokern_runtime::library::ready::{self, Image};
use isokern_runtime::{Device, Grid, Queue, Result};
use smallvec::smallvec;

use crate::format::{SavedOperand, SavedStep};
use crate::given::{Claim, Given};
use crate::{Bindings, Kernel, Module, Target};

/// What a kernel that depends on its groups is compiled for, if nothing says.
const USUAL_GROUP: u64 = 256;

/// `groups` has further grids for some kernels, by their places.
pub(crate) fn images(
    module: &Module,
    groups: &[(usize, Grid)],
    targets: &[Target],
) -> Result<Vec<Image>> {
    let queue = Device::select("cpu")?.queue()?;
    let mut images = Vec::new();
    for &target in targets {
        // A GPU gets kernels with fields in another form, and makes that in no time.
        let with_trees = target != Target::Cuda;
        let mut result = Ok(());
        let rehearsed = ready::rehearse(|| result = rehearse(module, groups, &queue, with_trees));
        result?;
        for kernel in rehearsed {
            images.push(kernel.translate(target.name())?);
        }
    }
    Ok(images)
}

fn rehearse(
    module: &Module,
    groups: &[(usize, Grid)],
    queue: &Queue,
    with_trees: bool,
) -> Result<()> {
    let layouts = module.layouts.iter().filter(|_| with_trees);
    let trees = layouts
        .map(|it| AnyTree::new(queue, it.description.clone()))
        .collect::<Result<Vec<_>>>()?;
    let stage = Stage { queue, trees: &trees };
    for (index, kernel) in module.kernels.iter().enumerate() {
        let code = kernel.__code(None)?;
        let names = Vec::from_iter(kernel.0.signature.parameters.iter().map(|it| it.name.as_str()));
        let asked = Vec::from_iter(groups.iter().filter(|it| it.0 == index).map(|it| it.1));
        asked.iter().try_for_each(|&grid| stage.launch(kernel, &names, grid))?;
        let usual = Grid::groups(1, USUAL_GROUP.min(kernel.0.signature.most_items) as usize);
        let open = [Grid::active(), Grid::covering(1), Grid::items(1)];
        let open = open
            .into_iter()
            .filter(|&grid| code.check_grid(grid).is_ok() && !kernel.0.signature.is_cxx);
        let suited = open.filter(|&grid| stage.launch(kernel, &names, grid).is_ok()).count();
        if suited == 0 && asked.is_empty() {
            stage.launch(kernel, &names, usual)?;
        }
    }
    for graph in &module.graphs {
        for step in &graph.0.saved.steps {
            let SavedStep::Launch { kernel, grid, operands } = step else { continue };
            let grid = grid.example();
            let names = operands
                .iter()
                .map(|it| if let SavedOperand::Named(name) = it { name.as_str() } else { "" });
            stage.launch(&graph.0.kernels[*kernel as usize], &Vec::from_iter(names), grid)?;
        }
    }
    trees.iter().try_for_each(|tree| stage.use_from_host(tree))
}

struct Stage<'a> {
    queue: &'a Queue,
    trees: &'a [AnyTree],
}

impl Stage<'_> {
    /// `names` are those that its fields and levels are looked for by. Each tree has a turn at being
    /// looked in first.
    fn launch(&self, kernel: &Kernel, names: &[&str], grid: Grid) -> Result<()> {
        let parameters = &kernel.0.signature.parameters;
        let takes_handles = parameters
            .iter()
            .any(|it| matches!(it.takes, Takes::Field { .. } | Takes::Level { .. }));
        'turns: for first in 0..if takes_handles { self.trees.len() } else { 1 } {
            let mut bindings = Bindings::new();
            for (parameter, name) in parameters.iter().zip(names) {
                let Some(given) = self.stand_in(parameter, name, first)? else { continue 'turns };
                // SAFETY: a buffer is empty, and has no other user.
                unsafe { bindings.__given(&parameter.name, given) };
            }
            // The trees' lists are then out of date, as they may be in any launch.
            self.trees
                .iter()
                .filter(|_| takes_handles)
                .try_for_each(|tree| tree.clear(self.queue))?;
            kernel.launch(self.queue, grid, &bindings)?;
        }
        Ok(())
    }

    fn stand_in(&self, parameter: &Parameter, name: &str, first: usize) -> Result<Option<Given>> {
        let claim = Claim::Bytes;
        Ok(match &parameter.takes {
            Takes::Value(element) => {
                Some(Given::Value { claim, bytes: smallvec![0; element.bytes as usize] })
            }
            Takes::Pointer => Some(Given::Address(0)),
            Takes::Buffer { axes, .. } => {
                let (buffer, shape) =
                    (Untyped::of(self.queue.zeros::<u8>(0)?), smallvec![0; usize::from(*axes)]);
                Some(Given::Buffer { claim, buffer, shape, is_writable: true })
            }
            Takes::Field { .. } | Takes::Level { .. } => {
                let handles =
                    self.trees[first..].iter().chain(self.trees).filter_map(|tree| tree.find(name));
                let mut all = handles.map(|handle| Given::Handle { handle, is_writable: true });
                all.find(|given| given.check(parameter, None, false).is_ok())
            }
        })
    }

    /// What C can do to a tree.
    fn use_from_host(&self, tree: &AnyTree) -> Result<()> {
        for handle in tree.names().filter_map(|name| tree.find(name)) {
            tree.clear(self.queue)?;
            handle.count()?;
            if let Some(element) = handle.element() {
                let (origin, shape) = (&handle.origin()[..handle.axes()], &[1; 4][..handle.axes()]);
                let mut bytes = self.queue.zeros(element.bytes as usize)?;
                handle.read_region(origin, shape, &mut bytes)?;
                handle.write_region(origin, shape, &bytes)?;
            }
        }
        Ok(())
    }
}
