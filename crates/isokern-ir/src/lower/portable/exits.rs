//! Makes an exit that leaves several blocks or loops leave one at a time, by flags.

use super::converge::outward_exits;
use crate::code::{V, exit, rebuild};
use crate::{ExitKind, Function, Op, Type};

pub(super) fn one_level_at_a_time(function: &mut Function) {
    rebuild(function, |code, body| {
        code.rewrite(body, &mut |mut inst| {
            let Some(label) = inst.op.label() else { return code.keep(inst) };
            let types = |values| code.all(values).into_iter().map(V::ty).collect::<Vec<_>>();
            // Each way out adds a flag to the results, and after it the values that it carries.
            let (mut ways, mut all) = (Vec::new(), types(&inst.results));
            for way in outward_exits(&inst) {
                if let ExitKind::Break(_) | ExitKind::Continue(_) = way.kind {
                    ways.push((way.kind, all.len(), way.args.len()));
                    all.push(Type::Bool);
                    all.extend(types(&way.args));
                }
            }
            if ways.is_empty() {
                return code.keep(inst);
            }
            let (mut unused, taken) = (code.undefined(&all), code.truth(true));
            ways.iter().for_each(|&(_, flag, _)| unused[flag] = code.truth(false));
            let body = &mut inst.regions[0];
            if body.yields() && matches!(inst.op, Op::Block(_)) {
                body.exit.kind = ExitKind::Break(label);
            }
            body.for_each_region_mut(&mut |region| {
                let mut args = unused.clone();
                let start = match ways.iter().find(|way| way.0 == region.exit.kind) {
                    Some(&(_, flag, _)) => {
                        args[flag] = taken;
                        flag + 1
                    }
                    None if region.exit.kind == ExitKind::Break(label) => 0,
                    None => return,
                };
                args.splice(start..start + region.exit.args.len(), code.all(&region.exit.args));
                region.exit = exit(ExitKind::Break(label), &args);
            });
            let results = code.nest(inst.op, &code.all(&inst.args), inst.regions, &all);
            inst.results.iter().zip(&results).for_each(|(&old, &new)| code.replace(old, new));
            for (kind, flag, values) in ways {
                results[flag].exit_if(kind, &results[flag + 1..][..values]);
            }
        })
    });
}
