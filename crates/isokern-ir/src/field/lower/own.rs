//! The cell that an item runs for, and the cells near it.

use std::rc::Rc;

use super::On;
use super::walk::{Cell, Memo, bit};
use crate::code::{Code, V};
use crate::field::survey::Base;
use crate::field::{Binding, Kind, Part, Style, Sweep, entry};
use crate::{Axis, Builtin, ExitKind, Op, Type, Value};

pub struct Own {
    /// Counted from the origin.
    pub cell: Vec<Value>,
    /// An `I64`, as are the next two.
    pub content: Value,
    pub position: Value,
    in_block: Value,
    block: Value,
    /// The cell of the pool's node, and where in that the item's cell is.
    outer: Vec<Value>,
    inner: Vec<Value>,
}

/// A pointer that is one of a few, each of which is evenly spaced from item to item. A load through
/// it is a masked load through each, which on `cpu` costs a fraction of a gather.
pub enum Split {
    Pointer(Value),
    Choice(Value, Box<[Split; 2]>),
}

impl Split {
    pub fn pointer<'c>(&self, code: &'c Code) -> V<'c> {
        match self {
            Self::Pointer(pointer) => code.get(*pointer),
            Self::Choice(test, sides) => {
                code.get(*test).select(sides[0].pointer(code), sides[1].pointer(code))
            }
        }
    }

    pub fn load<'c>(&self, code: &'c Code, offset: u64, ty: Type) -> V<'c> {
        match self {
            Self::Pointer(pointer) => {
                code.get(*pointer).offset(code.constant(Type::I64, offset)).load(ty)
            }
            Self::Choice(test, sides) => code
                .get(*test)
                .branch(|| sides[0].load(code, offset, ty), || sides[1].load(code, offset, ty)),
        }
    }
}

