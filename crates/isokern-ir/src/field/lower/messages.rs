//! What faults say, and what the checker is told.

use super::On;
use super::walk::{Cell, Purpose};
use crate::code::V;
use crate::field::{Action, Binding, Role, Style};
use crate::{ExitKind, FaultKind, Format, Message, Op, Piece, Shown, Type};

const WRITES: [Action; 2] = [Action::Write, Action::Add];

/// Text around a list of `count` coordinates.
fn around(before: &str, count: usize, after: &str) -> Vec<Piece> {
    let mut pieces = vec![Piece::Text(format!("{before}["))];
    for axis in 0..count {
        pieces.extend((axis > 0).then(|| Piece::Text(", ".into())));
        pieces.push(Piece::Value(Shown::Signed(Type::I32), Format::default()));
    }
    pieces.push(Piece::Text(format!("]{after}")));
    pieces
}

impl<'c> On<'_, 'c> {
    fn label(self, binding: Binding) -> String {
        let of_field = binding.field.map(|field| format!("`{}`", self.tree.fields[field].name));
        of_field.unwrap_or_else(|| self.tree.label(binding.node))
    }

    fn check(self, holds: V<'c>, kind: FaultKind, pieces: Vec<Piece>, values: &[V<'c>]) {
        let message = self.message(Message { fault: Some(kind), pieces });
        self.code.effect(Op::Check(message), &[&[holds], values].concat());
    }

    pub fn check_extent(self, is_inside: V<'c>, binding: Binding, given: &[V<'c>]) {
        let level = self.tree.level(binding.node);
        let range = |axis: usize| {
            let origin = i64::from(level.origin[axis]);
            format!("{origin}..{}", origin + level.extent[axis] as i64)
        };
        let after = format!(
            " is outside {}, which covers [{}]; give its layout larger sizes or another `origin`",
            self.label(binding),
            Vec::from_iter((0..given.len()).map(range)).join(", ")
        );
        self.check(is_inside, FaultKind::OutOfBounds, around("cell ", given.len(), &after), given);
    }

    pub fn check_list(self, fits: V<'c>, Purpose { binding, given, .. }: Purpose<'_, 'c>) {
        let after = format!(
            " of {} is full, with {} values; give `Layout::dynamic` a greater length",
            self.label(binding),
            self.list_size(binding.node)
        );
        let list = &given[..given.len() - 1];
        self.check(fits, FaultKind::Full, around("list ", list.len(), &after), list);
    }

    pub fn refuse_as_list(self, binding: Binding) {
        let text = format!("{} is used as a list, which must be `dynamic`", self.label(binding));
        self.check(self.code.truth(false), FaultKind::Assertion, vec![Piece::Text(text)], &[]);
    }

    pub fn check_pool(self, found: V<'c>, pool: usize, purpose: Purpose<'_, 'c>) {
        if purpose.may_fail {
            return (!found).exit_if(ExitKind::Stop, &[]);
        }
        let (field, level) = (self.label(purpose.binding), self.tree.label(pool));
        let after =
            format!(" of {field} cannot be activated: the pool of {level} has given all its ");
        let limit = match self.tree.nodes[pool].limit {
            Some(limit) => format!(", up to its `Layout::limit` of {limit}"),
            None => String::new(),
        };
        let mut pieces = around("cell ", purpose.given.len(), &after);
        pieces.push(Piece::Value(Shown::Unsigned(Type::I32), Format::default()));
        pieces.push(Piece::Text(format!(
            " blocks. A pool grows only between launches{limit}; make room beforehand with \
             `Layout::capacity` or `TreeLevel::reserve`"
        )));
        self.check(
            found,
            FaultKind::Full,
            pieces,
            &[purpose.given, &[self.capacity(pool)]].concat(),
        );
    }

    fn touch(self, role: Role, [noun, owner]: [&str; 2], pointer: Option<V<'c>>, at: &[V<'c>]) {
        let pieces = around(&format!("{noun} "), at.len(), &format!(" of {owner}"));
        let message = self.message(Message { fault: None, pieces });
        self.code.effect(Op::Touch(role, message), &[pointer.as_slice(), at].concat());
    }

    /// Only what the kernel also writes can race.
    pub fn tell_of_value(
        self,
        action: Action,
        purpose: Purpose<'_, 'c>,
        content: V<'c>,
        pointer: V<'c>,
    ) {
        let (survey, Purpose { binding, given, .. }) = (self.writer.survey, purpose);
        let is_it = |other: Binding| (other.tree, other.field) == (binding.tree, binding.field);
        if self.style() != Style::Watched || !survey.does(&WRITES, is_it) {
            return;
        }
        let (words, level) = (["cell", &self.label(binding)], self.tree.level(binding.node));
        self.touch(Role::Names, words, Some(pointer), given);
        if level.pool.is_some() && self.activates() && survey.does(&[Action::Read], is_it) {
            match action {
                Action::Read => {
                    let is_inactive = content.lt(level.contents);
                    is_inactive.then(|| self.touch(Role::ReadsInactive, words, None, given));
                }
                _ => self.touch(Role::Writes, words, None, given),
            }
        }
    }

    /// An access uses each cell above it that the kernel may deactivate.
    pub fn tell_of_levels(self, action: Action, node: usize, at: &[V<'c>]) {
        let cell = Cell { at: at.into(), bases: Vec::new() };
        for above in self.tree.path(node).filter(|_| self.style() == Style::Watched) {
            for (removal, noun) in [(Action::Deactivate, "cell"), (Action::Clear, "list")] {
                let is_it = |other: Binding| (other.tree, other.node) == (self.index, above);
                let is_of_list = action.is_of_list();
                if !self.writer.survey.does(&[removal], is_it)
                    || (above, removal, is_of_list) == (node, Action::Deactivate, true)
                {
                    continue;
                }
                let pairs = self
                    .coarser(node, above, &cell)
                    .at
                    .into_iter()
                    .zip(self.tree.level(above).origin);
                let mut at: Vec<_> = pairs.map(|(along, origin)| along + origin as u64).collect();
                at.truncate(at.len() - usize::from(removal == Action::Clear));
                let is_removal = (above, action) == (node, removal);
                let role = if is_removal { Role::Deactivates } else { Role::Uses };
                self.touch(role, [noun, &self.tree.label(above)], None, &at);
            }
        }
    }
}
