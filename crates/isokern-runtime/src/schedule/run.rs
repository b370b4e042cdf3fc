//! Runs of launches that a stream is given all at once, as a graph's are.

use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::lock::Locked;
use super::perform::{conclude, follow, guarded};
use super::timeline::{Entry, Task};
use super::work::{Launch, Work};
use super::{Point, State};
use crate::Result;
use crate::buffer::Failure;
use crate::driver::{Launching, MAX_QUEUED, MAX_RUN, Stream};
use crate::threads::Threads;

/// Those who wait for a launch on the host hear of its end at most this much later, and one launch.
const TURN: Duration = Duration::from_micros(50);

/// The launch of a task that needs nothing done around it.
fn plain_launch(task: &Task) -> Option<&Launch> {
    let Work::Launch(launch) = &task.work else { return None };
    let is_plain = !task.needs_times()
        && task.occasion.is_none()
        && launch.compiled.verifier().is_none()
        && launch.compiled.code().imported().is_none();
    is_plain.then_some(launch)
}

impl State {
    /// How many operations can start together, from the one whose turn it is.
    #[inline]
    pub(super) fn run_length(&self, first: Point) -> usize {
        let timeline = &self.timelines[&first.queue];
        let in_flight = (timeline.started - timeline.retired) as usize;
        let is_plain = |entry: &Entry| entry.task.as_deref().and_then(plain_launch).is_some();
        let batch = timeline.log[in_flight].batch;
        let joins =
            |entry: &&Entry| entry.batch == batch && entry.after.is_empty() && is_plain(entry);
        if batch == 0 {
            return 1;
        }
        let can_lead = is_plain(&timeline.log[in_flight])
            && (timeline.immediate || timeline.stream.takes_runs());
        let room = if can_lead { MAX_RUN.min(MAX_QUEUED - in_flight) } else { 1 };
        1 + timeline.log.range(in_flight + 1..).take(room - 1).take_while(joins).count()
    }
}

impl<T: Threads> Locked<T> {
    pub(super) fn start_run(&mut self, first: Point, count: usize) {
        let (leaders, numbers) = (self.leaders(first), first.number..first.number + count as u64);
        let timeline = self.timeline(first.queue);
        let take = |number| timeline.entry_mut(number).task.take().expect("nobody is starting it");
        let tasks: SmallVec<[_; 16]> = numbers.clone().map(take).collect();
        timeline.starting = true;
        let stream = timeline.stream.clone();
        if timeline.immediate {
            return self.run_all_on_host(first, tasks, &*stream);
        }
        let launches: SmallVec<[_; 16]> = tasks.iter().filter_map(|it| plain_launch(it)).collect();
        let give = || {
            follow(super::perform::progress(&*stream), leaders)?;
            // SAFETY: it is their turn, and `starting` keeps other threads off the stream.
            unsafe { launch_all(&*stream, first.number, &launches) }
        };
        let failure = self.unlocked(|| guarded(give)).err().map(Failure::new);
        drop(launches);
        let timeline = self.timeline(first.queue);
        for (number, mut task) in numbers.clone().zip(tasks) {
            task.failure = failure.clone();
            timeline.entry_mut(number).task = Some(task);
        }
        self.have_started(Point { number: numbers.end - 1, ..first });
    }

    /// Runs brief launches without the lock in between, and leaves the rest for another turn.
    fn run_all_on_host(
        &mut self,
        first: Point,
        tasks: SmallVec<[Box<Task>; 16]>,
        stream: &dyn Stream,
    ) {
        let (device, mut tasks) =
            (self.timeline(first.queue).device.clone(), (first.number..).zip(tasks));
        let remains = self.unlocked(|| {
            let (began, mut remains) = (Instant::now(), SmallVec::<[_; 16]>::new());
            for (number, mut task) in tasks.by_ref() {
                // SAFETY: it is its turn, and `starting` keeps other threads off the stream.
                let outcome = guarded(|| unsafe { task.work.start(&device, stream, number) });
                remains.push(conclude(task, outcome.map_err(Failure::new), None));
                if began.elapsed() > TURN {
                    break;
                }
            }
            remains
        });
        tasks.for_each(|(number, task)| {
            self.timeline(first.queue).entry_mut(number).task = Some(task)
        });
        let last = first.number + remains.len() as u64 - 1;
        remains.into_iter().for_each(|remains| self.publish(first.queue, remains));
        self.have_started(Point { number: last, ..first });
    }
}

/// # Safety
///
/// As for [`Work::start`], for each.
unsafe fn launch_all(stream: &dyn Stream, first: u64, launches: &[&Launch]) -> Result<()> {
    let (mut args, mut ends) = (SmallVec::new(), SmallVec::<[usize; 16]>::from_elem(0, 1));
    for launch in launches {
        launch.bound.add_args(&mut args);
        ends.push(args.len());
    }
    let each = launches.iter().zip(ends.windows(2)).map(|(launch, ends)| Launching {
        code: launch.compiled.code(),
        geometry: &launch.geometry,
        args: &args[ends[0]..ends[1]],
    });
    // SAFETY: the caller's promise.
    unsafe { stream.launch_run(first, &each.collect::<SmallVec<[_; 16]>>()) }
}
