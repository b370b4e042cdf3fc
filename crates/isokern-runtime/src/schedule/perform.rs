//! The steps that call a driver or the user's code. Each releases the lock meanwhile.

use std::sync::Arc;
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::backlog::BACKLOG;
use super::lock::Locked;
use super::news::Console;
use super::stall::Visit;
use super::timeline::{Task, Timeline, Verdict};
use super::work::{Launch, Work};
use super::{Point, QueueId};
use crate::buffer::Failure;
use crate::driver::{Fence, Outcome, Progress, Stream};
use crate::sync::catch_panic;
use crate::threads::Threads;
use crate::{Error, ErrorKind, Result};

/// All that is left of an operation once it has passed on its marks and let go of its buffers.
pub(super) struct Remains {
    verdict: Verdict,
    /// The failure that began with this operation.
    own: Option<Failure>,
    output: Option<Console>,
}

/// Gives a stream another library's work.
pub(super) type Borrower<'a> = &'a mut dyn FnMut(&dyn Stream);

/// What a stream waits for on the device.
pub(super) enum Leader {
    Fence(Arc<dyn Fence>),
    /// All that it has been given so far.
    Stream(Arc<dyn Stream>),
}

impl<T: Threads> Locked<T> {
    /// Starts the operation whose turn it is. `lent` runs just before it, as part of it.
    pub fn start(&mut self, point: Point, lent: Option<Borrower<'_>>) {
        if let count @ 2.. = self.run_length(point) {
            return self.start_run(point, count);
        }
        let timeline = self.timeline(point.queue);
        let (device, stream) = (timeline.device.clone(), timeline.stream.clone());
        let mut task = timeline.entry_mut(point.number).task.take().expect("nobody is starting it");
        timeline.starting = true;
        let is_callback = matches!(task.work, Work::Callback(_));
        let is_users = is_callback || lent.is_some();
        if is_users {
            self.visits.push(Visit::new(T::current(), point));
        }
        if is_callback {
            self.see(point);
        }
        task.occasion.take().inspect(|occasion| stream.introduce(occasion));
        let run = |work: &mut Work| {
            if let Some(lent) = lent {
                lent(&*stream);
            }
            // SAFETY: it is the operation's turn, and `starting` keeps other threads off the stream.
            guarded(|| unsafe { work.start(&device, &*stream, point.number) })
        };
        match stream.progress().filter(|_| !is_callback) {
            None => self.run_on_host(point.queue, task, is_callback, run),
            Some(progress) => {
                let leaders = self.leaders(point);
                let given = self.unlocked(|| guarded(|| give(progress, leaders, &mut task, run)));
                task.failure = given.err().map(Failure::new);
                let timeline = self.timeline(point.queue);
                if let Some([_, end]) = &task.clock {
                    timeline.add_fence(point.number, Some(end.clone()));
                }
                timeline.entry_mut(point.number).task = Some(task);
            }
        }
        if is_users {
            self.visits.retain(|visit| visit.point != point);
        }
        self.have_started(point);
    }

    /// Ends the turn of a thread that has started the operations up to this one.
    pub(super) fn have_started(&mut self, point: Point) {
        let timeline = self.timeline(point.queue);
        (timeline.started, timeline.starting) = (point.number, false);
        // The thread that waits to lend the stream sleeps for an operation that only it can start.
        let next = timeline.log.get((timeline.started - timeline.retired) as usize);
        let next = next.and_then(|entry| entry.task.as_ref());
        let lends = next.is_some_and(|task| matches!(task.work, Work::Lent(_)));
        self.wake_sleepers(point.queue, point.number + u64::from(lends));
    }

    fn run_on_host(
        &mut self,
        queue: QueueId,
        mut task: Box<Task>,
        is_callback: bool,
        run: impl FnOnce(&mut Work) -> Result<Option<Outcome>>,
    ) {
        if is_callback {
            self.have_output_written();
        }
        let remains = self.unlocked(|| {
            let began = task.needs_times().then(Instant::now);
            let outcome = run(&mut task.work).map_err(Failure::new);
            conclude(task, outcome, began.map(|began| began..Instant::now()))
        });
        self.publish(queue, remains);
    }

