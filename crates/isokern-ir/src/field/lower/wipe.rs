//! Deactivation. The item zeroes all that the cell holds in its own block, and releases the blocks
//! below, which are zeroed after the launch.

use super::On;
use super::walk::{Cell, bit};
use crate::code::V;
use crate::field::{Kind, Part};
use crate::{AtomicOp, Binary, Type};

impl<'c> On<'_, 'c> {
    pub fn deactivate(self, node: usize, cell: &Cell<'c>) {
        match self.tree.nodes[node].kind {
            Kind::Pointer => {
                self.release(node, self.number(node, self.container(node, cell, None), cell));
            }
            Kind::Hash => {
                let (place, is_found) = self.look_up(node, cell, None);
                is_found.then(|| self.release(node, place));
            }
            Kind::Bitmasked => {
                let number = self.content(node, cell, None);
                self.is_set(node, number).then(|| {
                    let old =
                        self.update(AtomicOp::And, Part::Mask(node), number >> 5, &[!bit(number)]);
                    (old & bit(number)).ne(0).then(|| self.wipe(node, number, 1));
                });
            }
            Kind::Dense | Kind::Dynamic { .. } => {
                let (content, level) = (self.content(node, cell, None), self.tree.level(node));
                let first = if level.pool.is_some() { level.contents } else { 0 };
                content.ge(first).then(|| self.wipe(node, content, 1));
            }
        }
    }

    pub fn clear_list(self, node: usize, container: V<'c>) {
        self.read(Part::Lengths(node), container, Type::I32).ne(0).then(|| {
            self.set(Part::Lengths(node), container, self.word(0));
            self.release_all(node, container, self.tree.level(node).slots);
        });
    }

    fn release_all(self, pool: usize, run: V<'c>, slots: u64) {
        self.each(run * slots, (run + 1) * slots, |slot| self.release(pool, slot));
    }

    /// Empties the `run`th run of `contents` contents of a node.
    fn wipe(self, node: usize, run: V<'c>, contents: u64) {
        for (index, column) in self.tree.columns().iter().enumerate() {
            if column.node == node {
                self.clear_bits(Part::Data(index), run, contents * column.stride * 8);
            }
        }
        for child in
            (0..self.tree.nodes.len()).filter(|&it| self.tree.nodes[it].parent == Some(node))
        {
            let (kind, slots) =
                (self.tree.nodes[child].kind, contents * self.tree.level(child).slots);
            match kind {
                Kind::Bitmasked => self.clear_bits(Part::Mask(child), run, slots),
                Kind::Dynamic { .. } => self.clear_bits(Part::Lengths(child), run, contents * 32),
                _ => {}
            }
            match kind.has_pool() {
                true => self.release_all(child, run, slots),
                false => self.wipe(child, run, slots),
            }
        }
    }

    /// The words at either end may hold other cells' bits too.
    fn clear_bits(self, part: Part, run: V<'c>, bits: u64) {
        let start = run.to(Type::I64) * bits;
        let end = start + bits;
        self.each(start >> 5, (end + 31) >> 5, |word| {
            if bits.is_multiple_of(32) {
                return self.set(part, word, self.word(0));
            }
            let first = word << 5;
            let (from, to) =
                (start.binary(Binary::UMax, first), end.binary(Binary::UMin, first + 32));
            let ones = (word.like(1) << (to - from)) - 1;
            self.update(AtomicOp::And, part, word, &[!(ones << (from - first)).to(Type::I32)]);
        });
    }
}
