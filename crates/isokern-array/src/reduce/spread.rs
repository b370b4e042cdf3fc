//! Reductions of spread arrays. The passes are those of one device, and each part makes its share.

use isokern_lang::__private::Form;
use isokern_runtime::Result;

use super::{Launcher, Method, Passes, pass};
use crate::spread::{Bounds, Pieces, Region, Team, owned_pieces};
use crate::tree::{Kind, Stored, Tree};
use crate::{assign, shape};

/// One pass down a source of rows by outputs. A part makes each total whose first row is in its bounds.
pub(super) fn partial_totals(
    team: &Team,
    (source, rows): (&Tree, &Bounds),
    method: Method,
    (form, launch): (&Form, Launcher<'_>),
) -> Result<(Tree, Bounds)> {
    let ([len, outputs], span) = ([source.shape[0], source.shape[1]], method.span());
    let (shape, bounds) = ([method.parts(len), outputs], rows.in_units(span));
    let totals = Stored::spread(team, &shape, Some(bounds.scaled(outputs)), form)?.tree(form)?;
    let pieces = Pieces::of_rows(&source.shape, &bounds.map(|it| len.min(it * span)))
        .with_edges_last(source, span);
    let places = pieces.map(|region| {
        let rows = region.0[0].hull();
        Region::slab(&shape, 0, rows.start / span..rows.end.div_ceil(span))
    });
    team.compute(Some((&totals, &places)), [(source, &pieces)], |queue, _, target, [source]| {
        let target = target.expect("it has one").transpose()?;
        pass(queue, (&source.transpose()?, 1), (&target, &Tree::given()), method, launch)
    })?;
    Ok((totals, bounds))
}

pub(super) fn reduce(
    team: &Team,
    tree: &Tree,
    [kept, reduced]: [&[usize]; 2],
    (result, result_form): (&Tree, &Form),
    mut passes: Passes<'_>,
) -> Result<()> {
    let (outputs, kept_shape) = (passes.outputs, shape::lengths(&tree.shape, kept));
    let mut source = tree.permute(&[kept, reduced].concat())?;
    if outputs == 1 || reduced.contains(&0) {
        let mut totals =
            tree.permute(&[reduced, kept].concat())?.reshape(&[tree.len() / outputs, outputs])?;
        let (mut rows, mut is_first) = (team.natural_bounds(tree).in_units(outputs), true);
        loop {
            let method = passes.next_method(totals.shape[0]);
            // With fewer totals than parts, sharing out the outputs keeps more of them busy. All make the
            // last pass for a single output, which therefore should not compute the source.
            let most = outputs.min(team.parts() - 1).max(1);
            if method.parts(totals.shape[0]) <= most && !(is_first && outputs == 1) {
                break;
            }
            (totals, rows) =
                partial_totals(team, (&totals, &rows), method, (passes.form, passes.launch))?;
            is_first = false;
        }
        if result.shape.is_empty() {
            totals = replicated(team, &totals)?;
        }
        if !is_first {
            let axes = Vec::from_iter((1..=kept.len()).chain([0]));
            source = totals.reshape(&[&totals.shape[..1], &kept_shape].concat())?.permute(&axes)?;
        }
    }
    // The result's own parts may be few, if it is short. The source's rows should stay where they are.
    let bounds = kept_shape.first().map(|&rows| {
        let own = if kept[0] == 0 {
            team.rows(&tree.shape)
        } else {
            Bounds::shared_out(rows, 1, team.weights())
        };
        own.scaled(outputs / rows)
    });
    let made = match bounds {
        Some(bounds) if bounds != team.bounds(&kept_shape) => {
            Stored::spread(team, &kept_shape, Some(bounds), result_form)?.tree(result_form)?
        }
        _ => result.clone(),
    };
    let places = owned_pieces(team, &made).expect("a new array has regions");
    let whole = Region::whole(&source.shape[kept.len()..]);
    let pieces = places.map(|region| Region(region.0.iter().chain(&whole.0).copied().collect()));
    team.compute(Some((&made, &places)), [(&source, &pieces)], |_, _, target, [source]| {
        passes.run((source, kept.len()), target.expect("it has one"))
    })?;
    if made.address() == result.address() {
        Ok(())
    } else {
        assign::store(&team.queue, result, &made)
    }
}

fn replicated(team: &Team, stored: &Tree) -> Result<Tree> {
    match &stored.kind {
        Kind::Spread(ty, column) => {
            Ok(Tree::spread(stored.shape.clone(), &team.queue, *ty, team.replicate(column)?))
        }
        Kind::Zip(ty, parts) if !parts.is_empty() => {
            Tree::zip(*ty, parts.iter().map(|it| replicated(team, it)).collect::<Result<_>>()?)
        }
        _ => Ok(stored.clone()),
    }
}
