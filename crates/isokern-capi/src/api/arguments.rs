//! Arguments by name, with their types.

use std::ffi::{c_char, c_void};

use isokern_module::Bindings;
use isokern_module::given::Given;
use smallvec::SmallVec;

use super::buffers::Buffer;
use super::fields::{Field, Tree};
use super::handles::get;
use super::host::{self, Growable};
use super::status::{Result, invalid};
use super::types::Type;

const MOST_ARGUMENTS: usize = 4096;
const MOST_VALUE_BYTES: usize = 1 << 16;

/// What the `data` of an argument is.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct ArgumentKind(u32);

impl ArgumentKind {
    /// It points to a value, which the launch copies.
    pub const VALUE: Self = Self(1);
    /// A buffer, a view or an image. Its start also serves for a raw pointer.
    pub const BUFFER: Self = Self(2);
    /// A field or a level.
    pub const FIELD: Self = Self(3);
    /// A tree, whose fields and levels go to the parameters that have their names and no other argument.
    pub const TREE: Self = Self(4);
    /// A device's address, for a raw pointer. Nothing checks or orders what a kernel does with it.
    pub const POINTER: Self = Self(5);
}

/// One argument of a launch. `isokern_argument_value` and its kin make them.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Argument {
    size: usize,
    /// The parameter's. A tree needs none.
    name: *const c_char,
    kind: ArgumentKind,
    /// Only a value has a type and bytes.
    r#type: Type,
    data: *const c_void,
    bytes: usize,
}

// SAFETY: it starts with its size, ends in a word, and holds only numbers and pointers.
unsafe impl Growable for Argument {
    const NAME: &str = "isokern_argument";
}

impl Argument {
    /// # Safety
    ///
    /// Its data is what its kind says.
    unsafe fn given(self) -> Result<Given> {
        let Self { kind, r#type, data, bytes, .. } = self;
        Ok(match kind {
            ArgumentKind::VALUE if bytes > MOST_VALUE_BYTES => {
                return Err(invalid(format!(
                    "a value has at most {MOST_VALUE_BYTES} bytes, not {bytes}"
                )));
            }
            ArgumentKind::VALUE => {
                // SAFETY: the caller's promise.
                let bytes = unsafe { host::array(data.cast::<u8>(), bytes, "value") }?;
                Given::Value { claim: r#type.claim()?, bytes: bytes.into() }
            }
            ArgumentKind::BUFFER => get(data.cast::<Buffer>())?.given(),
            ArgumentKind::FIELD => {
                Given::Handle { handle: get(data.cast::<Field>())?.0.clone(), is_writable: true }
            }
            ArgumentKind::POINTER => Given::Address(data.expose_provenance() as u64),
            ArgumentKind(other) => {
                return Err(invalid(format!("{other} is no isokern_argument_kind")));
            }
        })
    }
}

/// # Safety
///
/// `first` starts an array of this many arguments, whose names last for `'a`.
pub(super) unsafe fn bind<'a>(first: *const Argument, count: usize) -> Result<Bindings<'a>> {
    if count > MOST_ARGUMENTS {
        return Err(invalid(format!(
            "a launch has at most {MOST_ARGUMENTS} arguments, not {count}"
        )));
    }
    let (mut bindings, mut names, mut next) =
        (Bindings::new(), SmallVec::<[&str; 16]>::new(), first);
    for index in 0..count {
        let mut add = || {
            // SAFETY: the caller's promise.
            let argument = unsafe { host::read(next) }?;
            next = next.wrapping_byte_add(argument.size);
            if argument.kind == ArgumentKind::TREE {
                bindings.__tree(get(argument.data.cast::<Tree>())?.0.clone());
                return Ok(());
            }
            // SAFETY: the caller's promise.
            let name = unsafe { host::text(argument.name, "name") }?;
            if names.contains(&name) {
                return Err(invalid(format!("`{name}` is given twice")));
            }
            names.push(name);
            // SAFETY: the caller's promise. A buffer holds its own memory, and any handle may write.
            unsafe {
                let given = argument.given().map_err(|it| it.within(format_args!("`{name}`")))?;
                bindings.__given(name, given);
            }
            Ok(())
        };
        add().map_err(|it| it.within(format_args!("argument {index}")))?;
    }
    Ok(bindings)
}
