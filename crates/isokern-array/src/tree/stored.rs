//! The memory of an array, without its type.

use isokern_lang::__private::Form;
use isokern_runtime::library::Untyped;
use isokern_runtime::{Queue, Result};
use smallvec::{SmallVec, smallvec};

use super::{Kind, Tree};
use crate::shape::{self, Shape};
use crate::spread::{Bounds, Column, Local, Team};

pub(crate) struct Stored {
    pub queue: Queue,
    pub shape: Shape,
    /// Each in row-major order. Those of a context only stand in for `spread`.
    pub columns: SmallVec<[Untyped; 1]>,
    /// Empty unless the queue is a context's.
    pub spread: Vec<Column>,
}

/// The size and the alignment of each column's elements.
fn layouts(form: &Form) -> SmallVec<[[usize; 2]; 2]> {
    match form {
        &Form::Column { size, align, .. } => smallvec![[size, align]],
        Form::Parts(_, parts) => parts.iter().flat_map(layouts).collect(),
    }
}

impl Stored {
    /// On the queue of one device.
    pub fn new(queue: &Queue, shape: Shape, columns: SmallVec<[Untyped; 1]>) -> Self {
        Self { queue: queue.clone(), shape, columns, spread: Vec::new() }
    }

    /// Its contents are unspecified.
    pub fn allocate(queue: &Queue, shape: &[usize], form: &Form) -> Result<Self> {
        let len = shape::count(shape)?;
        if let Some(team) = Team::of(queue) {
            return Self::spread(
                &team,
                shape,
                (!shape.is_empty()).then(|| team.bounds(shape)),
                form,
            );
        }
        let columns = layouts(form)
            .into_iter()
            .map(|[size, align]| Untyped::allocate(queue, len, size, align));
        Ok(Self::new(queue, shape.into(), columns.collect::<Result<_>>()?))
    }

    /// The same in parts with these bounds, or whole in each.
    pub fn spread(
        team: &Team,
        shape: &[usize],
        bounds: Option<Bounds>,
        form: &Form,
    ) -> Result<Self> {
        let allocate =
            |layout| Column::allocate(team, shape.iter().product(), bounds.clone(), layout);
        Ok(Self::of_columns(
            team,
            shape,
            layouts(form).into_iter().map(allocate).collect::<Result<_>>()?,
        ))
    }

    /// Of what each own part holds.
    pub fn joined(team: &Team, bounds: Bounds, form: &Form, parts: &[&Self]) -> Self {
        let column = |(index, layout)| {
            Column::of(
                team,
                bounds.clone(),
                layout,
                parts.iter().map(|it| Untyped::clone(&it.columns[index])),
            )
        };
        Self::of_columns(
            team,
            &[bounds.total()],
            layouts(form).into_iter().enumerate().map(column).collect(),
        )
    }

    pub fn of_columns(team: &Team, shape: &[usize], spread: Vec<Column>) -> Self {
        let columns =
            spread.iter().map(|it| Untyped::spread(&team.queue, it.len, it.size)).collect();
        Self { queue: team.queue.clone(), shape: shape.into(), columns, spread }
    }

    /// Leaves it the columns before this one, and gives the rest.
    pub fn split_off(&mut self, column: usize) -> Self {
        let spread = self.spread.split_off(column.min(self.spread.len()));
        Self {
            spread,
            ..Self::new(&self.queue, self.shape.clone(), self.columns.drain(column..).collect())
        }
    }

    /// All the memory that this process has of a column: where each piece begins, and its queue.
    pub fn holdings(&self, index: usize) -> Vec<(usize, Queue, Local<Untyped>)> {
        let Some(team) = Team::of(&self.queue) else {
            return vec![(0, self.queue.clone(), Ok(self.columns[index].clone()))];
        };
        let column = &self.spread[index];
        team.own()
            .map(|part| (column.held(part).start, team.queue_of(part).clone(), column.memory(part)))
            .collect()
    }

    pub fn tree(&self, form: &Form) -> Result<Tree> {
        self.tree_from(form, &mut 0)
    }

    fn tree_from(&self, form: &Form, next: &mut usize) -> Result<Tree> {
        let (shape, queue) = (self.shape.clone(), Some(&self.queue));
        match form {
            Form::Column { ty, .. } => {
                *next += 1;
                Ok(match self.spread.get(*next - 1) {
                    Some(column) => Tree::spread(shape, &self.queue, *ty, column.clone()),
                    None => Tree::column(shape, queue, *ty, self.columns[*next - 1].clone()),
                })
            }
            Form::Parts(ty, parts) if parts.is_empty() => {
                Ok(Tree::leaf(shape, queue, Kind::Zip(*ty, Vec::new())))
            }
            Form::Parts(ty, parts) => {
                let parts = parts.iter().map(|part| self.tree_from(part, next));
                Tree::zip(*ty, parts.collect::<Result<_>>()?)
            }
        }
    }
}
