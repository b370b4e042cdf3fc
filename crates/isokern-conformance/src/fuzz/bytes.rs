//! The module reader, on files whose checksum is right.

use isokern::module::Module;
use isokern_module::format::{Contents, HEADER_BYTES, seal};

use super::place;
use crate::seeded::{Choices, Choose};

const NUMBERS: [u64; 12] = [0, 1, 2, 3, 4, 5, 8, 255, 1 << 31, 1 << 32, 1 << 63, u64::MAX];

/// What follows a file's header, with its kernels' code and without. Code has targets of its own.
pub fn bodies(file: &[u8]) -> [Vec<u8>; 2] {
    let mut contents = Contents::from_bytes(file).expect("it loads");
    contents.images.truncate(2);
    contents.images.iter_mut().for_each(|image| image.bytes.truncate(4));
    [true, false].map(|has_code| {
        contents.kernels.iter_mut().filter(|_| !has_code).for_each(|kernel| kernel.text.clear());
        contents.to_bytes().expect("it was read").split_off(HEADER_BYTES)
    })
}

pub fn read(bodies: &[Vec<u8>; 2], dice: &mut Choices) -> bool {
    let mut body = bodies[usize::from(!dice.one_in(30))].clone();
    (0..=dice.below(3)).for_each(|_| mutate(&mut body, dice));
    let mut file = seal(&body);
    if dice.one_in(50) {
        mutate(&mut file, dice);
    }
    // SAFETY: nothing of it is run.
    let Ok(module) = (unsafe { Module::from_bytes(&file) }) else { return false };
    let again = Contents::from_bytes(&file).and_then(|contents| contents.to_bytes());
    assert!(again.is_ok_and(|again| again == file), "it has two spellings");
    for kernel in module.kernels() {
        let error = kernel.__code(None).err().map(|error| error.to_string());
        assert!(error.as_ref().is_none_or(|error| !error.contains("a bug")), "{error:?}");
    }
    // Showing it must not panic either.
    _ = format!("{module:?}");
    true
}

fn mutate(bytes: &mut Vec<u8>, dice: &mut Choices) {
    let (mut at, length) = (place(dice, bytes.len()), bytes.len());
    let end = length.min(at + 1 + place(dice, 64));
    match dice.below(8) {
        _ if length < 8 => bytes.push(dice.word() as u8),
        0 => bytes[at] ^= 1 << dice.below(8),
        1 => bytes[at] = dice.below(14) as u8,
        2 => _ = bytes.drain(at..end),
        3 => {
            let (piece, to) = (bytes[at..end].to_vec(), place(dice, length));
            bytes.splice(to..to, piece);
        }
        _ => {
            // Nothing is aligned, but most numbers are small.
            let is_number = |at: usize| bytes[at] != 0 && bytes[at + 2..at + 8] == [0; 6];
            at = at.min(length - 8);
            at = (at..=length - 8).find(|&at| is_number(at)).unwrap_or(at);
            at = (at + 8 * place(dice, 5)).min(length - 8);
            bytes[at..at + 8].copy_from_slice(&dice.pick(&NUMBERS).to_le_bytes());
        }
    }
}
