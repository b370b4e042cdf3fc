//! A device that runs nothing until it is waited for, so that a missing wait gives a wrong result.

use std::any::Any;
use std::collections::{HashMap, VecDeque};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use isokern_ir::{Constant, Geometry, Module};

use crate::driver::{
    Arg, Code, Description, Driver, Fence, Launched, MAX_QUEUED, Memory, Outcome, Place, Progress,
    Side, Span, Stream, Transfer,
};
use crate::sync::lock;
use crate::{Backend, Device, Error, ErrorKind, Limits, MemoryKind, Result, interpreter};

pub struct Deferred {
    description: Description,
    inner: Arc<dyn Driver>,
    controls: Arc<Controls>,
}

#[derive(Default)]
pub struct Controls {
    pub compilations: AtomicUsize,
    pub allocated: AtomicU64,
    pub compiler_panics: AtomicBool,
    pub lost: AtomicBool,
    /// Nothing runs while this is set.
    pub paused: AtomicBool,
    pub fences: AtomicUsize,
    /// Whether it can copy from and to the memory of other such devices.
    pub has_peers: AtomicBool,
    streams: Mutex<Vec<Commands>>,
}

impl Controls {
    /// How many launches have been queued and have not run.
    pub fn launches_waiting(&self) -> usize {
        let streams = lock(&self.streams);
        let all = streams.iter().flat_map(|stream| &stream.waiting);
        all.filter(|command| matches!(command, Command::Launch(..))).count()
    }
}

impl Deferred {
    pub fn device(adjust: impl FnOnce(&mut Limits)) -> (Device, Arc<Controls>) {
        let (inner, controls) = (interpreter::driver("deferred"), Arc::<Controls>::default());
        let mut description = inner.description().clone();
        adjust(&mut description.limits);
        let driver = Arc::new(Self { description, inner, controls: controls.clone() });
        (Device::new(Backend::Cuda, 0, driver, None), controls)
    }
}

impl Driver for Deferred {
    fn description(&self) -> &Description {
        &self.description
    }

    fn group_size_for(&self, _: [u64; 3]) -> [u32; 3] {
        [4, 1, 1]
    }

    fn interpret(&self, module: &Arc<Module>, at: usize) -> Result<Box<dyn Code>> {
        self.controls.compilations.fetch_add(1, SeqCst);
        assert!(!self.controls.compiler_panics.load(SeqCst), "the compiler broke");
        Ok(Box::new(Held(Arc::new(self.inner.interpret(module, at)?))))
    }

    fn allocate(&self, kind: crate::MemoryKind, bytes: u64) -> Result<Box<dyn Memory>> {
        if self.controls.allocated.load(SeqCst) + bytes > self.description.limits.memory_bytes {
            return Err(Error::new(ErrorKind::OutOfMemory, "the device is full"));
        }
        let inner = Arc::new(self.inner.allocate(kind, bytes)?);
        // SAFETY: the span is all of a new allocation. Like a GPU's, it does not start as zeros.
        unsafe { self.inner.stream()?.fill(Span { memory: &**inner, offset: 0, bytes }, &[0xa5]) }?;
        self.controls.allocated.fetch_add(bytes, SeqCst);
        Ok(Box::new(Counted { kind, inner, bytes, controls: self.controls.clone() }))
    }

    fn reaches(&self, peer: &dyn Driver) -> bool {
        self.controls.has_peers.load(SeqCst) && (peer as &dyn Any).is::<Self>()
    }

    fn stream(&self) -> Result<Arc<dyn Stream>> {
        let mut streams = lock(&self.controls.streams);
        let (waiting, outcomes) = Default::default();
        streams.push(Commands { inner: self.inner.stream()?, waiting, done: 0, outcomes });
        Ok(Arc::new(Backlog { controls: self.controls.clone(), index: streams.len() - 1 }))
    }
}

struct Held(Arc<Box<dyn Code>>);

impl Code for Held {}

struct Counted {
    kind: MemoryKind,
    inner: Arc<Box<dyn Memory>>,
    bytes: u64,
    controls: Arc<Controls>,
}

impl Memory for Counted {
    fn address(&self) -> u64 {
        self.inner.address()
    }

    fn on_host(&self) -> Option<*mut u8> {
        self.inner.on_host().filter(|_| self.kind != MemoryKind::Device)
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.controls.allocated.fetch_sub(self.bytes, SeqCst);
    }
}

/// A span that does not keep its memory alive, since that is the runtime's job.
struct Remembered(Weak<Box<dyn Memory>>, u64, u64);

impl Remembered {
    fn new(span: Span<'_>) -> Self {
        Self(Arc::downgrade(&span.memory.downcast::<Counted>().inner), span.offset, span.bytes)
    }

    fn span(&self) -> Span<'_> {
        let memory = self.0.upgrade().expect("memory outlives the work that uses it");
        // SAFETY: the runtime holds it too, and cannot let go while its stream is at work.
        let memory = unsafe { NonNull::from(&**memory).as_ref() };
        Span { memory, offset: self.1, bytes: self.2 }
    }
}

enum Command {
    Copy([(Result<Remembered, usize>, [u64; 2]); 2], [u64; 3]),
    Fill(Remembered, Vec<u8>),
    Launch(u64, Weak<Box<dyn Code>>, Geometry, Vec<Result<Remembered, Constant>>),
    Follow(usize, usize),
    Fence(Arc<Mutex<Option<Instant>>>),
}

struct Commands {
    inner: Arc<dyn Stream>,
    waiting: VecDeque<Command>,
    done: usize,
    outcomes: HashMap<u64, Result<Outcome>>,
}

