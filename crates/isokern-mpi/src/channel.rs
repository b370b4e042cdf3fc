//! Messages of any length on a communicator of our own.
//!
//! A rank that is done sends every other a goodbye. MPI keeps the order between two ranks, so that
//! arrives in place of any message that will never come, and nobody waits for ever.

use std::ffi::{c_char, c_int};
use std::mem::MaybeUninit;
use std::sync::Arc;

use isokern::{ErrorKind, Result};
use isokern_runtime::library::error;
use mpi::ffi;

use crate::failure;

/// MPI counts bytes in an `int`. A rank also keeps this much aside, untouched until it must discard a message.
const CHUNK_BYTES: usize = 16 << 20;

/// The tags.
const MORE: c_int = 0;
const LAST: c_int = 1;
const GOODBYE: c_int = 2;

/// A rank's kernels may be waiting for the core on which it polls. But MPI moves a long message only
/// while it is polled, so giving way each time would take a turn of the scheduler for each fragment.
const POLLS_A_TURN: usize = 128;

/// Is called after each poll that found nothing.
fn giving_way() -> impl FnMut() {
    let mut polls = 0usize;
    move || {
        polls += 1;
        if polls.is_multiple_of(POLLS_A_TURN) {
            std::thread::yield_now();
        }
    }
}

struct Sending {
    to: usize,
    request: ffi::MPI_Request,
    /// MPI reads it until the request is complete.
    _message: Arc<Vec<u8>>,
}

pub struct Channel {
    communicator: ffi::MPI_Comm,
    rank: usize,
    sending: Vec<Sending>,
    /// For each rank, whether its goodbye has been received.
    has_left: Vec<bool>,
    has_said_goodbye: bool,
    /// Takes the chunks that nothing else has room for.
    bin: Vec<u8>,
}

// SAFETY: the handles are used only by a thread that MPI allows, which `link` sees to.
unsafe impl Send for Channel {}

fn check(status: c_int, action: &str) -> Result<()> {
    if status == ffi::MPI_SUCCESS as c_int {
        return Ok(());
    }
    let (mut text, mut len) = ([0u8; ffi::MPI_MAX_ERROR_STRING as usize], 0);
    // SAFETY: the text has the room that the standard asks for.
    unsafe { ffi::MPI_Error_string(status, text.as_mut_ptr().cast::<c_char>(), &mut len) };
    Err(failure(format!(
        "MPI could not {action}: {}",
        String::from_utf8_lossy(&text[..len as usize])
    )))
}

impl Channel {
    /// # Safety
    ///
    /// The communicator is live and within one group, and has this rank and size.
    pub unsafe fn duplicate(original: ffi::MPI_Comm, rank: usize, ranks: usize) -> Result<Self> {
        let mut communicator = original;
        // SAFETY: the caller's promise. Without the handler, an error would end the process.
        unsafe {
            check(ffi::MPI_Comm_dup(original, &mut communicator), "duplicate the communicator")?;
            check(
                ffi::MPI_Comm_set_errhandler(communicator, ffi::RSMPI_ERRORS_RETURN),
                "return errors",
            )?;
        }
        let has_left = (0..ranks).map(|other| other == rank).collect();
        let (sending, bin) = (Vec::new(), Vec::with_capacity(CHUNK_BYTES));
        Ok(Self { communicator, rank, sending, has_left, has_said_goodbye: false, bin })
    }

    pub fn send(&mut self, to: usize, message: Vec<u8>) -> Result<()> {
        let (chunks, message) = (message.len().div_ceil(CHUNK_BYTES).max(1), Arc::new(message));
        (0..chunks).try_for_each(|chunk| {
            self.start(to, &message, chunk, if chunk + 1 < chunks { MORE } else { LAST })
        })
    }

    fn start(&mut self, to: usize, message: &Arc<Vec<u8>>, chunk: usize, tag: c_int) -> Result<()> {
        let bytes = message.chunks(CHUNK_BYTES).nth(chunk).unwrap_or_default();
        let (start, len, mut request) =
            (bytes.as_ptr().cast(), bytes.len() as c_int, MaybeUninit::uninit());
        // SAFETY: the bytes are kept until the request is complete.
        let request = unsafe {
            let status = ffi::MPI_Isend(
                start,
                len,
                ffi::RSMPI_UINT8_T,
                to as c_int,
                tag,
                self.communicator,
                request.as_mut_ptr(),
            );
            check(status, "send a message").map(|()| request.assume_init())?
        };
        self.sending.push(Sending { to, request, _message: message.clone() });
        Ok(())
    }

