//! Checking a grid against the kernel and the device.

use std::fmt;

use isokern_ir::Geometry;

use super::Kernel;
use crate::grid::Shape;
use crate::{Device, Error, ErrorKind, Grid, Result};

/// The grid as a driver takes it, or `None` if it is empty.
///
/// An empty grid is checked like any other, so that a mistake does not wait for data to show.
pub(super) fn resolve(kernel: &Kernel, device: &Device, grid: Grid) -> Result<Option<Geometry>> {
    if kernel.uses_fields {
        let message =
            "it takes a field, so it is compiled for each layout, when a launch gives it one";
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    fit(kernel, device, grid)
}

fn fit(kernel: &Kernel, device: &Device, grid: Grid) -> Result<Option<Geometry>> {
    let open = |items| kernel.open_group(device, items);
    let size = group_size(kernel.definition().group_size, kernel.uses_groups, open, grid.shape)?;
    check_group_size(device, size)?;
    check_shared_memory(kernel.shared_bytes, device, grid.shared_bytes as u64)?;
    kernel.needs.check(kernel, device, size.map(|items| items as u32))?;
    cover(device, grid, size)
}

impl Kernel {
    /// Refuses a grid that a launch on this device would. One of active cells depends on the layout.
    pub fn check_grid_on(&self, device: &Device, grid: Grid) -> Result<()> {
        if self.uses_fields && grid.shape == Shape::Active {
            return Ok(());
        }
        fit(self, device, grid).map(drop).map_err(|error| {
            Error::new(
                error.kind(),
                format!("cannot launch kernel `{}`: {error}", self.definition().name),
            )
        })
    }

    /// Refuses a grid that would suit it on no device. One for a kernel with fields must wait.
    pub fn check_grid(&self, grid: Grid) -> Result<()> {
        if self.uses_fields && grid.shape == Shape::Active {
            return Ok(());
        }
        group_size(self.definition().group_size, self.uses_groups, |_| [1; 3], grid.shape).map(drop)
    }
}

/// The same, for a user's own kernel.
pub fn resolve_imported(
    fixed: Option<[u32; 3]>,
    device: &Device,
    grid: Grid,
) -> Result<Option<Geometry>> {
    let size = group_size(fixed, true, |items| device.driver().group_size_for(items), grid.shape)?;
    check_group_size(device, size)?;
    check_shared_memory(0, device, grid.shared_bytes as u64)?;
    cover(device, grid, size)
}

fn cover(device: &Device, grid: Grid, size: [u64; 3]) -> Result<Option<Geometry>> {
    let count = match grid.shape {
        Shape::Groups { count, .. } => widen(count),
        Shape::Active => return Err(no_cells()),
        Shape::Items(items) | Shape::Covering(items) => {
            std::array::from_fn(|axis| (items[axis] as u64).div_ceil(size[axis]))
        }
    };
    if count.contains(&0) {
        return Ok(None);
    }
    check_group_count(device, grid.shape, count, size)?;
    Ok(Some(Geometry {
        group_size: size.map(|items| items as u32),
        items: match grid.shape {
            Shape::Items(items) => widen(items),
            _ => std::array::from_fn(|axis| count[axis] * size[axis]),
        },
        shared_bytes: grid.shared_bytes as u64,
    }))
}

fn group_size(
    fixed: Option<[u32; 3]>,
    uses_groups: bool,
    open: impl FnOnce([u64; 3]) -> [u32; 3],
    shape: Shape,
) -> Result<[u64; 3]> {
    let invalid = |message: &str| Err(Error::new(ErrorKind::InvalidGrid, message));
    let fixed = fixed.map(|size| size.map(u64::from));
    match (shape, fixed) {
        (Shape::Active, _) => Err(no_cells()),
        (Shape::Groups { size, .. }, Some(fixed)) if widen(size) != fixed => invalid(&format!(
            "the grid has groups of {}, but the kernel fixes them at {}; use that size, or \
             `Grid::covering`",
            Axes(widen(size)),
            Axes(fixed)
        )),
        (Shape::Groups { size, .. }, _) if size.contains(&0) => invalid(&format!(
            "the grid has groups of {} items, but a group needs at least 1 along each axis",
            Axes(widen(size))
        )),
        (Shape::Groups { size, .. }, _) => Ok(widen(size)),
        (Shape::Items(_), _) if uses_groups => invalid(
            "`Grid::items` leaves the groups to the device, but the kernel depends on them, through \
             a barrier, shared memory, a sub-group operation or a local or group id; use \
             `Grid::groups(count, size)`, or `Grid::covering` with `#[kernel(group = ...)]`",
        ),
        (_, Some(fixed)) => Ok(fixed),
        (Shape::Items(items), None) => Ok(open(widen(items).map(|n| n.max(1))).map(u64::from)),
        (Shape::Covering(_), None) => invalid(
            "`Grid::covering` rounds up to the kernel's group size, but it has none; give it one \
             with `#[kernel(group = ...)]`, or use `Grid::items` or `Grid::groups`",
        ),
    }
}

fn check_group_size(device: &Device, size: [u64; 3]) -> Result<()> {
    let limits = device.limits();
    let most = widen(limits.group_size);
    if exceeds(size, most) || size.iter().product::<u64>() > limits.group_items as u64 {
        return unsupported(format!(
            "a group of {} items is too large: {device} takes at most {} items a group (`group_items`), \
             and at most {most:?} along [x, y, z] (`group_size`)",
            Axes(size),
            limits.group_items
        ));
    }
    Ok(())
}

fn check_group_count(device: &Device, shape: Shape, count: [u64; 3], size: [u64; 3]) -> Result<()> {
    let most = widen(device.limits().group_count);
    let total = || count.iter().chain(&size).try_fold(1u64, |total, &n| total.checked_mul(n));
    if exceeds(count, most) || total().is_none() {
        let asked = match shape {
            Shape::Groups { .. } => format!("{} groups of {} items", Axes(count), Axes(size)),
            Shape::Items(items) | Shape::Covering(items) => {
                format!("{} items, in groups of {},", Axes(widen(items)), Axes(size))
            }
            Shape::Active => return Err(no_cells()),
        };
        return unsupported(format!(
            "a grid of {asked} is too large: {device} takes at most {most:?} groups along \
             [x, y, z] (`group_count`), and fewer than 2^64 items in all"
        ));
    }
    Ok(())
}

fn check_shared_memory(fixed_bytes: u64, device: &Device, launch_bytes: u64) -> Result<()> {
    let limits = device.limits();
    let bytes = u128::from(fixed_bytes) + u128::from(launch_bytes);
    if bytes > limits.shared_bytes as u128 {
        return unsupported(format!(
            "it needs {bytes} bytes of shared memory a group ({fixed_bytes} fixed and \
             {launch_bytes} sized at launch), but {device} has {} (`shared_bytes`)",
            limits.shared_bytes
        ));
    }
    Ok(())
}

fn no_cells() -> Error {
    let message = "`Grid::active` runs an item for each active cell, but the kernel never calls \
                   `cell()` on a field or a level";
    Error::new(ErrorKind::InvalidGrid, message)
}

fn unsupported(message: String) -> Result<()> {
    Err(Error::new(ErrorKind::Unsupported, message))
}

fn exceeds(size: [u64; 3], most: [u64; 3]) -> bool {
    size.iter().zip(most).any(|(&size, most)| size > most)
}

fn widen(size: [usize; 3]) -> [u64; 3] {
    size.map(|n| n as u64)
}

/// Prints a size as it would be written: without the trailing axes that are 1.
struct Axes([u64; 3]);

impl fmt::Display for Axes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [x, 1, 1] => write!(f, "{x}"),
            [x, y, 1] => write!(f, "[{x}, {y}]"),
            all => write!(f, "{all:?}"),
        }
    }
}
