//! What kernels and graphs take, for programs that do not know it in advance.

use std::ffi::{CString, c_char};

use isokern_ir::signature::{Parameter, Takes};

use super::arguments::ArgumentKind;
use super::handles::get;
use super::host::{self, Growable, c_string, out};
use super::modules::{Graph, Kernel};
use super::status::{Result, Status, call, invalid};
use super::types::Type;

/// One parameter of a kernel or a graph. The strings last as long as that handle.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ParameterInfo {
    size: usize,
    name: *const c_char,
    /// Its type as Rust spells it, for people to read.
    spelling: *const c_char,
    kind: ArgumentKind,
    r#type: Type,
    is_written: bool,
    /// The size of the value or of an element, or 0 if it is left open.
    bytes: usize,
    /// Those of a view, a field or a level, or else 0.
    axes: usize,
}

// SAFETY: it starts with its size, ends in a word, and is never read.
unsafe impl Growable for ParameterInfo {
    const NAME: &str = "isokern_parameter_info";
}

/// Each with its name and spelling.
pub(super) struct Parameters(Vec<(Parameter, [CString; 2])>);

impl Parameters {
    pub(super) fn new(all: &[Parameter]) -> Self {
        let texts = |it: &Parameter| [c_string(&it.name), c_string(it.type_name())];
        Self(all.iter().map(|it| (it.clone(), texts(it))).collect())
    }

    fn info(&self, index: usize) -> Result<ParameterInfo> {
        let absent = || invalid(format!("there is no parameter {index} among {}", self.0.len()));
        let (parameter, [name, spelling]) = self.0.get(index).ok_or_else(absent)?;
        let (kind, element, axes) = match &parameter.takes {
            Takes::Value(element) => (ArgumentKind::VALUE, Some(element), 0),
            Takes::Buffer { element, axes } => (ArgumentKind::BUFFER, element.as_ref(), *axes),
            Takes::Pointer => (ArgumentKind::POINTER, None, 0),
            Takes::Field { element, axes } => (ArgumentKind::FIELD, Some(element), *axes),
            Takes::Level { axes } => (ArgumentKind::FIELD, None, *axes),
        };
        Ok(ParameterInfo {
            size: 0,
            name: name.as_ptr(),
            spelling: spelling.as_ptr(),
            kind,
            r#type: Type::of(element),
            is_written: parameter.is_written,
            bytes: element.map_or(0, |it| it.bytes as usize),
            axes: axes.into(),
        })
    }

    fn count(&self, count: Option<&mut usize>) -> Result {
        out(count).map(|count| *count = self.0.len())
    }
}

#[unsafe(no_mangle)]
extern "C" fn isokern_kernel_parameter_count(
    kernel: *const Kernel,
    count: Option<&mut usize>,
) -> Status {
    call(|| get(kernel)?.parameters.count(count))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_kernel_parameter_at(
    kernel: *const Kernel,
    index: usize,
    info: *mut ParameterInfo,
) -> Status {
    // SAFETY: the caller's promise.
    call(|| unsafe { host::write(info, get(kernel)?.parameters.info(index)?) })
}

#[unsafe(no_mangle)]
extern "C" fn isokern_graph_parameter_count(
    graph: *const Graph,
    count: Option<&mut usize>,
) -> Status {
    call(|| get(graph)?.parameters.count(count))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_graph_parameter_at(
    graph: *const Graph,
    index: usize,
    info: *mut ParameterInfo,
) -> Status {
    // SAFETY: the caller's promise.
    call(|| unsafe { host::write(info, get(graph)?.parameters.info(index)?) })
}
