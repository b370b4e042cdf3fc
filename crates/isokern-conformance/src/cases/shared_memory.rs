//! Shared memory, fixed and sized at launch.

use super::prelude::*;

fn each_call_has_an_array_of_its_own(queue: &Queue) -> Result<()> {
    /// With no second barrier, two calls that shared one array would overwrite each other.
    #[func]
    fn mirrored(value: u32) -> u32 {
        let mut slots = shared::<u32, 48>();
        slots[local_id().x] = value;
        barrier();
        slots[47 - local_id().x]
    }
    #[func]
    fn twice(value: u32) -> u32 {
        mirrored(mirrored(value) + local_id().x as u32)
    }
    #[kernel(group = 48)]
    fn run(out: &mut [u32]) {
        out[global_id().x] = twice(3 * twice(global_id().x as u32));
    }
    let mut out = queue.zeros(480)?;
    run::launch(queue, Grid::covering(480), &mut out)?;
    let expected = (0..480).map(|id| 3 * (id + 47 - id % 48) + 47 - id % 48);
    assert_same(&queue.download(&out)?, expected);
    Ok(())
}

fn arrays_of_any_alignment_lie_beside_the_memory_sized_at_launch(queue: &Queue) -> Result<()> {
    #[kernel]
    fn mix(out: &mut [[u64; 2]]) {
        let mut bytes = shared::<u8, 5>();
        let mut sized = launch_shared::<u64>();
        let mut doubles = shared::<f64, 5>();
        let i = local_id().x;
        bytes[i] = i as u8;
        doubles[i] = group_id().x as f64;
        for slot in (i..sized.len()).step_by(5) {
            sized[slot] = 100 * slot as u64;
        }
        barrier();
        let mut sum = bytes[4 - i] as u64 + doubles[4 - i] as u64;
        for slot in 0..sized.len() {
            sum += sized[slot];
        }
        out[global_id().x] = [sized.len() as u64, sum];
    }
    for bytes in [0, 7, 8, 1001] {
        let (mut out, len) = (queue.zeros(15)?, bytes as u64 / 8);
        mix::launch(queue, Grid::groups(3, 5).shared_bytes(bytes), &mut out)?;
        let expected = (0..15).map(|id| [len, 4 - id % 5 + id / 5 + 100 * (0..len).sum::<u64>()]);
        assert_same(&queue.download(&out)?, expected);
    }
    Ok(())
}

fn all_the_shared_memory_of_the_device_is_usable_and_no_more(queue: &Queue) -> Result<()> {
    #[kernel]
    fn fill(out: &mut [u64]) {
        let mut slots = launch_shared::<u32>();
        for slot in (local_id().x..slots.len()).step_by(256) {
            slots[slot] = (slot + group_id().x) as u32;
        }
        barrier();
        for slot in (255 - local_id().x..slots.len()).step_by(256) {
            out[global_id().x] += slots[slot] as u64;
        }
    }
    let most = queue.device().limits().shared_bytes;
    let (grid, mut out) = (Grid::groups(2, 256), queue.zeros(512)?);
    let refusal = fill::launch(queue, grid.shared_bytes(most + 1), &mut out).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Unsupported);
    assert!(refusal.to_string().contains(&format!("has {most}")), "{refusal}");

    fill::launch(queue, grid.shared_bytes(most), &mut out)?;
    let slots = |id: usize| (255 - id % 256..most / 4).step_by(256);
    let expected = (0..512).map(|id| slots(id).map(|slot| (slot + id / 256) as u64).sum());
    assert_same(&queue.download(&out)?, expected);
    Ok(())
}

fn a_tile_of_arrays_transposes_a_ragged_matrix(queue: &Queue) -> Result<()> {
    #[kernel(group = [16, 16])]
    fn transpose(from: &[u16], to: &mut [u16], width: usize, height: usize) {
        let mut tile = shared::<[u16; 17], 16>();
        let (id, local, group) = (global_id(), local_id(), group_id());
        if id.x < width && id.y < height {
            tile[local.y][local.x] = from[id.y * width + id.x];
        }
        barrier();
        let (x, y) = (group.y * 16 + local.x, group.x * 16 + local.y);
        if x < height && y < width {
            to[y * height + x] = tile[local.x][local.y];
        }
    }
    let (from, mut to) = (queue.upload(&Vec::from_iter(0..37 * 21))?, queue.zeros(37 * 21)?);
    transpose::launch(queue, Grid::covering([37, 21]), &from, &mut to, 37, 21)?;
    assert_same(&queue.download(&to)?, (0..37 * 21).map(|i| i % 21 * 37 + i / 21));
    Ok(())
}

fn one_function_works_on_shared_global_and_private_slices(queue: &Queue) -> Result<()> {
    #[func]
    fn bump(values: &mut [u32], by: u32) -> u32 {
        values[1] += by;
        values[0] + values[1]
    }
    #[kernel(group = 30)]
    fn choose(global: &mut [u32], out: &mut [u32]) {
        let mut slots = shared::<u32, 60>();
        let (i, mut private) = (local_id().x, [300, 30]);
        slots[2 * i] = 200;
        slots[2 * i + 1] = 20;
        let chosen = match i % 3 {
            0 => &mut global[2 * i..2 * i + 2],
            1 => &mut slots[2 * i..2 * i + 2],
            _ => &mut private[..],
        };
        out[i] = bump(chosen, i as u32) + 1000 * (slots[2 * i + 1] + private[1] - 50);
    }
    let (mut global, mut out) = (queue.upload(&[100, 10].repeat(30))?, queue.zeros(30)?);
    choose::launch(queue, Grid::covering(30), &mut global, &mut out)?;
    let expected = (0..30).map(|i| 110 * (i % 3 + 1) + i + if i % 3 == 0 { 0 } else { 1000 * i });
    assert_same(&queue.download(&out)?, expected);
    Ok(())
}

cases![
    each_call_has_an_array_of_its_own,
    arrays_of_any_alignment_lie_beside_the_memory_sized_at_launch,
    all_the_shared_memory_of_the_device_is_usable_and_no_more,
    a_tile_of_arrays_transposes_a_ragged_matrix,
    one_function_works_on_shared_global_and_private_slices,
];
