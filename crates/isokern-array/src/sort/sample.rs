//! Sample sort, for spread arrays. Equal keys are told apart by where they were, so it is stable, and
//! shares the work evenly even if all are equal.

use isokern_lang::Storable;
use isokern_runtime::{Queue, Result};

use super::{argsort, sort_by_key};
use crate::spread::{Bounds, Exchange, Local, Team};
use crate::{Array, Expr, Function, lower_bound, upper_bound};

/// A part may get its share and one in this many of all the keys. The samples grow with it too.
fn fineness(parts: usize) -> usize {
    (8 * parts).clamp(64, 2048)
}

type Run<K, V> = (Array<K>, Array<V>);

/// Gives the sorted keys and values. The source is not empty.
pub(super) fn sort<K: Storable, V: Storable, F: Function<(K, K), Output = bool>>(
    team: &Team,
    pairs: &Expr<(K, V)>,
    order: F,
) -> Result<(Expr<K>, Expr<V>)> {
    let sorted = |(mut keys, mut values): Run<K, V>| {
        sort_by_key(&keys.queue().clone(), &mut keys, &mut values, order).map(|()| (keys, values))
    };
    let (tree, own) = (pairs.borrow_tree()?, team.own());
    let bounds = team.natural_bounds(tree);
    let runs = own.clone().zip(team.own_rows(tree, &bounds)?).map(|(part, share)| match share {
        Some(share) => sorted(Expr::<(K, V)>::new(share).eval()?.unzip()),
        None => Array::<(K, V)>::allocate(team.queue_of(part), &[0]).map(Array::unzip),
    });
    let runs = runs.collect::<Local<Vec<_>>>();

    let stride = (tree.len() / (team.parts() * fineness(team.parts()))).max(1);
    let sample = |(keys, _): &Run<K, V>| {
        keys.slice([crate::AxisSlice::from(..).step_by(stride as isize)]).eval()
    };
    let samples =
        runs.as_ref().map_err(Clone::clone).and_then(|runs| runs.iter().map(sample).collect());
    let (samples, runs) = (team.join(samples)?.to_vec()?, runs?);
    let sampled = Bounds::of_lengths(bounds.ranges().map(|run| run.len().div_ceil(stride)));
    let splitters = splitters(team.queue_of(own.start), &samples, &team.bounds(&tree.shape), order);
    let cuts = own.clone().zip(&runs).map(|(part, (keys, _))| {
        let splitters = splitters.as_ref().map_err(Clone::clone)?;
        let splitting =
            Array::from_vec(keys.queue(), splitters.iter().map(|&at| samples[at]).collect())?;
        let before = lower_bound(keys.queue(), keys, &splitting, order)?.to_vec()?;
        let after = upper_bound(keys.queue(), keys, &splitting, order)?.to_vec()?;
        let cuts = splitters.iter().enumerate().map(|(next, &at)| match sampled.owner(at) {
            owner if owner == part => (at - sampled.range(part).start) * stride,
            owner if owner < part => before[next],
            _ => after[next],
        });
        // An order that contradicts itself must lose no key.
        let rising = cuts
            .chain([keys.len()])
            .scan(0, |last, cut| Some(cut.max(*last) - std::mem::replace(last, cut.max(*last))));
        Ok(Vec::from_iter(rising))
    });
    let counts = team.all_gather(cuts.collect())?;

    let merged = deal(team, runs, &counts)?.into_iter().map(|run| sorted(run?));
    let (keys, values) = team.agree(merged.collect::<Local<(Vec<_>, Vec<_>)>>())?;
    Ok((team.join(Ok(keys))?, team.join(Ok(values))?))
}

/// For each part but the first, the number of the sample that it is to begin with.
fn splitters<K: Storable>(
    queue: &Queue,
    samples: &[K],
    wanted: &Bounds,
    order: impl Function<(K, K), Output = bool>,
) -> Local<Vec<usize>> {
    let ranked = argsort(queue, &Array::from_slice(queue, samples)?, order)?.to_vec()?;
    let rank =
        |start: usize| (start as u128 * ranked.len() as u128 / wanted.total() as u128) as usize;
    Ok(wanted.ranges().skip(1).map(|part| ranked[rank(part.start).min(ranked.len() - 1)]).collect())
}

/// Gives each own part its `counts[from][to]` pairs of every run, in the runs' order.
fn deal<K: Storable, V: Storable>(
    team: &Team,
    runs: Vec<Run<K, V>>,
    counts: &[Vec<usize>],
) -> Result<Vec<Local<Run<K, V>>>> {
    let (mut exchange, first) = (Exchange::new(team), team.own().start);
    let allocate = |to| {
        Array::<(K, V)>::allocate(team.queue_of(to), &[counts.iter().map(|it| it[to]).sum()])
            .map(Array::unzip)
    };
    let hands = Vec::from_iter(team.own().map(allocate));
    let column = |(keys, values): &Run<K, V>, index: usize| {
        keys.stored()
            .columns
            .iter()
            .chain(&values.stored().columns)
            .nth(index)
            .cloned()
            .expect("it is counted")
    };
    let mut filled = vec![0; team.parts()];
    for (from, counts) in counts.iter().enumerate() {
        let mut taken = 0;
        for (to, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
            for index in 0..<(K, V)>::__form().columns() {
                exchange.carry(
                    [from, to],
                    || Ok(column(&runs[from - first], index).part(taken..taken + count)),
                    || {
                        Ok(column(hands[to - first].as_ref().map_err(Clone::clone)?, index)
                            .part(filled[to]..filled[to] + count))
                    },
                )?;
            }
            (taken, filled[to]) = (taken + count, filled[to] + count);
        }
    }
    exchange.finish().map(|()| hands)
}