struct Backlog {
    controls: Arc<Controls>,
    index: usize,
}

/// After the first `count` commands of a stream.
struct Mark {
    stream: Backlog,
    count: usize,
    time: Arc<Mutex<Option<Instant>>>,
}

impl Backlog {
    /// Gives how many commands the stream has now had.
    fn push(&self, command: Command) -> usize {
        let commands = &mut lock(&self.controls.streams)[self.index];
        commands.waiting.push_back(command);
        commands.done + commands.waiting.len()
    }

    fn reach(&self, count: usize) -> Result<bool> {
        if self.controls.lost.load(SeqCst) {
            lock(&self.controls.streams)[self.index].waiting.clear();
            return Err(Error::new(ErrorKind::Driver, "the device was lost"));
        }
        let runs = !self.controls.paused.load(SeqCst);
        if runs {
            run(&mut lock(&self.controls.streams), self.index, count);
        }
        Ok(runs)
    }
}

impl Stream for Backlog {
    unsafe fn copy(&self, transfer: &Transfer<'_>) -> Result<()> {
        let sides = [transfer.from, transfer.to].map(|side| match side.place {
            Place::Own(span) => (Ok(Remembered::new(span)), side.pitch),
            Place::Host(start) => (Err(start.expose_provenance()), side.pitch),
        });
        self.push(Command::Copy(sides, transfer.extent));
        Ok(())
    }

    unsafe fn fill(&self, to: Span<'_>, pattern: &[u8]) -> Result<()> {
        self.push(Command::Fill(Remembered::new(to), pattern.to_vec()));
        Ok(())
    }

    unsafe fn launch(
        &self,
        n: u64,
        code: &dyn Code,
        g: &Geometry,
        args: &[Arg],
    ) -> Result<Launched> {
        let args = args.iter().map(|arg| match *arg {
            Arg::Pointer(span) => Ok(Remembered::new(span)),
            Arg::Scalar(constant) => Err(constant),
            Arg::Within(..) => unreachable!("these tests pass no raw pointers"),
        });
        let code = Arc::downgrade(&code.downcast::<Held>().0);
        self.push(Command::Launch(n, code, *g, args.collect()));
        let commands = &lock(&self.controls.streams)[self.index];
        assert!(commands.outcomes.len() + commands.waiting.len() <= 4 * MAX_QUEUED);
        Ok(Launched::Queued)
    }

    fn progress(&self) -> Option<&dyn Progress> {
        Some(self)
    }
}

impl Progress for Backlog {
    fn is_idle(&self) -> Result<bool> {
        self.reach(usize::MAX)
    }

    fn fence(&self, _: bool) -> Result<Arc<dyn Fence>> {
        self.controls.fences.fetch_add(1, SeqCst);
        let time = Arc::default();
        let count = self.push(Command::Fence(Arc::clone(&time)));
        let stream = Self { controls: self.controls.clone(), index: self.index };
        Ok(Arc::new(Mark { stream, count, time }))
    }

    fn follow(&self, fence: &dyn Fence) -> Result<()> {
        let mark: &Mark = (fence as &dyn Any).downcast_ref().unwrap();
        assert!(Arc::ptr_eq(&mark.stream.controls, &self.controls), "it is another device's");
        self.push(Command::Follow(mark.stream.index, mark.count));
        Ok(())
    }

    fn outcome(&self, number: u64, _: &dyn Code, _: &Geometry) -> Result<Outcome> {
        lock(&self.controls.streams)[self.index].outcomes.remove(&number).expect("it is over")
    }
}

impl Fence for Mark {
    fn is_reached(&self) -> Result<bool> {
        self.stream.reach(self.count)
    }

    fn time(&self) -> Result<Instant> {
        Ok(lock(&self.time).expect("it has been reached"))
    }
}

/// Runs a stream's first `count` commands, and no more of any stream than that takes.
fn run(streams: &mut [Commands], index: usize, count: usize) {
    while streams[index].done < count
        && let Some(command) = streams[index].waiting.pop_front()
    {
        let inner = streams[index].inner.clone();
        match command {
            Command::Follow(other, count) => run(streams, other, count),
            Command::Fence(time) => *lock(&time) = Some(Instant::now()),
            // SAFETY: the promise that came with the command holds until now.
            Command::Fill(to, pattern) => unsafe { inner.fill(to.span(), &pattern) }.unwrap(),
            Command::Copy(sides, extent) => {
                let [from, to] = sides.each_ref().map(|(place, pitch)| Side {
                    place: match place {
                        Ok(memory) => Place::Own(memory.span()),
                        Err(start) => Place::Host(std::ptr::with_exposed_provenance_mut(*start)),
                    },
                    pitch: *pitch,
                });
                // SAFETY: as above.
                unsafe { inner.copy(&Transfer { from, to, extent }) }.unwrap();
            }
            Command::Launch(number, code, geometry, args) => {
                let code = code.upgrade().expect("code outlives the launches that run it");
                let args = args.iter().map(|arg| match arg {
                    Ok(memory) => Arg::Pointer(memory.span()),
                    Err(constant) => Arg::Scalar(*constant),
                });
                let args: Vec<_> = args.collect();
                // SAFETY: as above.
                let launched = unsafe { inner.launch(number, &**code, &geometry, &args) };
                let outcome = launched.map(|launched| match launched {
                    Launched::Finished(outcome) => outcome,
                    Launched::Queued => unreachable!("the interpreter runs at once"),
                });
                streams[index].outcomes.insert(number, outcome);
            }
        }
        streams[index].done += 1;
    }
}
