//! The faults that kernels report.

use std::fmt;

use isokern_ir::{Geometry, Location, Module, Report};

/// Where and why an item stopped. Of the items of a launch that fault, it is the first.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// #[kernel]
/// fn clear(values: &mut [u32]) {
///     values[global_id().x] = 0;
/// }
///
/// let error = clear::launch(&queue, Grid::items(4), &mut queue.zeros(3)?)?.wait().unwrap_err();
/// let fault = error.fault().unwrap();
/// assert_eq!(fault.kind(), isokern::FaultKind::OutOfBounds);
/// assert_eq!((fault.kernel(), fault.item()), ("clear", [3, 0, 0]));
/// assert_eq!(fault.message(), "index out of bounds: the len is 3 but the index is 3");
/// let place = format!("{}:{}:{}", fault.file(), fault.line(), fault.column());
/// assert!(error.to_string().contains(&place));
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    kind: FaultKind,
    kernel: String,
    item: [usize; 3],
    /// How many axes of the item's id are worth printing.
    axes: usize,
    location: Location,
    message: String,
}

/// The kinds of [`Fault`].
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::FaultKind;
///
/// #[kernel]
/// fn divide(out: &mut [i32], place: usize, a: i32, b: i32) {
///     assert!(a != 13);
///     out[place] = a / b;
/// }
///
/// let kind = |place, a, b| -> isokern::Result<_> {
///     let event = divide::launch(&queue, Grid::items(1), &mut queue.zeros(1)?, place, a, b)?;
///     Ok(event.wait().unwrap_err().fault().unwrap().kind())
/// };
/// assert_eq!(kind(1, 6, 2)?, FaultKind::OutOfBounds);
/// assert_eq!(kind(0, 6, 0)?, FaultKind::DivisionByZero);
/// assert_eq!(kind(0, i32::MIN, -1)?, FaultKind::Overflow);
/// assert_eq!(kind(0, 13, 1)?, FaultKind::Assertion);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FaultKind {
    /// An index or a range is outside its slice, array or view.
    OutOfBounds,
    /// An integer was divided by zero, or its remainder taken.
    DivisionByZero,
    /// `MIN / -1` or `MIN % -1`.
    Overflow,
    /// A failed `assert!`, a `panic!` or one of their kin.
    Assertion,
    /// A field's pool has no free block, or its list is full.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// use isokern::field::{FieldMut, Layout, Tree};
    ///
    /// #[kernel]
    /// fn push(list: FieldMut<u32, 1>) {
    ///     list.append([], 7);
    /// }
    ///
    /// let tree = Tree::new(&queue, &Layout::new().dynamic(4, 4).field::<u32>("list"))?;
    /// let error = push::launch(&queue, Grid::items(5), &mut tree.field("list")?)?.wait().unwrap_err();
    /// assert_eq!(error.fault().unwrap().kind(), isokern::FaultKind::Full);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    Full,
}

impl Fault {
    pub(crate) fn new(
        module: &Module,
        kernel: usize,
        geometry: &Geometry,
        report: &Report,
    ) -> Self {
        use isokern_ir::FaultKind as Ir;
        let message = module.messages.get(report.message.0 as usize);
        let location = module.locations.get(report.location.0 as usize);
        Self {
            kind: match message.and_then(|message| message.fault) {
                Some(Ir::OutOfBounds) => FaultKind::OutOfBounds,
                Some(Ir::DivisionByZero) => FaultKind::DivisionByZero,
                Some(Ir::Overflow) => FaultKind::Overflow,
                Some(Ir::Full) => FaultKind::Full,
                Some(Ir::Assertion) | None => FaultKind::Assertion,
            },
            kernel: module.kernels[kernel].name.clone(),
            item: report.item.global_id(geometry).map(|id| id as usize),
            axes: geometry.items.iter().rposition(|&items| items > 1).map_or(1, |last| last + 1),
            location: location.unwrap_or(&module.locations[0]).clone(),
            message: message.map_or("unknown fault".into(), |text| text.render(&report.values)),
        }
    }

    /// Which check failed.
    pub fn kind(&self) -> FaultKind {
        self.kind
    }

    /// The name of the kernel.
    pub fn kernel(&self) -> &str {
        &self.kernel
    }

    /// The item's global id, as `[x, y, z]`.
    pub fn item(&self) -> [usize; 3] {
        self.item
    }

    /// The source file, as `file!()` gives it.
    pub fn file(&self) -> &str {
        &self.location.file
    }

    /// The line in [`file`](Self::file), counting from 1.
    pub fn line(&self) -> u32 {
        self.location.line
    }

    /// The column in that line, counting from 1.
    pub fn column(&self) -> u32 {
        self.location.column
    }

    /// What a panic would have said on the host.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel `{}` faulted in item ", self.kernel)?;
        match &self.item[..self.axes] {
            [x] => write!(f, "{x}")?,
            id => write!(f, "{id:?}")?,
        }
        write!(f, " at {}: {}", self.location, self.message)
    }
}
