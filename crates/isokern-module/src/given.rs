//! Arguments whose types are known only at run time, and their matching with parameters.

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;

use isokern_field::erased::Handle;
use isokern_ir::Shown;
use isokern_ir::signature::{Element, Parameter, Takes, name_of};
use isokern_lang::__private::{Described, Leaves};
use isokern_lang::{Plain, Value};
use isokern_runtime::library::Untyped;
use isokern_runtime::{Device, Result};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::invalid;

/// What a caller says of the type of a value, or of a buffer's elements.
#[derive(Clone, Debug, PartialEq)]
pub enum Claim {
    Exactly(Arc<Element>),
    /// Each of its numbers has this type.
    AllOf(Shown),
    /// Only its size can be checked.
    Bytes,
}

#[derive(Clone)]
pub enum Given {
    /// Laid out as C would.
    Value {
        claim: Claim,
        bytes: SmallVec<[u8; 16]>,
    },
    /// It has a shape only if it is a view or an image.
    Buffer {
        claim: Claim,
        buffer: Untyped,
        shape: SmallVec<[usize; 4]>,
        is_writable: bool,
    },
    Handle {
        handle: Handle,
        is_writable: bool,
    },
    /// For a raw pointer.
    Address(u64),
}

/// That of a buffer's elements.
pub(crate) fn element_of<T: Value>() -> Arc<Element> {
    remembered(Described::of::<T>(), false)
}

/// Working it out takes longer than a launch.
fn remembered(ty: Described, is_passed: bool) -> Arc<Element> {
    type Known = FxHashMap<(Described, bool), Arc<Element>>;
    thread_local!(static KNOWN: RefCell<Known> = RefCell::default());
    let make = || Arc::new(if is_passed { ty.passed() } else { ty.element() });
    let known = KNOWN
        .try_with(|known| known.borrow_mut().entry((ty, is_passed)).or_insert_with(make).clone());
    known.unwrap_or_else(|_| make())
}

/// A value's type, and its bytes as C would lay them out.
pub(crate) fn bytes_of<T: Plain>(value: &T) -> (Arc<Element>, SmallVec<[u8; 16]>) {
    let element = remembered(Described::of::<T>(), true);
    let mut bytes = SmallVec::from_elem(0, element.bytes as usize);
    let places = element.runs.iter().flat_map(|run| {
        let size = run.number.ty().bytes() as usize;
        (0..run.count as usize).map(move |at| (run.offset as usize + at * size, size))
    });
    for ((start, size), bits) in places.zip(Leaves::of(value).into_bits()) {
        bytes[start..start + size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }
    (element, bytes)
}

impl Claim {
    /// C++ kernels do not say whether their integers have signs, nor what their padding is.
    fn admits(&self, wanted: &Element, is_cxx: bool) -> bool {
        let is_same = |a: Shown, b: Shown| {
            a == b || is_cxx && a.ty().max(isokern_ir::Type::I8) == b.ty().max(isokern_ir::Type::I8)
        };
        match (self, wanted.uniform()) {
            (Self::Bytes, _) => true,
            (&Self::AllOf(number), uniform) => uniform.is_some_and(|it| is_same(it, number)),
            (Self::Exactly(own), _) if !is_cxx => **own == *wanted,
            (Self::Exactly(own), Some(number)) if wanted.runs[0].count == 1 => {
                own.uniform().is_some_and(|it| is_same(it, number))
            }
            (Self::Exactly(_), _) => true,
        }
    }

    /// Whether a copy between buffers with these claims is between like elements.
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Exactly(element), other) | (other, Self::Exactly(element)) => {
                other.admits(element, false)
            }
            (Self::AllOf(a), Self::AllOf(b)) => a == b,
            _ => true,
        }
    }
}

impl Given {
    pub(crate) fn bytes(&self) -> u64 {
        match self {
            Self::Value { bytes, .. } => bytes.len() as u64,
            Self::Buffer { buffer, .. } => (buffer.len() * buffer.size()) as u64,
            Self::Handle { .. } | Self::Address(_) => 0,
        }
    }

