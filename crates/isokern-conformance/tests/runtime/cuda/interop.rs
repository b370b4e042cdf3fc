//! Lending to other CUDA code, and borrowing from it.

use std::ptr::{null_mut, without_provenance_mut};
use std::sync::Arc;

use isokern::cuda::{self, Loan};
use isokern::{Backend, ErrorKind, MemoryKind};

use super::{alone, cublas, driver, gpu, increment, write_late};
use crate::prelude::*;

fn only_a_gpu_lends_and_borrows(device: &Device) -> Result {
    let queue = device.queue()?;
    // SAFETY: null is the default stream, and no elements need no memory.
    let results = unsafe {
        [
            Loan::new(&queue).map(drop),
            cuda::ordinal(device).map(drop),
            cuda::queue_from_stream(device, null_mut()).map(drop),
            cuda::buffer_from_raw::<u32>(device, null_mut(), 0, ()).map(drop),
        ]
    };
    for result in results {
        if device.backend() == Backend::Cuda {
            result?;
        } else {
            let error = result.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Unsupported);
            assert!(error.to_string().starts_with(&format!("{device} has no CUDA")), "{error}");
        }
    }
    Ok(())
}

fn run_cublas() -> Result {
    match cublas::main() {
        Err(error) if error.to_string().contains("was not found") => cannot_run(error),
        result => result,
    }
}

fn cublas_runs_between_two_kernels() -> Result {
    alone(run_cublas)
}

fn foreign_copy(queue: &Queue, from: &BufferSlice<u32>, to: &mut BufferSlice<u32>) -> Result {
    let (mut loan, len) = (Loan::new(queue)?, from.len());
    let (from, to) = (loan.read(from)?, loan.write(to)?);
    loan.run(|stream| driver::copy(stream, from, to, len))?;
    Ok(())
}

fn lent_work_is_ordered_across_queues() -> Result {
    let [first, second, third] = [gpu().queue()?, gpu().queue()?, gpu().queue()?];
    let [mut a, mut b, mut c] = [first.zeros(8)?, first.zeros(8)?, first.zeros(4)?];
    for value in 1..6 {
        if value % 2 == 0 {
            first.callback(std::thread::yield_now)?;
        }
        write_late::launch(&first, Grid::items(8), &mut a, 10 * value)?;
        foreign_copy(&second, &a.slice(1..3)?, &mut b.slice_mut(5..7)?)?;
        third.fill(&mut a, 0)?;
        increment::launch(&third, Grid::items(4), &b.slice(4..)?, &mut c)?;
        assert_eq!(first.download(&c)?, [1, 10 * value + 1, 10 * value + 1, 1]);
    }
    Ok(())
}

fn lent_work_passes_marks_on() -> Result {
    let queue = gpu().queue()?;
    let (short, mut a, mut b) = (queue.zeros(3)?, queue.zeros(4)?, queue.zeros(8)?);
    increment::launch(&queue, Grid::items(4), &short, &mut a)?;
    foreign_copy(&queue, &a, &mut b.slice_mut(4..)?)?;
    assert_eq!(queue.download(&b.slice(..4)?)?, [0; 4]);
    let error = queue.download(&b).unwrap_err();
    assert_eq!(error.fault().map(|fault| fault.item()), Some([3, 0, 0]));
    Ok(())
}

fn a_loan_that_goes_wrong_leaves_the_queue_usable() -> Result {
    let queue = gpu().queue()?;
    let (elsewhere, empty) = (Device::select("check")?.queue()?.zeros::<u32>(1)?, queue.zeros(0)?);
    let context = Context::new([gpu(), gpu()])?;
    let spread = Array::<u32>::ones(&context, 9000)?;
    let mut loan = Loan::new(&queue)?;
    assert_eq!(loan.read(&elsewhere).unwrap_err().kind(), ErrorKind::InvalidArgument);
    assert!(loan.read::<u32>(&empty)?.is_null());
    assert!(loan.read(&spread).unwrap_err().to_string().contains("context"));
    let (waited, _) = loan.run(|_| queue.wait())?;
    assert_eq!(waited.unwrap_err().kind(), ErrorKind::Deadlock);

    let unwind = || Loan::new(&queue)?.run(|_| std::panic::resume_unwind(Box::new(())));
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(unwind)).is_err());
    assert_eq!(queue.download(&queue.upload(&[7])?)?, [7]);
    Ok(queue.wait()?)
}

