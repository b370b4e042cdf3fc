//! Messages between processes. Each holds either data or the error that took its place.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytemuck::Pod;
use isokern_runtime::library::error;
use isokern_runtime::{Error, ErrorKind, Result};

use super::Local;
use crate::invalid;
use crate::room::{self, Room};

/// Carries bytes between ranks. Those from one rank to another arrive in their order.
pub trait Link: Send + Sync {
    /// This process's number.
    fn rank(&self) -> usize;

    /// How many processes there are.
    fn ranks(&self) -> usize;

    /// It does not wait for the receiver.
    fn send(&self, to: usize, message: Vec<u8>) -> Result<()>;

    /// Waits for the next message, and fails if the sender has gone.
    fn receive(&self, from: usize) -> Result<Vec<u8>>;

    /// Waits until what was sent needs nothing more of this process.
    fn flush(&self);
}

/// Ranks that make different calls mostly meet a message for another purpose.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Elements,
    Agreement,
    Lists,
}

/// A message's last byte is 0, or one more than its error's place here. Other kinds travel as the last.
const KINDS: [ErrorKind; 9] = [
    ErrorKind::Fault,
    ErrorKind::OutOfMemory,
    ErrorKind::InvalidArgument,
    ErrorKind::InvalidSetting,
    ErrorKind::NoDevice,
    ErrorKind::Unsupported,
    ErrorKind::Compile,
    ErrorKind::Io,
    ErrorKind::Driver,
];

/// What follows a message's contents: its status and its purpose.
const TRAILER: usize = 2;

/// Room for a message with this many bytes.
pub(super) fn envelope(len: usize) -> Local<Vec<u8>> {
    room::empty(len + TRAILER)
}

/// A message that holds these values.
pub(super) fn message_of<E: Pod>(values: &[E]) -> Local<Vec<u8>> {
    let mut message = envelope(size_of_val(values))?;
    message.extend_from_slice(bytemuck::cast_slice(values));
    Ok(message)
}

pub(super) fn values_of<E: Pod>(message: &[u8]) -> Local<Vec<E>> {
    room::collect(message.chunks_exact(size_of::<E>()).map(bytemuck::pod_read_unaligned))
}

pub(super) struct Post {
    pub link: Box<dyn Link>,
    pub bytes: AtomicU64,
    pub messages: AtomicU64,
}

impl Post {
    pub fn new(link: Box<dyn Link>) -> Self {
        Self { link, bytes: 0.into(), messages: 0.into() }
    }

    pub fn send(&self, to: usize, purpose: Purpose, contents: Local<Vec<u8>>) -> Local<()> {
        let mut message = self.encode(contents);
        message.push(purpose as u8);
        self.bytes.fetch_add(message.len() as u64, Relaxed);
        self.messages.fetch_add(1, Relaxed);
        self.link.send(to, message)
    }

    pub fn receive(&self, from: usize, purpose: Purpose) -> Local<Vec<u8>> {
        let mut message = self.link.receive(from)?;
        match message.pop() {
            Some(found) if found == purpose as u8 => decode(message),
            _ => Err(self.out_of_step(from)),
        }
    }

    pub fn out_of_step(&self, other: usize) -> Error {
        let own = self.link.rank();
        invalid(format!(
            "rank {own} and rank {other} are out of step; all ranks must make the same calls on a \
             context, in the same order"
        ))
    }

    /// Each rank's contents, in as many rounds as the ranks have binary digits (Bruck's algorithm).
    pub fn all_gather(&self, own: Local<Vec<u8>>) -> Vec<Local<Vec<u8>>> {
        let (rank, ranks) = (self.link.rank(), self.link.ranks());
        let mut blocks = vec![self.encode(own)];
        while blocks.len() < ranks {
            let (distance, count) = (blocks.len(), blocks.len().min(ranks - blocks.len()));
            let (to, from) = ((rank + ranks - distance) % ranks, (rank + distance) % ranks);
            let sent = self.send(to, Purpose::Agreement, join(&blocks[..count]));
            let received = self.receive(from, Purpose::Agreement).and_then(|joined| {
                sent?;
                let found = split(&joined).filter(|it| it.len() == count);
                found.ok_or_else(|| self.out_of_step(from))?.into_iter().map(room::copy).collect()
            });
            blocks.extend(received.unwrap_or_else(|why| vec![self.encode(Err(why)); count]));
        }
        self.link.flush();
        blocks.rotate_right(rank);
        blocks.into_iter().map(decode).collect()
    }

    fn encode(&self, contents: Local<Vec<u8>>) -> Vec<u8> {
        let contents = contents.and_then(|mut bytes| bytes.make_room(TRAILER).map(|()| bytes));
        let (mut bytes, status) = match contents {
            Ok(bytes) => (bytes, 0),
            Err(why) => {
                let kind = KINDS.iter().position(|&it| it == why.kind());
                (self.signed(&why).into_bytes(), 1 + kind.unwrap_or(KINDS.len() - 1))
            }
        };
        bytes.push(status as u8);
        bytes
    }

    /// One that is being passed on names its rank already.
    fn signed(&self, why: &Error) -> String {
        match why.to_string() {
            text if text.starts_with("rank ") => text,
            text => format!("rank {}: {text}", self.link.rank()),
        }
    }
}

fn decode(mut bytes: Vec<u8>) -> Local<Vec<u8>> {
    match bytes.pop().unwrap_or(u8::MAX) as usize {
        0 => Ok(bytes),
        status => {
            Err(error(KINDS[status.min(KINDS.len()) - 1], String::from_utf8_lossy(&bytes).into()))
        }
    }
}

fn join(blocks: &[Vec<u8>]) -> Local<Vec<u8>> {
    let mut joined = envelope(blocks.iter().map(|it| it.len() + 8).sum())?;
    for block in blocks {
        joined.extend((block.len() as u64).to_le_bytes());
        joined.extend(block);
    }
    Ok(joined)
}

fn split(mut joined: &[u8]) -> Option<Vec<&[u8]>> {
    let mut blocks = Vec::new();
    while let Some((len, rest)) = joined.split_first_chunk() {
        let (block, rest) = rest.split_at_checked(u64::from_le_bytes(*len) as usize)?;
        blocks.push(block);
        joined = rest;
    }
    Some(blocks)
}
