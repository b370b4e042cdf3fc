//! What `cpu` does to spare its memory and its locks changes no result, at any level.

use Ordering::Relaxed;
use isokern_runtime::testing::cpu_levels;

use crate::prelude::*;

fn on_each_level(test: impl Fn(&Queue) -> Result) -> Result {
    let devices = Vec::from_iter(cpu_levels().into_iter().filter_map(|(_, found)| found.ok()));
    if devices.is_empty() {
        cannot_run("`cpu` has no native code here");
    }
    devices.iter().try_for_each(|device| test(&device.queue()?))
}

#[func]
fn scatter(item: usize) -> u64 {
    (item as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 7
}

fn gathered_updates_all_arrive() -> Result {
    #[kernel]
    fn count(counts: &[Atomic<u32>], most: &[Atomic<u64>], all: &[Atomic<u32>], width: usize) {
        let value = scatter(global_id().y * width + global_id().x);
        counts[value as usize % counts.len()].fetch_add(1, Relaxed, Scope::Device);
        if value & 64 == 0 {
            most[value as usize % most.len()].fetch_max(value, Relaxed, Scope::Device);
            all[0].fetch_xor(value as u32, Relaxed, Scope::Device);
        }
    }
    let [width, height] = [1001, 37];
    // A thread's table has 1,024 slots.
    on_each_level(|queue| {
        for bins in [1, 256, 1025, 50_000] {
            let mut expected = (vec![0; bins], vec![0; bins], vec![0]);
            for value in (0..width * height).map(scatter) {
                let bin = value as usize % bins;
                expected.0[bin] += 1;
                if value & 64 == 0 {
                    expected.1[bin] = value.max(expected.1[bin]);
                    expected.2[0] ^= value as u32;
                }
            }
            let (mut counts, mut most) = (queue.zeros(bins)?, queue.zeros(bins)?);
            let (mut all, grid) = (queue.zeros(1)?, Grid::items([width, height]));
            count::launch(queue, grid, &mut counts, &mut most, &mut all, width)?;
            let found = (queue.download(&counts)?, queue.download(&most)?, queue.download(&all)?);
            assert!(found == expected, "{bins} bins on {}", queue.device());
        }
        Ok(())
    })
}

fn an_item_sees_its_own_update() -> Result {
    #[kernel]
    fn add_and_look(cells: &[Atomic<u32>], seen: &mut [u32]) {
        let own = &cells[global_id().x];
        own.fetch_add(5, Relaxed, Scope::Device);
        seen[global_id().x] = own.load(Relaxed, Scope::Device);
    }
    on_each_level(|queue| {
        let (mut cells, mut seen) = (queue.zeros(1000)?, queue.zeros(1000)?);
        add_and_look::launch(queue, Grid::items(1000), &mut cells, &mut seen)?;
        assert_eq!(queue.download(&seen)?, [5; 1000]);
        Ok(())
    })
}

fn the_parts_of_a_shared_address_may_cancel() -> Result {
    const FAR: usize = 1 << 32;
    #[kernel]
    fn count(out: &mut [u32], keys: &[usize], start: usize) {
        let (bins, own) = (shared::<Atomic<u32>, 64>(), local_id().x);
        bins[own].store(0, Relaxed, Scope::Group);
        barrier();
        bins[start - FAR..][keys[own].wrapping_add(FAR)].fetch_add(1, Relaxed, Scope::Group);
        barrier();
        out[own] = bins[own].load(Relaxed, Scope::Group);
    }
    on_each_level(|queue| {
        let keys = Vec::from_iter((0..64usize).map(|item| (item / 2).wrapping_sub(FAR)));
        let mut out = queue.zeros(64)?;
        count::launch(queue, Grid::groups(1, 64), &mut out, &queue.upload(&keys)?, FAR)?;
        assert_eq!(queue.download(&out)?, [[2; 32], [0; 32]].concat());
        Ok(())
    })
}

fn large_results_are_whole_however_their_rows_are_aligned() -> Result {
    #[kernel]
    fn number(out: &mut [u64], pitch: usize) {
        let at = global_id().y * pitch + global_id().x;
        out[at] = at as u64;
    }
    #[kernel]
    fn count_wrong(out: &[u64], pitch: usize, width: usize, wrong: &[Atomic<u32>]) {
        let at = global_id().x;
        if out[at] != if at % pitch < width { at as u64 } else { 0 } {
            wrong[0].store(1, Relaxed, Scope::Device);
        }
    }
    // So many items write past the caches.
    let side = 2048;
    on_each_level(|queue| {
        for (pitch, group) in [(side, [16, 16]), (side + 4, [16, 16]), (side + 4, [256, 1])] {
            let (mut out, mut wrong) = (queue.zeros(pitch * side)?, queue.zeros(1)?);
            number::launch(queue, Grid::groups(group.map(|it| side / it), group), &mut out, pitch)?;
            count_wrong::launch(queue, Grid::items(out.len()), &out, pitch, side, &mut wrong)?;
            assert_eq!(queue.download(&wrong)?, [0], "{pitch}, {group:?} on {}", queue.device());
        }
        Ok(())
    })
}

suite! {
    Once:
        gathered_updates_all_arrive,
        an_item_sees_its_own_update,
        the_parts_of_a_shared_address_may_cancel,
        large_results_are_whole_however_their_rows_are_aligned;
}
