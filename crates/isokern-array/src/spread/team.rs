//! The devices of a context as its operations see them, and what they agree on.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use bytemuck::Pod;
use isokern_runtime::library::{Spanning, spanning_of, spanning_queue};
use isokern_runtime::{Device, Error, Queue, Result};

use super::link::{Link, Post, Purpose, message_of, values_of};
use super::{Bounds, Local};
use crate::invalid;

/// Lists of no more than this are taken to fit, as all small allocations are. That saves a round of messages.
const SHORT_BYTES: usize = 64 << 10;

/// For each own part, a list for every part.
pub(crate) type Lists<E> = Vec<Vec<Vec<E>>>;

/// What contexts that differ only in their weights share.
pub(super) struct Members {
    /// The parts that this process holds.
    own: Range<usize>,
    /// For each, a queue that computes and one that brings elements meanwhile.
    queues: Vec<[Queue; 2]>,
    pub post: Option<Post>,
    /// The first thing that went wrong here since the last agreement.
    failure: Mutex<Option<Error>>,
}

struct Weighted {
    members: Arc<Members>,
    weights: Vec<f64>,
}

#[derive(Clone)]
pub(crate) struct Team {
    /// The one that stands for all.
    pub queue: Queue,
    weighted: Arc<Weighted>,
}

impl Members {
    /// With a link, there is one device.
    pub fn new(devices: &[Device], link: Option<Box<dyn Link>>) -> Result<Self> {
        let post = link.map(Post::new);
        let open = |device: &Device| Ok([device.queue()?, device.queue()?]);
        let queues = devices.iter().map(open).collect::<Result<_>>();
        let first = post.as_ref().map_or(0, |post| post.link.rank());
        if let Some(post) = &post {
            let own = queues.as_ref().map(|_| Vec::new()).map_err(Clone::clone);
            post.all_gather(own).into_iter().try_for_each(|it| it.map(drop))?;
        }
        let own = first..first + devices.len();
        Ok(Self { own, queues: queues?, post, failure: Mutex::default() })
    }

    /// Takes the place of [`new`](Self::new) on a rank that has no device.
    pub fn refuse(link: Box<dyn Link>, why: Error) -> Error {
        Post::new(link)
            .all_gather(Err(why.clone()))
            .into_iter()
            .find_map(Result::err)
            .unwrap_or(why)
    }

    pub fn parts(&self) -> usize {
        self.post.as_ref().map_or(self.own.len(), |post| post.link.ranks())
    }

    fn failure(&self) -> std::sync::MutexGuard<'_, Option<Error>> {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Also after one has failed. The others then keep their faults for the next wait.
    fn wait_for_all(&self) -> Result<()> {
        let mut queues = self.queues.as_flattened().iter();
        let outcome = queues.try_for_each(Queue::wait);
        queues.for_each(|queue| _ = queue.event().and_then(|end| end.wait()));
        outcome
    }

    /// Every rank's contents, or else the lowest rank's error.
    fn agree(&self, post: &Post, own: Local<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
        let waited = self.wait_for_all();
        let earlier = self.failure().take().map_or(waited, Err);
        post.all_gather(earlier.and(own)).into_iter().collect()
    }
}

impl Spanning for Weighted {
    fn own_queues(&self) -> Vec<Queue> {
        self.members.queues.iter().map(|[queue, _]| queue.clone()).collect()
    }

    fn wait(&self, limit: Option<Duration>) -> Result<bool> {
        let (members, start) = (&self.members, Instant::now());
        match (&members.post, limit) {
            (Some(post), None) => members.agree(post, Ok(Vec::new())).map(|_| true),
            (Some(_), Some(_)) => {
                Err(crate::unsupported("ranks can only wait for each other with no limit".into()))
            }
            (None, None) => members.wait_for_all().map(|()| true),
            (None, Some(limit)) => {
                members.queues.as_flattened().iter().try_fold(true, |all, it| {
                    Ok(all && it.wait_timeout(limit.saturating_sub(start.elapsed()))?)
                })
            }
        }
    }
}

impl Team {
    pub(super) fn new(members: Arc<Members>, weights: Vec<f64>) -> Result<Self> {
        let weighted = Arc::new(Weighted { members, weights });
        let first = weighted.members.queues[0][0].device();
        Ok(Self { queue: spanning_queue(first, weighted.clone())?, weighted })
    }

    /// That which the queue stands for, if it is a context's.
    pub fn of(queue: &Queue) -> Option<Self> {
        let weighted: Arc<dyn Any + Send + Sync> = spanning_of(queue)?.clone();
        Some(Self { queue: queue.clone(), weighted: weighted.downcast().ok()? })
    }

    pub(super) fn members(&self) -> &Arc<Members> {
        &self.weighted.members
    }

    pub(super) fn post(&self) -> Option<&Post> {
        self.members().post.as_ref()
    }

