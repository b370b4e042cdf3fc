//! Patterns. Testing and binding are separate walks, so that a match becomes a plain branch.

use isokern_ir::{Binary, Compare, FaultKind, Unary, Value};

use super::{Flow, Kind, Lowering, Place, Ty, Val};
use crate::twin::tree::{Bound, Mode, Operator, Pattern, VariableId};

/// A place that a pattern looks at.
#[derive(Clone)]
struct Subject {
    place: Place,
    /// The pattern looked through a reference on its way here, so its variables are references.
    is_borrowed: bool,
}

impl Lowering {
    pub(super) fn test(&mut self, pattern: &Pattern, place: &Place) -> Flow<Value> {
        self.test_subject(pattern, Subject { place: place.clone(), is_borrowed: false })
    }

    /// The pattern is known to match.
    pub(super) fn bind(&mut self, pattern: &Pattern, place: &Place) -> Flow<()> {
        let mut bindings = Vec::new();
        let subject = Subject { place: place.clone(), is_borrowed: false };
        self.collect_bindings(pattern, subject, &mut bindings)?;
        bindings.into_iter().try_for_each(|(id, value)| self.define(id, value))
    }

    /// Binds the first of the alternatives whose answer is true.
    pub(super) fn bind_chosen(
        &mut self,
        alternatives: &[Pattern],
        answers: &[Value],
        place: &Place,
    ) -> Flow<()> {
        let (subject, mut ids) = (Subject { place: place.clone(), is_borrowed: false }, Vec::new());
        let values = self.bind_first_match(alternatives, answers, &subject, &mut ids)?;
        ids.into_iter().zip(self.parts(values)?).try_for_each(|(id, value)| self.define(id, value))
    }

    fn test_subject(&mut self, pattern: &Pattern, subject: Subject) -> Flow<Value> {
        use Pattern::{Equal, None as IsNone, Range, Slice, Some as IsSome};
        if !pattern.any(&mut |p| matches!(p, Equal(_) | IsNone | Range(..) | Slice(_) | IsSome(_)))
        {
            return Ok(self.constant(true));
        }
        match *pattern {
            Pattern::Or(alternatives) => {
                let mut any = self.constant(false);
                for alternative in alternatives {
                    let matches = self.test_subject(alternative, subject.clone())?;
                    any = self.binary(Binary::Or, any, matches);
                }
                Ok(any)
            }
            Equal(bound) => self.test_bound(Operator::Eq, bound, subject.place),
            Range(start, end, inclusive) => {
                let below = if inclusive { Operator::Le } else { Operator::Lt };
                let mut inside = self.constant(true);
                for (operator, bound) in [(Operator::Ge, start), (below, end)] {
                    let Some(bound) = bound else { continue };
                    let holds = self.test_bound(operator, bound, subject.place.clone())?;
                    inside = self.binary(Binary::And, inside, holds);
                }
                Ok(inside)
            }
            _ => {
                // The parts of a `None` or of too short a slice must not be looked at.
                let outer = self.test_outer(pattern, subject.place.clone())?;
                let test_parts = |lowering: &mut Self| {
                    let mut all = lowering.constant(true);
                    for (pattern, part) in lowering.sub_patterns(pattern, subject.clone())? {
                        let matches = lowering.test_subject(pattern, part)?;
                        all = lowering.binary(Binary::And, all, matches);
                    }
                    Ok(all)
                };
                match pattern {
                    _ if self.known(outer) == Some(1) => test_parts(self),
                    IsNone | IsSome([Pattern::Any | Pattern::Bind(_, _, Pattern::Any)]) => {
                        Ok(outer)
                    }
                    _ => {
                        let side = |lowering: &mut Self, holds| match holds {
                            true => test_parts(lowering).map(Val::bool),
                            false => Ok(Val::bool(lowering.constant(false))),
                        };
                        Ok(self.branch(outer, side)?.parts[0])
                    }
                }
            }
        }
    }

    /// Whether an option has the right variant, or a slice the right length.
    fn test_outer(&mut self, pattern: &Pattern, place: Place) -> Flow<Value> {
        match pattern {
            Pattern::Some(_) | Pattern::None => {
                let option = self.peel(place)?;
                let ty = self.place_type(&option);
                if ty.kind() != Some(&Kind::Option) {
                    return self
                        .error(format!("write this variant with its enum's name: `{ty}::None`"));
                }
                let is_some = self.read_part(&option, 0)?.parts[0];
                Ok(if let Pattern::None = pattern {
                    self.unary(Unary::Not, is_some)
                } else {
                    is_some
                })
            }
            Pattern::Slice(parts) => {
                let Place::Elements(slice) = self.peel(place)? else {
                    return Ok(self.constant(true));
                };
                let is_open = parts.iter().any(is_rest);
                let needed = self.constant(parts.len() as u64 - u64::from(is_open));
                let op = if is_open { Compare::ULe } else { Compare::Eq };
                Ok(self.compare(op, needed, slice.parts[1]))
            }
            _ => Ok(self.constant(true)),
        }
    }

