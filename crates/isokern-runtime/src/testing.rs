//! What isokern's own tests need beyond the public API.

use std::cell::RefCell;
use std::io::Write;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use isokern_ir::{Module, Specialization};

use crate::schedule::SCHEDULER;
pub use crate::verify::wrong::{Mistake, wrong_device};
pub use crate::vulkan::complaints as vulkan_complaints;
use crate::{Backend, Capability, Device, Queue, cpu};

/// A `cpu` device for each level of this architecture, or why this machine has none for it.
///
/// These never fall back to the interpreter.
pub fn cpu_levels() -> Vec<(&'static str, Result<Device, String>)> {
    static LEVELS: OnceLock<Vec<(&str, Result<Device, String>)>> = OnceLock::new();
    let device = |driver| Device::new(Backend::Cpu, 0, driver, None);
    let open =
        || cpu::levels().into_iter().map(|(name, found)| (name, found.map(device))).collect();
    LEVELS.get_or_init(open).clone()
}

/// `check`, each level of `cpu` and the first device of each other back end, each by a short
/// name, or why this machine lacks it.
pub fn candidates() -> Vec<(String, Result<Device, String>)> {
    let first = |backend: Backend| {
        let device = Device::select(&format!("{backend}:0"));
        let reason = |error: crate::Error| backend.devices().err().unwrap_or(error).to_string();
        (backend.to_string(), device.map_err(reason))
    };
    let levels = cpu_levels().into_iter().map(|(name, found)| (format!("cpu-{name}"), found));
    let gpus = [Backend::Cuda, Backend::Vulkan, Backend::OpenCl].map(first);
    [first(Backend::Check)].into_iter().chain(levels).chain(gpus).collect()
}

/// The [`candidates`] that this machine has. The first call names the others.
pub fn devices() -> Vec<Device> {
    static DEVICES: OnceLock<Vec<Device>> = OnceLock::new();
    let present = |(name, found): (String, Result<Device, String>)| {
        // Not `eprintln!`, which the test harness hides when a test passes.
        found.map_err(|why| writeln!(std::io::stderr(), "not tested on {name}: {why}")).ok()
    };
    DEVICES.get_or_init(|| candidates().into_iter().filter_map(present).collect()).clone()
}

/// A device that works like this one, but refuses kernels that need any of `lacking`. It has
/// buffers of its own.
pub fn restricted(device: &Device, lacking: &[Capability]) -> Device {
    device.without(lacking.iter().copied().collect())
}

/// Gives what the launches of `work` print, in place of printing it.
pub fn capture<T>(queue: &Queue, work: impl FnOnce() -> T) -> (T, String) {
    SCHEDULER.capture(queue.id(), true);
    let result = work();
    (result, SCHEDULER.capture(queue.id(), false).unwrap_or_default())
}

/// All that a back end needs to compile a kernel as it was launched.
#[derive(Clone)]
pub struct Launched {
    pub module: Arc<Module>,
    pub kernel: usize,
    pub specialization: Specialization,
}

thread_local! {
    static RECORDED: RefCell<Option<Vec<Launched>>> = const { RefCell::new(None) };
    static REWRITE: RefCell<Option<Rewrite>> = const { RefCell::new(None) };
}

type Rewrite = Rc<dyn Fn(&mut Module)>;

/// Changes each kernel that this thread launches on a `check` device from now on, to plant a fault.
pub fn rewrite_kernels(rewrite: impl Fn(&mut Module) + 'static) {
    REWRITE.set(Some(Rc::new(rewrite)));
}

pub(crate) fn rewritten(device: &Device, module: &Module) -> Option<Arc<Module>> {
    // Only there is any kernel safe to run.
    device.checker()?;
    let rewrite = REWRITE.try_with(|it| it.borrow().clone()).ok()??;
    let mut module = module.clone();
    rewrite(&mut module);
    Some(Arc::new(module))
}

/// Gives each distinct kernel and specialisation that this thread launches during `work`.
pub fn record_kernels(work: impl FnOnce()) -> Vec<Launched> {
    RECORDED.set(Some(Vec::new()));
    work();
    RECORDED.take().unwrap_or_default()
}

pub(crate) fn note_launch(module: &Arc<Module>, kernel: usize, specialization: Specialization) {
    let same = |known: &Launched| {
        Arc::ptr_eq(&known.module, module)
            && (known.kernel, known.specialization) == (kernel, specialization)
    };
    // It is gone if the launch comes from the destructor of another thread-local value.
    _ = RECORDED.try_with(|recorded| {
        if let Some(all) = &mut *recorded.borrow_mut()
            && !all.iter().any(same)
        {
            all.push(Launched { module: module.clone(), kernel, specialization });
        }
    });
}

/// The fault that a launch of a module's first kernel gives for a report.
pub fn fault(
    module: &Module,
    geometry: &isokern_ir::Geometry,
    report: &isokern_ir::Report,
) -> crate::Fault {
    crate::Fault::new(module, 0, geometry, report)
}
