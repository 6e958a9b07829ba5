//! Memory that is allocated as it is written.

use std::sync::atomic::{AtomicU64, Ordering};

use super::Error;
use super::row::Row;
use crate::executable::strided::{Strided, walk};

pub const PAGE_BYTES: usize = 32 << 10;
/// Such runs are not worth joining.
pub const LONG_RUN_BYTES: usize = 128;

/// What memory holds until it is written.
#[derive(Clone, Copy, Default)]
pub enum Blank {
    /// Every float type reads this as NaN.
    #[default]
    Ones,
    Zeros,
    /// A small positive number in every float type, and a large one in every integer type.
    Pattern,
}

impl Blank {
    pub const fn byte(self) -> u8 {
        match self {
            Self::Ones => 0xFF,
            Self::Zeros => 0,
            Self::Pattern => 0x41,
        }
    }

    pub fn float(self) -> f32 {
        f32::from_le_bytes([self.byte(); 4])
    }

    fn page(self) -> &'static [u8; PAGE_BYTES] {
        match self {
            Self::Ones => const { &[Self::Ones.byte(); _] },
            Self::Zeros => const { &[Self::Zeros.byte(); _] },
            Self::Pattern => const { &[Self::Pattern.byte(); _] },
        }
    }
}

/// Aligned as the banks of PSUM are, so that no vector of sums lies in two cache lines.
#[derive(Clone)]
#[repr(align(64))]
struct PageBytes([u8; PAGE_BYTES]);

impl PageBytes {
    /// Kept out of line, so that finding a page stays small.
    #[inline(never)]
    fn new(initial: &[u8], blank: Blank) -> Box<Self> {
        let mut page = Box::new(Self([blank.byte(); _]));
        page.0[..initial.len()].copy_from_slice(initial);
        page
    }
}

type Page = Option<Box<PageBytes>>;
/// What the list of pages takes for each, on the widest host.
const ENTRY_BYTES: u64 = 8;

/// What all memories of a run may still take.
pub struct Budget {
    limit: u64,
    used: AtomicU64,
}

impl Budget {
    pub fn new(limit: u64) -> Self {
        Self { limit, used: AtomicU64::new(0) }
    }

    pub fn take(&self, bytes: u64) -> Result<(), Error> {
        let used = self.used.fetch_add(bytes, Ordering::Relaxed).saturating_add(bytes);
        match self.limit {
            limit if used <= limit => Ok(()),
            limit => Err(Error::Memory(format!(
                "the program writes more memory than the simulator's limit of {limit} bytes"
            ))),
        }
    }
}

/// The caller keeps every address within the buffer that this stands for.
#[derive(Default)]
pub struct Memory<'a> {
    /// What it holds where it has no page.
    initial: &'a [u8],
    /// What it holds after that.
    blank: Blank,
    pages: Vec<Page>,
}

/// A page's index, and the offset in it. A buffer can be larger than a 32-bit host's addresses; an
/// index that such a host cannot hold is that of no page.
fn split(address: u64) -> (usize, usize) {
    (narrow(address / PAGE_BYTES as u64), (address % PAGE_BYTES as u64) as usize)
}

pub fn narrow(value: u64) -> usize {
    usize::try_from(value).unwrap_or(usize::MAX)
}

impl<'a> Memory<'a> {
    pub fn new(initial: &'a [u8], blank: Blank) -> Self {
        Self { initial, blank, pages: Vec::new() }
    }

