//! Generated chains of guards, arithmetic and loops on bytes, which ask the range analysis many
//! questions about closely related values. A wrong answer would remove a bounds check.

use std::fmt::Write;

use isokern_ir::passes::Tuning;

use crate::run::{Pair, kernel, line};

const COMPARES: [&str; 8] = ["ult", "ult", "ule", "ule", "slt", "sle", "eq", "ne"];
const CONSTANTS: [i32; 12] = [0, 1, 1, 2, 3, 4, 7, 16, 127, -128, -2, -1];
const BINARIES: [&str; 22] = [
    "add", "add", "add", "add", "sub", "sub", "sub", "mul", "udiv", "sdiv", "urem", "srem", "umin",
    "umax", "smin", "smax", "and", "or", "xor", "shl", "ushr", "sshr",
];

/// The visible values are `%v0` up to `%v{count - 1}`.
struct Writer {
    state: u64,
    text: String,
    count: usize,
}

impl Writer {
    fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.state >> 33) as usize % bound
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn value(&mut self) -> String {
        let among = self.pick(&[2, 4, 100]).min(self.count);
        format!("%v{}", self.count - 1 - self.below(among))
    }

    fn operand(&mut self) -> String {
        if self.below(3) == 0 { format!("{}i8", self.pick(&CONSTANTS)) } else { self.value() }
    }

    fn line(&mut self, line: &str) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn define(&mut self, expression: &str) {
        self.line(&format!("%v{}: i8 = {expression}", self.count));
        self.count += 1;
    }

    /// Defines `%c`.
    fn condition(&mut self) {
        let (op, mut operands) = (self.pick(&COMPARES), [self.value(), self.operand()]);
        operands.rotate_left(self.below(2));
        if self.below(4) == 0 {
            for (operand, name) in operands.iter_mut().zip(["%a", "%b"]) {
                let extend = self.pick(&["zero_extend", "zero_extend", "sign_extend"]);
                self.line(&format!("{name}: i64 = {extend} {operand}"));
                *operand = name.into();
            }
        }
        self.line(&format!("%c: bool = {op} {}, {}", operands[0], operands[1]));
    }

    fn arithmetic(&mut self) {
        let (op, a, b) = (self.pick(&BINARIES), self.value(), self.operand());
        self.define(&format!("{op} {a}, {b}"));
    }

    fn statements(&mut self, count: usize, leave: &str) {
        for _ in 0..count {
            match self.below(12) {
                0..=3 => self.arithmetic(),
                4 => {
                    self.condition();
                    let (a, b) = (self.operand(), self.operand());
                    self.define(&format!("select %c, {a}, {b}"));
                }
                5 | 6 => {
                    self.condition();
                    self.line(&format!("if %c {{\n{leave}\n}}"));
                }
                7 if leave == "return" => self.repeat(),
                _ => (0..3).for_each(|_| self.ask()),
            }
        }
    }

    /// Mixes a comparison's result into the item's word of the output.
    fn ask(&mut self) {
        self.condition();
        self.line("%bit: i32 = zero_extend %c\n%old: i32 = load %own\n%more: i32 = mul %old, 3i32");
        self.line("%new: i32 = add %more, %bit\nstore %own, %new");
    }

    /// A loop whose parameter follows any rule, and that ends after a few turns at the latest.
    fn repeat(&mut self) {
        let (outer, initial) = (self.count, self.operand());
        self.line(&format!("loop 'l (%v{outer}: i8 = {initial}, %turn: i32 = 0i32) {{"));
        self.count += 1;
        self.condition();
        self.line("if %c {\nbreak 'l\n}\n%c: bool = ule %turns, %turn\nif %c {\nbreak 'l\n}");
        self.statements(3, "break 'l");
        let (op, step) = (self.pick(&BINARIES), self.operand());
        self.line(&format!("%next: i8 = {op} %v{outer}, {step}\n%turn: i32 = add %turn, 1i32"));
        self.line("continue 'l %next, %turn\n}");
        self.count = outer;
    }
}

/// Every `%v0`, with eight neighbouring values of `%v1`, and a scattered `%v2`.
const START: &str = "%id: i64 = global_id.x
    %bytes: i64 = mul %id, 4i64
    %own: ptr = offset %out, %bytes
    %v0: i8 = truncate %id
    %row: i64 = ushr %id, 8i64
    %row: i8 = truncate %row
    %v1: i8 = add %row, %first
    %mixed: i64 = mul %id, 2654435761i64
    %mixed: i64 = ushr %mixed, 17i64
    %v2: i8 = truncate %mixed
";

#[test]
fn what_the_ranges_conclude_is_true() {
    for seed in 0..200 {
        let mut writer = Writer { state: seed, text: START.into(), count: 3 };
        writer.statements(14, "return");
        let module = kernel("%first: i8, %turns: i32", &writer.text);
        let pair = Pair::new(&module, line(256, 2048), &Tuning::gpu());
        for first in [252, 124, seed % 256] {
            pair.assert_same(&[first, 5]);
        }
    }
}
