//! Lays out a thread's scratch memory: its group's shared and private memory, and the slots.

use isokern_ir::{Inst, Layout, Op, Value};
use rustc_hash::FxHashMap;

use super::abi::SCRATCH_ALIGN;

/// The most private memory for one item, which is also CUDA's limit.
const PRIVATE_BYTES: u64 = 512 << 10;
/// The most lanes that a vector has.
const WIDEST: u32 = 64;

pub struct Scratch {
    offsets: FxHashMap<Value, u64>,
    /// Whether each item of the group has private memory, rather than each lane.
    pub private_for_all: bool,
    /// Memory that is sized at launch begins here.
    pub bytes: u64,
}

impl Scratch {
    /// Finds room for the allocations among some instructions, which may repeat.
    pub fn new<'a>(
        insts: impl IntoIterator<Item = &'a Inst>,
        items: u32,
        private_for_all: bool,
    ) -> Result<Self, String> {
        let mut scratch = Self { offsets: FxHashMap::default(), private_for_all, bytes: 0 };
        let mut private: u64 = 0;
        for inst in insts {
            let (Op::Shared(layout) | Op::Private(layout)) = inst.op else { continue };
            if scratch.offsets.contains_key(&inst.results[0]) {
                continue;
            }
            if layout.align > SCRATCH_ALIGN {
                let align = layout.align;
                return Err(format!(
                    "it aligns memory to {align} bytes, and the most is {SCRATCH_ALIGN}"
                ));
            }
            let mut size = layout.size;
            if let Op::Private(_) = inst.op {
                private = private.saturating_add(size);
                if private > PRIVATE_BYTES {
                    return Err(format!(
                        "its items need {private} bytes or more of private memory, and the most \
                         is {PRIVATE_BYTES}: keep large arrays in buffers"
                    ));
                }
                let copies = if private_for_all { items } else { items.min(WIDEST) };
                size = size.max(1).next_multiple_of(layout.align) * u64::from(copies);
            }
            let offset = scratch.reserve(Layout { size, ..layout });
            scratch.offsets.insert(inst.results[0], offset);
        }
        Ok(scratch)
    }

    /// Each allocation starts a cache line, so that vectors do not straddle two.
    pub fn reserve(&mut self, layout: Layout) -> u64 {
        let offset = self.bytes.next_multiple_of(layout.align);
        self.bytes = (offset + layout.size).next_multiple_of(64);
        offset
    }

    pub fn offset(&self, allocation: Value) -> i64 {
        self.offsets[&allocation] as i64
    }
}
