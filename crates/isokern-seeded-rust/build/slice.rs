//! Slices whose bounds are known only at run time, and chains of iterators over them.

use crate::scope::Writer;
use crate::types::{Ty, U8};

/// Statements on `part`, a `&mut [_]`, and `spare`, an element. Each `$` is a small number.
const CHANGES: &[&str] = &[
    "part.reverse();",
    "part.fill(spare);",
    "if part.len() > 3 { part.swap($, $); }",
    "if let Some(q) = part.get_mut($) { std::mem::swap(q, &mut spare); }",
    "if let [q, .., last] = part { (*q, *last) = (*last, spare); }",
    "if let [_, rest @ ..] = part { rest.reverse(); }",
    "if let [.., ref mut q] = *part { *q = spare; }",
    "let skipped = part.len().min($);\npart = &mut part[skipped..];",
    "let half = part.len() / 2;\nlet (low, high) = part.split_at_mut(half);\n\
     low.copy_from_slice(&high[..half]);",
    "for piece in part.chunks_mut($ + 1) { piece.reverse(); }",
    "spare = part.last().copied().unwrap_or(spare);",
    "spare = last_or(&part, spare);",
];

/// Uses of `@`, an iterator over references to elements.
const READERS: &[&str] = &[
    "for &q in @ { note(q, t); }",
    "@.enumerate().for_each(|(i, q)| { note((i, *q), t); });",
    "for (q, other) in @.zip(&copy).rev() { note((*q, *other), t); }",
    "spare = @.copied().fold(spare, |old, q| { note(old, t); q });",
    "note(@.map(|q| note(*q, t).word()).take($).sum::<u64>(), t);",
    "note(@.filter(|q| q.word() & 1 == 0).count(), t);",
    "note(@.position(|q| note(*q, t).word() & 2 == 0), t);",
    "note(@.cloned().map(|q| q.word()).max(), t);",
];

/// The same for mutable references.
const WRITERS: &[&str] = &[
    "for q in @ { std::mem::swap(q, &mut spare); }",
    "for (q, other) in @.zip(copy) { *q = other; }",
    "@.for_each(|mut q| exchange(&mut spare, &mut q));",
];

impl Writer {
    pub fn slicing(&mut self) -> String {
        let element = if self.one_in(4) { self.any_type() } else { self.number() };
        let array = Ty::Array(element.clone().into(), 6);
        let [cells, spare] = [&array, &element].map(|ty| self.expression(ty, true, 1));
        let range = self.pick(&["", "[..]", "[$..]", "[..=$ + 2]", "[$..$ + 3]"]);
        let steps: String = (0..2 + self.below(2)).map(|_| self.slice_step() + "\n").collect();
        let mut pieces = format!("{range};\n{steps}");
        while pieces.contains('$') {
            let number = match self.one_in(3) {
                true => format!("{}usize", self.below(4)),
                false => format!("(({} & 3) as usize)", self.expression(&U8, false, 0)),
            };
            pieces = pieces.replacen('$', &number, 1);
        }
        format!(
            "{{\nlet (mut cells, mut spare): ({array}, {element}) = ({cells}, {spare});\n\
             let copy = cells;\nlet mut part: &mut [{element}] = &mut cells{pieces}\
             note((cells, spare), t);\n}}"
        )
    }

    fn slice_step(&mut self) -> String {
        let (source, uses) = match self.below(8) {
            0..=2 => return self.pick(CHANGES).into(),
            3 | 4 => ("part.iter_mut()", WRITERS),
            5 => (
                self.pick(&["part.chunks($ + 1)", "part.chunks_exact(2)", "part.windows($ + 1)"]),
                &["for piece in @ { note((piece.len(), last_or(&piece, spare)), t); }"][..],
            ),
            _ => ("part.iter()", READERS),
        };
        let adaptors = [".rev()", ".skip($)", ".take($ + 1)", ".step_by($ + 1)"];
        let chain: String = (0..self.below(3)).map(|_| self.pick(&adaptors)).collect();
        self.pick(uses).replace('@', &format!("{source}{chain}"))
    }
}