    /// Refuses it, unless it suits the parameter on this device.
    pub(crate) fn check(
        &self,
        parameter: &Parameter,
        device: Option<&Device>,
        is_cxx: bool,
    ) -> Result<()> {
        let name = &parameter.name;
        if !self.has_type(&parameter.takes, is_cxx) {
            return Err(invalid(format!(
                "`{name}` takes `{}`, but was given {self}",
                parameter.type_name()
            )));
        }
        let (home, is_writable) = match self {
            Self::Buffer { buffer, is_writable, .. } => (buffer.device(), *is_writable),
            Self::Handle { handle, is_writable } => (handle.device(), *is_writable),
            Self::Value { .. } | Self::Address(_) => return Ok(()),
        };
        if let Some(device) = device.filter(|&device| device != home) {
            return Err(invalid(format!("`{name}` is on {home}, but the queue is on {device}")));
        }
        if parameter.is_written && !is_writable {
            return Err(invalid(format!(
                "it may write `{name}`, which was given only for reading"
            )));
        }
        match (self, &parameter.takes) {
            (
                Self::Buffer { buffer, shape, .. },
                Takes::Buffer { element: Some(element), axes },
            ) => {
                let (bytes, size) = (self.bytes(), element.bytes.max(1));
                if !bytes.is_multiple_of(size) || !buffer.address().is_multiple_of(element.align())
                {
                    return Err(invalid(format!(
                        "`{name}` takes whole elements of {size} bytes, aligned to {}, but was given \
                         {bytes} bytes at {:#x}",
                        element.align(),
                        buffer.address()
                    )));
                }
                let needed = shape.iter().try_fold(size, |all, &n| all.checked_mul(n as u64));
                if *axes > 0 && needed.is_none_or(|needed| needed > bytes) {
                    return Err(invalid(format!(
                        "the shape {shape:?} of `{name}` needs more than its {bytes} bytes"
                    )));
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn has_type(&self, takes: &Takes, is_cxx: bool) -> bool {
        match (self, takes) {
            (Self::Value { claim, bytes }, Takes::Value(element)) => {
                claim.admits(element, is_cxx) && bytes.len() as u64 == element.bytes
            }
            (Self::Buffer { claim, shape, .. }, Takes::Buffer { element, axes }) => {
                element.as_ref().is_none_or(|element| claim.admits(element, false))
                    && (*axes == 0 || shape.len() == usize::from(*axes))
            }
            (Self::Buffer { .. } | Self::Address(_), Takes::Pointer) => true,
            (Self::Handle { handle, .. }, Takes::Field { element, axes }) => {
                handle.element() == Some(element) && handle.axes() == usize::from(*axes)
            }
            // A graph that only deactivates a level leaves its axes open.
            (Self::Handle { handle, .. }, Takes::Level { axes }) => {
                [0, handle.axes()].contains(&usize::from(*axes))
            }
            _ => false,
        }
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exactly(element) => write!(f, "`{element}`"),
            Self::AllOf(number) => write!(f, "`{}`", name_of(*number)),
            Self::Bytes => f.write_str("bytes"),
        }
    }
}

impl fmt::Display for Given {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value { claim: claim @ Claim::Exactly(_), .. } => write!(f, "a value of {claim}"),
            Self::Value { claim, bytes } => {
                write!(f, "a value of {claim} with the size {}", bytes.len())
            }
            Self::Buffer { claim, shape, .. } if shape.is_empty() => {
                write!(f, "a buffer of {claim}")
            }
            Self::Buffer { claim, shape, .. } => {
                write!(f, "a view of {claim} with the shape {shape:?}")
            }
            Self::Handle { handle, .. } => match handle.element() {
                Some(element) => write!(f, "a `Field<{element}, {}>`", handle.axes()),
                None => write!(f, "a `Level<{}>`", handle.axes()),
            },
            Self::Address(_) => f.write_str("a raw pointer"),
        }
    }
}
