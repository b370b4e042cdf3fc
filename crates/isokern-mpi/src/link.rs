//! A channel's life: which threads may use it, and that it is closed before MPI is.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

use isokern::{ErrorKind, Result};
use isokern_array::Link;
use isokern_runtime::library::error;
use mpi::environment::{is_finalized, is_initialized, threading_support};
use mpi::traits::Communicator;
use mpi::{Threading, ffi};

use crate::channel::Channel;

/// `None` once it is closed.
type Shared = Arc<Mutex<Option<Channel>>>;

static UNCLOSED: Mutex<Vec<Shared>> = Mutex::new(Vec::new());

struct MpiLink {
    channel: Shared,
    rank: usize,
    ranks: usize,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn may_call_mpi() -> Result<()> {
    let is_main = || {
        let mut is_main = 0;
        // SAFETY: any thread may ask while MPI is running.
        unsafe { ffi::MPI_Is_thread_main(&mut is_main) };
        is_main != 0
    };
    let why = if !is_initialized() || is_finalized() {
        "MPI is not running; keep its `Universe` for as long as a context is used"
    } else if threading_support() < Threading::Serialized && !is_main() {
        "only the thread that started MPI may use a context, unless it asked for `Threading::Serialized`"
    } else {
        return Ok(());
    };
    Err(error(ErrorKind::InvalidArgument, why.into()))
}

pub fn open(communicator: &impl Communicator) -> Result<Box<dyn Link>> {
    static HOOK: Once = Once::new();
    may_call_mpi()?;
    if communicator.test_inter() {
        let message = "a context takes the ranks of one group; `merge` the intercommunicator";
        return Err(error(ErrorKind::InvalidArgument, message.into()));
    }
    HOOK.call_once(close_all_before_finalizing);
    close_what_is_over();
    let (rank, ranks) = (communicator.rank() as usize, communicator.size() as usize);
    // SAFETY: it is borrowed, and has just been asked.
    let channel = Arc::new(Mutex::new(Some(unsafe {
        Channel::duplicate(communicator.as_raw(), rank, ranks)
    }?)));
    lock(&UNCLOSED).push(channel.clone());
    Ok(Box::new(MpiLink { channel, rank, ranks }))
}

/// Whether that was all. One that another thread is using is not over.
fn close_what_is_over() -> bool {
    let mut unclosed = lock(&UNCLOSED);
    unclosed.retain(|shared| {
        shared.try_lock().ok().and_then(|mut it| it.take_if(Channel::try_close)).is_none()
    });
    unclosed.is_empty()
}

/// `MPI_Finalize` begins by deleting the attributes of `MPI_COMM_SELF`, while messages still work.
fn close_all_before_finalizing() {
    unsafe extern "C" fn close_all(
        _: ffi::MPI_Comm,
        _: c_int,
        _: *mut c_void,
        _: *mut c_void,
    ) -> c_int {
        lock(&UNCLOSED)
            .iter()
            .for_each(|shared| lock(shared).iter_mut().for_each(Channel::say_goodbye));
        while !close_what_is_over() {
            std::thread::yield_now();
        }
        ffi::MPI_SUCCESS as c_int
    }

    unsafe extern "C" fn never_copy(
        _: ffi::MPI_Comm,
        _: c_int,
        _: *mut c_void,
        _: *mut c_void,
        _: *mut c_void,
        copies: *mut c_int,
    ) -> c_int {
        // SAFETY: MPI passes a place for the answer.
        unsafe { copies.write(0) };
        ffi::MPI_SUCCESS as c_int
    }

    let mut key = 0;
    // SAFETY: MPI is running, and the functions have the standard's types.
    unsafe {
        ffi::MPI_Comm_create_keyval(Some(never_copy), Some(close_all), &mut key, null_mut());
        ffi::MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, null_mut());
    }
}

impl MpiLink {
    fn with<T>(&self, work: impl FnOnce(&mut Channel) -> Result<T>) -> Result<T> {
        may_call_mpi()?;
        lock(&self.channel)
            .as_mut()
            .map_or_else(|| Err(crate::failure("MPI is ending".into())), work)
    }
}

impl Link for MpiLink {
    fn rank(&self) -> usize {
        self.rank
    }

    fn ranks(&self) -> usize {
        self.ranks
    }

    fn send(&self, to: usize, message: Vec<u8>) -> Result<()> {
        self.with(|channel| channel.send(to, message))
    }

    fn receive(&self, from: usize) -> Result<Vec<u8>> {
        self.with(|channel| channel.receive(from))
    }

    fn flush(&self) {
        _ = self.with(|channel| {
            channel.flush();
            Ok(())
        });
    }
}

/// It does not wait, since the others may be waiting for this rank on another communicator.
impl Drop for MpiLink {
    fn drop(&mut self) {
        _ = self.with(|channel| {
            channel.say_goodbye();
            Ok(())
        });
    }
}