impl<'c> On<'_, 'c> {
    pub fn own(self) -> Rc<Own> {
        self.writer.own.borrow().clone().expect("the function began by finding its cell")
    }

    /// With `guards`, an item that has no active cell returns.
    pub fn find_own_cell(self, sweep: Sweep, guards: bool) {
        let require = |holds: V<'c>| {
            if guards {
                (!holds).exit_if(ExitKind::Return, &[]);
            }
        };
        let id = |builtin: fn(Axis) -> Builtin| {
            self.code.value(Op::Builtin(builtin(Axis::X)), &[], Type::I64)
        };
        let (listed, in_block) = match sweep.groups {
            None => (id(Builtin::GlobalId) / sweep.cells, id(Builtin::GlobalId) % sweep.cells),
            Some(groups) => {
                let group = id(Builtin::GroupId).to(Type::I32);
                let first = (group % groups).to(Type::I64) * sweep.group_items;
                ((group / groups).to(Type::I64), first + id(Builtin::LocalId))
            }
        };
        let (axes, pool) = (self.tree.axes, self.tree.level(sweep.node).pool);
        if let Some(pool) = pool {
            require(listed.lt(self.fixed(Part::List(pool), self.word(0)).to(Type::I64)));
        }
        if sweep.groups.is_some_and(|groups| groups * sweep.group_items > sweep.cells) {
            require(in_block.lt(sweep.cells));
        }
        let entered = |word: usize| {
            let index = (listed + 1) * entry::WORDS as u64 + word as u64;
            pool.map_or(self.word(0), |pool| self.fixed(Part::List(pool), index))
        };
        let block = entered(entry::BLOCK);
        let outer: Vec<_> = (0..axes).map(|axis| entered(entry::CELL + axis)).collect();
        let content = block.to(Type::I64) * sweep.cells + in_block;
        let (inner, span) = self.unfold(sweep, in_block.to(Type::I32));
        let cell: Vec<_> = (0..axes).map(|axis| outer[axis] * span[axis] + inner[axis]).collect();

        if let Some((part, node)) = sweep.filter.filter(|_| guards) {
            let part = if sweep.needs_snapshot { Part::Snapshot(node) } else { part };
            if self.tree.nodes[node].kind.is_dynamic() {
                let length = self.fixed(part, entered(entry::CONTAINER));
                require(cell[axes - 1].lt(length) & cell[axes - 1].lt(self.list_size(node)));
            } else {
                let number = content.to(Type::I32) / (sweep.cells / self.tree.level(node).contents);
                require((self.fixed(part, number >> 5) & bit(number)).ne(0));
            }
        }
        if let Some(pool) = pool {
            let bases = (0..axes).map(Base::Own).collect();
            self.remember(pool, &Cell { at: outer.clone(), bases }, block, None);
        }
        let [cell, outer, inner] =
            [cell, outer, inner].map(|all| all.iter().map(|it| it.id).collect());
        let [content, position, in_block, block] =
            [content, listed * sweep.cells + in_block, in_block, block].map(|it| it.id);
        let own = Own { cell, content, position, in_block, block, outer, inner };
        *self.writer.own.borrow_mut() = Some(own.into());
    }

    /// Where in its block the cell with this number lies, and how many cells a block spans.
    fn unfold(self, sweep: Sweep, number: V<'c>) -> (Vec<V<'c>>, Vec<u64>) {
        let (axes, pool) = (self.tree.axes, self.tree.level(sweep.node).pool);
        let (mut inner, mut span, mut stride) = (vec![self.word(0); axes], vec![1; axes], 1);
        if let Kind::Dynamic { chunk } = self.tree.nodes[sweep.node].kind {
            (inner[axes - 1], span[axes - 1]) = (number, chunk);
        }
        for node in self.tree.path_within(sweep.node, pool) {
            for (axis, &size) in self.tree.nodes[node].shape[..axes].iter().enumerate().rev() {
                let digits = number / stride;
                stride *= size;
                let digit = if stride == sweep.cells { digits } else { digits % size };
                if size > 1 {
                    inner[axis] = inner[axis] + digit * span[axis];
                }
                span[axis] *= size;
            }
        }
        (inner, span)
    }

    /// For a read at a constant distance from the item's own cell, where a block is one container.
    pub fn split_read(self, binding: Binding, written: &[Value]) -> Option<Split> {
        let (survey, node) = (self.writer.survey, &self.tree.nodes[binding.node]);
        let distance =
            (self.style() == Style::Vectors).then(|| survey.distance(binding, written))??;
        let is_close = |(along, size): (&i32, u64)| u64::from(along.unsigned_abs()) < size.max(2);
        // Blocks are looked up once, so one that is activated later must hold zeros too.
        let is_settled = !survey.written_elsewhere.contains(&(self.index, binding.field?));
        let suits = survey.sweep()?.groups.is_some()
            && !node.kind.has_pool()
            && node.parent == self.tree.level(binding.node).pool
            && distance.iter().zip(node.shape).all(is_close)
            && (is_settled || node.parent.is_none());
        suits.then(|| self.split_along(binding, &distance, Vec::new()))
    }

    /// `step` says for each of the first axes to which block the read has crossed.
    fn split_along(self, binding: Binding, distance: &[i32], step: Vec<i32>) -> Split {
        let (own, node, axis) = (self.own(), &self.tree.nodes[binding.node], step.len());
        let Some(&along) = distance.get(axis) else {
            let shift = (0..axis).fold(0, |outer, axis| {
                let size = node.shape[axis] as i64;
                outer * size + i64::from(distance[axis]) - i64::from(step[axis]) * size
            });
            let block = self.block_beside(node.parent, step).to(Type::I64);
            let first = block * self.tree.level(binding.node).contents + shift as u64;
            let content = first + self.code.get(own.in_block);
            return Split::Pointer(self.address(binding, content, Part::Data, false).id);
        };
        let further = |way| self.split_along(binding, distance, [&step[..], &[way]].concat());
        if along == 0 || node.parent.is_none() {
            return further(0);
        }
        let stays = (self.code.get(own.inner[axis]) + along as u64).lt(node.shape[axis]);
        Split::Choice(stays.id, Box::new([further(0), further(along.signum())]))
    }

    fn block_beside(self, pool: Option<usize>, step: Vec<i32>) -> V<'c> {
        let own = self.own();
        let Some(pool) = pool.filter(|_| step.iter().any(|&way| way != 0)) else {
            return self.code.get(own.block);
        };
        let is_it = |memo: &&Memo| memo.step.as_ref() == Some(&step);
        if let Some(memo) = self.writer.memos.borrow().iter().find(is_it) {
            return self.code.get(memo.block);
        }
        let at = self.code.all(&own.outer).into_iter().zip(&step).map(|(at, &way)| at + way as u64);
        let cell = Cell { at: at.collect(), bases: (0..step.len()).map(Base::Own).collect() };
        let extent = cell.at.iter().zip(self.tree.level(pool).extent);
        let is_inside = extent.fold(self.code.truth(true), |all, (at, size)| all & at.lt(size));
        let walk = || self.writer.scoped(|| self.descend(pool, &cell, None));
        let block = is_inside.branch(walk, || self.word(0));
        self.remember(pool, &cell, block, Some(step));
        block
    }
}