    fn test_bound(&mut self, operator: Operator, bound: Bound, place: Place) -> Flow<Value> {
        let place = self.peel(place)?;
        let value = self.read(&place)?;
        let bound = match (bound, &value.ty) {
            (Bound::Constant(probe), _) => self.probed_constant(probe)?,
            (Bound::Number(number, false), &Ty::Scalar(ty)) => self.number(number, ty),
            (Bound::Number(number, true), &Ty::Scalar(ty)) => {
                let magnitude = self.number(number, ty);
                self.built_in_unary(Operator::Neg, magnitude)?
            }
            _ => return self.malformed(),
        };
        match &value.ty {
            // Matching goes by variant, whatever the enum's `==` does.
            Ty::Enum(_) => Ok(self.compare(Compare::Eq, value.parts[0], bound.parts[0])),
            ty if ty.scalar_count() == 0 => Ok(self.constant(true)),
            _ => self.relate(operator, value, bound),
        }
    }

    fn collect_bindings(
        &mut self,
        pattern: &Pattern,
        subject: Subject,
        bindings: &mut Vec<(VariableId, Val)>,
    ) -> Flow<()> {
        if !pattern.binds() {
            return Ok(());
        }
        match *pattern {
            Pattern::Or(alternatives) => {
                let mut ids = Vec::new();
                let values = self.bind_first_match(alternatives, &[], &subject, &mut ids)?;
                bindings.extend(ids.into_iter().zip(self.parts(values)?));
                return Ok(());
            }
            Pattern::Bind(id, Mode::Move, _) if self.binds_by_value(id, &subject) => {
                bindings.push((id, self.read(&subject.place)?));
            }
            Pattern::Bind(id, mode, _) => {
                bindings.push((id, self.borrow(&subject.place, mode == Mode::RefMut)?));
            }
            _ => {}
        }
        for (pattern, part) in self.sub_patterns(pattern, subject)? {
            self.collect_bindings(pattern, part, bindings)?;
        }
        Ok(())
    }

