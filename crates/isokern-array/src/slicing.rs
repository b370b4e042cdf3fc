//! What `s![..]` makes.

use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use isokern_runtime::Result;

use crate::invalid;
use crate::shape::Shape;
use crate::tree::Along;

/// Says what [`slice`](crate::Expr::slice) takes from each axis, as `ndarray`'s macro does.
///
/// An entry is a range, a range with a step (`1..9;2`), an index, which removes its axis, or
/// [`NewAxis`](crate::NewAxis). A negative position counts from the end, and a negative step goes
/// through the range backwards. Axes without an entry are taken whole.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let grid = Expr::arange(&queue, [3, 4]);
/// assert_eq!(grid.slice(s![-1, ..;-2]).to_vec()?, [11, 9]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[macro_export]
macro_rules! s {
    ($($entry:expr $(; $step:expr)?),* $(,)?) => {{
        #[allow(clippy::reversed_empty_ranges, clippy::unnecessary_cast)]
        let entries = [$($crate::AxisSlice::from($entry)$(.step_by($step as isize))?),*];
        entries
    }};
}

/// In [`s!`], adds an axis of length 1.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::array::NewAxis;
///
/// assert_eq!(Expr::arange(&queue, 3).slice(s![.., NewAxis]).shape()?, [3, 1]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct NewAxis;

/// One entry of [`s!`]. It converts from a range, an index or [`NewAxis`].
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::array::AxisSlice;
///
/// // What `s![1, ..;2]` gives.
/// let entries = vec![AxisSlice::from(1), AxisSlice::from(..).step_by(2)];
/// assert_eq!(Expr::arange(&queue, [2, 5]).slice(entries).shape()?, [3]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct AxisSlice {
    taken: Taken,
    step: isize,
}

#[derive(Clone, Copy, Debug)]
enum Taken {
    Range { start: i128, end: Option<i128>, is_inclusive: bool },
    Index(i128),
    New,
}

impl AxisSlice {
    /// Takes every `step`th element of a range, from its end if `step` is negative.
    #[must_use]
    pub fn step_by(self, step: isize) -> Self {
        Self { step: self.step.saturating_mul(step), ..self }
    }

    fn range(start: i128, end: Option<i128>, is_inclusive: bool) -> Self {
        Self { taken: Taken::Range { start, end, is_inclusive }, step: 1 }
    }
}

impl From<NewAxis> for AxisSlice {
    fn from(_: NewAxis) -> Self {
        Self { taken: Taken::New, step: 1 }
    }
}

impl From<RangeFull> for AxisSlice {
    fn from(_: RangeFull) -> Self {
        Self::range(0, None, false)
    }
}

macro_rules! conversions {
    ($($int:ty)*) => {$(
        conversions!($int, |index| Self { taken: Taken::Index(index as i128), step: 1 });
        conversions!(Range<$int>, |it| Self::range(it.start as i128, Some(it.end as i128), false));
        conversions!(RangeFrom<$int>, |it| Self::range(it.start as i128, None, false));
        conversions!(RangeTo<$int>, |it| Self::range(0, Some(it.end as i128), false));
        conversions!(RangeToInclusive<$int>, |it| Self::range(0, Some(it.end as i128), true));
        conversions!(RangeInclusive<$int>, |it| {
            Self::range(*it.start() as i128, Some(*it.end() as i128), true)
        });
    )*};
    ($from:ty, |$value:ident| $body:expr) => {
        impl From<$from> for AxisSlice {
            fn from($value: $from) -> Self {
                $body
            }
        }
    };
}

conversions!(i32 isize usize);

/// The shape of a slice, and how it walks each axis of its source.
pub(crate) fn resolve(source: &[usize], entries: &[AxisSlice]) -> Result<(Shape, Vec<Along>)> {
    let given = entries.iter().filter(|entry| !matches!(entry.taken, Taken::New)).count();
    let Some(missing) = source.len().checked_sub(given) else {
        return Err(invalid(format!("a slice of {given} axes does not fit the shape {source:?}")));
    };
    let (mut shape, mut walks) = (Shape::new(), Vec::new());
    let whole = std::iter::repeat_n(AxisSlice::from(..), missing);
    for AxisSlice { taken, step } in entries.iter().copied().chain(whole) {
        let axis = walks.len();
        let len = source.get(axis).map_or(0, |&len| len as i128);
        let place = |position: i128| if position < 0 { position + len } else { position };
        let outside = |what: String| {
            Err(invalid(format!("{what} is outside axis {axis} of the shape {source:?}")))
        };
        match taken {
            _ if step == 0 => return Err(invalid("a slice's step cannot be 0".into())),
            Taken::Range { start, end, is_inclusive } => {
                let (first, last) = (place(start), end.map_or(len, place));
                let end_place = last + i128::from(is_inclusive);
                if !(0..=len).contains(&first) || last < 0 || end_place > len {
                    let (dots, end) = (if is_inclusive { "..=" } else { ".." }, end.unwrap_or(len));
                    return outside(format!("the range {start}{dots}{end}"));
                }
                let count = ((end_place - first).max(0) as usize).div_ceil(step.unsigned_abs());
                let start = if step < 0 && count > 0 { end_place - 1 } else { first } as usize;
                let step = if count > 1 { step as i64 } else { 0 };
                walks.push(Along::Line { start, step, axis: shape.len() });
                shape.push(count);
            }
            _ if step != 1 => return Err(invalid("only a range can have a step".into())),
            Taken::Index(index) if (0..len).contains(&place(index)) => {
                walks.push(Along::fixed(place(index) as usize));
            }
            Taken::Index(index) => return outside(format!("the index {index}")),
            Taken::New => shape.push(1),
        }
    }
    Ok((shape, walks))
}