    /// The tag and the length of the next chunk with a tag like this, if it has come.
    fn probe(&self, from: usize, tag: c_int) -> Result<Option<(c_int, usize)>> {
        let (mut has_come, mut len, mut status) = (0, 0, MaybeUninit::zeroed());
        // SAFETY: the calls write only the flag, the status and the length.
        unsafe {
            let probed = ffi::MPI_Iprobe(
                from as c_int,
                tag,
                self.communicator,
                &mut has_come,
                status.as_mut_ptr(),
            );
            check(probed, "look for a message")?;
            if has_come == 0 {
                return Ok(None);
            }
            check(
                ffi::MPI_Get_count(status.as_ptr(), ffi::RSMPI_UINT8_T, &mut len),
                "measure a message",
            )?;
            Ok(Some((status.assume_init().MPI_TAG, len as usize)))
        }
    }

    /// Appends the next chunk, if it has come, and gives its tag. What there is no room for is dropped.
    fn take(&mut self, from: usize, message: &mut Option<Vec<u8>>) -> Result<Option<c_int>> {
        // SAFETY: the constant never changes.
        let Some((tag, len)) = self.probe(from, unsafe { ffi::RSMPI_ANY_TAG })? else {
            return Ok(None);
        };
        message.take_if(|message| {
            message.try_reserve(len).is_err() && message.try_reserve_exact(len).is_err()
        });
        self.bin.clear();
        let into = message.as_mut().unwrap_or(&mut self.bin);
        assert!(len <= into.capacity() - into.len(), "only our chunks use the communicator");
        // SAFETY: there is room for the chunk, which is then initialised.
        unsafe {
            let (end, ignore) =
                (into.as_mut_ptr().add(into.len()).cast(), ffi::RSMPI_STATUS_IGNORE);
            let status = ffi::MPI_Recv(
                end,
                len as c_int,
                ffi::RSMPI_UINT8_T,
                from as c_int,
                tag,
                self.communicator,
                ignore,
            );
            check(status, "receive a message")?;
            into.set_len(into.len() + len);
        }
        self.has_left[from] |= tag == GOODBYE;
        Ok(Some(tag))
    }

    pub fn receive(&mut self, from: usize) -> Result<Vec<u8>> {
        let (mut message, mut give_way) = (Some(Vec::new()), giving_way());
        while !self.has_left[from] {
            match self.take(from, &mut message)? {
                Some(LAST) => {
                    return message.ok_or_else(|| {
                        error(
                            ErrorKind::OutOfMemory,
                            format!("the host has no room for a message from rank {from}"),
                        )
                    });
                }
                Some(_) => {}
                None => give_way(),
            }
        }
        Err(failure(format!("rank {from} has dropped its context, and others still needed it")))
    }

    fn forget_what_is_sent(&mut self) {
        self.sending.retain_mut(|sending| {
            let mut is_complete = 0;
            // SAFETY: the request is live. One that fails is complete too.
            let status = unsafe {
                ffi::MPI_Test(&mut sending.request, &mut is_complete, ffi::RSMPI_STATUS_IGNORE)
            };
            status == ffi::MPI_SUCCESS as c_int && is_complete == 0
        });
    }

    /// What is for a rank that has left is not waited for.
    pub fn flush(&mut self) {
        let mut give_way = giving_way();
        loop {
            self.forget_what_is_sent();
            let is_gone = |it: &Sending| {
                self.has_left[it.to] || !matches!(self.probe(it.to, GOODBYE), Ok(None))
            };
            if self.sending.iter().all(is_gone) {
                return;
            }
            give_way();
        }
    }

    pub fn say_goodbye(&mut self) {
        if !std::mem::replace(&mut self.has_said_goodbye, true) {
            let (nothing, rank) = (Arc::default(), self.rank);
            for other in (0..self.has_left.len()).filter(|&other| other != rank) {
                // If MPI cannot send, it ends the job.
                _ = self.start(other, &nothing, 0, GOODBYE);
            }
        }
    }

    /// Drops what has come since the goodbye. Once all ranks have said theirs, it frees the communicator
    /// and gives `true`, and the channel must not be used again.
    pub fn try_close(&mut self) -> bool {
        if !self.has_said_goodbye {
            return false;
        }
        for from in 0..self.has_left.len() {
            while !self.has_left[from] {
                match self.take(from, &mut None) {
                    Ok(Some(_)) => {}
                    Ok(None) => break,
                    Err(_) => self.has_left[from] = true,
                }
            }
        }
        self.forget_what_is_sent();
        let is_over = self.sending.is_empty() && !self.has_left.contains(&false);
        if is_over {
            // SAFETY: it is ours, and has no message left.
            unsafe { ffi::MPI_Comm_free(&mut self.communicator) };
        }
        is_over
    }
}
