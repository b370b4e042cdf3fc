//! Streams, and the order that the legacy default stream gives them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_uint};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use isokern_runtime::{Queue, cxx};

use crate::context::Context;
use crate::graphs::capture;
use crate::handles::{Handle, new_handle};
use crate::lock;
use crate::status::{Out, Result, Status, call, valid};

pub const PER_THREAD: Handle = 2;
const LEGACY: Handle = 1;
const NON_BLOCKING: c_uint = 1;

static BY_HANDLE: Mutex<BTreeMap<Handle, Arc<Stream>>> = Mutex::new(BTreeMap::new());

pub struct Stream {
    pub context: &'static Context,
    queue: Queue,
    flags: c_uint,
    priority: c_int,
    pub is_legacy: bool,
    /// How many operations it has been given.
    given: AtomicU64,
    /// How many of the legacy stream's it comes after, and how many of its own that comes after.
    follows: AtomicU64,
    followed: AtomicU64,
}

/// Those of one device.
#[derive(Default)]
pub struct Streams {
    legacy: Mutex<Option<Arc<Stream>>>,
    /// A destroyed one stays until it is idle.
    others: Mutex<Vec<Arc<Stream>>>,
}

/// A thread's own stream on each device.
struct Own(RefCell<Vec<Handle>>);

thread_local! {
    static OWN: Own = const { Own(RefCell::new(Vec::new())) };
}

impl Drop for Own {
    fn drop(&mut self) {
        if !cxx::is_forked() {
            self.0.get_mut().iter().for_each(|handle| _ = lock(&BY_HANDLE).remove(handle));
        }
    }
}

impl Streams {
    fn legacy(&self, context: &'static Context) -> Result<Arc<Stream>> {
        let mut legacy = lock(&self.legacy);
        match &*legacy {
            Some(stream) => Ok(stream.clone()),
            None => Ok(legacy.insert(Stream::new(context, 0, 0, true)?).clone()),
        }
    }

    fn create(&self, context: &'static Context, flags: c_uint, priority: c_int) -> Result<Handle> {
        self.drop_destroyed();
        let (stream, handle) = (Stream::new(context, flags, priority, false)?, new_handle());
        lock(&self.others).push(stream.clone());
        lock(&BY_HANDLE).insert(handle, stream);
        Ok(handle)
    }

    /// Finding one idle counts as a wait, which would hide its races. So the checker keeps many.
    fn drop_destroyed(&self) {
        const KEPT_FOR_THE_CHECKER: usize = 64;
        let all = lock(&self.others).clone();
        let is_destroyed = |it: &&Arc<Stream>| Arc::strong_count(it) == 2;
        let destroyed: Vec<_> = all.iter().filter(is_destroyed).collect();
        for (index, stream) in destroyed.iter().enumerate() {
            let is_kept =
                stream.context.checks() && index + KEPT_FOR_THE_CHECKER >= destroyed.len();
            if !is_kept && stream.wait(Some(Duration::ZERO)) != Err(Status::NOT_READY) {
                lock(&self.others).retain(|other| !Arc::ptr_eq(other, stream));
            }
        }
    }

    /// Visits them all, with no lock held, and gives the first error.
    fn each(&self, context: &Context, visit: impl Fn(&Stream) -> Result) -> Result {
        let legacy = lock(&self.legacy).clone();
        let all: Vec<_> = lock(&self.others).iter().cloned().chain(legacy).collect();
        all.iter().map(|stream| visit(stream)).fold(Ok(()), Result::and).and(context.health())
    }

    pub fn synchronize(&self, context: &Context) -> Result {
        self.each(context, |stream| stream.wait(None))
    }

    pub fn destroy_all(&self, context: &Context) {
        lock(&BY_HANDLE).retain(|_, stream| stream.context.number != context.number);
        let all = std::mem::take(&mut *lock(&self.others));
        drop(all);
    }

    /// Tells of the errors of all the work that has finished.
    pub fn collect_errors(&self, context: &Context) -> Result {
        self.each(context, Stream::collect_errors)
    }
}

impl Stream {
    fn new(
        context: &'static Context,
        flags: c_uint,
        priority: c_int,
        is_legacy: bool,
    ) -> Result<Arc<Self>> {
        let (queue, [given, follows, followed]) = (context.device.queue()?, Default::default());
        Ok(Arc::new(Self { context, queue, flags, priority, is_legacy, given, follows, followed }))
    }

    /// One that the program cannot name, and whose errors it is told of like any other's.
    pub fn hidden(context: &'static Context) -> Result<Arc<Self>> {
        let handle = context.streams.create(context, NON_BLOCKING, 0)?;
        lock(&BY_HANDLE).remove(&handle).ok_or(Status::INVALID_HANDLE)
    }