    pub fn view(&self) -> View<'_> {
        View { first: 0, pages: &self.pages, initial: self.initial, blank: self.blank }
    }

    /// All its pages, of which there are enough to reach `end`.
    pub fn pages_to(&mut self, end: i64, budget: &Budget) -> Result<Pages<'_>, Error> {
        let count = (end as u64).div_ceil(PAGE_BYTES as u64);
        if let Some(more @ 1..) = count.checked_sub(self.pages.len() as u64) {
            budget.take(more * ENTRY_BYTES)?;
            self.pages.resize(narrow(count), None);
        }
        Ok(Pages { first: 0, pages: &mut self.pages, initial: self.initial, blank: self.blank })
    }

    /// The same `length` bytes of `count` pages in a row.
    pub fn across_pages(
        &mut self,
        address: usize,
        length: usize,
        count: usize,
        budget: &Budget,
    ) -> Result<Vec<&mut [u8]>, Error> {
        let mut pages = self.pages_to((address + (count - 1) * PAGE_BYTES + 1) as i64, budget)?;
        for index in (address / PAGE_BYTES..).take(count) {
            if pages.pages[index].is_none() {
                pages.rest_mut((index * PAGE_BYTES) as u64, budget)?;
            }
        }
        let pages = self.pages[address / PAGE_BYTES..][..count].iter_mut().flatten();
        let mut windows = Vec::with_capacity(count);
        windows.extend(pages.map(|page| &mut page.0[address % PAGE_BYTES..][..length]));
        Ok(windows)
    }

    /// `stream` has exactly as many bytes.
    pub fn scatter(
        &mut self,
        bytes: &Strided,
        stream: &[u8],
        budget: &Budget,
    ) -> Result<(), Error> {
        if stream.is_empty() {
            return Ok(());
        }
        self.pages_to(bytes.hull().end, budget)?.scatter(bytes, stream, budget)
    }

    pub fn into_bytes(self, length: usize) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(length);
        self.view().read_run(0, length, &mut bytes);
        bytes
    }
}

/// A run of a memory's pages, to read from.
#[derive(Clone, Copy)]
pub struct View<'a> {
    /// The index of the first.
    first: usize,
    pages: &'a [Page],
    /// Those of the whole memory.
    initial: &'a [u8],
    blank: Blank,
}

impl<'a> View<'a> {
    /// From `address` to the end of its page, or of the initial data.
    pub fn rest(&self, address: u64) -> &'a [u8] {
        let (index, offset) = split(address);
        match (self.pages.get(index - self.first), self.initial.get(narrow(address)..)) {
            (Some(Some(page)), _) => &page.0[offset..],
            (_, Some(rest @ [_, ..])) => &rest[..rest.len().min(PAGE_BYTES - offset)],
            _ => &self.blank.page()[offset..],
        }
    }

    fn read_run(&self, mut address: u64, mut length: usize, stream: &mut Vec<u8>) {
        while length > 0 {
            let rest = self.rest(address);
            let count = length.min(rest.len());
            stream.extend_from_slice(&rest[..count]);
            address += count as u64;
            length -= count;
        }
    }

    /// Gives the stream in pieces of whole runs.
    pub fn rows(&self, bytes: &Strided, mut take: impl FnMut(&[u8])) {
        let bytes = bytes.merged();
        let mut gathered = Vec::new();
        let (row, outer) = Row::split(&bytes);
        walk(
            bytes.start,
            outer,
            &mut |start| match self.rest(row.lowest(start)).get(..row.extent) {
                Some(window) if row.count == 1 => take(window),
                Some(window) if row.run >= LONG_RUN_BYTES => {
                    row.places().for_each(|at| take(&window[at..][..row.run]));
                }
                Some(window) => take(row.gather(window, &mut gathered)),
                None => row.addresses(start).for_each(|address| {
                    take(self.rest(address).get(..row.run).unwrap_or_else(|| {
                        gathered.clear();
                        self.read_run(address, row.run, &mut gathered);
                        &gathered
                    }))
                }),
            },
        );
    }

    /// Appends the bytes to `stream`.
    pub fn gather(&self, bytes: &Strided, stream: &mut Vec<u8>) {
        stream.reserve(bytes.bytes() as usize);
        self.rows(bytes, |row| stream.extend_from_slice(row));
    }
}

/// A run of a memory's pages, to write to.
pub struct Pages<'a> {
    /// The index of the first.
    first: usize,
    pages: &'a mut [Page],
    /// Those of the whole memory.
    initial: &'a [u8],
    blank: Blank,
}

