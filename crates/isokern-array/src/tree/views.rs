//! Trees that show the elements of another in a different arrangement.
//!
//! A view of a `Zip` is a `Zip` of views, so that each column of a target can be stored by itself,
//! and a contiguous view of a column is a column.

use isokern_lang::Element;
use isokern_lang::recipe::Described;
use isokern_runtime::Result;
use isokern_runtime::library::Untyped;

use super::{Along, Kind, Tree};
use crate::invalid;
use crate::shape::{self, Shape};

impl Tree {
    pub(crate) fn reindex(&self, shape: Shape, walks: Vec<Along>) -> Result<Self> {
        shape::count(&shape)?;
        match &self.kind {
            Kind::Zip(ty, parts) if !parts.is_empty() => {
                self.zip_of_views(*ty, parts, |part| part.reindex(shape.clone(), walks.clone()))
            }
            Kind::Column(ty, memory) => {
                match contiguous_part(memory, &self.shape, &shape, &walks) {
                    Some(part) => Ok(Self::column(shape, self.queue.as_ref(), *ty, part)),
                    None => Self::branch(shape, Kind::Reindex(self.clone(), walks)),
                }
            }
            _ => Self::branch(shape, Kind::Reindex(self.clone(), walks)),
        }
    }

    fn zip_of_views(
        &self,
        ty: Described,
        parts: &[Self],
        view: impl Fn(Self) -> Result<Self>,
    ) -> Result<Self> {
        let views = parts.iter().map(|part| view(part.broadcast(&self.shape)?));
        Self::zip(ty, views.collect::<Result<_>>()?)?.beside(self)
    }

    pub(crate) fn reshape(&self, shape: &[usize]) -> Result<Self> {
        if shape::count(shape)? != self.len() {
            let own = &self.shape;
            let why = "they have different numbers of elements";
            return Err(invalid(format!("the shape {own:?} cannot become {shape:?}: {why}")));
        }
        match &self.kind {
            _ if self.shape[..] == *shape => Ok(self.clone()),
            Kind::Zip(ty, parts) if !parts.is_empty() => {
                self.zip_of_views(*ty, parts, |part| part.reshape(shape))
            }
            Kind::Column(ty, memory) => {
                Ok(Self::column(shape.into(), self.queue.as_ref(), *ty, memory.clone()))
            }
            Kind::Spread(ty, column) => {
                Ok(Self::spread(shape.into(), self.own_queue()?, *ty, column.clone()))
            }
            _ => Self::branch(shape.into(), Kind::Reshape(self.clone())),
        }
    }

    pub(crate) fn flatten(&self) -> Result<Self> {
        self.reshape(&[self.len()])
    }

    pub(crate) fn broadcast(&self, shape: &[usize]) -> Result<Self> {
        let own = &self.shape;
        if own[..] == *shape {
            return Ok(self.clone());
        }
        if !shape::broadcast(own, shape).is_ok_and(|common| common[..] == *shape) {
            return Err(invalid(format!("the shape {own:?} cannot be broadcast to {shape:?}")));
        }
        let walk = |(&len, axis)| if len == 1 { Along::fixed(0) } else { Along::whole(axis) };
        self.reindex(shape.into(), own.iter().zip(shape.len() - own.len()..).map(walk).collect())
    }

    /// Axis `i` of the result is `axes[i]` of this.
    pub(crate) fn permute(&self, axes: &[usize]) -> Result<Self> {
        let own = &self.shape;
        if !shape::other_axes(own, axes)?.is_empty() {
            return Err(invalid(format!("{axes:?} does not list each axis of the shape {own:?}")));
        }
        if axes.is_sorted() {
            return Ok(self.clone());
        }
        let mut walks = vec![Along::fixed(0); axes.len()];
        axes.iter().enumerate().for_each(|(new, &old)| walks[old] = Along::whole(new));
        self.reindex(shape::lengths(own, axes), walks)
    }

    pub(crate) fn transpose(&self) -> Result<Self> {
        self.permute(&(0..self.shape.len()).rev().collect::<Shape>())
    }

    /// Replaces an axis by those of `indices`, which have been checked against it. If that axis is
    /// empty, this tree must load nothing.
    pub(crate) fn take(&self, axis: usize, indices: Self) -> Result<Self> {
        let (before, after) = (&self.shape[..axis], &self.shape[axis + 1..]);
        let shape: Shape = [before, &indices.shape, after].concat().into();
        let end = axis + indices.shape.len();
        let chosen = match indices.shape.is_empty() || shape == indices.shape {
            true => indices,
            false => indices.reindex(shape.clone(), (axis..end).map(Along::whole).collect())?,
        };
        let walks = (0..axis).map(Along::whole).chain([Along::Chosen(chosen)]);
        let walks = walks.chain((end..shape.len()).map(Along::whole)).collect();
        self.reindex(shape, walks)
    }

    /// The same bytes as other elements. If their size differs, so does the last axis.
    pub(crate) fn reinterpret<T: Element, U: Element>(&self) -> Result<Self> {
        let (from, to, ty) = (size_of::<T>(), size_of::<U>(), Described::of::<U>());
        let (shape, queue) = (|| reinterpreted(&self.shape, from, to), self.queue.as_ref());
        match &self.kind {
            Kind::Column(_, memory) => {
                Ok(Self::column(shape()?, queue, ty, memory.reinterpret::<T, U>()?))
            }
            Kind::Spread(_, column) => {
                Ok(Self::leaf(shape()?, queue, Kind::Spread(ty, column.reinterpret::<T, U>()?)))
            }
            Kind::Reindex(source, walks) if from == to => {
                source.reinterpret::<T, U>()?.reindex(shape()?, walks.clone())
            }
            Kind::Reshape(source) if from == to => source.reinterpret::<T, U>()?.reshape(&shape()?),
            _ => Err(invalid(
                "only a view of an array can be reinterpreted, and only a contiguous one as a type of \
                 another size; call `eval` first"
                    .into(),
            )),
        }
    }
}

/// The shape of the same bytes, as elements of `to` bytes in place of `from`.
fn reinterpreted(shape: &[usize], from: usize, to: usize) -> Result<Shape> {
    let mut shape = Shape::from(shape);
    match shape.last_mut() {
        _ if from == to => {}
        Some(last) if to > 0 && last.checked_mul(from).is_some_and(|it| it % to == 0) => {
            *last = *last * from / to;
        }
        _ => {
            return Err(invalid(format!(
                "the last axis of the shape {shape:?}, with elements of {from} bytes, does not \
                 divide into elements of {to}"
            )));
        }
    }
    shape::count(&shape).map(|_| shape)
}

fn contiguous_part(
    memory: &Untyped,
    source: &[usize],
    shape: &[usize],
    walks: &[Along],
) -> Option<Untyped> {
    if shape.contains(&0) {
        return Some(memory.part(0..0));
    }
    let (mut offset, mut strides) = (0, vec![0; shape.len()]);
    for (walk, stride) in walks.iter().zip(shape::strides(source)) {
        let &Along::Line { start, step, axis } = walk else { return None };
        offset += start * stride;
        if step != 0 {
            strides[axis] += step * stride as i64;
        }
    }
    let mut axes = shape.iter().zip(strides).zip(shape::strides(shape));
    axes.all(|((&len, found), wanted)| len == 1 || found == wanted as i64)
        .then(|| memory.part(offset..offset + shape.iter().product::<usize>()))
}