    pub fn find(handle: Handle) -> Result<Arc<Self>> {
        let known = |handle| lock(&BY_HANDLE).get(&handle).cloned().ok_or(Status::INVALID_HANDLE);
        let context = Context::current()?;
        let own = |own: &Own| {
            let mut handles = own.0.borrow_mut();
            handles.resize(Context::all()?.len(), 0);
            known(handles[context.number]).or_else(|_| {
                handles[context.number] = context.streams.create(context, 0, 0)?;
                known(handles[context.number])
            })
        };
        match handle {
            0 | LEGACY => context.streams.legacy(context),
            // A thread that is ending has lost its own, and the legacy one comes after that.
            PER_THREAD => OWN.try_with(own).unwrap_or_else(|_| context.streams.legacy(context)),
            _ => known(handle),
        }
    }

    /// Lets `work` use the queue, once that has been put after all that the legacy stream's rules ask.
    pub fn give<T>(&self, work: impl FnOnce(&Queue) -> isokern_runtime::Result<T>) -> Result<T> {
        self.with_turn(|queue| work(queue).map_err(|error| self.context.refusal(error)))
    }

    /// Like [`give`](Self::give), for work that chooses its own codes.
    pub fn with_turn<T>(&self, work: impl FnOnce(&Queue) -> Result<T>) -> Result<T> {
        self.context.health()?;
        capture::forbid(self)?;
        self.take_turn()?;
        let result = work(&self.queue);
        self.given.fetch_add(1, Relaxed);
        result
    }

    fn take_turn(&self) -> Result {
        let streams = &self.context.streams;
        if self.is_legacy {
            let is_ahead = |it: &&Arc<Self>| {
                it.is_blocking() && it.given.load(Relaxed) > it.followed.load(Relaxed)
            };
            let ahead: Vec<_> = lock(&streams.others).iter().filter(is_ahead).cloned().collect();
            ahead.iter().try_for_each(|other| self.follow(other, &other.followed))
        } else {
            let legacy = lock(&streams.legacy).clone().filter(|_| self.is_blocking());
            legacy.map_or(Ok(()), |legacy| self.follow(&legacy, &self.follows))
        }
    }

    pub fn is_blocking(&self) -> bool {
        self.flags & NON_BLOCKING == 0
    }

    fn follow(&self, other: &Self, known: &AtomicU64) -> Result {
        let given = other.given.load(Relaxed);
        if given > known.load(Relaxed) {
            self.queue.wait_for(&other.queue.event()?)?;
            known.fetch_max(given, Relaxed);
        }
        Ok(())
    }

    /// Waits for its own work.
    fn wait(&self, limit: Option<Duration>) -> Result {
        let first = match limit
            .map_or_else(|| self.queue.wait().map(|()| true), |it| self.queue.wait_timeout(it))
        {
            Ok(true) => return Ok(()),
            Ok(false) => return Err(Status::NOT_READY),
            Err(error) => self.context.failed(error),
        };
        first.and(self.collect_errors())
    }

    fn collect_errors(&self) -> Result {
        let errors = std::iter::from_fn(|| cxx::next_error(&self.queue));
        errors.map(|error| self.context.failed(error)).fold(Ok(()), Result::and)
    }

    /// The legacy stream is not idle until all the blocking ones are.
    pub fn synchronize(&self, limit: Option<Duration>) -> Result {
        self.context.health()?;
        capture::forbid(self)?;
        if self.is_legacy {
            self.take_turn()?;
        }
        self.wait(limit).and_then(|()| self.context.streams.collect_errors(self.context))
    }
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtStreamCreate(stream: Out<Handle>, flags: c_uint, priority: c_int) -> c_int {
    call(|| {
        let context = Context::working()?;
        valid(flags & !NON_BLOCKING == 0)?;
        stream.set(|| context.streams.create(context, flags, priority))
    })
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtStreamFacts(
    stream: Handle,
    flags: Out<c_uint>,
    priority: Out<c_int>,
    device: Out<c_int>,
) -> c_int {
    call(|| {
        let stream = Stream::find(stream)?;
        flags.set(|| Ok(stream.flags))?;
        priority.set(|| Ok(stream.priority))?;
        device.set(|| Ok(stream.context.number as c_int))
    })
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtStreamDestroy(stream: Handle) -> c_int {
    call(|| {
        let stream = lock(&BY_HANDLE).remove(&stream).ok_or(Status::INVALID_HANDLE)?;
        capture::abandon(|origin| std::ptr::eq(origin, &*stream));
        stream.context.health()
    })
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtStreamSynchronize(stream: Handle) -> c_int {
    call(|| Stream::find(stream)?.synchronize(None))
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtStreamQuery(stream: Handle) -> c_int {
    call(|| Stream::find(stream)?.synchronize(Some(Duration::ZERO)))
}
