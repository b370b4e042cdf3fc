//! The verifier, on modules that no parser would give. What it accepts, the passes must take.

use isokern_ir::passes::{Tuning, prepare};
use isokern_ir::{Exit, Inst, Module, Op, Specialization, Type, Value, globals};

use super::place;
use crate::seeded::{Choices, Choose};

pub fn verify(module: &Module, dice: &mut Choices) -> bool {
    let mut module = module.clone();
    (0..=dice.below(2)).for_each(|_| mutate(&mut module, dice));
    follow_up(&module)
}

/// Whether the module is valid.
pub fn follow_up(module: &Module) -> bool {
    if isokern_ir::verify(module).is_err() {
        return false;
    }
    let text = module.to_string();
    let again = isokern_ir::parse(&text).unwrap_or_else(|error| panic!("{error} in\n{text}"));
    assert_eq!(again.to_string(), text);
    if !module.kernels.is_empty() && !text.contains(" field ") {
        let group_size = module.kernels[0].group_size.unwrap_or([64, 1, 1]);
        let specialization = Specialization { group_size, ragged: [false; 3], disjoint: false };
        let prepared =
            prepare(&globals::to_parameters(module), 0, &specialization, &Tuning::unoptimized());
        isokern_ir::verify(prepared.module())
            .unwrap_or_else(|error| panic!("{error}, from\n{text}"));
    }
    true
}

fn mutate(module: &mut Module, dice: &mut Choices) {
    let (mut insts, mut exits) = (Vec::<Inst>::new(), Vec::<Exit>::new());
    let chosen = place(dice, module.functions.len());
    match dice.below(30) {
        _ if module.functions.is_empty() || module.kernels.is_empty() => return,
        0 => return drop(module.functions.pop()),
        1 => return drop((module.messages.pop(), module.data.pop())),
        2 => return drop((module.locations.pop(), module.globals.pop())),
        3 => return drop(module.kernels[0].parameters.pop()),
        4 => return module.kernels[0].function.0 = chosen as u32,
        5 => return module.functions[chosen].results.push(Type::I32),
        _ => {}
    }
    module.functions[chosen].body.clone().for_each_region_mut(&mut |region| {
        let flat = |inst: &Inst| Inst { regions: Vec::new(), ..inst.clone() };
        insts.extend(region.insts.iter().map(flat));
        exits.push(region.exit.clone());
    });
    let values: Vec<Value> =
        insts.iter().flat_map(|it| it.args.iter().chain(&it.results)).copied().collect();
    let (mut countdown, function) = (place(dice, exits.len()), &mut module.functions[chosen]);
    let stranger = Value(function.types.len() as u32);
    function.body.for_each_region_mut(&mut |region| {
        countdown = countdown.wrapping_sub(1);
        if countdown != usize::MAX {
            return;
        }
        let value =
            if values.is_empty() || dice.one_in(20) { stranger } else { dice.pick(&values) };
        let [at, other] = [0; 2].map(|_| place(dice, region.insts.len()));
        match dice.below(14) {
            0 => region.exit = dice.pick(&exits),
            1 => region.exit.kind = dice.pick(&exits).kind,
            2 => region.exit.args.push(value),
            3 => region.params.push(value),
            _ if region.insts.is_empty() => {}
            4 => region.insts.swap(at, other),
            5 => _ = region.insts.remove(at),
            6 => region.insts.insert(other, region.insts[at].clone()),
            7 => _ = region.insts[at].regions.pop(),
            8 => region.insts[at].results.push(value),
            9 => _ = region.insts[at].args.pop(),
            10 => region.insts[at].op = dice.pick(&insts).op,
            11 => region.insts[at].op = Op::Call(isokern_ir::FunctionId(dice.below(4) as u32)),
            _ => {
                let args = &mut region.insts[at].args;
                let at = place(dice, args.len());
                args.iter_mut().skip(at).take(1).for_each(|arg| *arg = value);
            }
        }
    });
}
