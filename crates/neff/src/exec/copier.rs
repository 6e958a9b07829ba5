//! Copies out of a memory, into one and between two. A crew shares out what is large.

use base::Crew;

use super::memory::{Budget, LONG_RUN_BYTES, Memory, PAGE_BYTES, Pages, View, narrow};
use super::{Error, band};
use crate::executable::strided::Strided;

/// Copying so many takes about as long as computing one element.
const BYTES_IN_A_STEP: u64 = 4;

#[derive(Clone, Copy)]
pub struct Copier<'a> {
    pub crew: &'a Crew,
    pub budget: &'a Budget,
}

impl Copier<'_> {
    /// Appends the bytes to `stream`.
    pub fn gather(self, memory: View<'_>, bytes: &Strided, stream: &mut Vec<u8>) {
        let members = self.members(bytes);
        if members == 1 {
            return memory.gather(bytes, stream);
        }
        let start = stream.len();
        stream.resize(start + bytes.bytes() as usize, 0);
        let mut rest = &mut stream[start..];
        let shares = bytes
            .shares(members)
            .into_iter()
            .map(|share| (rest.split_off_mut(..share.bytes() as usize).unwrap_or_default(), share));
        self.crew.map(shares, |(mut room, share)| {
            memory.rows(&share, |row| {
                room.split_off_mut(..row.len()).unwrap_or_default().copy_from_slice(row);
            });
        });
    }

    /// `stream` has exactly as many bytes.
    pub fn scatter(
        self,
        stream: &[u8],
        memory: &mut Memory<'_>,
        to: &Strided,
    ) -> Result<(), Error> {
        if self.members(to) == 1 {
            return memory.scatter(to, stream, self.budget);
        }
        self.write_shares(memory, to, |pages, share, position| {
            pages.scatter(share, &stream[position as usize..], self.budget)
        })
    }

    /// Whether [`Copier::copy`] is quicker than gathering a stream and scattering it.
    pub fn has_long_runs(bytes: &Strided) -> bool {
        bytes.merged().run >= LONG_RUN_BYTES as u64
    }

    /// Both sides have as many bytes.
    pub fn copy(
        self,
        (source, from): (View<'_>, &Strided),
        (memory, to): (&mut Memory<'_>, &Strided),
    ) -> Result<(), Error> {
        let length = from.merged().run;
        let mut starts = Vec::new();
        from.each_run(|run| starts.push(run.start as u64));
        // From a place in the stream to the end of its run or of its page.
        let piece_at = |position: u64| {
            let rest = source.rest(starts[(position / length) as usize] + position % length);
            &rest[..rest.len().min(narrow(length - position % length))]
        };
        self.write_shares(memory, to, |pages, share, mut position| {
            let mut outcome = Ok(());
            share.each_run(|mut run| {
                while outcome.is_ok() && !run.is_empty() {
                    let piece = piece_at(position);
                    let count = piece.len().min(narrow((run.end - run.start) as u64));
                    outcome = pages.write_run(run.start as u64, &piece[..count], self.budget);
                    run.start += count as i64;
                    position += count as u64;
                }
            });
            outcome
        })
    }

    /// Gives `write` some of the bytes, their pages and their place in the stream. There is one
    /// share, unless each lies in later pages than the last.
    fn write_shares(
        self,
        memory: &mut Memory<'_>,
        bytes: &Strided,
        write: impl Fn(&mut Pages<'_>, &Strided, u64) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        let mut rest = memory.pages_to(bytes.hull().end, self.budget)?;
        let shares = bytes.shares(self.members(bytes));
        let page_of = |address: i64| address / PAGE_BYTES as i64;
        let hulls = shares.iter().map(Strided::hull);
        if !hulls.is_sorted_by(|one, next| page_of(one.end - 1) < page_of(next.start)) {
            return write(&mut rest, bytes, 0);
        }
        let mut end = 0;
        let parts = shares.iter().map(|share| {
            end += share.bytes();
            (rest.split_off_to(share.hull().end), share, end - share.bytes())
        });
        let outcomes =
            self.crew.map(parts, |(mut pages, share, position)| write(&mut pages, share, position));
        outcomes.into_iter().collect()
    }

    fn members(self, bytes: &Strided) -> usize {
        band::members(self.crew, bytes.bytes() / BYTES_IN_A_STEP)
    }
}

#[test]
fn a_copy_agrees_with_a_gather_and_a_scatter() {
    use super::memory::Blank;

    const SIZE: usize = 40 * PAGE_BYTES;
    let mut random = fastrand::Rng::with_seed(1);
    let initial = Vec::from_iter((0..SIZE / 2 + 7).map(|_| random.u8(..)));
    let source = Memory::new(&initial, Blank::Pattern);
    let budget = &Budget::new(u64::MAX);
    for size in (1..=3).cycle().take(60) {
        let copier = Copier { crew: &base::Workers::new(size).crew(), budget };
        // Some overlap, and some go backwards.
        let [from, to] = [(); 2].map(|()| {
            let count = 1_u64 << random.u32(..5);
            let step = random.i64(-3 * PAGE_BYTES as i64..3 * PAGE_BYTES as i64) / count as i64 * 4;
            Strided::new(SIZE as i64 / 2 - 999, 120_000 / count, [(count, step).into()])
        });
        let [mut copied, mut scattered, mut expected] = [(); 3].map(|()| Memory::default());
        copier.copy((source.view(), &from), (&mut copied, &to)).unwrap();

        let [mut shared, mut stream] = [(); 2].map(|()| Vec::new());
        copier.gather(source.view(), &from, &mut shared);
        copier.scatter(&shared, &mut scattered, &to).unwrap();
        source.view().gather(&from, &mut stream);
        expected.scatter(&to, &stream, budget).unwrap();

        let expected = expected.into_bytes(SIZE);
        assert!(copied.into_bytes(SIZE) == expected && scattered.into_bytes(SIZE) == expected);
    }
}