    pub(super) fn leaders(&self, point: Point) -> SmallVec<[Leader; 2]> {
        let after = &self.timelines[&point.queue].entry(point.number).after;
        let leader = |earlier: &Point| {
            let timeline = self.timelines.get(&earlier.queue)?;
            (timeline.over < earlier.number).then(|| match timeline.fence_after(earlier.number) {
                Some((_, Some(fence))) => Leader::Fence(fence.clone()),
                _ => Leader::Stream(timeline.stream.clone()),
            })
        };
        after.iter().filter_map(leader).collect()
    }

    pub fn fence(&mut self, queue: QueueId) {
        let timeline = self.timeline(queue);
        let (stream, last) = (timeline.stream.clone(), timeline.started);
        let fence = self.unlocked(move || guarded(|| progress(&*stream).fence(false)).ok());
        match self.timelines.get_mut(&queue) {
            Some(timeline) if timeline.retired < last => timeline.add_fence(last, fence),
            _ => self.unlocked(|| drop(fence)),
        }
    }

    /// A stream that another library also gives work may never be idle.
    pub fn fence_unless_fenced(&mut self, queue: QueueId) {
        let lacks_one =
            |it: &Timeline| it.over < it.started && it.fence_after(it.over + 1).is_none();
        if self.timelines.get(&queue).is_some_and(lacks_one) {
            self.fence(queue);
        }
    }

    /// Whether more operations turned out to be over within a short time.
    pub fn poll(&mut self, queue: QueueId, limit: Duration) -> bool {
        let timeline = self.timeline(queue);
        let stream = timeline.stream.clone();
        let first = timeline.fence_after(timeline.over + 1).cloned();
        let (mut last, fence) = first.unwrap_or((timeline.started, None));
        let reached = self.unlocked(move || {
            let probe = || match &fence {
                Some(fence) => fence.is_reached(),
                None => progress(&*stream).is_idle(),
            };
            let mut answer = Ok(false);
            T::poll(limit, || {
                answer = guarded(probe);
                !matches!(answer, Ok(false))
            });
            answer
        });
        let Some(timeline) = self.timelines.get_mut(&queue) else { return true };
        match reached {
            Ok(true) => {}
            Ok(false) => return false,
            // Nothing is known of the work, so all that it could write is marked.
            Err(error) => {
                let failure = Failure::new(error);
                last = timeline.started;
                for number in timeline.over + 1..=last {
                    let task = timeline.entry_mut(number).task.as_mut().expect("it is not over");
                    task.failure.get_or_insert_with(|| failure.clone());
                }
            }
        }
        timeline.over = timeline.over.max(last);
        true
    }

    pub fn retire(&mut self, queue: QueueId) {
        let timeline = &self.timelines[&queue];
        let over = timeline.log.iter().take((timeline.over - timeline.retired) as usize);
        let ready =
            over.take_while(|entry| entry.after.iter().all(|&point| self.is_retired(point)));
        let count = ready.count();

        let timeline = self.timeline(queue);
        timeline.retiring = true;
        let (stream, first) = (timeline.stream.clone(), timeline.retired + 1);
        let tasks = timeline.log.range_mut(..count).filter_map(|entry| entry.task.take());
        let tasks: SmallVec<[_; 4]> = tasks.collect();
        let passed = timeline.fences.partition_point(|&(last, _)| last < first + count as u64);
        let fences: SmallVec<[_; 4]> = timeline.fences.drain(..passed).collect();
        let remains: SmallVec<[_; 2]> = self.unlocked(move || {
            drop(fences);
            let collect = |(number, task)| collect(progress(&*stream), number, task);
            (first..).zip(tasks).map(collect).collect()
        });
        for remains in remains {
            self.publish(queue, remains);
        }
        self.timeline(queue).retiring = false;
        self.wake_sleepers(queue, 0);
    }

    /// Retires the first operation.
    pub(super) fn publish(&mut self, queue: QueueId, remains: Remains) {
        if let Some(output) = remains.output {
            self.keep_output(queue, output);
        }
        let timeline = self.timeline(queue);
        let entry = timeline.log.pop_front().expect("the operation is in the log");
        timeline.retired += 1;
        timeline.over = timeline.over.max(timeline.retired);
        if let Some(failure) = remains.own {
            timeline.news.add(failure);
        }
        timeline.backlog.remove(entry.weight);
        if timeline.log.is_empty() {
            timeline.log.shrink_to(2 * BACKLOG);
        }
        let mut verdict = remains.verdict;
        if entry.batch != 0 {
            verdict.failure = timeline.first_failure(entry.batch, verdict.failure);
        }
        _ = entry.completion.verdict.set(verdict);
    }