    /// Whether the two differ at most in their weights.
    pub fn has_the_members_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(self.members(), other.members())
    }

    pub fn is_linked(&self) -> bool {
        self.post().is_some()
    }

    pub fn weights(&self) -> &[f64] {
        &self.weighted.weights
    }

    pub fn parts(&self) -> usize {
        self.weights().len()
    }

    pub fn own(&self) -> Range<usize> {
        self.members().own.clone()
    }

    pub fn owns(&self, part: usize) -> bool {
        self.own().contains(&part)
    }

    pub fn queue_of(&self, part: usize) -> &Queue {
        &self.members().queues[part - self.own().start][0]
    }

    pub(super) fn carrier_of(&self, part: usize) -> &Queue {
        &self.members().queues[part - self.own().start][1]
    }

    /// Where the parts of an array of this shape begin.
    pub fn bounds(&self, shape: &[usize]) -> Bounds {
        Bounds::of_shape(shape, self.weights())
    }

    /// The same, counted in rows of its first axis.
    pub fn rows(&self, shape: &[usize]) -> Bounds {
        Bounds::of_rows(
            shape.first().copied().unwrap_or(1),
            shape.iter().skip(1).product(),
            self.weights(),
        )
    }

    /// Where a local failure ends up. With other ranks, it is kept until all can be told.
    pub fn note<T>(&self, outcome: &Local<T>) -> Result<()> {
        match outcome {
            Err(why) if self.is_linked() => _ = self.members().failure().get_or_insert(why.clone()),
            Err(why) => return Err(why.clone()),
            Ok(_) => {}
        }
        Ok(())
    }

    /// Takes a short list for each own part, and gives those of all parts. Any rank's failure is everyone's.
    pub fn all_gather<E: Pod>(&self, own: Local<Vec<Vec<E>>>) -> Result<Vec<Vec<E>>> {
        let Some(post) = self.post() else { return own };
        let all = self.members().agree(post, own.and_then(|own| message_of(&own[0])))?;
        all.into_iter().map(|message| values_of(&message)).collect()
    }

    /// The same for lists of any length, `len` in all, which `join` makes into the result.
    pub fn all_gather_long<E: Pod, T>(
        &self,
        len: usize,
        own: Local<Vec<Vec<E>>>,
        join: impl FnOnce(Vec<Vec<E>>) -> Local<T>,
    ) -> Result<T> {
        self.agree_on_room::<E, T>(len, self.all_gather(own).and_then(join))
    }

    /// Agrees on what could only have failed for lack of room for this many elements.
    pub fn agree_on_room<E, T>(&self, len: usize, outcome: Local<T>) -> Result<T> {
        if len.saturating_mul(size_of::<E>()) > SHORT_BYTES { self.agree(outcome) } else { outcome }
    }

    /// Gives the outcome if all ranks succeeded.
    pub fn agree<T>(&self, outcome: Local<T>) -> Result<T> {
        self.agree_on("", &[0u8; 0], outcome)
    }

    /// The lowest rank's fault, as each has found when it removed its marks.
    pub fn agree_on_fault(&self, found: Local<Option<Error>>) -> Result<Option<Error>> {
        let found = self.agree(found)?;
        Ok(self.agree(found.map_or(Ok(()), Err)).err())
    }

    /// Like [`agree`](Self::agree), if they also have the same numbers.
    pub fn agree_on<T, E: Pod + PartialEq + std::fmt::Debug>(
        &self,
        what: &str,
        numbers: &[E],
        outcome: Local<T>,
    ) -> Result<T> {
        let own = outcome.as_ref().map(|_| vec![numbers.to_vec()]).map_err(Clone::clone);
        let all = self.all_gather(own)?;
        match all.iter().position(|other| *other != all[0]) {
            Some(rank) => Err(invalid(format!(
                "rank 0 has the {what} {:?}, but rank {rank} has {:?}",
                all[0], all[rank]
            ))),
            None => outcome,
        }
    }

    /// Takes each own part's list for every part, and gives each own part's list from every part. Any
    /// rank's failure is everyone's.
    pub fn all_to_all<E: Pod>(&self, lists: Local<Lists<E>>) -> Result<Lists<E>> {
        let Some(post) = self.post() else {
            let mut lists = lists?;
            let to =
                |part: usize| lists.iter_mut().map(|it| std::mem::take(&mut it[part])).collect();
            return Ok(self.own().map(to).collect());
        };
        self.note(&lists)?;
        let (mut lists, rank) = (lists.unwrap_or_else(|_| self.empty_lists()), self.own().start);
        let others = || (1..self.parts()).map(|distance| (rank + distance) % self.parts());
        for to in others() {
            let message = message_of(&std::mem::take(&mut lists[0][to]));
            self.note(&post.send(to, Purpose::Lists, message))?;
        }
        for from in others().rev() {
            let received = post.receive(from, Purpose::Lists).and_then(|it| values_of(&it));
            self.note(&received)?;
            lists[0][from] = received.unwrap_or_default();
        }
        self.agree(Ok(lists))
    }

    pub fn empty_lists<E: Clone>(&self) -> Lists<E> {
        vec![vec![Vec::new(); self.parts()]; self.own().len()]
    }
}

/// On a context's queue, any rank's failure is everyone's.
pub(crate) fn agreed<T>(queue: &Queue, outcome: Local<T>) -> Result<T> {
    match Team::of(queue) {
        Some(team) => team.agree(outcome),
        None => outcome,
    }
}
