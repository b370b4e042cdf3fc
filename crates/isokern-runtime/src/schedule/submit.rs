//! Giving an operation its place in the order.

use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::lock::Locked;
use super::step::{Stage, Step};
use super::timeline::{Completion, Entry, Task, Timeline};
use super::users::add_point;
use super::{Point, QueueId, Scheduler, State, Work};
use crate::buffer::{Access, Bytes};
use crate::call::Call;
use crate::driver::Stream;
use crate::observe::Watched;
use crate::sync::lock;
use crate::threads::Threads;
use crate::{Event, Result};

const FEW_QUEUES: usize = 8;

/// When an operation starts, if nobody waits for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    Prompt,
    /// At the next [`Scheduler::release`].
    Held,
    /// The same, in the batch that began with the operation of this number.
    Joined(u64),
}

impl<T: Threads> Scheduler<T> {
    /// The work comes after `event`, as well as after all that its buffers require.
    ///
    /// # Safety
    ///
    /// At its turn, the work meets the requirements of [`Stream`].
    #[track_caller]
    pub unsafe fn submit(&'static self, queue: QueueId, work: Work, event: Option<Point>) -> Event {
        // SAFETY: the caller's promise.
        unsafe { self.submit_at(Pace::Prompt, queue, work, event) }
    }

    /// # Safety
    ///
    /// As for [`submit`](Self::submit).
    #[track_caller]
    pub unsafe fn submit_at(
        &'static self,
        pace: Pace,
        queue: QueueId,
        work: Work,
        event: Option<Point>,
    ) -> Event {
        let (completion, task) = package(work);
        let mut state = self.lock();
        let after = state.earlier(queue, &task.work, event);
        let point = state.append(queue, completion.clone(), task, after, event);
        match pace {
            Pace::Prompt => state.get_going(point),
            Pace::Held => state.timeline(queue).entry_mut(point.number).batch = point.number,
            Pace::Joined(first) => state.timeline(queue).entry_mut(point.number).batch = first,
        }
        state.limit_backlog(queue);
        state.write_own_output(queue);
        Event::new(point, completion)
    }

    /// Sees to the operations that were held.
    pub fn release(&'static self, queue: QueueId) {
        let mut state = self.lock();
        let last = state.last_of(queue).number;
        loop {
            let timeline = state.timeline(queue);
            let next = Point { queue, number: timeline.started + 1 };
            if timeline.starting || next.number > last || !state.start_if_brief(next) {
                return state.hand_over(queue);
            }
        }
    }

    /// After an error, the work never runs.
    ///
    /// # Safety
    ///
    /// As for [`submit`](Self::submit).
    #[track_caller]
    pub unsafe fn submit_and_wait(&'static self, queue: QueueId, work: Work) -> Result<Event> {
        let (mut state, point, completion) = self.append_to_wait(queue, work)?;
        state.wait_for_good(point, Stage::Retired);
        Ok(Event::new(point, completion))
    }

    /// Calls `borrower`, which must not panic, when it is its turn to give the stream work.
    ///
    /// # Safety
    ///
    /// That work touches the queues' memory only as `uses` says.
    pub unsafe fn lend(
        &'static self,
        queue: QueueId,
        uses: Vec<(Bytes, Access)>,
        borrower: &mut dyn FnMut(&dyn Stream),
    ) -> Result<Event> {
        let (mut state, point, completion) = self.append_to_wait(queue, Work::Lent(uses))?;
        state.wait_for_good(point, Stage::Started);
        state.start(point, Some(borrower));
        state.hand_over(queue);
        state.limit_backlog(queue);
        Ok(Event::new(point, completion))
    }

    #[track_caller]
    fn append_to_wait(
        &'static self,
        queue: QueueId,
        work: Work,
    ) -> Result<(Locked<T>, Point, Arc<Completion>)> {
        let (completion, task) = package(work);
        let mut state = self.lock();
        let after = state.earlier(queue, &task.work, None);
        state.refuse_cycle(&[state.last_of(queue)])?;
        state.refuse_cycle(&after)?;
        let point = state.append(queue, completion.clone(), task, after, None);
        Ok((state, point, completion))
    }
}