    pub fn wake_sleepers(&mut self, queue: QueueId, until: u64) {
        let state = &mut **self;
        if let Some(timeline) = state.timelines.get_mut(&queue)
            && !timeline.sleepers.is_empty()
        {
            state.to_wake.extend(timeline.sleepers_until(until));
        }
    }
}

pub(super) fn progress(stream: &dyn Stream) -> &dyn Progress {
    stream.progress().expect("only such a stream has operations in flight")
}

/// A panic must not leave an operation for ever half started.
pub(super) fn guarded<R>(call: impl FnOnce() -> Result<R>) -> Result<R> {
    catch_panic(call).unwrap_or_else(|panic| {
        Err(Error::new(ErrorKind::Driver, format!("a bug in isokern stopped the work: {panic}")))
    })
}

pub(super) fn follow(stream: &dyn Progress, leaders: SmallVec<[Leader; 2]>) -> Result<()> {
    for leader in leaders {
        match leader {
            Leader::Fence(fence) => stream.follow(&*fence)?,
            Leader::Stream(other) => stream.follow(&*progress(&*other).fence(false)?)?,
        }
    }
    Ok(())
}

fn give(
    stream: &dyn Progress,
    leaders: SmallVec<[Leader; 2]>,
    task: &mut Task,
    run: impl FnOnce(&mut Work) -> Result<Option<Outcome>>,
) -> Result<()> {
    follow(stream, leaders)?;
    let began = task.needs_times().then(|| stream.fence(true)).transpose()?;
    task.outcome = run(&mut task.work)?.map(Box::new);
    // The work is under way, so all that can be lost now is its time.
    task.clock = began.and_then(|began| Some([began, stream.fence(true).ok()?]));
    Ok(())
}

fn collect(stream: &dyn Progress, number: u64, mut task: Box<Task>) -> Remains {
    let outcome = match (task.failure.take(), &task.work) {
        (Some(failure), _) => Err(failure),
        (None, _) if task.outcome.is_some() => Ok(task.outcome.take().map(|outcome| *outcome)),
        (None, Work::Launch(Launch { compiled, geometry, .. })) => {
            let outcome = guarded(|| stream.outcome(number, compiled.code(), geometry));
            outcome.map(Some).map_err(Failure::new)
        }
        (None, _) => Ok(None),
    };
    let times = |[began, ended]: [Arc<dyn Fence>; 2]| guarded(|| Ok(began.time()?..ended.time()?));
    let times = task.clock.take().and_then(|clock| times(clock).ok());
    conclude(task, outcome, times)
}

pub(super) fn conclude(
    task: Box<Task>,
    outcome: Result<Option<Outcome>, Failure>,
    times: Option<std::ops::Range<Instant>>,
) -> Remains {
    let (own, output) = match (outcome, &task.work) {
        (Err(failure), _) => (Some(failure), None),
        (Ok(Some(outcome)), Work::Launch(Launch { compiled, geometry, .. })) => {
            let fault = outcome.fault.as_ref().map(|report| compiled.fault(geometry, report));
            let lost = (outcome.unprinted > 0).then(|| {
                let (name, count) = (compiled.name(), outcome.unprinted);
                format!("kernel `{name}` printed {count} more times than one launch has room for")
            });
            let output = (lost.is_some() || !outcome.printed.is_empty()).then(|| Console {
                text: compiled.text(outcome.printed),
                warnings: lost.into_iter().collect(),
            });
            let error = match outcome.findings.is_empty() {
                true => fault.map(Error::from),
                false => Some(Error::of_findings(outcome.findings, fault)),
            };
            let told = || task.told.clone().unwrap_or_default();
            (error.map(|error| Failure::sharing(error, told())), output)
        }
        (Ok(_), _) => (None, None),
    };
    if let Some(watched) = &task.watched {
        watched.retire(&task.work, times.clone());
    }
    let (failure, times) = (task.work.pass_on_marks(own.clone()), times.filter(|_| task.timed));
    // Nobody waits for the queues that ran such a copy, so this one tells if they failed.
    let is_helpers = |failure: &Failure| {
        matches!(task.work, Work::Copied { .. }) && failure.kind() != ErrorKind::Fault
    };
    let own = own.or_else(|| failure.clone().filter(is_helpers));
    Remains { verdict: Verdict { failure, times }, own, output }
}