    /// Before the 2024 edition, `mut` makes a copy even behind a reference:
    ///
    /// ```edition2021
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// #[kernel]
    /// fn add(pairs: &mut [[u32; 2]]) {
    ///     let [mut first, second] = &mut pairs[0];
    ///     first += 10;
    ///     *second += first;
    /// }
    ///
    /// let mut pairs = queue.upload(&[[1, 2]])?;
    /// add::launch(&queue, Grid::items(1), &mut pairs)?;
    /// assert_eq!(queue.download(&pairs)?, [[1, 13]]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    fn binds_by_value(&self, id: VariableId, subject: &Subject) -> bool {
        !subject.is_borrowed || self.frame.instance.code.variables[id].mutable
    }

    /// Tests the pattern that rustc says must match, if memory safety rests on that. Shared memory
    /// can hold an enum that is no variant, and a race can change what was tested before.
    pub(super) fn confirm(&mut self, pattern: &Pattern, place: &Place) -> Flow<()> {
        if pattern.binds_conditionally() {
            let matches = self.test(pattern, place)?;
            let text = "no pattern matches: the value was never written, or was changed in a race";
            self.check(matches, FaultKind::Assertion, text, &[]);
        }
        Ok(())
    }

    /// A tuple of the variables' values, in the order of `ids`. Without answers, it tests.
    fn bind_first_match(
        &mut self,
        alternatives: &[Pattern],
        answers: &[Value],
        subject: &Subject,
        ids: &mut Vec<VariableId>,
    ) -> Flow<Val> {
        let [first, others @ ..] = alternatives else { return self.malformed() };
        if others.is_empty() {
            let mut bindings = Vec::new();
            self.collect_bindings(first, subject.clone(), &mut bindings)?;
            bindings.sort_by_key(|&(id, _)| id);
            let values;
            (*ids, values) = bindings.into_iter().unzip();
            return self.record(Kind::Tuple, values);
        }
        let (matches, answers) = match answers {
            [answer, later @ ..] => (*answer, later),
            [] => (self.test_subject(first, subject.clone())?, answers),
        };
        self.branch(matches, |lowering, matches| {
            let chosen = if matches { &alternatives[..1] } else { others };
            if let (false, [last]) = (matches, others) {
                lowering.confirm(last, &subject.place)?;
            }
            lowering.bind_first_match(chosen, answers, subject, ids)
        })
    }

    /// The patterns directly inside one, each with what it looks at.
    fn sub_patterns(
        &mut self,
        pattern: &Pattern,
        subject: Subject,
    ) -> Flow<Vec<(&'static Pattern, Subject)>> {
        let owned = |place| Subject { place, is_borrowed: false };
        match *pattern {
            Pattern::Bind(_, _, inner) => return Ok(vec![(inner, subject)]),
            Pattern::Deref(inner) => return Ok(vec![(inner, owned(self.deref(subject.place)?))]),
            Pattern::AsSlice(inner) => {
                let slice = self.elements(subject.place, false)?;
                return Ok(vec![(inner, owned(Place::Value(slice)))]);
            }
            Pattern::AsPointer(inner) => {
                let pointer = self.read(&subject.place).and_then(|value| self.as_pointer(value))?;
                return Ok(vec![(inner, owned(Place::Value(pointer)))]);
            }
            Pattern::Some(_) | Pattern::Tuple(_) | Pattern::Struct(_) | Pattern::Slice(_) => {}
            _ => return Ok(Vec::new()),
        }
        let is_borrowed = subject.is_borrowed || self.place_type(&subject.place).is_reference();
        let whole = self.peel(subject.place)?;
        let mut parts = Vec::new();
        match *pattern {
            Pattern::Some([inner]) => parts.push((inner, self.part(&whole, 1)?)),
            Pattern::Struct(fields) => {
                for (name, inner) in fields {
                    parts.push((inner, self.field(whole.clone(), name)?));
                }
            }
            Pattern::Slice(patterns) if matches!(whole, Place::Elements(_)) => {
                parts = self.slice_parts(patterns, whole)?;
            }
            Pattern::Tuple(patterns) | Pattern::Slice(patterns) => {
                parts = self.fixed_parts(patterns, &whole)?;
            }
            _ => {}
        }
        Ok(parts
            .into_iter()
            .map(|(inner, place)| (inner, Subject { place, is_borrowed }))
            .collect())
    }

    fn fixed_parts(
        &mut self,
        patterns: &'static [Pattern],
        whole: &Place,
    ) -> Flow<Vec<(&'static Pattern, Place)>> {
        let ty = self.place_type(whole);
        let skipped = (ty.part_count() + 1).saturating_sub(patterns.len() as u64);
        let (mut parts, mut index) = (Vec::new(), 0);
        for pattern in patterns {
            if !is_rest(pattern) {
                parts.push((pattern, self.part(whole, index)?));
                index += 1;
                continue;
            }
            if let (Pattern::Bind(..), Ty::Array(element, _)) = (pattern, &ty) {
                let (all, start) = (
                    self.elements(whole.clone(), pattern.borrows_mutably())?,
                    self.constant(index),
                );
                let first = self.element_address(all.parts[0], element, start);
                parts.push((pattern, Place::Memory(Ty::Array(element.clone(), skipped), first)));
            }
            index += skipped;
        }
        Ok(parts)
    }

    fn slice_parts(
        &mut self,
        patterns: &'static [Pattern],
        whole: Place,
    ) -> Flow<Vec<(&'static Pattern, Place)>> {
        let slice = self.borrow(&whole, false)?;
        let (one, others) = (self.constant(1u64), patterns.len().saturating_sub(1) as u64);
        let (mut parts, mut index) = (Vec::new(), self.constant(0u64));
        for pattern in patterns {
            let mut taken = one;
            if is_rest(pattern) {
                let count = self.constant(others);
                taken = self.binary(Binary::Sub, slice.parts[1], count);
                let mut rest = self.unchecked_slice(&slice, index, taken)?;
                if let (Ty::Slice { array, .. }, Ty::Slice { array: Some(length), .. }) =
                    (&mut rest.ty, &slice.ty)
                {
                    *array = length.checked_sub(others);
                }
                parts.push((pattern, Place::Elements(rest)));
            } else {
                parts.push((pattern, self.unchecked_element(&slice, index)?));
            }
            index = self.binary(Binary::Add, index, taken);
        }
        Ok(parts)
    }
}

fn is_rest(pattern: &Pattern) -> bool {
    matches!(pattern, Pattern::Rest | Pattern::Bind(_, _, Pattern::Rest))
}
