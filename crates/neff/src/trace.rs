//! The `.ntff` that AWS's profiler writes: a protobuf, and then a tail of images and records.

use crate::image::{Lengths, Slot};
use crate::protobuf::Protobuf;
use crate::{Code, Engine, Finding};

const HEADER_BYTES: usize = 128;
const RECORD_BYTES: usize = 16;
/// Real traces have one or two.
const MAX_CORES: usize = 256;

/// One run of a NEFF on a device.
pub struct Trace<'a> {
    /// 4, 5 or 6.
    pub version: u8,
    /// The NEFF's.
    pub name: &'a str,
    /// The NEFF's. Before version 6 it is cut at its first zero byte.
    pub uuid: &'a [u8],
    /// Such as `trn2.3xlarge`.
    pub instance: &'a str,
    /// Major, minor and patch.
    pub runtime: [u64; 3],
    /// One for each subgraph.
    pub cores: Vec<TracedCore<'a>>,
}

/// What one subgraph did.
pub struct TracedCore<'a> {
    /// Such as `sg00`.
    pub name: &'a str,
    /// From launch to the end of teardown.
    pub picoseconds: u64,
    pub(crate) images: [Option<Loaded<'a>>; Engine::ALL.len()],
    buffers: Vec<(u64, &'a [u8])>,
    clocks: Protobuf<'a>,
}

pub(crate) struct Loaded<'a> {
    pub address: u64,
    pub slots: &'a [Slot],
    patches: Option<Protobuf<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Buffer {
    Instructions = 0,
    Semaphores = 1,
    Packets = 4,
    Throttle = 5,
}

#[derive(Clone, Copy)]
pub(crate) struct Record {
    pub a: u32,
    pub b: u32,
    pub stamp: u64,
}

/// Each unit stamps by its own.
#[derive(Clone, Copy)]
pub(crate) struct Clock {
    origin: i128,
    /// Ticks, and the picoseconds that they make.
    ratio: [u64; 2],
}

impl<'a> Trace<'a> {
    /// By its first 130 bytes. Any version is recognised, so that it can be refused by name.
    pub fn resembles(start: &[u8]) -> bool {
        matches!(start, [3..=15, a, b, c, _, 0, 0, 0, ..] if [a, b, c] != [&0; 3])
            && matches!(start.get(HEADER_BYTES..), Some([0x0A, 1..=0xFF, ..] | [0x12, 1..=32, ..]))
    }

    /// Every offset in it is checked here.
    pub fn parse(file: &'a [u8]) -> Result<Self, Finding> {
        let Some((&[version, ref length @ ..], _)) = file.split_first_chunk::<8>() else {
            return Err(cut(file, "its header", HEADER_BYTES as u64));
        };
        if !(4..=6).contains(&version) {
            let message =
                format!("its first byte is {version}, and a trace's is its version: 4, 5 or 6");
            return Err(Code::TraceVersion.found(message).at_offset(0));
        }
        let length = length.iter().rfold(0, |all, &byte| all << 8 | u64::from(byte));
        let reader = Reader { file, tail: HEADER_BYTES as u64 + length };
        let top =
            reader.message(reader.bytes("its description", HEADER_BYTES as u64, length)?)?;
        let run = reader.child(top, 4)?;

        let mut cores = Vec::new();
        for node in run.delimited(4) {
            for core in reader.message(node)?.delimited(1) {
                if cores.len() == MAX_CORES {
                    return Err(reader.damaged(core, &format!("it has over {MAX_CORES} cores")));
                }
                cores.push(reader.core(reader.message(core)?, top)?);
            }
        }
        if cores.is_empty() {
            return Err(Code::TraceDamaged
                .found("it describes no core")
                .at_offset(HEADER_BYTES as u64));
        }
        let as_text = top.delimited(2).last().and_then(|it| it.split(|&byte| byte == 0).next());
        let uuid = run.delimited(5).last().or(as_text).unwrap_or_default();
        let runtime = reader.child(top, 8)?;
        Ok(Self {
            version,
            name: top.text(1),
            uuid: &uuid[..uuid.len().min(16)],
            instance: top.text(9),
            runtime: [1, 2, 3].map(|tag| runtime.number(tag)),
            cores,
        })
    }

    /// The run's is that of its slowest core.
    pub fn picoseconds(&self) -> u64 {
        self.cores.iter().map(|core| core.picoseconds).max().unwrap_or(0)
    }

    /// A warning, if the device dropped records.
    pub fn loss(&self) -> Option<Finding> {
        const LOST: u32 = 1 << 30;
        let lossy = self
            .cores
            .iter()
            .filter(|it| it.records(Buffer::Semaphores).any(|it| it.a & LOST != 0));
        let names = Vec::from_iter(lossy.map(|core| core.name)).join(", ");
        let message = format!(
            "the device dropped some records of the semaphores of {names}, so the ends of transfers are partly inferred"
        );
        (!names.is_empty()).then(|| Code::TraceLoss.found(message))
    }

    /// That of a subgraph, if this is a trace of the NEFF with that UUID.
    pub fn core(&self, uuid: &[u8; 16], name: &str) -> Result<&TracedCore<'a>, Finding> {
        if !uuid.starts_with(self.uuid) {
            let [traced, own] = [self.uuid, uuid].map(hex::encode);
            return Err(Code::TraceForeign
                .found(format!("it is of the NEFF with UUID {traced}, not of {own}")));
        }
        let core = self.cores.iter().find(|core| core.name == name);
        core.ok_or_else(|| Code::TraceForeign.found(format!("it has no subgraph {name}")))
    }
}

