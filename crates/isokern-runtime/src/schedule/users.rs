//! Which operations use which bytes of an allocation.

use std::ops::Range;

use smallvec::SmallVec;

use super::backlog::CALLBACK_PATIENCE;
use super::{Point, QueueId, SCHEDULER, Scheduler};
use crate::buffer::{Access, Bytes, overlap};
use crate::sync::lock;
use crate::threads::Threads;
use crate::{Queue, Result, process};

/// It changes only under the scheduler's lock. Some of the operations may have retired.
#[derive(Default)]
pub(crate) struct Users {
    all: SmallVec<[User; 2]>,
    /// The length at which those that have retired are next cleared out.
    clear_at: usize,
}

struct User {
    range: Range<u64>,
    access: Access,
    point: Point,
}

impl Users {
    /// The operations that must come before this access.
    pub(super) fn conflicts(
        &self,
        range: Range<u64>,
        access: Access,
    ) -> impl Iterator<Item = Point> {
        let conflicts = move |user: &&User| {
            access.max(user.access) == Access::Write && overlap(&user.range, &range)
        };
        self.all.iter().filter(conflicts).map(|user| user.point)
    }

    /// Adds an operation that comes after its [`conflicts`](Self::conflicts), if the bytes order work.
    pub(super) fn add(
        &mut self,
        bytes: &Bytes,
        access: Access,
        point: Point,
        is_past: impl Fn(Point) -> bool,
    ) {
        let (range, follows_all) = (bytes.range(), access == Access::Write && bytes.orders_work());
        // Whatever would have to wait for such a user has to wait for the new one, which is later.
        let is_replaced = |user: &User| {
            let is_earlier = follows_all || user.point.queue == point.queue;
            is_earlier && user.access <= access && covers(&range, &user.range)
        };
        self.all.retain(|user| !is_replaced(user));
        if self.all.len() > self.clear_at {
            self.all.retain(|user| !is_past(user.point));
            self.clear_at = self.all.len() * 5 / 4 + 2;
            // The list outlives the backlog that filled it, so it gets no more room than it needs.
            let room = self.clear_at + 1;
            if self.all.spilled() && !(room..4 * room).contains(&self.all.capacity()) {
                self.all.grow(room);
            }
        }
        self.all.push(User { range, access, point });
    }
}

pub(super) fn covers(outer: &Range<u64>, inner: &Range<u64>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// Keeps only the last operation of each queue.
pub(super) fn add_point(points: &mut SmallVec<[Point; 2]>, point: Point) {
    match points.iter_mut().find(|known| known.queue == point.queue) {
        Some(known) => known.number = known.number.max(point.number),
        None => points.push(point),
    }
}

impl<T: Threads> Scheduler<T> {
    pub(super) fn settle(&'static self, bytes: &Bytes, access: Access) -> Result<()> {
        let (mut state, mut points) = (self.lock(), SmallVec::new());
        for point in lock(bytes.users()).conflicts(bytes.range(), access) {
            add_point(&mut points, point);
        }
        points.into_iter().try_for_each(|point| state.wait(point, None).map(drop))
    }

    fn settle_unless_held_up(&'static self, bytes: &Bytes) -> bool {
        let (mut state, mut points) = (self.lock(), SmallVec::new());
        for point in lock(bytes.users()).conflicts(bytes.range(), Access::Write) {
            add_point(&mut points, point);
        }
        points.into_iter().all(|point| state.wait_unless_held_up(point, CALLBACK_PATIENCE))
    }

    fn is_free_for(&'static self, bytes: &Bytes, queue: Option<QueueId>) -> bool {
        let (state, users) = (self.lock(), lock(bytes.users()));
        let mut all = users.conflicts(bytes.range(), Access::Write);
        all.all(|point| Some(point.queue) == queue || state.is_retired(point))
    }
}

impl Bytes {
    /// Waits until the host may access these bytes, and their mark is up to date.
    pub fn settle(&self, access: Access) -> Result<()> {
        process::refuse_if_forked()?;
        SCHEDULER.settle(self, access)
    }

    /// Waits until these bytes are idle, unless a callback holds that up, and says whether they are.
    pub fn settle_unless_held_up(&self) -> bool {
        SCHEDULER.settle_unless_held_up(self)
    }

    /// Whether no other queue has an operation that uses these bytes and has not retired.
    pub fn is_free_for(&self, queue: &Queue) -> bool {
        SCHEDULER.is_free_for(self, Some(queue.id()))
    }

    /// Whether every operation that uses these bytes has retired.
    pub fn is_idle(&self) -> bool {
        SCHEDULER.is_free_for(self, None)
    }
}
