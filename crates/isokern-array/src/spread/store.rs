//! Assignment. Each element is computed by the part that holds its target, where that can be told.

use isokern_lang::__private::Form;
use isokern_lang::recipe::Described;
use isokern_runtime::Result;

use super::{Bounds, Column, Local, Piece, Pieces, Region, Team, routed};
use crate::plan::{Job, not_assignable, nothing_to_scatter_to};
use crate::tree::{Along, Kind, Stored, Tree};
use crate::{assign, invalid};

/// The job has no condition, and its shape is not empty.
pub(crate) fn launch(team: &Team, job: Job<'_>) -> Result<()> {
    let Some((target, value)) = job.store else {
        let value = job.result.expect("a job has a store or a result").flatten()?;
        let pieces =
            Pieces::of_rows(&value.shape, &team.natural_bounds(&value)).with_edges_last(&value, 1);
        return team.compute(None, [(&value, &pieces)], |queue, _, _, [value]| {
            assign::launch(queue, Job::load(&value))
        });
    };
    let through = job.through;
    let Some(pieces) = owned_pieces(team, target) else {
        return by_components(team, target, value, job);
    };
    let pieces = if target.shape.is_empty() { pieces } else { pieces.with_edges_last(value, 1) };
    team.compute(Some((target, &pieces)), [(value, &pieces)], |queue, _, target, [value]| {
        assign::launch(queue, Job { through, ..Job::store(target.expect("it has one"), &value) })
    })
}

/// What each part holds of a target, if those are regions, and the same for all its columns.
pub(crate) fn owned_pieces(team: &Team, target: &Tree) -> Option<Pieces> {
    let covering = |held: &dyn Fn(usize) -> std::ops::Range<usize>| {
        let of_part = |part| {
            Region::covering(&target.shape, held(part))
                .into_iter()
                .map(move |region| Piece { part, region })
        };
        (0..team.parts()).flat_map(of_part).collect()
    };
    match &target.kind {
        Kind::Spread(_, column) => Some(covering(&|part| column.held(part))),
        Kind::Zip(_, parts) => {
            let mut all = parts
                .iter()
                .filter(|it| !columns_of(it).is_empty())
                .map(|it| owned_pieces(team, it));
            let Some(first) = all.next() else {
                let bounds = team.bounds(&target.shape);
                return Some(covering(&|part| bounds.range(part)));
            };
            all.all(|other| other == first).then_some(first)?
        }
        Kind::Reindex(source, walks) if walks.iter().all(|walk| walk.chosen().is_none()) => {
            let seen = |piece: &Piece| {
                Some(Piece { part: piece.part, region: seen(&piece.region, walks, &target.shape)? })
            };
            Some(owned_pieces(team, source)?.iter().filter_map(seen).collect())
        }
        _ => None,
    }
}

/// The elements of a view that lie in a region of its source.
fn seen(region: &Region, walks: &[Along], shape: &[usize]) -> Option<Region> {
    let mut seen = Region::whole(shape);
    for (walk, line) in walks.iter().zip(&region.0) {
        let (&Along::Line { start, step, axis }, held) = (walk, line.hull()) else { return None };
        let distances = match step {
            0 if held.contains(&start) => continue,
            0 => return None,
            1.. => [held.start, held.end].map(|bound| bound.saturating_sub(start)),
            ..0 => [held.end, held.start].map(|bound| (start + 1).saturating_sub(bound)),
        };
        let [first, end] = distances.map(|it| it.div_ceil(step.unsigned_abs() as usize));
        let so_far = seen.0[axis].hull();
        seen.0[axis] = (first.max(so_far.start)..end.min(so_far.end)).into();
    }
    (seen.len() > 0).then_some(seen)
}

/// The views of one column each that a target consists of.
fn columns_of(target: &Tree) -> Vec<&Tree> {
    match &target.kind {
        Kind::Zip(_, parts) => parts.iter().flat_map(columns_of).collect(),
        Kind::Reindex(source, _) | Kind::Reshape(source) if columns_of(source).is_empty() => {
            Vec::new()
        }
        _ => vec![target],
    }
}

