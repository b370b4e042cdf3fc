//! Matching a launch's arguments with the kernel's parameters.

use std::sync::Arc;

use isokern_ir::{Constant, Parameter, Type};
use smallvec::SmallVec;

use super::{Compiled, FieldArgument, Kernel};
use crate::buffer::{Access, Bytes, Elements, raw};
use crate::driver::Arg;
use crate::library::Untyped;
use crate::pool::Lease;
use crate::{BufferSlice, Device, Error, ErrorKind, Result};

/// The value of one parameter of a kernel's function.
#[derive(Clone, Copy)]
pub struct Argument<'a>(Value<'a>);

#[derive(Clone, Copy)]
enum Value<'a> {
    Scalar(Constant),
    Buffer(&'a Elements, Access),
    Address(u64),
    Unchecked(u64),
    Field(&'a dyn FieldArgument),
}

impl<'a> Argument<'a> {
    pub fn scalar(value: impl Into<Constant>) -> Self {
        Self(Value::Scalar(value.into()))
    }

    /// A pointer to the first element, for a parameter that is `read_only`.
    pub fn buffer<T>(buffer: &'a BufferSlice<T>) -> Self {
        Self(Value::Buffer(buffer.elements(), Access::Read))
    }

    /// A pointer to the first element, for any pointer parameter.
    pub fn buffer_mut<T>(buffer: &'a mut BufferSlice<T>) -> Self {
        Self(Value::Buffer(buffer.elements(), Access::Write))
    }

    #[inline]
    pub fn untyped(buffer: &'a Untyped, writes: bool) -> Self {
        Self(Value::Buffer(buffer.elements(), if writes { Access::Write } else { Access::Read }))
    }

    /// Null, or a pointer into a raw allocation or just past its end, for any pointer parameter.
    pub fn pointer<T>(pointer: *const T) -> Self {
        Self(Value::Address(pointer.addr() as u64))
    }

    /// Like [`pointer`](Self::pointer), but any other address is passed as it is. C++ allows that
    /// for a pointer that the kernel does not follow.
    pub fn any_pointer(address: u64) -> Self {
        Self(Value::Unchecked(address))
    }

    pub fn field(field: &'a dyn FieldArgument) -> Self {
        Self(Value::Field(field))
    }

    pub fn as_field(&self) -> Option<&'a dyn FieldArgument> {
        if let Value::Field(field) = self.0 { Some(field) } else { None }
    }
}

/// Checked arguments, which keep the memory behind them alive.
#[derive(Clone, Default)]
pub(crate) struct Bound {
    values: SmallVec<[Checked; 8]>,
    used: SmallVec<[(Bytes, Access); 4]>,
    reachable: Option<Box<Reachable>>,
    /// Whether any pointer is into no allocation that is known.
    has_strays: bool,
}

/// The raw allocations that stored pointers may lead to. The launch is not ordered by them, since
/// it would then wait for all other work on any, and take the marks of all.
#[derive(Clone)]
struct Reachable {
    /// Keeps those that are freed meanwhile from being reused.
    _leases: Vec<Arc<Lease>>,
    /// Empty unless the code or a verifier asks.
    listed: Vec<Bytes>,
    is_shown_to_code: bool,
}

#[derive(Clone, Copy)]
enum Checked {
    Scalar(Constant),
    /// By its place in [`Bound::used`].
    Buffer(usize),
    /// With an offset into it.
    Within(usize, u64),
}

