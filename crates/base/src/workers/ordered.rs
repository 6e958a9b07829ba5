//! Many jobs side by side, with their results in order.

use std::collections::BTreeMap;
use std::sync::{Mutex, mpsc};
use std::thread;

use super::Workers;

/// A job may recurse, as through archives a hundred deep.
const STACK_BYTES: usize = 4 << 20;

impl Workers {
    /// Does `work` on each job, and has this thread `deliver` the results in the jobs' order.
    ///
    /// Once a delivery fails, the workers stop taking jobs.
    pub fn in_order<J: Send, R: Send, E>(
        self,
        jobs: impl IntoIterator<Item = J, IntoIter: ExactSizeIterator + Send>,
        work: impl Fn(J) -> R + Sync,
        mut deliver: impl FnMut(R) -> Result<(), E>,
    ) -> Result<(), E> {
        let jobs = jobs.into_iter();
        let workers = self.at_most(jobs.len());
        if workers == Self::INLINE {
            return jobs.map(work).try_for_each(deliver);
        }
        let queue = Mutex::new(jobs.enumerate());
        let next_job = || queue.lock().ok()?.next();
        thread::scope(|scope| {
            // Leaving early drops the receiver, which stops the workers.
            let (sender, results) = mpsc::channel();
            for sender in std::iter::repeat_n(sender, workers.count()) {
                let next_job = &next_job;
                let work = &work;
                _ = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || {
                    std::iter::from_fn(next_job)
                        .try_for_each(|(index, job)| sender.send((index, work(job))).ok())
                });
            }
            let mut waiting = BTreeMap::new();
            let mut next = 0;
            for (index, result) in results {
                waiting.insert(index, result);
                while let Some(result) = waiting.remove(&next) {
                    deliver(result)?;
                    next += 1;
                }
            }
            // Jobs are left only if no thread could be started.
            std::iter::from_fn(next_job).try_for_each(|(_, job)| deliver(work(job)))
        })
    }
}

#[test]
fn results_come_in_order_until_a_delivery_fails() {
    for workers in [Workers::INLINE, Workers::new(4)] {
        let mut seen = Vec::new();
        let deliver = |double| (double < 100).then(|| seen.push(double)).ok_or(double);
        assert_eq!(workers.in_order(0..99_u32, |number| 2 * number, deliver), Err(100));
        assert!(seen.into_iter().eq((0..100).step_by(2)));
    }
}
