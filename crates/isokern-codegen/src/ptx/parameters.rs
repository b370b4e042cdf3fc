//! How a launch's arguments and geometry reach the kernel.
//!
//! The entry has one parameter, an array of 64-bit words: the geometry, then the function's
//! parameters, which end with the pointers for reports.

use isokern_ir::lower::REPORT_PARAMETERS;
use isokern_ir::{Builtin, Geometry, Type, Value};

use super::writer::{Writer, emit};

const FIRST_GROUP: usize = 0;
const GROUP_COUNT: usize = 3;
const GLOBAL_SIZE: usize = 6;
const SHARED_BYTES: usize = 9;
pub(super) const GEOMETRY_WORDS: usize = 10;

/// The most parameters that a kernel may have: every CUDA driver takes 4 KiB of them.
pub const MAX_PARAMETERS: usize = 4096 / 8 - GEOMETRY_WORDS - REPORT_PARAMETERS;

/// Gives `push` the words of the entry's parameter.
///
/// CUDA's grids are short along `y` and `z`, so a launch may be cut into parts. `first_group` is
/// the id of a part's first group, and is zero along `x`. `reports` are the pointers that
/// [`lower_reports`](isokern_ir::lower::lower_reports) adds.
pub fn parameter_words(
    geometry: &Geometry,
    first_group: [u64; 3],
    arguments: impl Iterator<Item = u64>,
    reports: [u64; REPORT_PARAMETERS],
    mut push: impl FnMut(u64),
) {
    for &word in [first_group, geometry.group_count(), geometry.items].as_flattened() {
        push(word);
    }
    push(geometry.shared_bytes);
    arguments.for_each(&mut push);
    reports.into_iter().for_each(push);
}

impl Writer<'_> {
    pub fn parameter(&mut self, position: usize, value: Value) {
        let (to, place) = (self.register(value), word(GEOMETRY_WORDS + position));
        match self.ty(value) {
            Type::Bool => {
                let bits = self.compute(32, "ld.param.b32", &[&place]);
                emit!(self, "setp.ne.u32 {to}, {bits}, 0");
            }
            Type::Ptr => {
                let address = self.compute(64, "ld.param.b64", &[&place]);
                self.set_pointer(value, address);
            }
            _ => emit!(self, "ld.param.b{} {to}, {place}", to.bits),
        }
    }

    pub fn builtin(&mut self, builtin: Builtin, result: Value) {
        let to = self.register(result);
        let name = |axis| ["x", "y", "z"][axis as usize];
        let narrow = match builtin {
            Builtin::LocalId(axis) => {
                self.compute(32, "mov.u32", &[&format!("%tid.{}", name(axis))])
            }
            Builtin::GroupId(axis) => {
                let id = self.compute(32, "mov.u32", &[&format!("%ctaid.{}", name(axis))]);
                if axis as usize > 0 {
                    let first = word(FIRST_GROUP + axis as usize);
                    let first = self.compute(32, "ld.param.b32", &[&first]);
                    emit!(self, "add.u32 {id}, {id}, {first}");
                }
                id
            }
            Builtin::GroupCount(axis) => {
                self.compute(32, "ld.param.b32", &[&word(GROUP_COUNT + axis as usize)])
            }
            Builtin::LaunchSharedBytes => self.compute(32, "ld.param.b32", &[&word(SHARED_BYTES)]),
            Builtin::Thread => self.compute(32, "mov.u32", &[&"0"]),
            Builtin::GlobalSize(axis) => {
                return emit!(self, "ld.param.b64 {to}, {}", word(GLOBAL_SIZE + axis as usize));
            }
            Builtin::GlobalId(_) | Builtin::GroupSize(_) => unreachable!("specialised away"),
        };
        emit!(self, "cvt.u64.u32 {to}, {narrow}");
    }
}

fn word(index: usize) -> String {
    format!("[words+{}]", 8 * index)
}
