//! Threads that help whoever launches a kernel.
//!
//! The launching thread always works on its own job, and waits only for helpers that have begun.
//! So a launch finishes whether the helpers are busy, asleep or could not be started at all.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use super::run::Scratch;
use crate::sync::lock;

/// How long a thread polls before it sleeps. Waking one costs about a tenth of this.
const PATIENCE: Duration = Duration::from_micros(200);

/// Takes work until there is none left. It must not panic.
type Work<'a> = dyn Fn(&mut Scratch) + Sync + 'a;

pub(super) struct Pool {
    threads: u32,
    started: Once,
    board: Mutex<Board>,
    /// The length of [`Board::open`], to be polled without the lock.
    open: AtomicUsize,
    posted: Condvar,
    left: Condvar,
}

#[derive(Default)]
struct Board {
    /// The jobs that want more helpers, and how many.
    open: Vec<(&'static Job<'static>, u32)>,
    asleep: u32,
    /// How many launching threads sleep until their helpers leave.
    waiting: u32,
}

struct Job<'a> {
    work: &'a Work<'a>,
    /// Changes only under the lock.
    helpers: AtomicUsize,
}

impl Pool {
    pub fn new(threads: u32) -> Self {
        let (board, open, posted, left) = Default::default();
        Self { threads, started: Once::new(), board, open, posted, left }
    }

    pub fn threads(&self) -> u32 {
        self.threads
    }

    /// Runs `work` here and on as many other threads as come, up to `most` in all.
    pub fn run(&'static self, most: u64, scratch: &mut Scratch, work: &Work<'_>) {
        let wanted = most.min(self.threads.into()) as u32 - 1;
        if wanted == 0 {
            return work(scratch);
        }
        self.started.call_once(|| self.start());
        let job = Job { work, helpers: AtomicUsize::new(0) };
        // SAFETY: `Posted` takes the job down, and waits for its helpers, before it goes away.
        let job = unsafe { std::mem::transmute::<&Job<'_>, &'static Job<'static>>(&job) };
        let _posted = Posted { pool: self, job };
        let mut board = lock(&self.board);
        board.open.push((job, wanted));
        self.open.store(board.open.len(), Ordering::Relaxed);
        let asleep = board.asleep;
        drop(board);
        if wanted < asleep {
            (0..wanted).for_each(|_| self.posted.notify_one());
        } else if asleep > 0 {
            self.posted.notify_all();
        }
        work(scratch);
    }

    fn start(&'static self) {
        for number in 1..self.threads {
            let thread = std::thread::Builder::new().name(format!("isokern-cpu-{number}"));
            if thread.stack_size(8 << 20).spawn(|| self.help()).is_err() {
                break;
            }
        }
    }

    fn help(&self) {
        let mut scratch = Scratch::default();
        loop {
            let seen = poll(|| self.open.load(Ordering::Relaxed) > 0);
            let mut board = lock(&self.board);
            if !seen && board.open.is_empty() {
                board.asleep += 1;
                board = wait(&self.posted, board);
                board.asleep -= 1;
            }
            let Some((job, wanted)) = board.open.first_mut() else { continue };
            let job = *job;
            job.helpers.fetch_add(1, Ordering::Relaxed);
            *wanted -= 1;
            if *wanted == 0 {
                self.take_down(&mut board, job);
            }
            drop(board);

            (job.work)(&mut scratch);

            let mut board = lock(&self.board);
            self.take_down(&mut board, job);
            // The job may be gone from here on.
            job.helpers.fetch_sub(1, Ordering::Release);
            if board.waiting > 0 {
                self.left.notify_all();
            }
        }
    }

    fn take_down(&self, board: &mut Board, job: &Job<'_>) {
        board.open.retain(|&(open, _)| !std::ptr::addr_eq(open, job));
        self.open.store(board.open.len(), Ordering::Relaxed);
    }
}

struct Posted {
    pool: &'static Pool,
    job: &'static Job<'static>,
}

impl Drop for Posted {
    fn drop(&mut self) {
        let Self { pool, job } = *self;
        pool.take_down(&mut lock(&pool.board), job);
        let alone = || job.helpers.load(Ordering::Acquire) == 0;
        if !poll(alone) {
            let mut board = lock(&pool.board);
            board.waiting += 1;
            while !alone() {
                board = wait(&pool.left, board);
            }
            board.waiting -= 1;
        }
    }
}

/// Whether something came true soon. Other threads get the core meanwhile, if they want it.
fn poll(ready: impl Fn() -> bool) -> bool {
    let mut began = None;
    loop {
        for _ in 0..64 {
            if ready() {
                return true;
            }
            std::hint::spin_loop();
        }
        if began.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
            return false;
        }
        std::thread::yield_now();
    }
}

fn wait<'a>(signal: &Condvar, board: MutexGuard<'a, Board>) -> MutexGuard<'a, Board> {
    signal.wait(board).unwrap_or_else(PoisonError::into_inner)
}
