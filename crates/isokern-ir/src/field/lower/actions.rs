//! What each [`Action`] becomes, once its binding is known.

use super::On;
use super::walk::{Cell, Purpose};
use crate::code::V;
use crate::field::{Access, Action, Binding, Kind, Part, Style};
use crate::{Atomic, AtomicOp, Binary, Builtin, Inst, Op, Order, Scope, Type, Value};

impl<'c> On<'_, 'c> {
    /// `is_certain` says that this is the only binding that the instruction can have.
    pub fn act(
        self,
        inst: &Inst,
        access: Access,
        binding: Binding,
        is_certain: bool,
    ) -> Vec<V<'c>> {
        let (action, node, axes) = (access.action, binding.node, self.tree.axes);
        let level = self.tree.level(node);
        let origin = |axis: usize| self.word(level.origin[axis] as u64);
        match action {
            _ if action.is_of_list() && !self.tree.nodes[node].kind.is_dynamic() => {
                self.refuse_as_list(binding);
                return inst.results.iter().map(|_| self.word(0)).collect();
            }
            Action::Origin => return (0..axes).map(origin).collect(),
            Action::Extent => return level.extent[..axes].iter().map(|&n| self.word(n)).collect(),
            Action::Position => return vec![self.code.get(self.own().position)],
            Action::Cell => {
                let cell = self.code.all(&self.own().cell).into_iter().enumerate();
                return cell.map(|(axis, along)| along + origin(axis)).collect();
            }
            _ => {}
        }
        let (written, operands) = inst.args[1..].split_at(axes);
        let given = self.code.all(written);
        let cell = self.within_extent(binding, written);
        self.tell_of_levels(action, node, &cell.at);
        let purpose = Purpose { binding, given: &given, may_fail: action == Action::TryActivate };
        match action {
            Action::Read => {
                let split = self.split_read(binding, written).filter(|_| is_certain);
                let Some(split) = split else {
                    return vec![self.value(
                        action,
                        self.reach(written, &cell, purpose, false),
                        purpose,
                    )];
                };
                let pointer = split.pointer(self.code);
                self.writer.splits.borrow_mut().insert(inst.results[0], (split.into(), 0));
                return vec![pointer];
            }
            Action::Write => {
                return vec![self.value(
                    action,
                    self.reach(written, &cell, purpose, true),
                    purpose,
                )];
            }
            Action::Add => self.add(self.reach(written, &cell, purpose, true), purpose, operands),
            Action::Activate | Action::TryActivate => _ = self.reach(written, &cell, purpose, true),
            Action::IsActive => return vec![self.is_active(node, &cell)],
            Action::Deactivate => self.deactivate(node, &cell),
            Action::Append => return vec![self.append(node, &cell, purpose)],
            Action::Length => return vec![self.length(node, self.container(node, &cell, None))],
            _ => self.clear_list(node, self.container(node, &cell, None)),
        }
        Vec::new()
    }

    /// The cell counted from the origin, after a check of each axis that is not known to be inside.
    fn within_extent(self, binding: Binding, written: &[Value]) -> Cell<'c> {
        let (survey, level) = (self.writer.survey, self.tree.level(binding.node));
        let is_exposed = self.style() != Style::Watched;
        let distance = is_exposed.then(|| survey.distance(binding, written)).flatten();
        let (given, mut at, mut is_inside) = (self.code.all(written), Vec::new(), Vec::new());
        for (axis, &along) in given.iter().enumerate() {
            at.push(along - level.origin[axis] as u64);
            if distance.as_ref().is_none_or(|distance| distance[axis] != 0) {
                is_inside.push(at[axis].lt(level.extent[axis]));
            }
        }
        if let Some(is_inside) = is_inside.into_iter().reduce(|a, b| a & b) {
            self.check_extent(is_inside, binding, &given);
        }
        let bases = written.iter().filter(|_| is_exposed).map(|value| survey.sums[value].0);
        Cell { at, bases: bases.collect() }
    }

    fn reach(
        self,
        written: &[Value],
        cell: &Cell<'c>,
        purpose: Purpose<'_, 'c>,
        activates: bool,
    ) -> V<'c> {
        let (survey, binding) = (self.writer.survey, purpose.binding);
        let is_own = self.style() != Style::Watched
            && match activates {
                true => survey.is_own(binding, written),
                false => survey.distance(binding, written) == Some(vec![0; written.len()]),
            };
        match is_own {
            true => self.code.get(self.own().content),
            false => self.content(binding.node, cell, activates.then_some(purpose)),
        }
    }

    /// A pointer to a field's value.
    fn value(self, action: Action, content: V<'c>, purpose: Purpose<'_, 'c>) -> V<'c> {
        let pointer = self.address(purpose.binding, content, Part::Data, action != Action::Read);
        self.tell_of_value(action, purpose, content, pointer);
        pointer
    }

    pub fn address(
        self,
        binding: Binding,
        content: V<'c>,
        part: fn(usize) -> Part,
        writable: bool,
    ) -> V<'c> {
        let (column, offset) = self.tree.place(binding.field.expect("the action is typed"));
        let stride = self.tree.columns()[column].stride;
        self.part(part(column), writable).offset(content.to(Type::I64) * stride + offset)
    }

    fn add(self, content: V<'c>, purpose: Purpose<'_, 'c>, numbers: &[Value]) {
        let (column, _) = self.tree.place(purpose.binding.field.expect("the action is typed"));
        let (start, scope) = match self.writer.lowering.replicated.contains(&(self.index, column)) {
            true => {
                let first = self.address(purpose.binding, content, Part::Replicas, true);
                let thread = self.code.value(Op::Builtin(Builtin::Thread), &[], Type::I64);
                // One thread runs one group at a time.
                (first.offset(thread * self.replica_bytes(column)), Scope::Group)
            }
            false => (self.value(Action::Add, content, purpose), Scope::Device),
        };
        let mut offset = 0;
        for number in self.code.all(numbers) {
            let op = if number.ty().is_float() { AtomicOp::FAdd } else { AtomicOp::Add };
            let pointer = start.offset(self.code.constant(Type::I64, offset));
            let add = Op::Atomic(Atomic::new(op, Order::Relaxed, scope));
            self.code.value(add, &[pointer, number], number.ty());
            offset += number.ty().bytes();
        }
    }

    fn replica_bytes(self, column: usize) -> V<'c> {
        let column = &self.tree.columns()[column];
        let level = self.tree.level(column.node);
        let blocks = level.pool.map_or(self.word(1), |pool| self.capacity(pool) + 1);
        let bytes = blocks.to(Type::I64) * (level.contents * column.stride);
        (bytes + (Part::REPLICA_ALIGN - 1)) & !(Part::REPLICA_ALIGN - 1)
    }

    pub fn is_active(self, node: usize, cell: &Cell<'c>) -> V<'c> {
        let is_sparse = |&node: &usize| self.tree.nodes[node].kind != Kind::Dense;
        let Some(sparse) = self.tree.path(node).find(is_sparse) else {
            return self.code.truth(true);
        };
        let cell = &self.coarser(node, sparse, cell);
        match self.tree.nodes[sparse].kind {
            Kind::Bitmasked => self.is_set(sparse, self.content(sparse, cell, None)),
            Kind::Dynamic { .. } => {
                cell.last().lt(self.length(sparse, self.container(sparse, cell, None)))
            }
            _ => self.content(sparse, cell, None).ne(0),
        }
    }

    fn length(self, node: usize, container: V<'c>) -> V<'c> {
        let length = self.read(Part::Lengths(node), container, Type::I32);
        length.binary(Binary::UMin, self.list_size(node))
    }

    pub fn list_size(self, node: usize) -> u64 {
        self.tree.nodes[node].shape[self.tree.axes - 1]
    }

    fn append(self, node: usize, list: &Cell<'c>, purpose: Purpose<'_, 'c>) -> V<'c> {
        let (container, size) = (self.container(node, list, Some(purpose)), self.list_size(node));
        let place = self.update(AtomicOp::Add, Part::Lengths(node), container, &[self.word(1)]);
        let fits = place.lt(size);
        (!fits).then(|| {
            self.update(AtomicOp::UMin, Part::Lengths(node), container, &[self.word(size)]);
        });
        self.check_list(fits, purpose);
        place
    }
}