impl TracedCore<'_> {
    /// How the runtime expanded an engine's program of so many slots.
    pub fn lengths(&self, engine: Engine, slots: usize) -> Result<Lengths, Finding> {
        let loaded = self.images[engine as usize].as_ref();
        let lengths = loaded.and_then(|Loaded { slots: image, patches, .. }| {
            let rows = patches.iter().flat_map(|table| table.delimited(2));
            Lengths::of_patches(
                rows.map(|row| [1, 2, 3].map(|tag| Protobuf(row).number(tag))),
                slots,
                image.len(),
            )
        });
        let message = || {
            format!("its image of {} {engine} is not that of a program of {slots} slots", self.name)
        };
        lengths.ok_or_else(|| Code::TraceForeign.found(message()))
    }

    /// Of all kinds.
    pub fn record_count(&self) -> usize {
        self.buffers.iter().map(|(_, bytes)| bytes.len() / RECORD_BYTES).sum()
    }

    pub(crate) fn records(&self, kind: Buffer) -> impl Iterator<Item = Record> {
        let buffers = self.buffers.iter().filter(move |it| it.0 == kind as u64);
        buffers.flat_map(|(_, bytes)| bytes.as_chunks::<RECORD_BYTES>().0).map(|&bytes| {
            let all = u128::from_le_bytes(bytes);
            Record { a: all as u32, b: (all >> 32) as u32, stamp: (all >> 64) as u64 }
        })
    }

    pub(crate) fn engine_clock(&self, engine: Engine) -> Clock {
        // DVE comes before POOL here, unlike everywhere else.
        self.clock([1, 2, 4, 3, 5][engine as usize], 0)
    }

    pub(crate) fn semaphore_clock(&self) -> Clock {
        self.clock(6, 0)
    }

    pub(crate) fn dma_clock(&self, dma_engine: usize) -> Clock {
        self.clock(8, dma_engine)
    }

    fn clock(&self, tag: u64, index: usize) -> Clock {
        let clock = Protobuf(self.clocks.delimited(tag).nth(index).unwrap_or_default());
        Clock { origin: clock.number(1).into(), ratio: [2, 3].map(|tag| clock.number(tag).max(1)) }
    }
}

impl Record {
    pub const KINDS: usize = 32;

