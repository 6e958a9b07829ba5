//! Threads that share work of some tens of microseconds.
//!
//! Waking a thread takes about as long as that, so a helper waits a while before it sleeps, and the
//! caller never does. A part that no helper has begun is the caller's, so a busy machine costs little.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::Workers;

/// How long a helper looks for more work before it sleeps.
const PATIENCE: Duration = Duration::from_micros(300);
const LOOKS: usize = 100;

const IDLE: u8 = 0;
const OFFERED: u8 = 1;
const TAKEN: u8 = 2;
const DISMISSED: u8 = 3;

type Job<'a> = Box<dyn FnOnce() + Send + 'a>;

/// Its threads start when they are first needed, and end with it.
pub struct Crew {
    workers: Workers,
    helpers: OnceLock<Vec<Helper>>,
    /// Held while the helpers have parts.
    turn: Mutex<()>,
}

struct Helper {
    desk: Arc<Desk>,
    thread: JoinHandle<()>,
}

#[derive(Default)]
struct Desk {
    state: AtomicU8,
    job: Mutex<Option<Job<'static>>>,
}

impl Workers {
    /// The caller is one of its members.
    pub fn crew(self) -> Crew {
        Crew { workers: self, helpers: OnceLock::new(), turn: Mutex::default() }
    }
}

impl Crew {
    /// How many parts it can work on at once.
    pub fn size(&self) -> usize {
        self.workers.count()
    }

    /// What `work` gives for each part. A part goes to the same member from call to call, so what
    /// it uses stays in that one's cache.
    pub fn map<P: Send, R: Send>(
        &self,
        parts: impl IntoIterator<Item = P>,
        work: impl Fn(P) -> R + Sync,
    ) -> Vec<R> {
        let parts = Vec::from_iter(parts);
        let turn = self.turn.try_lock().ok().filter(|_| parts.len() > 1);
        if turn.is_none() {
            return parts.into_iter().map(work).collect();
        }
        let mut results = Vec::from_iter(parts.iter().map(|_| None));
        let work = &work;
        let jobs = parts.into_iter().zip(&mut results).map(|(part, result)| -> Job<'_> {
            Box::new(move || *result = Some(catch_unwind(AssertUnwindSafe(|| work(part)))))
        });
        self.share(jobs.collect());
        let results = results.into_iter().flatten();
        results.map(|result| result.unwrap_or_else(|panic| resume_unwind(panic))).collect()
    }

    /// No job may panic.
    fn share(&self, mut jobs: Vec<Job<'_>>) {
        // If the system gives fewer threads, the caller does more.
        let start = || (1..self.size()).map_while(|_| Helper::start()).collect();
        let helpers = self.helpers.get_or_init(start);
        let helpers = &helpers[..helpers.len().min(jobs.len() - 1)];
        for (helper, job) in helpers.iter().zip(jobs.drain(1..=helpers.len())) {
            #[expect(unsafe_code, reason = "a thread that stays cannot borrow from each call")]
            // SAFETY: Nothing below unwinds, and the last loop waits until every job has ended.
            let job = unsafe { std::mem::transmute::<Job<'_>, Job<'static>>(job) };
            *helper.desk.job.lock().unwrap_or_else(PoisonError::into_inner) = Some(job);
            helper.desk.state.store(OFFERED, Release);
            helper.thread.thread().unpark();
        }
        jobs.into_iter().for_each(|job| job());
        helpers.iter().for_each(|helper| _ = helper.desk.work());
        for helper in helpers {
            while !helper.desk.soon_is(IDLE) {
                thread::yield_now();
            }
        }
    }
}

impl Desk {
    /// Does the job that is offered, unless another thread has taken it. Says whether it did.
    fn work(&self) -> bool {
        let is_mine = self.state.load(Relaxed) == OFFERED
            && self.state.compare_exchange(OFFERED, TAKEN, Acquire, Relaxed).is_ok();
        if is_mine {
            let job = self.job.lock().unwrap_or_else(PoisonError::into_inner).take();
            job.into_iter().for_each(|job| job());
            self.state.store(IDLE, Release);
        }
        is_mine
    }

    /// Looks for a few microseconds, which costs less than asking the system for a turn.
    fn soon_is(&self, state: u8) -> bool {
        (0..LOOKS).any(|_| {
            std::hint::spin_loop();
            self.state.load(Acquire) == state
        })
    }

    fn serve(&self) {
        let mut last_work = Instant::now();
        while self.state.load(Relaxed) != DISMISSED {
            if self.soon_is(OFFERED) && self.work() {
                last_work = Instant::now();
            } else if last_work.elapsed() < PATIENCE {
                thread::yield_now();
            } else {
                thread::park();
                last_work = Instant::now();
            }
        }
    }
}

impl Helper {
    fn start() -> Option<Self> {
        let desk = Arc::<Desk>::default();
        let own = desk.clone();
        Some(Self { desk, thread: thread::Builder::new().spawn(move || own.serve()).ok()? })
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        for Helper { desk, thread } in self.helpers.take().into_iter().flatten() {
            desk.state.store(DISMISSED, Release);
            thread.thread().unpark();
            _ = thread.join();
        }
    }
}

#[test]
fn each_part_is_done_once_whatever_the_size_of_the_crew() {
    for size in 1..=3 {
        let crew = Workers::new(size).crew();
        let mut counts = [0; 5];
        for round in 0..500 {
            let parts = counts.iter_mut().take(round % 5 + 1).enumerate();
            let numbers = crew.map(parts, |(number, count)| {
                *count += 1;
                number
            });
            assert!(numbers.into_iter().eq(0..=round % 5));
        }
        assert_eq!(counts, [500, 400, 300, 200, 100]);
    }
}

#[test]
#[should_panic = "the second"]
fn a_panic_reaches_the_caller() {
    Workers::new(2).crew().map([0, 1], |part| assert_eq!(part, 0, "the second"));
}
