//! A tree's buffers, and their upkeep between launches.
//!
//! All of it is queued work. The host knows only what *may* have changed, and the device's own flags
//! let the kernels here end at once where nothing has.

mod freeing;
mod growth;
mod hashing;
mod listing;
mod replicas;
mod zeroing;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use growth::Usage;
use isokern_ir::field::{Blocked, Kind, Part, Tree, pool};
use isokern_ir::signature::Element;
use isokern_runtime::library::{self, Untyped};
use isokern_runtime::{Capability, Error, ErrorKind, Queue, Result};
use rustc_hash::FxHashMap;

/// What all the handles of a tree share.
pub(crate) struct Shared {
    pub layout: Arc<Tree>,
    /// By field.
    pub elements: Vec<Element>,
    pub queue: Queue,
    /// Held while one operation's work is queued, and never during a wait: a callback that is ahead in
    /// the queue may want it.
    store: Mutex<Store>,
}

pub(crate) type Locked<'a> = MutexGuard<'a, Store>;

pub(crate) struct Store {
    layout: Arc<Tree>,
    blocked: Vec<Blocked>,
    /// Of `u32`s.
    parts: FxHashMap<Part, Untyped>,
    /// By node.
    pools: Vec<Pool>,
    usage: Usage,
}

#[derive(Clone, Copy, Default)]
struct Pool {
    capacity: u64,
    list: Staleness,
    /// Whether a hash level's keys may lie as racing items left them.
    is_unsettled: bool,
    may_have_dead: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Staleness {
    #[default]
    Fresh,
    /// The device's flag says.
    Maybe,
    Surely,
}

impl Shared {
    pub fn new(queue: &Queue, layout: Tree) -> Result<Self> {
        let (device, nodes) = (queue.device(), layout.nodes.len());
        if layout.nodes[0].kind == Kind::Hash
            && layout.has_wide_keys(0)
            && !device.supports(Capability::AtomicI64)
        {
            let message = format!(
                "{} has 2^32 cells or more, which needs the capability `{}`, and {device} lacks that",
                layout.label(0),
                Capability::AtomicI64
            );
            return Err(library::error(ErrorKind::Unsupported, message));
        }
        let layout = Arc::new(layout);
        let mut store = Store {
            blocked: layout.blocked_parts(),
            layout: layout.clone(),
            parts: FxHashMap::default(),
            pools: vec![Pool::default(); nodes],
            usage: Usage::Known(vec![0; nodes * pool::STATE_WORDS]),
        };
        store.parts.insert(Part::State, zeros(queue, (nodes * pool::STATE_WORDS) as u64)?);
        store.parts.insert(Part::Sizes, zeros(queue, nodes as u64)?);
        for blocked in store.blocked.iter().filter(|it| it.pool.is_none()) {
            store.parts.insert(blocked.part, zeros(queue, words(blocked, 0))?);
        }
        layout
            .pools()
            .try_for_each(|pool| store.grow(queue, pool, store.first_capacity(pool, false)))?;
        let elements =
            layout.fields.iter().map(|it| Element::packed(it.numbers.iter().copied())).collect();
        Ok(Self { layout, elements, queue: queue.clone(), store: Mutex::new(store) })
    }

    pub fn lock(&self) -> Locked<'_> {
        self.store.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn clear_fault(&self) -> Result<Option<Error>> {
        let parts = Vec::from_iter(self.lock().parts.values().cloned());
        let mut fault = None;
        for part in parts {
            fault = fault.or(part.clear_fault()?);
        }
        if fault.is_some() {
            self.lock().mend_lists(&self.queue)?;
        }
        Ok(fault)
    }
}

impl Store {
    pub fn capacity(&self, pool: usize) -> u64 {
        self.pools[pool].capacity
    }

    pub fn bytes(&self) -> u64 {
        self.parts.values().map(|part| 4 * part.len() as u64).sum()
    }

    pub fn part(&self, part: Part) -> Untyped {
        self.parts[&part].clone()
    }

    /// Like [`part`](Self::part), but it makes what only some launches need.
    pub fn for_launch(&mut self, queue: &Queue, part: Part) -> Result<Untyped> {
        match part {
            Part::Replicas(column) => self.replicas(queue, column),
            _ => Ok(self.part(part)),
        }
    }

    pub fn note_activation(&mut self, node: usize) {
        if self.layout.nodes[node].kind.has_pool() {
            let pool = &mut self.pools[node];
            (pool.list, pool.is_unsettled) = (pool.list.max(Staleness::Maybe), true);
            self.usage = Usage::Unknown;
        }
    }

    pub fn note_deactivation(&mut self, node: usize) {
        self.note_activation(node);
        self.pools[node].may_have_dead = self.layout.nodes[node].kind.has_pool();
    }

    /// A pool's words of [`Part::State`].
    fn state(&self, pool: usize) -> Untyped {
        self.parts[&Part::State].part(pool * pool::STATE_WORDS..(pool + 1) * pool::STATE_WORDS)
    }
}

/// Of a part whose pool has this capacity. The count is even, so that any numbers fill the buffer.
fn words(blocked: &Blocked, capacity: u64) -> u64 {
    ((capacity + 1) * blocked.bits).div_ceil(64) * 2
}

fn zeros(queue: &Queue, words: u64) -> Result<Untyped> {
    queue.zeros::<u32>(usize::try_from(words).unwrap_or(usize::MAX)).map(Untyped::of)
}
