//! One job after another, in the background.

use std::collections::VecDeque;
use std::io;
use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};
use std::thread::{self, JoinHandle};

use super::{Workers, joined};

/// Turns each job `J` into a result `R` with the help of a state `S`, in the order of sending.
pub struct Lane<S, J, R = ()>(Runner<S, J, R>);

enum Runner<S, J, R> {
    Inline { state: S, step: fn(&mut S, J) -> R, results: VecDeque<R> },
    Thread { jobs: SyncSender<J>, results: Receiver<R>, thread: JoinHandle<S> },
}

impl Workers {
    /// Starts a lane in which up to `backlog` jobs can wait. Dropping it ends its thread.
    pub fn lane<S: Send + 'static, J: Send + 'static, R: Send + 'static>(
        self,
        backlog: usize,
        mut state: S,
        step: fn(&mut S, J) -> R,
    ) -> io::Result<Lane<S, J, R>> {
        if self == Self::INLINE {
            return Ok(Lane(Runner::Inline { state, step, results: VecDeque::new() }));
        }
        let (jobs, inbox) = sync_channel(backlog);
        let (outbox, results) = channel();
        let thread = thread::Builder::new().spawn(move || {
            inbox.iter().for_each(|job| _ = outbox.send(step(&mut state, job)));
            state
        })?;
        Ok(Lane(Runner::Thread { jobs, results, thread }))
    }
}

impl<S, J, R> Lane<S, J, R> {
    /// Adds a job, once there is room for it.
    pub fn send(&mut self, job: J) {
        match &mut self.0 {
            Runner::Inline { state, step, results } => results.push_back(step(state, job)),
            // The thread ends early only by panicking, which `receive` and `finish` pass on.
            Runner::Thread { jobs, .. } => _ = jobs.send(job),
        }
    }

    /// Waits for the result of the oldest job. One must have been sent.
    pub fn receive(&mut self) -> io::Result<R> {
        match &mut self.0 {
            Runner::Inline { results, .. } => results.pop_front(),
            Runner::Thread { results, .. } => results.recv().ok(),
        }
        .ok_or_else(|| io::Error::other("a worker ended without a result"))
    }

    /// The state after the last job.
    pub fn finish(self) -> S {
        match self.0 {
            Runner::Inline { state, .. } => state,
            Runner::Thread { jobs, thread, .. } => {
                drop(jobs);
                joined(thread.join())
            }
        }
    }
}

#[test]
fn jobs_are_done_in_order() {
    for workers in [Workers::INLINE, Workers::new(2)] {
        let add = |sum: &mut u32, term| std::mem::replace(sum, *sum + term);
        let mut lane = workers.lane(1, 0, add).unwrap();
        (1..=4).for_each(|term| lane.send(term));
        assert_eq!([(); 4].map(|()| lane.receive().unwrap()), [0, 1, 3, 6]);
        assert_eq!(lane.finish(), 10);
    }
}
