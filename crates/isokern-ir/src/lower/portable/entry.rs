//! Leaves the hardware only a row of items and a group's id to supply, and makes the rest inputs.

use super::Input;
use crate::code::{Code, V, rebuild};
use crate::lower::REPORT_PARAMETERS;
use crate::{Axis, Builtin, Data, Function, Op, Region, Type};

/// Gives what each parameter now is, and the constant data that the function reads.
///
/// Its last parameters are those for reports.
pub(super) fn lower_entry(
    function: &mut Function,
    data: &[Data],
    group_size: [u32; 3],
) -> (Vec<Input>, Vec<u8>) {
    let arguments = (0..function.body.params.len() - REPORT_PARAMETERS).map(Input::Argument);
    let mut inputs: Vec<_> = arguments.chain([Input::Record, Input::Alarm, Input::Log]).collect();
    let (mut tables, mut starts) = (Vec::new(), vec![None; data.len()]);
    rebuild(function, |code, mut body| {
        let mut params = std::mem::take(&mut body.params);
        let new_param = |ty| code.with(|b| b.function().new_value(ty));
        let narrowing = code.region(|| {
            for param in &mut params {
                let (old, ty) = (*param, code.get(*param).ty());
                if ty.bits() < 32 {
                    *param = new_param(Type::I32);
                    let word = code.get(*param);
                    code.replace(old, if ty == Type::Bool { word.ne(0) } else { word.to(ty) });
                }
            }
            body.exit.clone()
        });
        let mut input = |input, ty| {
            let at = inputs.iter().position(|&known| known == input).unwrap_or_else(|| {
                inputs.push(input);
                params.push(new_param(ty));
                inputs.len() - 1
            });
            code.get(params[at])
        };
        let mut body = code.rewrite(body, &mut |inst| {
            let value = match inst.op {
                Op::Builtin(Builtin::LocalId(axis)) => local_id(code, group_size, axis),
                Op::Builtin(Builtin::GroupId(axis)) => {
                    let in_part = code.value(inst.op, &[], Type::I64).to(Type::I32);
                    in_part + input(Input::FirstGroup(axis), Type::I32)
                }
                Op::Builtin(Builtin::GroupCount(axis)) => input(Input::GroupCount(axis), Type::I32),
                Op::Builtin(Builtin::GlobalSize(axis)) => input(Input::Items(axis), Type::I64),
                Op::Builtin(Builtin::LaunchSharedBytes) => input(Input::SharedBytes, Type::I32),
                Op::Builtin(Builtin::Thread) => code.constant(Type::I64, 0),
                Op::Data(id) => {
                    let start = *starts[id.0 as usize].get_or_insert_with(|| {
                        let Data { bytes, align } = &data[id.0 as usize];
                        let start = tables.len().next_multiple_of(*align as usize);
                        tables.resize(start, 0);
                        tables.extend(bytes);
                        start as u64
                    });
                    input(Input::Tables, Type::Ptr).offset(code.constant(Type::I64, start))
                }
                _ => return code.keep(inst),
            };
            code.replace(inst.results[0], value.to(code.get(inst.results[0]).ty()));
        });
        body.insts.splice(0..0, narrowing.insts);
        Region { params, ..body }
    });
    if starts.iter().any(Option::is_some) {
        // Never empty, and whole words for a device that loads nothing smaller.
        tables.resize(tables.len().max(1).next_multiple_of(8), 0);
    }
    (inputs, tables)
}

/// The item's place in its group, as an `I32`, once the group is a row.
pub(super) fn local_index(code: &Code) -> V<'_> {
    code.value(Op::Builtin(Builtin::LocalId(Axis::X)), &[], Type::I64).to(Type::I32)
}

fn local_id(code: &Code, group_size: [u32; 3], axis: Axis) -> V<'_> {
    let (before, rest) = group_size.split_at(axis as usize);
    let items = |sizes: &[u32]| u64::from(sizes.iter().product::<u32>());
    let index = local_index(code);
    let above = if items(before) == 1 { index } else { index / items(before) };
    if items(&rest[1..]) == 1 { above } else { above % u64::from(rest[0]) }
}
