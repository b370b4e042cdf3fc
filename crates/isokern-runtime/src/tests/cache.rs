//! What is built and compiled, and how often.

use std::any::TypeId;
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use isokern_ir::Module;

use super::*;
use crate::launch::LazyKernel;

#[test]
fn many_threads_compile_each_kernel_and_shape_once() {
    let (device, controls) = Deferred::device(|_| ());
    let kernels: Vec<_> = (0..25).map(|_| kernel(INCREMENT)).collect();
    let start = Barrier::new(16);
    let work = || {
        start.wait();
        let queue = device.queue()?;
        // With groups of 4, two of these are ragged and two are not.
        for (kernel, len) in kernels.iter().flat_map(|k| [4, 5, 7, 8].map(|len| (k, len))) {
            let mut out = queue.zeros(len)?;
            increment_with(kernel, &queue, &queue.upload(&vec![1; len])?, &mut out)?;
            assert_eq!(queue.download(&out)?, vec![2; len]);
        }
        Ok::<_, Error>(())
    };
    std::thread::scope(|scope| (0..16).for_each(|_| _ = scope.spawn(|| work().unwrap())));
    assert_eq!(controls.compilations.load(SeqCst), 50);
}

#[test]
fn overlapping_arguments_get_code_of_their_own() {
    let kernel = kernel(INCREMENT);
    on_each_device(|queue| {
        let mut buffer = queue.upload(&[1u32, 2])?;
        let both = [Argument::buffer_mut(&mut buffer); 2];
        let launched = testing::record_kernels(|| {
            // SAFETY: there is one item for each element.
            unsafe { kernel.launch(queue, Grid::items(2), &both) }.unwrap();
            let mut halves = queue.zeros(4).unwrap();
            let (front, mut back) = halves.split_at_mut(2).unwrap();
            increment_with(&kernel, queue, &front, &mut back).unwrap();
        });
        let disjoint: Vec<_> = launched.iter().map(|one| one.specialization.disjoint).collect();
        assert_eq!(disjoint, [false, true]);
        assert_eq!(queue.download(&buffer)?, [2, 3]);
        Ok(())
    });
}

#[test]
fn a_kernel_that_cannot_compile_is_an_error_each_time_and_changes_nothing() -> Result<()> {
    let (device, controls) = Deferred::device(|_| ());
    let (queue, kernel) = (device.queue()?, kernel(INCREMENT));
    let (input, mut out) = (queue.upload(&[1])?, queue.upload(&[7])?);
    controls.compiler_panics.store(true, SeqCst);
    for _ in 0..3 {
        let result = increment_with(&kernel, &queue, &input, &mut out);
        assert_error(result, ErrorKind::Compile, &["`increment`", "the compiler broke"]);
    }
    assert_eq!(queue.download(&out)?, [7]);
    controls.compiler_panics.store(false, SeqCst);
    increment_with(&kernel, &queue, &input, &mut out)?;
    assert_eq!(queue.download(&out)?, [2]);
    Ok(())
}

#[test]
fn each_instance_of_a_generic_kernel_is_built_once() {
    static BUILT: AtomicUsize = AtomicUsize::new(0);
    fn name<const N: usize>() -> String {
        static KERNEL: LazyKernel = LazyKernel::new();
        let kernel = KERNEL.get(TypeId::of::<[(); N]>(), &|| {
            BUILT.fetch_add(1, SeqCst);
            let mut module = isokern_ir::parse(INCREMENT).unwrap();
            module.kernels[0].name = N.to_string();
            Kernel::new(module, 0)
        });
        kernel.unwrap().module().kernels[0].name.clone()
    }
    assert_eq!([name::<1>(), name::<2>(), name::<1>()], ["1", "2", "1"]);
    assert_eq!(BUILT.load(SeqCst), 2);
}

#[test]
fn a_module_that_cannot_be_built_or_is_invalid_is_an_error() {
    let (lazy, instance) = (LazyKernel::new(), TypeId::of::<()>());
    assert_error(lazy.get(instance, &|| panic!("no twin")), ErrorKind::Compile, &["no twin"]);
    let empty = || Kernel::new(Module::default(), 0);
    assert_error(lazy.get(instance, &empty), ErrorKind::InvalidArgument, &["has 0"]);
    let mut module = isokern_ir::parse(INCREMENT).unwrap();
    module.messages.clear();
    assert_error(Kernel::new(module, 0), ErrorKind::Compile, &["`increment` is invalid"]);
}
