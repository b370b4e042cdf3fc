//! Removes what has no effect and feeds nothing that has, down to single results and loop
//! parameters. A loop always stays, since it may never end.

use rustc_hash::FxHashMap;

use super::Context;
use super::edit::retain_marked;
use crate::analysis::for_each_flow;
use crate::{ExitKind, Function, Inst, Op, Region, Value, Values};

pub(super) fn remove_dead_code(function: &mut Function, _: &mut Context) {
    let mut marker = Marker { needs: Vec::new(), roots: Vec::new() };
    for_each_flow(function, &mut |from, to| marker.needs.push((to, from)));
    marker.region(&function.body);
    marker.needs.sort_unstable();
    let mut live = vec![false; function.types.len()];
    while let Some(value) = marker.roots.pop() {
        if !std::mem::replace(&mut live[value.index()], true) {
            let needs = &marker.needs[marker.needs.partition_point(|need| need.0 < value)..];
            marker.roots.extend(needs.iter().take_while(|need| need.0 == value).map(|need| need.1));
        }
    }
    Sweeper { live, kept: FxHashMap::default() }.region(&mut function.body, &[]);
}

fn has_effect(op: Op) -> bool {
    let inert = matches!(
        op,
        Op::Private(_) | Op::Shared(_) | Op::Load { volatile: false } | Op::If | Op::Block(_)
    );
    !inert && !op.is_pure()
}

struct Marker {
    /// If the first of a pair is live, so is the second.
    needs: Vec<(Value, Value)>,
    roots: Vec<Value>,
}

impl Marker {
    /// Whether the region does anything but yield values. That includes any other exit.
    fn region(&mut self, region: &Region) -> bool {
        let mut acts = !region.yields();
        for inst in &region.insts {
            let nested = inst.regions.iter().fold(false, |any, arm| self.region(arm) | any);
            let stays = nested || has_effect(inst.op);
            acts |= stays;
            match inst.op {
                Op::Loop(_) => {}
                _ if stays => self.roots.extend(&inst.args),
                _ => {
                    for &result in &inst.results {
                        self.needs.extend(inst.args.iter().map(|&arg| (result, arg)));
                    }
                }
            }
        }
        acts
    }
}

type Marks = smallvec::SmallVec<[bool; 16]>;

struct Sweeper {
    live: Vec<bool>,
    /// Which arguments stay, for each kind of exit.
    kept: FxHashMap<ExitKind, Marks>,
}

impl Sweeper {
    fn marks(&self, values: &Values) -> Marks {
        values.iter().map(|value| self.live[value.index()]).collect()
    }

    fn region(&mut self, region: &mut Region, yielded: &[bool]) {
        region.insts.retain_mut(|inst| self.stays(inst));
        match region.exit.kind {
            ExitKind::Yield => retain_marked(&mut region.exit.args, yielded),
            ExitKind::Return | ExitKind::Stop => {}
            kind => retain_marked(&mut region.exit.args, &self.kept[&kind]),
        }
    }

    fn stays(&mut self, inst: &mut Inst) -> bool {
        let results = self.marks(&inst.results);
        if inst.regions.is_empty() {
            return has_effect(inst.op) || results.contains(&true);
        }
        if let Op::Loop(label) = inst.op {
            let params = self.marks(&inst.regions[0].params);
            retain_marked(&mut inst.args, &params);
            retain_marked(&mut inst.regions[0].params, &params);
            self.kept.insert(ExitKind::Continue(label), params);
        }
        self.kept.extend(inst.op.label().map(|label| (ExitKind::Break(label), results.clone())));
        retain_marked(&mut inst.results, &results);
        inst.regions.iter_mut().for_each(|region| self.region(region, &results));
        !inst.regions.iter().all(Region::is_empty)
    }
}
