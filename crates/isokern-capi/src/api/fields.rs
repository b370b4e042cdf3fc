//! Sparse fields, and the trees that hold them.

use std::ffi::c_char;

use isokern_field::erased::{AnyTree, Handle};

use super::buffers::Buffer;
use super::handles::{Kind, Object, create, destroy, get};
use super::host::{self, Growable, out};
use super::modules::Module;
use super::queues::Queue;
use super::status::{Result, Status, call, invalid};
use super::types::Type;

/// The memory of sparse fields that share a layout. Calls on it and its fields use the queue that it
/// was made with.
pub struct Tree(pub(super) AnyTree);

/// A field or a named level of a tree, which it may outlive.
pub struct Field(pub(super) Handle);

impl Object for Tree {
    const KIND: Kind = Kind::Tree;
}

impl Object for Field {
    const KIND: Kind = Kind::Field;
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct FieldInfo {
    size: usize,
    r#type: Type,
    /// The size of an element, or 0 for a level.
    bytes: usize,
    axes: usize,
    /// The first cell, and the number of cells, along each axis.
    origin: [i32; 4],
    extent: [u64; 4],
}

// SAFETY: it starts with its size, and ends in a word.
unsafe impl Growable for FieldInfo {
    const NAME: &str = "isokern_field_info";
}

/// A tree with one of a module's layouts, and no active cell.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_tree_create(
    queue: *const Queue,
    module: *const Module,
    layout: *const c_char,
    tree: Option<&mut *mut Tree>,
) -> Status {
    create(tree, || {
        // SAFETY: the caller's promise.
        Ok(Tree(get(module)?.0.__tree(&get(queue)?.0, unsafe { host::text(layout, "name") }?)?))
    })
}

/// The field or the level with this name.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_tree_field(
    tree: *const Tree,
    name: *const c_char,
    field: Option<&mut *mut Field>,
) -> Status {
    create(field, || {
        // SAFETY: the caller's promise.
        let (tree, name) = (get(tree)?, unsafe { host::text(name, "name") }?);
        tree.0.find(name).map(Field).ok_or_else(|| {
            let all = Vec::from_iter(tree.0.names());
            invalid(format!("there is no field or level named {name:?}; they are {all:?}"))
        })
    })
}

/// Deactivates every cell.
#[unsafe(no_mangle)]
extern "C" fn isokern_tree_clear(tree: *const Tree) -> Status {
    call(|| get(tree).and_then(|tree| Ok(tree.0.clear(tree.0.queue())?)))
}

/// Like `isokern_buffer_clear_fault`, for all its fields.
#[unsafe(no_mangle)]
extern "C" fn isokern_tree_clear_fault(tree: *const Tree) -> Status {
    call(|| Ok(get(tree)?.0.clear_fault().map(drop)?))
}

#[unsafe(no_mangle)]
extern "C" fn isokern_tree_destroy(tree: *mut Tree) -> Status {
    destroy(tree)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_field_describe(field: *const Field, info: *mut FieldInfo) -> Status {
    call(|| {
        let field = &get(field)?.0;
        let filled = FieldInfo {
            size: 0,
            r#type: Type::of(field.element()),
            bytes: field.element().map_or(0, |it| it.bytes as usize),
            axes: field.axes(),
            origin: field.origin(),
            extent: field.extent(),
        };
        // SAFETY: the caller's promise.
        unsafe { host::write(info, filled) }
    })
}

/// Waits, and counts its active cells.
#[unsafe(no_mangle)]
extern "C" fn isokern_field_count(field: *const Field, count: Option<&mut usize>) -> Status {
    call(|| {
        let count = out(count)?;
        *count = get(field)?.0.count()?;
        Ok(())
    })
}

/// Makes room for so many active blocks of its level.
#[unsafe(no_mangle)]
extern "C" fn isokern_field_reserve(field: *const Field, blocks: usize) -> Status {
    call(|| Ok(get(field)?.0.reserve(blocks)?))
}

/// Deactivates each cell of its level.
#[unsafe(no_mangle)]
extern "C" fn isokern_field_deactivate_all(field: *const Field) -> Status {
    call(|| get(field).and_then(|field| Ok(field.0.deactivate_all(field.0.tree().queue())?)))
}

/// # Safety
///
/// The corner and the shape are null, or have this many numbers for `'a`.
unsafe fn block<'a>(
    field: &Field,
    corner: *const i32,
    shape: *const usize,
    axes: usize,
    buffer: &Buffer,
) -> Result<(&'a [i32], &'a [usize])> {
    Type::of(field.0.element()).check_like(buffer.ty)?;
    if axes != field.0.axes() {
        return Err(invalid(format!("the field has {} axes, not {axes}", field.0.axes())));
    }
    // SAFETY: the caller's promise.
    unsafe { Ok((host::array(corner, axes, "corner")?, host::shape(shape, axes)?)) }
}

/// Queues a copy of a block of cells to a buffer of exactly its size. Inactive cells give zeros.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_field_read(
    field: *const Field,
    corner: *const i32,
    shape: *const usize,
    axes: usize,
    to: *const Buffer,
) -> Status {
    call(|| {
        let (field, to) = (get(field)?, get(to)?);
        // SAFETY: the caller's promise.
        let (corner, shape) = unsafe { block(&field, corner, shape, axes, &to) }?;
        Ok(field.0.read_region(corner, shape, to.memory.clone().as_slice_mut())?)
    })
}

/// Queues the reverse copy. An element activates its cell, unless its bytes are all zero.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_field_write(
    field: *const Field,
    corner: *const i32,
    shape: *const usize,
    axes: usize,
    from: *const Buffer,
) -> Status {
    call(|| {
        let (field, from) = (get(field)?, get(from)?);
        // SAFETY: the caller's promise.
        let (corner, shape) = unsafe { block(&field, corner, shape, axes, &from) }?;
        Ok(field.0.write_region(corner, shape, from.memory.as_slice())?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn isokern_field_destroy(field: *mut Field) -> Status {
    destroy(field)
}