impl Pages<'_> {
    pub fn view(&self) -> View<'_> {
        View { first: self.first, pages: self.pages, initial: self.initial, blank: self.blank }
    }

    /// Takes those that have a byte before the address `end`.
    pub fn split_off_to(&mut self, end: i64) -> Self {
        let next = narrow((end as u64).div_ceil(PAGE_BYTES as u64));
        let first = std::mem::replace(&mut self.first, next);
        let pages = self.pages.split_off_mut(..next - first).unwrap_or_default();
        Self { first, pages, ..*self }
    }

    /// From `address` to the end of its page.
    fn rest_mut(&mut self, address: u64, budget: &Budget) -> Result<&mut [u8], Error> {
        let (index, offset) = split(address);
        let page = match &mut self.pages[index - self.first] {
            Some(page) => page,
            absent => {
                budget.take(PAGE_BYTES as u64)?;
                let initial = self.initial.chunks(PAGE_BYTES).nth(index).unwrap_or_default();
                absent.insert(PageBytes::new(initial, self.blank))
            }
        };
        Ok(&mut page.0[offset..])
    }

    pub fn write_run(
        &mut self,
        mut address: u64,
        mut data: &[u8],
        budget: &Budget,
    ) -> Result<(), Error> {
        while !data.is_empty() {
            let rest = self.rest_mut(address, budget)?;
            let (now, later) = data.split_at(data.len().min(rest.len()));
            rest[..now.len()].copy_from_slice(now);
            address += now.len() as u64;
            data = later;
        }
        Ok(())
    }

    pub fn scatter(
        &mut self,
        bytes: &Strided,
        stream: &[u8],
        budget: &Budget,
    ) -> Result<(), Error> {
        let bytes = bytes.merged();
        let (row, outer) = Row::split(&bytes);
        let mut rows = stream.chunks((row.run * row.count).max(1));
        let mut outcome = Ok(());
        let mut write = |start, data: &[u8]| {
            match self.rest_mut(row.lowest(start), budget)?.get_mut(..row.extent) {
                Some(window) => row.scatter(data, window),
                None => {
                    for (address, run) in row.addresses(start).zip(data.chunks(row.run)) {
                        self.write_run(address, run, budget)?;
                    }
                }
            }
            Ok(())
        };
        walk(bytes.start, outer, &mut |start| {
            if outcome.is_ok()
                && let Some(data) = rows.next()
            {
                outcome = write(start, data);
            }
        });
        outcome
    }
}

#[test]
fn paging_agrees_with_a_flat_array() {
    let mut random = fastrand::Rng::with_seed(1);
    let initial = Vec::from_iter((0..3 * PAGE_BYTES + 100).map(|_| random.u8(..)));
    let mut flat = initial.clone();
    flat.resize(8 * PAGE_BYTES, Blank::Ones.byte());
    let mut memory = Memory::new(&initial, Blank::Ones);
    let budget = Budget::new(u64::MAX);
    for round in 0..3000 {
        let start = random.i64(2 << 15..6 << 15);
        let run = random.u64(1..7);
        let mut dimension = |reach: i64| (random.u8(1..6), random.i64(-reach..reach)).into();
        let bytes = Strided::new(start, run, [dimension(9), dimension(7000), dimension(7000)]);
        let mut addresses = Vec::new();
        let mut stream = Vec::new();
        walk(start, &bytes.dimensions, &mut |at| {
            addresses.extend(at as usize..at as usize + run as usize)
        });
        memory.view().gather(&bytes, &mut stream);
        assert_eq!(stream, Vec::from_iter(addresses.iter().map(|&at| flat[at])));
        if round % 500 == 499 || round > 2000 {
            random.fill(&mut stream);
            memory.scatter(&bytes, &stream, &budget).unwrap();
            addresses.iter().zip(&stream).for_each(|(&at, &byte)| flat[at] = byte);
        }
    }
    assert_eq!(memory.into_bytes(flat.len()), flat);
}