    pub fn kind(self) -> usize {
        (self.a >> 24) as usize % Self::KINDS
    }
}

impl Clock {
    pub fn picoseconds(self, record: Record) -> i128 {
        let [ticks, picoseconds] = self.ratio.map(i128::from);
        (i128::from(record.stamp) - self.origin).saturating_mul(picoseconds) / ticks
    }
}

struct Reader<'a> {
    file: &'a [u8],
    tail: u64,
}

fn cut(file: &[u8], what: &str, end: u64) -> Finding {
    let message = format!("the trace ends here, but {what} goes on to byte {end}");
    Code::TraceDamaged.found(message).at_offset(file.len() as u64)
}

impl<'a> Reader<'a> {
    fn bytes(&self, what: &str, start: u64, length: u64) -> Result<&'a [u8], Finding> {
        let end = start.saturating_add(length);
        let range = usize::try_from(start).ok().zip(usize::try_from(end).ok());
        range
            .and_then(|(start, end)| self.file.get(start..end))
            .ok_or_else(|| cut(self.file, what, end))
    }

    /// By the fields that have its offset and its length.
    fn in_tail(
        &self,
        what: &str,
        entry: Protobuf<'_>,
        tags: [u64; 2],
    ) -> Result<&'a [u8], Finding> {
        self.bytes(what, self.tail.saturating_add(entry.number(tags[0])), entry.number(tags[1]))
    }

    fn damaged(&self, part: &[u8], message: &str) -> Finding {
        let offset = part.as_ptr().addr().saturating_sub(self.file.as_ptr().addr());
        Code::TraceDamaged.found(message).at_offset(offset as u64)
    }

    fn message(&self, bytes: &'a [u8]) -> Result<Protobuf<'a>, Finding> {
        let message = Some(Protobuf(bytes)).filter(|it| it.is_whole());
        message.ok_or_else(|| {
            self.damaged(bytes, "the protobuf message that starts here is not whole")
        })
    }

    fn child(&self, parent: Protobuf<'a>, tag: u64) -> Result<Protobuf<'a>, Finding> {
        self.message(parent.delimited(tag).last().unwrap_or_default())
    }

    fn core(&self, core: Protobuf<'a>, top: Protobuf<'a>) -> Result<TracedCore<'a>, Finding> {
        let mut images = [const { None }; Engine::ALL.len()];
        for image in core.delimited(4) {
            let (image, engine) = (self.message(image)?, Protobuf(image).number(1));
            let bytes = image
                .delimited(3)
                .last()
                .map_or_else(|| self.in_tail("an image", image, [7, 8]), Ok)?;
            let patches = core.delimited(5).find(|table| Protobuf(table).number(1) == engine);
            let patches = patches.map(|table| self.message(table)).transpose()?;
            let place = images.get_mut(engine as usize).filter(|place| place.is_none());
            *place.ok_or_else(|| {
                self.damaged(image.0, "this image is of no engine that lacks one")
            })? = Some(Loaded { address: image.number(2), slots: bytes.as_chunks().0, patches });
        }

        // Version 6 lists the buffers of all cores together, and those of other units among them.
        let is_own =
            |it: &&[u8]| Protobuf(it).number(7) == core.number(3) && Protobuf(it).number(3) != 2;
        let (mut buffers, mut total) = (Vec::new(), 0);
        for buffer in core.delimited(6).chain(top.delimited(16).filter(is_own)) {
            let bytes = self.in_tail("a buffer of records", self.message(buffer)?, [5, 6])?;
            total += bytes.len();
            if total > self.file.len() {
                return Err(self.damaged(buffer, "this buffer overlaps the others"));
            }
            buffers.push((Protobuf(buffer).number(1), bytes));
        }
        let (name, picoseconds, clocks) = (core.text(1), core.number(14), self.child(core, 10)?);
        Ok(TracedCore { name, picoseconds, images, buffers, clocks })
    }
}