/// A view's column, and the same view of that column's positions.
fn trace(view: &Tree) -> Result<(Described, &Column, Tree)> {
    let (ty, column, positions) = match &view.kind {
        Kind::Spread(ty, column) => {
            (*ty, column, Tree::position(view.shape.clone(), view.queue.as_ref()))
        }
        Kind::Reindex(source, _) if source.len() == 0 => return Err(nothing_to_scatter_to(source)),
        Kind::Reindex(source, walks) => {
            let (ty, column, positions) = trace(source)?;
            (ty, column, positions.reindex(view.shape.clone(), walks.clone()))
        }
        Kind::Reshape(source) => {
            let (ty, column, positions) = trace(source)?;
            (ty, column, positions.reshape(&view.shape))
        }
        Kind::Column(_, memory) => {
            let device = memory.device();
            return Err(invalid(format!(
                "a context cannot write data of {device} alone; use `to_queue`"
            )));
        }
        _ => return Err(not_assignable()),
    };
    Ok((ty, column, positions?))
}

fn form_of(target: &Tree) -> Result<Form> {
    match &target.kind {
        Kind::Zip(ty, parts) => {
            Ok(Form::Parts(*ty, parts.iter().map(form_of).collect::<Result<_>>()?))
        }
        Kind::Reindex(source, _) | Kind::Reshape(source) => form_of(source),
        _ => trace(target).map(|(ty, &Column { size, align, .. }, _)| Form::Column {
            ty,
            size,
            align,
        }),
    }
}

/// Computes all the values and positions first, and then moves each column's to their places.
fn by_components(team: &Team, target: &Tree, value: &Tree, job: Job<'_>) -> Result<()> {
    let (form, bounds, row) = (form_of(target)?, team.bounds(&target.shape), [target.len()]);
    let staged = Stored::spread(team, &target.shape, Some(bounds.clone()), &form)?.tree(&form)?;
    launch(team, Job::store(&staged, value))?;
    let (pieces, mut scatters, mut stores) =
        (Pieces::of_rows(&row, &bounds), Vec::new(), Vec::new());
    for (mut view, values) in columns_of(target).into_iter().zip(columns_of(&staged)) {
        while let Kind::Reshape(source) = &view.kind {
            view = source;
        }
        if owned_pieces(team, view).is_some() {
            stores.push((view, values.reshape(&view.shape)?));
        } else {
            let (ty, column, positions) = trace(view)?;
            let positions = routed::download(team, &positions.flatten()?, &pieces)?;
            scatters.push(((ty, column), positions, trace(values)?.1));
        }
    }
    for (view, values) in stores {
        launch(team, Job { through: job.through, ..Job::store(view, &values) })?;
    }
    scatters.into_iter().try_for_each(|(target, positions, values)| {
        routed::scatter(team, target, (&pieces, positions), values, job.through)
    })
}

impl Team {
    /// The bounds by which a tree's elements are computed where their operands are, if it can be told.
    pub fn natural_bounds(&self, tree: &Tree) -> Bounds {
        match &tree.kind {
            Kind::Spread(_, Column { bounds: Some(bounds), .. }) => bounds.clone(),
            Kind::Reshape(source) => self.natural_bounds(source),
            Kind::Call(..) | Kind::Zip(..) | Kind::Part(..) | Kind::Select(_) => {
                let first = tree
                    .kind
                    .children()
                    .into_iter()
                    .find(|it| it.queue.is_some() && !it.shape.is_empty());
                first.map_or_else(|| self.bounds(&tree.shape), |first| self.natural_bounds(first))
            }
            _ => self.bounds(&tree.shape),
        }
    }

    /// Computes a tree into one column.
    pub fn evaluate(&self, ty: Described, tree: &Tree, bounds: Bounds) -> Result<Tree> {
        let [size, align] = ty.layout();
        let form = Form::Column { ty, size, align };
        let stored = Stored::spread(self, &tree.shape, Some(bounds), &form)?.tree(&form)?;
        assign::store(&self.queue, &stored, tree).map(|()| stored)
    }

    /// For each own part, its rows of a tree, unless it has none.
    pub fn own_rows(&self, tree: &Tree, rows: &Bounds) -> Result<Vec<Option<Local<Tree>>>> {
        let mut locals = self.locals(tree, &Pieces::of_rows(&tree.shape, rows))?.into_iter();
        Ok(self
            .own()
            .map(|part| if rows.range(part).is_empty() { None } else { locals.next() })
            .collect())
    }
}
