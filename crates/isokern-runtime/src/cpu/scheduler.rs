//! Runs a group of resumable items in turn, and carries out the operations at which they meet.

use isokern_codegen::cpu::abi::{Frame, Frames, Pause};
use isokern_ir::SUB_GROUP_SIZE;

/// Says whether every item ended. If not, those left wait for one another in vain.
///
/// # Safety
///
/// `scratch` holds the frames of as many items, and nothing but `resume` touches it meanwhile.
pub(super) unsafe fn run_group(
    scratch: *mut u8,
    frames: Frames,
    items: u32,
    resume: impl Fn(u64) -> u32,
) -> bool {
    let mut pauses = [Pause::Yielded; isokern_check::MAX_GROUP_ITEMS as usize];
    let mut group = Group { scratch, frames, pauses: &mut pauses[..items as usize] };
    (0..items as usize).for_each(|item| group.frame(item).state = 0);
    loop {
        let mut moved = false;
        for (item, pause) in group.pauses.iter_mut().enumerate() {
            if *pause == Pause::Yielded {
                *pause = Pause::from_code(resume(item as u64));
                moved |= *pause != Pause::Yielded;
            }
        }
        if !moved {
            // They may be waiting for a group whose thread has no core.
            std::thread::yield_now();
            continue;
        }
        (0..items as usize).for_each(|item| group.complete_sub_group_operation(item));
        if group.pauses.iter().all(|&pause| pause == Pause::Ended) {
            return true;
        }
        if group.pauses.iter().all(|pause| matches!(pause, Pause::Ended | Pause::Barrier)) {
            let waiting = group.pauses.iter_mut().filter(|pause| **pause == Pause::Barrier);
            waiting.for_each(|pause| *pause = Pause::Yielded);
        }
        if !group.pauses.contains(&Pause::Yielded) {
            return false;
        }
    }
}

struct Group<'a> {
    scratch: *mut u8,
    frames: Frames,
    /// [`Pause::Yielded`] stands for every item that may run.
    pauses: &'a mut [Pause],
}

impl Group<'_> {
    fn frame(&mut self, item: usize) -> &mut Frame {
        assert!(item < self.pauses.len());
        let offset = self.frames.offset + self.frames.stride * item as u64;
        // SAFETY: each item has an aligned frame there, any bits are valid, and no item is running.
        unsafe { &mut *self.scratch.add(offset as usize).cast() }
    }

    /// Lets an item and the other members go on, if they are all at its operation.
    fn complete_sub_group_operation(&mut self, item: usize) {
        let pause = self.pauses[item];
        if !matches!(pause, Pause::SubGroupBarrier | Pause::Ballot | Pause::Shuffle) {
            return;
        }
        let size = SUB_GROUP_SIZE as usize;
        let (first, state, named) =
            (item / size * size, self.frame(item).state, self.frame(item).members);
        let is_live =
            |lane| self.pauses.get(first + lane).is_some_and(|&pause| pause != Pause::Ended);
        let live = (0..size).filter(|&lane| is_live(lane)).fold(0, |bits, lane| bits | 1 << lane);
        let members: u64 = (named | 1 << (item - first)) & live;
        let lanes = (0..size).filter(|lane| members >> lane & 1 == 1);
        let mut votes = 0;
        for lane in lanes.clone() {
            if self.pauses[first + lane] != pause || self.frame(first + lane).state != state {
                return;
            }
            votes |= (self.frame(first + lane).value & 1) << lane;
        }
        for lane in lanes {
            let wanted = self.frame(first + lane).lane;
            let is_member = wanted < size as u64 && members >> wanted & 1 == 1;
            let source = if is_member { wanted as usize } else { lane };
            let result =
                if pause == Pause::Ballot { votes } else { self.frame(first + source).value };
            self.frame(first + lane).result = result;
            self.pauses[first + lane] = Pause::Yielded;
        }
    }
}
