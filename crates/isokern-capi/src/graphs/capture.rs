//! Recording what streams are given as a graph, and refusing what cannot be recorded.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use super::Operation;
use super::store::{Owner, handles, store};
use crate::context::Context;
use crate::handles::{Handle, new_handle};
use crate::lock;
use crate::status::{Out, Result, Status, call, valid};
use crate::streams::Stream;

// As `cudaStreamCaptureMode` numbers them.
const GLOBAL: c_int = 0;
const RELAXED: c_int = 2;

/// Locked before the store.
static CAPTURES: Mutex<Vec<Capture>> = Mutex::new(Vec::new());
/// How many there are, so that other work takes no lock.
static COUNT: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static MODE: Cell<c_int> = const { Cell::new(GLOBAL) };
    static THREAD: Handle = new_handle();
}

struct Capture {
    /// It also identifies the capture.
    graph: Handle,
    thread: Handle,
    mode: c_int,
    is_invalid: bool,
    /// The first is where it began.
    members: Vec<Member>,
}

struct Member {
    stream: Arc<Stream>,
    /// What the stream's next node is to come after.
    tails: Vec<Handle>,
}

/// What an event holds that was recorded in a capture.
#[derive(Clone)]
pub struct Mark {
    graph: Handle,
    tails: Vec<Handle>,
}

impl Capture {
    /// Invalidates it. Only the first mistake has a code of its own.
    fn spoil(&mut self, status: Status) -> Status {
        let was_invalid = std::mem::replace(&mut self.is_invalid, true);
        if was_invalid { Status::CAPTURE_INVALIDATED } else { status }
    }

    fn check(&self) -> Result {
        if self.is_invalid { Err(Status::CAPTURE_INVALIDATED) } else { Ok(()) }
    }

    fn place_of(&self, stream: &Stream) -> Option<usize> {
        self.members.iter().position(|member| std::ptr::eq(&*member.stream, stream))
    }

    fn streams_of(&self, context: &Context) -> impl Iterator<Item = &Stream> {
        let (streams, number) = (self.members.iter().map(|it| &*it.stream), context.number);
        streams.filter(move |stream| stream.context.number == number)
    }

    /// Whether this is the legacy stream, and would wait for one of its streams.
    fn blocks(&self, stream: &Stream) -> bool {
        stream.is_legacy && self.streams_of(stream.context).any(Stream::is_blocking)
    }

    fn is_joined(&self) -> bool {
        let joined = store().ancestors(&self.members[0].tails);
        self.members.iter().flat_map(|member| &member.tails).all(|tail| joined.contains(tail))
    }
}

impl Member {
    fn follow(&mut self, nodes: &[Handle]) {
        let new = Vec::from_iter(nodes.iter().filter(|node| !self.tails.contains(node)));
        self.tails.extend(new);
    }
}

impl Mark {
    /// The code for asking about its event, which stands for no work.
    pub fn misused(&self) -> Status {
        _ = spoil_all(Status::CAPTURED_EVENT, |capture| capture.graph == self.graph);
        Status::CAPTURED_EVENT
    }
}

fn active() -> Option<MutexGuard<'static, Vec<Capture>>> {
    (COUNT.load(Relaxed) > 0).then(|| lock(&CAPTURES))
}

/// Gives `work` the stream's capture and its place in that, if it has one.
fn within<T>(
    stream: &Stream,
    work: impl FnOnce(&mut Capture, usize) -> Result<T>,
) -> Result<Option<T>> {
    let Some(mut all) = active() else { return Ok(None) };
    let found = all.iter_mut().find_map(|capture| Some((capture.place_of(stream)?, capture)));
    found.map(|(place, capture)| work(capture, place)).transpose()
}

fn spoil_all(status: Status, is_hit: impl Fn(&Capture) -> bool) -> Result {
    let Some(mut all) = active() else { return Ok(()) };
    let hit = Vec::from_iter(all.iter_mut().filter(|capture| is_hit(capture)));
    let result = if hit.is_empty() { Ok(()) } else { Err(status) };
    hit.into_iter().for_each(|capture| capture.is_invalid = true);
    result
}

/// Adds a node if the stream is capturing, and tells whether it is.
pub fn record(stream: &Stream, operation: impl FnOnce() -> Result<Operation>) -> Result<bool> {
    let recorded = within(stream, |capture, place| {
        capture.check()?;
        let (tails, operation) = (&mut capture.members[place].tails, operation()?);
        *tails = vec![store().add(capture.graph, tails, operation)?];
        Ok(())
    });
    Ok(recorded?.is_some())
}

/// Comes before real work on a stream, and before a wait for that.
pub fn forbid(stream: &Stream) -> Result {
    within(stream, |capture, _| Err::<(), _>(capture.spoil(Status::CAPTURE_UNSUPPORTED)))?;
    spoil_all(Status::CAPTURE_IMPLICIT, |capture| capture.blocks(stream))
}

pub fn forbid_allocating(stream: &Stream) -> Result {
    forbid(stream).map_err(|status| match status {
        Status::CAPTURE_UNSUPPORTED => status.because("a graph cannot allocate or free memory"),
        other => other,
    })
}

pub fn forbid_on_device(context: &Context) -> Result {
    spoil_all(Status::CAPTURE_UNSUPPORTED, |capture| capture.streams_of(context).next().is_some())
}

/// Comes before a call that a graph would not repeat, such as `cudaMalloc`.
pub fn forbid_unrecorded() -> Result {
    spoil_all(Status::CAPTURE_UNSUPPORTED, |capture| {
        let (mode, is_own) = (MODE.get(), THREAD.with(|&own| own == capture.thread));
        is_own && mode != RELAXED && capture.mode != RELAXED
            || mode == GLOBAL && capture.mode == GLOBAL
    })
}