fn foreign_streams_and_memory_serve_as_our_own() -> Result {
    let device = gpu();
    driver::use_primary_context(&device)?;
    let created = driver::new_stream();
    for stream in [created, null_mut()] {
        // SAFETY: the stream is destroyed after the queue.
        let queue = unsafe { cuda::queue_from_stream(&device, stream) }?;
        for (kind, start) in [
            (MemoryKind::Device, driver::allocate(100)),
            (MemoryKind::Device, driver::allocate_in_stream(100, stream)),
            (MemoryKind::Host, driver::allocate_pinned(100)),
            (MemoryKind::Shared, driver::allocate_managed(100)),
        ] {
            driver::fill(stream, start, 41, 100);
            let owner = Arc::new(());
            // SAFETY: the memory is never freed, and the fill is ahead in the queue's stream.
            let mut theirs = unsafe {
                cuda::buffer_from_raw(&device, start.wrapping_add(1), 99, owner.clone())
            }?;
            assert_eq!((theirs.kind(), theirs.len()), (kind, 99));
            let mut ours = queue.zeros(99)?;
            increment::launch(&queue, Grid::items(99), &theirs, &mut ours)?;
            assert_eq!(queue.download(&ours)?, [42; 99]);

            let mut loan = Loan::new(&queue)?;
            assert_eq!(loan.read(&theirs)?, start.wrapping_add(1));
            assert_eq!(loan.run(|lent| lent)?.0, stream);

            let (open, opened) = std::sync::mpsc::channel::<()>();
            queue.callback(move || _ = opened.recv())?;
            write_late::launch(&queue, Grid::items(99), &mut theirs, 5)?;
            queue.copy(&theirs, &mut ours)?;
            drop(theirs);
            assert_eq!(Arc::strong_count(&owner), 2);
            drop(open);
            assert_eq!(queue.download(&ours)?, [5; 99]);
            assert_eq!(Arc::strong_count(&owner), 1);
        }
    }
    driver::destroy_stream(created);
    Ok(())
}

fn refusal<T>(result: isokern::Result<T>) -> String {
    let error = result.err().expect("it is refused");
    assert_eq!(error.kind(), ErrorKind::InvalidArgument, "{error}");
    error.to_string()
}

fn unfit_memory_and_streams_are_refused() -> Result {
    let device = gpu();
    driver::use_primary_context(&device)?;
    let (start, mut pageable) = (driver::allocate(1024), [0u32; 4]);
    for (start, len, reason) in [
        (null_mut(), 1, "neither allocated nor registered"),
        (pageable.as_mut_ptr(), 4, "neither allocated nor registered"),
        (start.wrapping_add(1), 1024, "ends after 4092"),
        (start, usize::MAX, "ends after 4096"),
        (start.wrapping_byte_add(1), 1, "align"),
    ] {
        // SAFETY: no buffer is made.
        let text = refusal(unsafe { cuda::buffer_from_raw(&device, start, len, ()) });
        assert!(text.contains(reason), "{text}");
    }
    // SAFETY: this is `CU_STREAM_PER_THREAD`.
    let text = refusal(unsafe { cuda::queue_from_stream(&device, without_provenance_mut(2)) });
    assert!(text.contains("per-thread"), "{text}");
    Ok(())
}

fn work_beside_another_context() -> Result {
    let device = Device::from_env()?;
    let context = driver::use_new_context(&device)?;
    let (stream, memory) = (driver::new_stream(), driver::allocate(1));

    let queue = device.timed_queue()?;
    let (from, mut to) = (queue.upload(&[1, 2, 3])?, queue.zeros_in(MemoryKind::Host, 3)?);
    increment::launch(&queue, Grid::items(3), &from, &mut to)?.timestamps()?;
    assert_eq!(queue.download(&to)?, [2, 3, 4]);
    assert_ne!(Loan::new(&queue)?.run(|_| driver::current_context())?.0, context);
    // SAFETY: both are alive.
    let texts = unsafe {
        let buffer = cuda::buffer_from_raw(&device, memory, 1, ());
        [refusal(cuda::queue_from_stream(&device, stream)), refusal(buffer)]
    };
    assert!(texts.iter().all(|text| text.contains("primary context")), "{texts:?}");
    drop((queue, from, to));
    device.trim_memory();

    assert_eq!(driver::current_context(), context);
    driver::fill(stream, memory, 1, 1);
    driver::destroy_stream(stream);
    Ok(())
}

fn a_thread_keeps_a_context_of_its_own() -> Result {
    alone(work_beside_another_context)
}

suite! {
    Once: cublas_runs_between_two_kernels, lent_work_is_ordered_across_queues,
        lent_work_passes_marks_on, a_loan_that_goes_wrong_leaves_the_queue_usable,
        foreign_streams_and_memory_serve_as_our_own, unfit_memory_and_streams_are_refused,
        a_thread_keeps_a_context_of_its_own;
    OnEachDevice: only_a_gpu_lends_and_borrows;
    Body: run_cublas, work_beside_another_context;
}
