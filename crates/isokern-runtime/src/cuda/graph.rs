//! A CUDA graph of kernels in a row, whose arguments can be changed between launches.

use std::ffi::c_void;
use std::ptr::null_mut;

use smallvec::SmallVec;

use super::api::{Handle, KernelNode};
use super::commands::{Commands, Shape};
use super::context::Context;
use crate::Result;

/// One CUDA launch.
#[derive(Clone, PartialEq)]
pub struct Step {
    pub function: Handle,
    pub shape: Shape,
    pub words: SmallVec<[u64; 32]>,
}

impl Step {
    /// The driver copies the parameters before a call returns.
    fn described<T>(&self, call: impl FnOnce(&KernelNode) -> T) -> T {
        let mut parameters = [self.words.as_ptr().cast::<c_void>().cast_mut()];
        let (function, Shape { groups, group_size, shared_bytes }) = (self.function, self.shape);
        let (parameters, extra) = (parameters.as_mut_ptr(), null_mut());
        call(&KernelNode { function, groups, group_size, shared_bytes, parameters, extra })
    }
}

pub struct Graph {
    context: Context,
    graph: Handle,
    executable: Option<Handle>,
    /// Each with the step that the executable has for it.
    nodes: Vec<(Handle, Step)>,
}

impl Graph {
    /// # Safety
    ///
    /// The words of each step are its function's parameter.
    pub unsafe fn new(context: Context, steps: impl Iterator<Item = Step>) -> Result<Self> {
        let (mut graph, mut executable) = Default::default();
        // SAFETY: the call only writes the handle.
        context.call("make a graph", |api| unsafe { (api.create_graph)(&mut graph, 0) })?;
        let mut made = Self { context, graph, executable: None, nodes: Vec::new() };
        for step in steps {
            let before = Vec::from_iter(made.nodes.last().map(|last| last.0));
            let (mut node, count) = (Handle::default(), before.len());
            let before = if count == 0 { std::ptr::null() } else { before.as_ptr() };
            // SAFETY: the caller's promise, and the node before it is this graph's.
            context.call("add a kernel to a graph", |api| unsafe {
                step.described(|it| (api.add_kernel_node)(&mut node, graph, before, count, it))
            })?;
            made.nodes.push((node, step));
        }
        // SAFETY: the graph is whole, and no log is asked for.
        context.call("instantiate a graph", |api| unsafe {
            (api.instantiate_graph)(&mut executable, graph, null_mut(), null_mut(), 0)
        })?;
        made.executable = Some(executable);
        Ok(made)
    }

    /// # Safety
    ///
    /// The steps have the functions that it was made with, and each may be launched.
    pub unsafe fn launch(
        &mut self,
        commands: &Commands,
        steps: impl Iterator<Item = Step>,
    ) -> Result<()> {
        let (context, executable) = (self.context, self.executable.expect("it was instantiated"));
        for ((node, known), step) in
            self.nodes.iter_mut().zip(steps).filter(|(it, step)| it.1 != *step)
        {
            // SAFETY: the caller's promise. Launches that were made earlier are not affected.
            context.call("change a graph's arguments", |api| unsafe {
                step.described(|it| (api.set_kernel_node)(executable, *node, it))
            })?;
            *known = step;
        }
        // SAFETY: the caller's promise.
        context.call("launch a graph", |api| unsafe {
            (api.launch_graph)(executable, commands.stream)
        })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: both are ours, and the driver frees one that is running when it has ended.
        self.context.release(|api| unsafe {
            let _ = self.executable.map(|executable| (api.destroy_executable)(executable));
            (api.destroy_graph)(self.graph)
        });
    }
}
