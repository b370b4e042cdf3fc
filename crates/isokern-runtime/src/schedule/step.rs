//! What must happen next for an operation to get further. This only reads the state.

use super::timeline::Timeline;
use super::work::Work;
use super::{Point, QueueId, State};
use crate::driver::MAX_QUEUED;

/// A stream gets a fence this often, so that its oldest operations can retire while it is busy.
const FENCE_INTERVAL: u64 = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Started,
    Retired,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// Give the queue's next operation to its stream.
    Start(Point),
    /// It is the turn of an operation that only the thread that submitted it can start.
    Lend(Point),
    /// Put a fence after what the stream has been given.
    Fence(QueueId),
    /// Ask the device how far it has got.
    Poll(QueueId),
    /// Retire the operations that are over.
    Retire(QueueId),
    /// Another thread is at work on the queue. Sleep until it has started this operation.
    Sleep(Point),
}

impl Step {
    pub fn queue(self) -> QueueId {
        match self {
            Self::Start(point) | Self::Lend(point) | Self::Sleep(point) => point.queue,
            Self::Fence(queue) | Self::Poll(queue) | Self::Retire(queue) => queue,
        }
    }
}

enum Obstacle {
    Step(Step),
    Earlier(Point, Stage),
}

impl State {
    pub fn last_of(&self, queue: QueueId) -> Point {
        Point { queue, number: self.timelines.get(&queue).map_or(0, Timeline::submitted) }
    }

    /// `None` if the operation has reached the stage. `visit` is told of each on the way to the step.
    pub fn next_step(
        &self,
        mut point: Point,
        mut stage: Stage,
        mut visit: impl FnMut(Point),
    ) -> Option<Step> {
        if self.has_reached(point, stage) {
            return None;
        }
        // This ends, since each turn goes back to something that was submitted earlier.
        loop {
            visit(point);
            let timeline = &self.timelines[&point.queue];
            let obstacle = if timeline.started < point.number {
                self.before_starting(timeline, point)
            } else {
                self.before_retiring(timeline, point)
            };
            match obstacle {
                Obstacle::Step(step) => return Some(step),
                Obstacle::Earlier(earlier, needed) => (point, stage) = (earlier, needed),
            }
            debug_assert!(!self.has_reached(point, stage));
        }
    }

    fn has_reached(&self, point: Point, stage: Stage) -> bool {
        self.timelines.get(&point.queue).is_none_or(|timeline| match stage {
            Stage::Started => timeline.started >= point.number,
            Stage::Retired => timeline.retired >= point.number,
        })
    }

    fn before_starting(&self, timeline: &Timeline, goal: Point) -> Obstacle {
        let own = |number| Point { queue: goal.queue, number };
        if timeline.starting {
            return Obstacle::Step(Step::Sleep(goal));
        }
        let next = own(timeline.started + 1);
        let entry = timeline.entry(next.number);
        let work = &entry.task.as_ref().expect("nobody is starting it").work;
        let on_host = timeline.immediate || matches!(work, Work::Callback(_));
        for &earlier in &entry.after {
            // A device can itself hold an operation back until one of its other streams is ready.
            let beside = |other: &Timeline| !on_host && other.device == timeline.device;
            let same_device = self.timelines.get(&earlier.queue).is_some_and(beside);
            let needed = if same_device { Stage::Started } else { Stage::Retired };
            if !self.has_reached(earlier, needed) {
                return Obstacle::Earlier(earlier, needed);
            }
        }
        let in_flight = timeline.started - timeline.retired;
        if on_host && in_flight > 0 {
            Obstacle::Earlier(own(timeline.started), Stage::Retired)
        } else if in_flight >= MAX_QUEUED as u64 {
            Obstacle::Earlier(own(timeline.retired + 1), Stage::Retired)
        } else if !on_host && self.wants_fence(timeline, work) {
            Obstacle::Step(Step::Fence(goal.queue))
        } else if matches!(work, Work::Lent(_)) {
            Obstacle::Step(Step::Lend(next))
        } else {
            Obstacle::Step(Step::Start(next))
        }
    }

    /// Whether anyone may come to wait for the last operation that was started, but not for `next`.
    ///
    /// A fence costs a good part of a launch. Without one, a wait is right but lasts too long.
    fn wants_fence(&self, timeline: &Timeline, next: &Work) -> bool {
        let last = timeline.started;
        if last == timeline.over || timeline.fence_after(last).is_some() {
            return false;
        }
        let entry = timeline.entry(last);
        let has_an_event = std::sync::Arc::strong_count(&entry.completion) > 1;
        let has_siblings = || {
            self.timelines.values().filter(|other| other.device == timeline.device).nth(1).is_some()
        };
        let fenced = timeline.fences.back().map_or(0, |fence| fence.0);
        let mut uses = entry.task.iter().flat_map(|task| task.work.uses());
        has_an_event
            || last / FENCE_INTERVAL > fenced.max(timeline.over) / FENCE_INTERVAL
            || timeline.options.watchdog.is_some()
            || uses.any(|(bytes, access)| {
                !next.covers(bytes, access)
                    && (bytes.span().memory.on_host().is_some() || has_siblings())
            })
    }

    fn before_retiring(&self, timeline: &Timeline, goal: Point) -> Obstacle {
        let queue = goal.queue;
        if timeline.retiring {
            return Obstacle::Step(Step::Sleep(Point { queue, number: 0 }));
        }
        if timeline.over > timeline.retired {
            // Marks must be passed on in order. What came before is over, but may not be known to be.
            return match timeline.log[0].after.iter().find(|&&earlier| !self.is_retired(earlier)) {
                Some(&earlier) => Obstacle::Earlier(earlier, Stage::Retired),
                None => Obstacle::Step(Step::Retire(queue)),
            };
        }
        // A stream that is being given more may never be idle.
        let is_last = goal.number == timeline.submitted();
        let can_tell = is_last || timeline.fence_after(goal.number).is_some();
        Obstacle::Step(if can_tell { Step::Poll(queue) } else { Step::Fence(queue) })
    }
}
