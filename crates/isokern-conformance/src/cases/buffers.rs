//! Writes and fills of parts of buffers, and what a new buffer holds.

use super::prelude::*;

fn copies_and_fills_reach_any_offset(queue: &Queue) -> Result<()> {
    let mut expected = vec![0u8; 600];
    let mut buffer = queue.zeros::<u8>(expected.len())?;
    for start in 0..67 {
        let (written, filled) = (start * 7..start * 8, 599 - start * 3..600 - start);
        let values: Vec<u8> = written.clone().map(|index| index as u8).collect();
        queue.write(&mut buffer.slice_mut(written.clone())?, &values)?;
        queue.fill(&mut buffer.slice_mut(filled.clone())?, start as u8)?;
        expected[written].copy_from_slice(&values);
        expected[filled].fill(start as u8);
        assert_same(&queue.download(&buffer.slice(start..)?)?, expected[start..].to_vec());
    }
    Ok(())
}

fn a_fill_repeats_an_element_of_any_size(queue: &Queue) -> Result<()> {
    macro_rules! fill_with {
        ($($value:expr),*) => {$(
            let mut buffer = queue.zeros(3000)?;
            queue.fill(&mut buffer.slice_mut(1..2999)?, $value)?;
            let expected = (0..3000).map(|i| if i % 2999 == 0 { Default::default() } else { $value });
            assert_same(&queue.download(&buffer)?, expected);
        )*};
    }
    fill_with!(0x0102u16, [1u8, 2, 3], -1.5f32, u64::MAX - 1, [1u32, 2, 3], [[7u64, 8, 9]; 5]);
    Ok(())
}

fn new_buffers_hold_zeros_where_old_ones_held_data(queue: &Queue) -> Result<()> {
    for len in [1, 1000, 1 << 20] {
        drop(queue.upload(&vec![u32::MAX; len])?);
        queue.wait()?;
        assert!(queue.download(&queue.zeros::<u32>(len)?)? == vec![0; len]);
    }
    Ok(())
}

cases![
    copies_and_fills_reach_any_offset,
    a_fill_repeats_an_element_of_any_size,
    new_buffers_hold_zeros_where_old_ones_held_data,
];