/// What an event is to hold, if the stream is capturing.
pub fn mark(stream: &Stream) -> Result<Option<Mark>> {
    within(stream, |capture, place| {
        let (graph, tails) = (capture.graph, capture.members[place].tails.clone());
        capture.check().map(|()| Mark { graph, tails })
    })
}

/// Makes a stream wait for an event if either is part of a capture, and tells whether one is.
pub fn wait(stream: &Arc<Stream>, mark: Option<&Mark>, has_real_work: bool) -> Result<bool> {
    let Some(mark) = mark else {
        let waited = within(stream, |capture, _| match has_real_work {
            true => Err(capture.spoil(Status::CAPTURE_ISOLATION)),
            false => capture.check(),
        });
        return Ok(waited?.is_some());
    };
    let mut all = lock(&CAPTURES);
    let joined = all.iter().position(|it| it.graph == mark.graph).ok_or(Status::CAPTURED_EVENT)?;
    if let Some(own) = all.iter().position(|it| it.place_of(stream).is_some())
        && own != joined
    {
        all[joined].is_invalid = true;
        return Err(all[own].spoil(Status::CAPTURE_MERGE));
    }
    let capture = &mut all[joined];
    capture.check()?;
    if stream.is_legacy {
        return Err(capture.spoil(Status::CAPTURE_IMPLICIT));
    }
    match capture.place_of(stream) {
        Some(place) => capture.members[place].follow(&mark.tails),
        None => capture.members.push(Member { stream: stream.clone(), tails: mark.tails.clone() }),
    }
    Ok(true)
}

/// Ends the captures that began on these streams, and gives nobody their graphs.
pub fn abandon(is_origin: impl Fn(&Stream) -> bool) {
    let Some(mut all) = active() else { return };
    let ended = all.extract_if(.., |capture| is_origin(&capture.members[0].stream));
    ended.for_each(|capture| store().destroy(capture.graph));
    COUNT.store(all.len(), Relaxed);
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtCaptureBegin(stream: Handle, mode: c_int) -> c_int {
    call(|| {
        let (stream, mut all) = (Stream::find(stream)?, lock(&CAPTURES));
        valid((GLOBAL..=RELAXED).contains(&mode)).and(stream.context.health())?;
        if stream.is_legacy {
            return Err(Status::CAPTURE_UNSUPPORTED);
        } else if all.iter().any(|capture| capture.place_of(&stream).is_some()) {
            return Err(Status::ILLEGAL_STATE);
        }
        let (graph, thread) = (store().create(Owner::Capture), THREAD.with(|&own| own));
        let members = vec![Member { stream, tails: Vec::new() }];
        all.push(Capture { graph, thread, mode, is_invalid: false, members });
        COUNT.store(all.len(), Relaxed);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtCaptureEnd(stream: Handle, graph: Out<Handle>) -> c_int {
    let end = || {
        let (stream, mut all) = (Stream::find(stream)?, lock(&CAPTURES));
        let found = all.iter().enumerate().find_map(|(at, it)| Some((at, it.place_of(&stream)?)));
        let (index, place) = found.ok_or(Status::ILLEGAL_STATE)?;
        if place != 0 {
            all[index].is_invalid = true;
            return Err(Status::CAPTURE_UNMATCHED);
        } else if all[index].mode != RELAXED && THREAD.with(|&own| own != all[index].thread) {
            return Err(Status::CAPTURE_WRONG_THREAD);
        }
        let capture = all.remove(index);
        COUNT.store(all.len(), Relaxed);
        let joined = capture.is_joined().then_some(()).ok_or(Status::CAPTURE_UNJOINED);
        capture.check().and(joined).inspect_err(|_| store().destroy(capture.graph))?;
        store().graph_mut(capture.graph)?.owner = Owner::Program;
        Ok(capture.graph)
    };
    call(|| graph.set(end))
}

/// `isokernRtCapture`.
#[repr(C)]
struct Facts {
    status: c_int,
    graph: Handle,
    tails: *const Handle,
    count: usize,
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtCaptureFacts(stream: Handle, facts: Out<Facts>) -> c_int {
    call(|| {
        let stream = Stream::find(stream)?;
        if active().is_some_and(|all| all.iter().any(|capture| capture.blocks(&stream))) {
            return Err(Status::CAPTURE_IMPLICIT);
        }
        let found = within(&stream, |capture, place| {
            let (status, tails) =
                (1 + c_int::from(capture.is_invalid), &capture.members[place].tails);
            Ok(Facts { status, graph: capture.graph, tails: tails.as_ptr(), count: tails.len() })
        })?;
        let none = Facts { status: 0, graph: 0, tails: std::ptr::null(), count: 0 };
        facts.set(|| Ok(found.unwrap_or(none)))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokernRtCaptureFollow(
    stream: Handle,
    nodes: *const Handle,
    count: usize,
    replaces: c_int,
) -> c_int {
    call(|| {
        // SAFETY: the program answers for the list, which is copied since it may be the stream's own.
        let nodes = unsafe { handles(nodes, count) }?.to_vec();
        let followed = within(&*Stream::find(stream)?, |capture, place| {
            capture.check().and(store().check_members(capture.graph, &nodes))?;
            capture.members[place].tails.retain(|_| replaces == 0);
            capture.members[place].follow(&nodes);
            Ok(())
        });
        followed?.ok_or(Status::ILLEGAL_STATE)
    })
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtCaptureSwapMode(mode: c_int, old: Out<c_int>) -> c_int {
    call(|| old.set(|| valid((GLOBAL..=RELAXED).contains(&mode)).map(|()| MODE.replace(mode))))
}