fn package(work: Work) -> (Arc<Completion>, Box<Task>) {
    let completion = Arc::new(Completion { label: work.label(), verdict: OnceLock::new() });
    (
        completion,
        Box::new(Task {
            work,
            occasion: None,
            timed: false,
            watched: None,
            clock: None,
            failure: None,
            outcome: None,
            told: super::one_fault::current(),
        }),
    )
}

impl State {
    /// What the work must wait for on other queues, beyond what its own queue already does.
    fn earlier(&self, queue: QueueId, work: &Work, event: Option<Point>) -> SmallVec<[Point; 2]> {
        let mut after = SmallVec::new();
        // Asking a few queues costs less than locking each buffer's users.
        let is_quiet =
            |(&other, timeline): (_, &Timeline)| other == queue || timeline.log.is_empty();
        if self.timelines.len() <= FEW_QUEUES && self.timelines.iter().all(is_quiet) {
            return after;
        }
        let mut add = |point: Point| {
            if point.queue != queue {
                add_point(&mut after, point);
            }
        };
        event.map(&mut add);
        for (bytes, access) in work.uses().filter(|(bytes, _)| bytes.orders_work()) {
            lock(bytes.users()).conflicts(bytes.range(), access).for_each(&mut add);
        }
        after.retain(|point: &mut Point| {
            let implies =
                |known: &Point| known.queue == point.queue && known.number >= point.number;
            !self.is_retired(*point) && !self.timelines[&queue].followed.iter().any(implies)
        });
        after
    }

    #[track_caller]
    fn append(
        &mut self,
        queue: QueueId,
        completion: Arc<Completion>,
        mut task: Box<Task>,
        after: SmallVec<[Point; 2]>,
        event: Option<Point>,
    ) -> Point {
        let point = Point { queue, number: self.timeline(queue).submitted() + 1 };
        if let Some(causes) = &mut self.causes {
            let mut earlier = SmallVec::<[Point; 4]>::from_iter(event);
            for (bytes, access) in task.work.uses().filter(|(bytes, _)| bytes.orders_work()) {
                earlier.extend(lock(bytes.users()).conflicts(bytes.range(), access));
            }
            let retired = self.timelines[&queue].retired;
            task.occasion = Some(causes.add(point, earlier.into_iter(), retired, Call::here()));
        }
        let is_past = |point| {
            self.is_retired(point) && !self.causes.as_ref().is_some_and(|it| it.is_unseen(point))
        };
        for (bytes, access) in task.work.uses() {
            lock(bytes.users()).add(bytes, access, point, is_past);
        }
        if !after.is_empty() {
            let mut followed = std::mem::take(&mut self.timeline(queue).followed);
            followed.retain(|point| !self.is_retired(*point));
            after.iter().for_each(|&point| add_point(&mut followed, point));
            self.timeline(queue).followed = followed;
        }
        let timeline = self.timeline(queue);
        task.timed = timeline.options.timed || matches!(task.work, Work::Timestamp);
        task.watched = Watched::if_profiling(&timeline.device, point);
        let weight = timeline.backlog.add(&task.work);
        timeline.log.push_back(Entry { completion, after, batch: 0, weight, task: Some(task) });
        point
    }
}

impl<T: Threads> Locked<T> {
    /// Starts a new operation if that is brief and needs no waiting, or else leaves it to the worker.
    fn get_going(&mut self, point: Point) {
        self.start_if_brief(point);
        self.hand_over(point.queue);
    }

    /// For an operation that nobody is starting. Says whether it did.
    fn start_if_brief(&mut self, point: Point) -> bool {
        let timeline = self.timeline(point.queue);
        let task = timeline.entry(point.number).task.as_ref().expect("nobody is starting it");
        if !task.work.is_brief(&timeline.device, timeline.immediate) {
            return false;
        }
        loop {
            match self.next_step(point, Stage::Started, |_| ()) {
                Some(Step::Fence(queue)) if queue == point.queue => self.fence(queue),
                Some(Step::Start(next)) if next == point => self.start(point, None),
                step => return step.is_none(),
            }
        }
    }
}
