//! The IR's parser, on texts whose lines, words and characters have been changed.

use isokern_ir::Module;

use super::place;
use crate::seeded::{Choices, Choose};

const WORDS: [&str; 22] = [
    "{",
    "}",
    "\"",
    "\\u{",
    "é",
    "#4294967295",
    "#4294967296",
    "%",
    "'",
    "@0",
    "-",
    "0x",
    "else",
    "\n",
    "18446744073709551615",
    "99999999999999999999999i64",
    "1e999f32",
    "0",
    "precision",
    "width",
    "null",
    "(",
];

pub fn parse(modules: [&Module; 2], dice: &mut Choices) -> bool {
    let [own, other] = modules.map(Module::to_string);
    let split = |text: &str, at: char| Vec::from_iter(text.split_inclusive(at).map(String::from));
    let mut text = own;
    for _ in 0..=dice.below(2) {
        let separator = dice.pick(&['\n', ' ', ' ']);
        let (mut pieces, others) = (split(&text, separator), split(&other, separator));
        let [at, from] = [0; 2].map(|_| place(dice, pieces.len()));
        match dice.below(7) {
            _ if pieces.is_empty() => {}
            0 => _ = pieces.remove(at),
            1 => pieces.swap(at, from),
            2 => pieces[at] = pieces[at].repeat(dice.pick(&[2, 2, 3, 600, 20_000])),
            3 => pieces[at] = dice.pick(&others),
            4 => pieces[at] = format!("{} ", dice.pick(&WORDS)),
            _ => {
                let cut = pieces[at].floor_char_boundary(place(dice, pieces[at].len()));
                let end = pieces[at].ceil_char_boundary(cut + place(dice, 3));
                pieces[at].replace_range(cut..end, dice.pick(&WORDS));
            }
        }
        text = pieces.concat();
        text.truncate(text.floor_char_boundary(1 << 20));
    }
    isokern_ir::parse(&text).is_ok_and(|module| {
        super::structure::follow_up(&module);
        true
    })
}
