//! Runs a kernel's portable form on the interpreter, as a driver would on a device.

use isokern_check::{Argument, Outcome, Program};
use isokern_ir::lower::portable::{Features, Input, Part, Portable, lower};
use isokern_ir::lower::{LOG_WORDS, RECORD_WORDS, Sites};
use isokern_ir::passes::Prepared;
use isokern_ir::{
    Axis, Binary, Builder, Builtin, Cast, Compare, Constant, ExitKind, Function, Geometry, Inst,
    Label, Op, Parameter, Region, SUB_GROUP_SIZE, Type, Unary, Value,
};

type Attempt<T> = Result<T, Box<dyn std::error::Error>>;

/// So few that most grids are cut into parts.
const MOST_GROUPS: [u32; 3] = [2, 1, 1];

/// It is an error if the form breaks its own rules, or if items that must meet go different ways.
pub fn run_portable(
    prepared: &Prepared,
    features: &Features,
    geometry: &Geometry,
    arguments: &[Argument<'_>],
) -> Attempt<Outcome> {
    let portable = lower(prepared, features)?;
    check_form(&portable, features, &portable.function().body, None)?;
    let Portable { mut module, interface, .. } = portable;
    instrument(&mut module.functions[0], features, interface.group_items);
    module.kernels[0].parameters.push(Parameter { name: "paths".into(), read_only: false });
    isokern_ir::verify(&module)?;
    let program = Program::new(&module, 0)?;

    let (mut record, mut alarm) = ([0; RECORD_WORDS], [0u32]);
    let mut log = vec![0u64; if interface.sites.prints() { LOG_WORDS } else { 2 }];
    let mut tables = interface.tables.clone();
    let items = interface.group_items as usize;
    for part in Part::cover(geometry, MOST_GROUPS) {
        let mut paths = vec![[0u64; 2]; items * part.groups[0] as usize];
        let [record, alarm] = [Argument::buffer(&mut record), Argument::buffer(&mut alarm)];
        let [log, tables] = [Argument::buffer(&mut log), Argument::buffer(&mut tables)];
        let input = |&(input, ty): &(Input, Type)| match input {
            Input::Argument(at) => match arguments[at] {
                Argument::Scalar(scalar) => Argument::Scalar(Constant::new(ty, scalar.bits())),
                pointer => pointer,
            },
            Input::Tables => tables,
            Input::Record => record,
            Input::Alarm => alarm,
            Input::Log => log,
            _ => Argument::Scalar(Constant::new(ty, input.of_grid(geometry, &part).unwrap_or(0))),
        };
        let mut inputs: Vec<_> = interface.inputs.iter().map(input).collect();
        inputs.push(Argument::buffer(&mut paths));
        let row = Geometry {
            group_size: [items as u32, 1, 1],
            items: [items as u64 * u64::from(part.groups[0]), 1, 1],
            shared_bytes: geometry.shared_bytes.next_multiple_of(16),
        };
        program.run(&row, &inputs)?;
        let parted = |items: &[[u64; 2]], at: usize| items.iter().any(|it| it[at] != items[0][at]);
        if paths.chunks(items).any(|group| parted(group, 0))
            || paths.chunks(SUB_GROUP_SIZE as usize).any(|sub_group| parted(sub_group, 1))
        {
            return Err("some items missed a meeting".into());
        }
    }
    log.truncate(Sites::log_words_used(log[0]));
    let (mut printed, unprinted) = interface.sites.read_log(&log, geometry);
    printed.sort_by_key(|report| report.item);
    let fault = interface.sites.read_fault(&record, geometry);
    if fault.is_some() != (alarm[0] != 0) {
        return Err("the alarm disagrees with the record".into());
    }
    Ok(Outcome { fault, printed, unprinted, unspecified: None })
}

fn check_form(
    portable: &Portable,
    features: &Features,
    region: &Region,
    innermost: Option<Label>,
) -> Attempt<()> {
    for inst in &region.insts {
        let types = || inst.args.iter().chain(&inst.results).map(|&v| portable.function().ty(v));
        let has = |wanted: &[Type]| types().any(|ty| wanted.contains(&ty));
        let is_allowed = match inst.op {
            Op::Load { .. } | Op::Store { .. } | Op::Cast(Cast::ZeroExtend | Cast::Truncate) => {
                !has(&[Type::Bool]) && (features.narrow_memory || !has(&[Type::I8, Type::I16]))
            }
            _ if has(&[Type::I8, Type::I16]) => false,
            Op::Check(_) | Op::Faulted | Op::Print(_) | Op::Data(_) => false,
            Op::Builtin(builtin) => {
                matches!(builtin, Builtin::LocalId(Axis::X) | Builtin::GroupId(_))
            }
            Op::Unary(Unary::CountOnes | Unary::LeadingZeros | Unary::ReverseBits) => {
                !has(&[Type::I64])
            }
            Op::Unary(Unary::TrailingZeros) | Op::Cast(Cast::HalfToFloat | Cast::FloatToHalf) => {
                false
            }
            Op::Binary(Binary::SRem | Binary::SMulHigh | Binary::UMulHigh) => false,
            Op::Binary(Binary::FMin | Binary::FMax | Binary::CopySign) => false,
            Op::Fma => features.of(portable.function().ty(inst.results[0])).fused,
            op => features.sub_groups || !op.is_sub_group(),
        };
        if !is_allowed {
            return Err(format!("`{}` of {:?} is left", inst.op, Vec::from_iter(types())).into());
        }
        for nested in &inst.regions {
            check_form(portable, features, nested, inst.op.label().or(innermost))?;
        }
    }
    match region.exit.kind {
        ExitKind::Break(label) | ExitKind::Continue(label) if Some(label) != innermost => {
            Err("an exit leaves several levels".into())
        }
        _ => Ok(()),
    }
}

/// Makes the interpreter as bad as the features allow, and has each item hash the barriers and the
/// sub-group operations that it passes into a new parameter.
fn instrument(function: &mut Function, features: &Features, group_items: u32) {
    let paths = function.new_value(Type::Ptr);
    let mut body = std::mem::replace(&mut function.body, Region::exiting(ExitKind::Stop, &[]));
    let (mut b, mut site) = (Builder::new(function), 0u64);
    body.for_each_region_mut(&mut |region| {
        b.open(&[]);
        for inst in std::mem::take(&mut region.insts) {
            if isokern_ir::analysis::is_meeting(inst.op) {
                site += 1;
                note_meeting(&mut b, paths, group_items, inst.op.is_sub_group(), site);
            }
            worsen(&mut b, inst, features);
        }
        region.insts = b.close(ExitKind::Stop, &[]).insts;
    });
    body.params.push(paths);
    b.function().body = body;
}

type Code<'a> = Builder<&'a mut Function>;

fn with(b: &mut Code, op: Binary, value: Value, bits: u64) -> Value {
    let constant = b.constant(Constant::new(b.ty(value), bits));
    b.binary(op, value, constant)
}

fn note_meeting(b: &mut Code, paths: Value, group_items: u32, in_sub_group: bool, site: u64) {
    let [group, local] = [Builtin::GroupId, Builtin::LocalId].map(|id| b.builtin(id(Axis::X)));
    let first = with(b, Binary::Mul, group, group_items.into());
    let item = b.binary(Binary::Add, first, local);
    let bytes = with(b, Binary::Mul, item, 16);
    let bytes = with(b, Binary::Add, bytes, 8 * u64::from(in_sub_group));
    let place = b.offset(paths, bytes);
    let path = b.load(place, Type::I64);
    let path = with(b, Binary::Mul, path, 1_000_003);
    let path = with(b, Binary::Add, path, site);
    b.store(place, path);
}

/// Spoils the result of an inexact instruction, and of one whose operands a target leaves undefined.
fn worsen(b: &mut Code, inst: Inst, features: &Features) {
    let Some(ty) = inst.results.first().map(|&result| b.ty(result)) else { return b.push(inst) };
    let is_inexact = match inst.op {
        Op::Binary(Binary::FDiv) => !features.of(ty).exact_division,
        Op::Unary(Unary::Sqrt) => !features.of(ty).exact_root,
        Op::Unary(Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::RoundEven) => {
            !features.of(ty).exact_rounding
        }
        _ => false,
    };
    let error = match inst.op {
        _ if is_inexact => {
            let bits = b.cast(Cast::Bits, inst.args[inst.args.len() - 1], ty.as_int());
            with(b, Binary::And, bits, 3)
        }
        Op::Binary(Binary::Shl | Binary::SShr | Binary::UShr) => {
            with(b, Binary::And, inst.args[1], !u64::from(ty.bits() - 1))
        }
        Op::Binary(Binary::SDiv | Binary::UDiv | Binary::URem) => {
            let zero = b.constant(Constant::new(ty, 0));
            let by_zero = b.compare(Compare::Eq, inst.args[1], zero);
            b.cast(Cast::ZeroExtend, by_zero, ty)
        }
        _ => return b.push(inst),
    };
    let mut right = b.value(inst.op, &inst.args, ty);
    if is_inexact {
        right = b.cast(Cast::Bits, right, ty.as_int());
        let wrong = b.binary(Binary::Xor, right, error);
        return b.push(Inst::new(Op::Cast(Cast::Bits), &[wrong], &inst.results, inst.location));
    }
    b.push(Inst::new(Op::Binary(Binary::Xor), &[right, error], &inst.results, inst.location));
}
