//! From a cell's coordinates to its content, activating on the way if asked.

use super::On;
use crate::code::V;
use crate::field::survey::Base;
use crate::field::{Binding, Kind, Part, Style};
use crate::{AtomicOp, Type, Value};

/// Coordinates within a level's extent, counted from its origin.
pub struct Cell<'c> {
    pub at: Vec<V<'c>>,
    /// Cells with the same bases are near one another.
    pub bases: Vec<Base>,
}

impl<'c> Cell<'c> {
    pub fn last(&self) -> V<'c> {
        self.at[self.at.len() - 1]
    }
}

/// What a walk is for, as a fault would tell it.
#[derive(Clone, Copy)]
pub struct Purpose<'a, 'c> {
    pub binding: Binding,
    pub given: &'a [V<'c>],
    /// An exhausted pool ends the item without a fault.
    pub may_fail: bool,
}

/// The block of a cell that has been reached already. Its neighbours are likely to be in it too.
#[derive(Clone)]
pub struct Memo {
    pub tree: usize,
    pub pool: usize,
    pub bases: Vec<Base>,
    pub at: Vec<Value>,
    pub block: Value,
    /// For a block beside the item's own, which way it lies.
    pub step: Option<Vec<i32>>,
}

impl<'c> On<'_, 'c> {
    /// The cell of a node above that holds this one.
    pub fn coarser(self, node: usize, above: usize, cell: &Cell<'c>) -> Cell<'c> {
        let [fine, coarse] = [node, above].map(|node| self.tree.level(node).extent);
        let at = cell.at.iter().enumerate().map(|(axis, &along)| match coarse[axis] {
            1 => self.word(0),
            cells => along / (fine[axis] / cells),
        });
        Cell { at: at.collect(), bases: cell.bases.clone() }
    }

    pub fn container(
        self,
        node: usize,
        cell: &Cell<'c>,
        activation: Option<Purpose<'_, 'c>>,
    ) -> V<'c> {
        match self.tree.nodes[node].parent {
            Some(parent) => self.content(parent, &self.coarser(node, parent, cell), activation),
            None => self.word(0),
        }
    }

    /// Where a cell is among all those of the node's containers.
    pub fn number(self, node: usize, container: V<'c>, cell: &Cell<'c>) -> V<'c> {
        let (shape, extent) = (self.tree.nodes[node].shape, self.tree.level(node).extent);
        cell.at.iter().enumerate().fold(container, |outer, (axis, &along)| {
            let local = if shape[axis] == extent[axis] { along } else { along % shape[axis] };
            outer * shape[axis] + local.to(outer.ty())
        })
    }

    /// The content of a cell. That of an inactive one is in block 0, or holds zeros.
    pub fn content(
        self,
        node: usize,
        cell: &Cell<'c>,
        activation: Option<Purpose<'_, 'c>>,
    ) -> V<'c> {
        let can_share = matches!(self.tree.nodes[node].kind, Kind::Pointer | Kind::Hash)
            && self.style() != Style::Watched
            && !self.deactivates()
            && (activation.is_some() || !self.is_one_load(node));
        let is_near = |memo: &&Memo| {
            (memo.tree, memo.pool) == (self.index, node)
                && memo.bases == cell.bases
                && memo.step.is_none()
        };
        let memo = self.writer.memos.borrow().iter().find(is_near).cloned();
        if let Some(Memo { at, block, .. }) = memo.filter(|_| can_share) {
            let pairs = self.code.all(&at).into_iter().zip(&cell.at);
            let is_same = pairs.fold(self.code.truth(true), |all, (a, &b)| all & a.eq(b));
            let walk = || self.writer.scoped(|| self.descend(node, cell, activation));
            return is_same.branch(|| self.code.get(block), walk);
        }
        let block = self.descend(node, cell, activation);
        // An inactive cell may be active by the next access.
        if can_share && (activation.is_some() || !self.activates()) {
            self.remember(node, cell, block, None);
        }
        block
    }

    /// On a GPU, such a walk costs less than the branch that would spare it.
    fn is_one_load(self, pool: usize) -> bool {
        self.style() == Style::Threads
            && self.tree.nodes[pool].kind == Kind::Pointer
            && self.tree.containers(pool).0.is_none()
    }

    pub fn remember(self, pool: usize, cell: &Cell<'c>, block: V<'c>, step: Option<Vec<i32>>) {
        let (at, bases) = (cell.at.iter().map(|along| along.id).collect(), cell.bases.clone());
        let memo = Memo { tree: self.index, pool, bases, at, block: block.id, step };
        self.writer.memos.borrow_mut().push(memo);
    }

    pub fn descend(
        self,
        node: usize,
        cell: &Cell<'c>,
        activation: Option<Purpose<'_, 'c>>,
    ) -> V<'c> {
        let container = self.container(node, cell, activation);
        // The survey may have shown that the cell is active.
        let activation =
            activation.filter(|_| self.writer.survey.activated(self.index).any(|it| it == node));
        match self.tree.nodes[node].kind {
            Kind::Dense => self.number(node, container, cell),
            Kind::Bitmasked => {
                let number = self.number(node, container, cell);
                if activation.is_some() {
                    (!self.is_set(node, number)).then(|| {
                        self.update(AtomicOp::Or, Part::Mask(node), number >> 5, &[bit(number)]);
                    });
                }
                number
            }
            Kind::Pointer => self.block(node, self.number(node, container, cell), activation),
            Kind::Hash => {
                let (place, is_found) = self.look_up(node, cell, activation);
                match activation {
                    Some(_) => self.block(node, place, activation),
                    None => self.word(0).unless(is_found, self.block(node, place, None)),
                }
            }
            Kind::Dynamic { chunk } => {
                let (place, first) = (cell.last(), container * self.tree.level(node).slots);
                let block = self.block(node, first + place / chunk, activation);
                if activation.is_some() {
                    let length = self.read(Part::Lengths(node), container, Type::I32);
                    length.le(place).then(|| {
                        self.each(length / chunk, place / chunk + 1, |earlier| {
                            self.block(node, first + earlier, activation);
                        });
                        self.update(AtomicOp::UMax, Part::Lengths(node), container, &[place + 1]);
                    });
                }
                block * chunk + place % chunk
            }
        }
    }

    pub fn is_set(self, node: usize, number: V<'c>) -> V<'c> {
        (self.read(Part::Mask(node), number >> 5, Type::I32) & bit(number)).ne(0)
    }
}

/// A cell's bit in its word of a mask.
pub fn bit(number: V<'_>) -> V<'_> {
    number.like(1) << (number & 31)
}