impl Bound {
    #[track_caller]
    pub fn bind(&mut self, kernel: &Kernel, device: &Device, given: &[Argument<'_>]) -> Result<()> {
        let invalid = |message| Err(Error::new(ErrorKind::InvalidArgument, message));
        let parameters = &kernel.definition().parameters;
        let (parameters, hidden) = parameters.split_at(parameters.len() - kernel.globals.len());
        let function = &kernel.module[kernel.definition().function];
        if given.len() != parameters.len() {
            return invalid(format!(
                "it takes {} arguments, not {}",
                parameters.len(),
                given.len()
            ));
        }
        for ((argument, parameter), &value) in
            given.iter().zip(parameters).zip(&function.body.params)
        {
            let (name, wanted) = (&parameter.name, function.ty(value));
            let found = match argument.0 {
                Value::Scalar(constant) => constant.ty(),
                Value::Buffer(..) | Value::Address(_) | Value::Unchecked(_) => Type::Ptr,
                Value::Field(_) => return Err(misplaced_field()),
            };
            if found != wanted {
                return invalid(format!("`{name}` takes {wanted:?}, but was given {found:?}"));
            }
            let checked = match argument.0 {
                Value::Scalar(constant) => Checked::Scalar(constant),
                Value::Buffer(elements, allowed) => {
                    if access(parameter) > allowed {
                        return invalid(format!("it may write `{name}`, so pass that as `&mut`"));
                    }
                    let bytes = elements.on(device, format_args!("the buffer for `{name}`"))?;
                    self.buffer(bytes, access(parameter))
                }
                Value::Address(address) => {
                    self.pointer(device, address, access(parameter), format_args!("`{name}`"))?
                }
                Value::Unchecked(address) => self.any_pointer(device, address, access(parameter)),
                Value::Field(_) => return Err(misplaced_field()),
            };
            self.values.push(checked);
        }
        for (copies, parameter) in kernel.globals.iter().zip(hidden) {
            let checked = self.buffer(copies.on(device)?, access(parameter));
            self.values.push(checked);
        }
        Ok(())
    }

    /// For a kernel of which nothing is known: each argument may be used as it allows.
    #[track_caller]
    pub fn untyped(device: &Device, given: &[Argument<'_>]) -> Result<Self> {
        let mut bound = Self::default();
        for (index, argument) in given.iter().enumerate() {
            let name = format_args!("argument {index}");
            let checked = match argument.0 {
                Value::Scalar(constant) => Checked::Scalar(constant),
                Value::Buffer(elements, access) => bound
                    .buffer(elements.on(device, format_args!("the buffer for {name}"))?, access),
                Value::Address(address) => bound.pointer(device, address, Access::Write, name)?,
                Value::Unchecked(address) => bound.any_pointer(device, address, Access::Write),
                Value::Field(_) => return Err(misplaced_field()),
            };
            bound.values.push(checked);
        }
        Ok(bound)
    }

    fn buffer(&mut self, bytes: Option<&Bytes>, access: Access) -> Checked {
        let Some(bytes) = bytes else { return Checked::Scalar(Constant::new(Type::Ptr, 0)) };
        self.used.push((bytes.clone(), access));
        Checked::Buffer(self.used.len() - 1)
    }

    #[track_caller]
    fn pointer(
        &mut self,
        device: &Device,
        address: u64,
        access: Access,
        name: std::fmt::Arguments<'_>,
    ) -> Result<Checked> {
        if address == 0 {
            return Ok(self.buffer(None, access));
        }
        let invalid = |why: &dyn std::fmt::Display| {
            let message = format!("the pointer for {name} is invalid: {why}");
            Error::new(ErrorKind::InvalidArgument, message)
        };
        let found = raw::locate(address).map_err(|error| invalid(&error))?;
        if found.device != *device {
            return Err(invalid(&format_args!(
                "{address:#x} is from {}, but the queue is on {device}; copy the data with \
                 `Queue::copy_raw`",
                found.device
            )));
        }
        self.used.push((found.bytes, access));
        Ok(Checked::Within(self.used.len() - 1, found.offset))
    }

    fn any_pointer(&mut self, device: &Device, address: u64, access: Access) -> Checked {
        let Some(found) = raw::find(address).filter(|found| found.device == *device) else {
            self.has_strays |= address != 0;
            return Checked::Scalar(Constant::new(Type::Ptr, address));
        };
        self.used.push((found.bytes, access));
        Checked::Within(self.used.len() - 1, found.offset)
    }

    /// Keeps all the device's raw allocations, for a kernel that may follow stored pointers.
    pub fn reach_raw_allocations(&mut self, device: &Device, compiled: &Compiled) {
        let leases = raw::live(device);
        let is_shown_to_code = compiled.code().traces_pointers();
        let listed =
            leases.iter().take_while(|_| is_shown_to_code || compiled.verifier().is_some());
        let listed = listed.map(|lease| lease.bytes()).collect();
        self.reachable = Some(Box::new(Reachable { _leases: leases, listed, is_shown_to_code }));
    }

    pub fn reachable(&self) -> &[Bytes] {
        self.reachable.as_ref().map_or(&[], |reachable| &reachable.listed)
    }

    pub fn used(&self) -> &[(Bytes, Access)] {
        &self.used
    }

    /// Appends the arguments in the driver's terms.
    pub fn add_args<'a>(&'a self, args: &mut SmallVec<[Arg<'a>; 32]>) {
        self.add_own_args(args);
        if let Some(reachable) = self.reachable.as_ref().filter(|it| it.is_shown_to_code) {
            args.extend(reachable.listed.iter().map(|bytes| Arg::Pointer(bytes.span())));
        }
    }

    /// Appends one for each of the kernel's parameters.
    #[inline]
    pub fn add_own_args<'a>(&'a self, args: &mut SmallVec<[Arg<'a>; 32]>) {
        for value in &self.values {
            args.push(match *value {
                Checked::Scalar(constant) => Arg::Scalar(constant),
                Checked::Buffer(place) => Arg::Pointer(self.used[place].0.span()),
                Checked::Within(place, offset) => Arg::Within(self.used[place].0.span(), offset),
            });
        }
    }

    /// Whether nothing that may be written overlaps another argument.
    pub fn is_disjoint(&self) -> bool {
        !self.has_strays
            && self.used.iter().enumerate().all(|(place, (bytes, access))| {
                self.used[..place].iter().all(|(earlier, theirs)| {
                    *access.max(theirs) == Access::Read || !bytes.overlaps(earlier)
                })
            })
    }
}

fn misplaced_field() -> Error {
    Error::new(ErrorKind::InvalidArgument, "it cannot take a field")
}

fn access(parameter: &Parameter) -> Access {
    if parameter.read_only { Access::Read } else { Access::Write }
}
