//! What a transfer moves, in which pieces, and how long the DMA engines take over it.

use std::fmt;

use serde::Serialize;

use super::chip::{Chip, DMA_ENGINES};
use crate::executable::movement::{Base, Movement, Operation, Side};
use crate::executable::operand::OnChip;
use crate::executable::step::Action;
use crate::executable::variables::{Content, Placed};
use crate::{Core, Position};

/// In nanoseconds: any piece, a small one from HBM to HBM, and what a transpose adds.
const LEAST_PIECE: f64 = 2.0;
const SMALL_HBM_PIECE: f64 = 100.0;
const TRANSPOSE: f64 = 1500.0;
const SMALL_PIECE_BYTES: u64 = 64;

/// All the descriptors of one transfer.
#[derive(Clone, Copy)]
pub struct Traffic<'a> {
    /// Where its first descriptor reads.
    pub from: End<'a>,
    /// Where that writes.
    pub to: End<'a>,
    /// Of the wider side, for a cast.
    pub bytes: u64,
    /// Innermost runs, of the side that has the shorter ones.
    pub pieces: u64,
    /// The nanoseconds that the DMA engines take.
    pub service: f64,
    /// The part of those that larger pieces would save.
    pub lost_to_pieces: f64,
    /// The fewest of the 16 that share one of its descriptors.
    pub engines: u64,
}

/// One side's variable.
#[derive(Clone, Copy)]
pub struct End<'a> {
    /// As in `def.json`.
    pub name: &'a str,
    /// Its length, if that is known.
    pub bytes: u64,
    /// What it is.
    pub store: Store,
}

/// What a variable is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Store {
    /// The state buffer.
    Sbuf,
    /// An input, an output or a constant, in HBM.
    Tensor,
    /// A temporary, in HBM.
    Scratch,
}

/// One descriptor, as a listing shows it.
#[derive(Serialize)]
pub struct Route<'a> {
    /// Its first source.
    pub from: Walk<'a>,
    /// Its destination.
    pub to: Walk<'a>,
    /// The length of each piece.
    pub piece_bytes: u64,
    /// How many there are.
    pub pieces: u64,
}

/// The bytes of one side.
#[derive(Serialize)]
pub struct Walk<'a> {
    /// The variable.
    pub name: &'a str,
    /// `None` where a register or data gives it.
    pub offset: Option<i64>,
    /// Counts and steps in bytes, innermost first. The first is a run of single bytes.
    pub dimensions: Vec<(u64, i64)>,
}

/// As an operand is written in assembly, but in bytes.
impl fmt::Display for Walk<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.offset {
            Some(offset) => write!(f, "{}+{offset:#x}", self.name)?,
            None => write!(f, "{}+?", self.name)?,
        }
        for (index, (count, step)) in self.dimensions.iter().enumerate() {
            write!(f, "{}{count}*{step}", if index == 0 { '[' } else { ',' })?;
        }
        f.write_str("]")
    }
}

impl<'a> Core<'a> {
    /// The descriptors of the transfer that a slot starts, and the semaphore that its end raises.
    pub fn routes(&self, at: Position) -> Option<(Vec<Route<'a>>, Option<u8>)> {
        let (_, done) = self.sync(at).ok()?.transfer?;
        let Action::Move(movements) = self.action(at).ok()? else { return None };
        let walk = |side: &Side| Walk {
            name: self.end(side).name,
            offset: matches!(side.base, Base::Variable(_)).then_some(side.bytes.start),
            dimensions: [(side.bytes.run, 1)]
                .into_iter()
                .chain(
                    side.bytes
                        .dimensions
                        .iter()
                        .filter(|it| it.count != 1)
                        .map(|it| (it.count, it.step)),
                )
                .collect(),
        };
        let route = |it: &Movement| {
            let (pieces, piece_bytes) = cut(&it.sources[0], &it.destination);
            Route { from: walk(&it.sources[0]), to: walk(&it.destination), piece_bytes, pieces }
        };
        Some((movements.iter().map(route).collect(), done.map(|it| it.semaphore)))
    }

    fn end(&self, side: &Side) -> End<'a> {
        let (Base::Variable(variable)
        | Base::Register { variable, .. }
        | Base::Indices { variable, .. }) = side.base
        else {
            return End { name: "computed addresses", bytes: u64::MAX, store: Store::Tensor };
        };
        let Placed { name, buffer, bytes, .. } = self.variables.placed(variable);
        let store = match self.variables.buffers[buffer].content {
            _ if buffer == OnChip::Sbuf.buffer() => Store::Sbuf,
            Content::Blank => Store::Scratch,
            _ => Store::Tensor,
        };
        End { name, bytes, store }
    }
}

impl<'a> Traffic<'a> {
    /// `None` for a block with no descriptor.
    pub(super) fn of(core: &Core<'a>, movements: &[Movement], chip: &Chip) -> Option<Self> {
        let [from, to] =
            movements.first().map(|it| [&it.sources[0], &it.destination].map(|it| core.end(it)))?;
        let mut all = Self {
            from,
            to,
            bytes: 0,
            pieces: 0,
            service: 0.0,
            lost_to_pieces: 0.0,
            engines: DMA_ENGINES,
        };
        for Movement { sources, destination, .. } in movements {
            for source in sources {
                let (pieces, piece_bytes) = cut(source, destination);
                let stores = [source, destination].map(|side| core.end(side).store);
                let engines = engines(source, stores[0]).max(engines(destination, stores[1]));
                let is_small_write =
                    !stores.contains(&Store::Sbuf) && piece_bytes < SMALL_PIECE_BYTES;
                let moving = piece_bytes as f64 / chip.bytes_per_ns;
                let each = moving.max(if is_small_write { SMALL_HBM_PIECE } else { LEAST_PIECE });
                all.bytes = all.bytes.saturating_add(pieces.saturating_mul(piece_bytes));
                all.pieces = all.pieces.saturating_add(pieces);
                all.service += pieces as f64 * each / engines as f64;
                all.lost_to_pieces += pieces as f64 * (each - moving) / engines as f64;
                all.engines = all.engines.min(engines);
            }
        }
        if movements.iter().any(|it| matches!(it.operation, Operation::Transpose { .. })) {
            all.service += TRANSPOSE;
        }
        Some(all)
    }

    /// From HBM to SBUF.
    pub fn is_load(&self) -> bool {
        self.from.store != Store::Sbuf && self.to.store == Store::Sbuf
    }

    /// What it reads from HBM and writes there.
    pub fn hbm_bytes(&self) -> u64 {
        let sides = [self.from, self.to].iter().filter(|it| it.store != Store::Sbuf).count();
        self.bytes.saturating_mul(sides as u64)
    }
}

/// How many pieces there are, and their length.
fn cut(source: &Side, destination: &Side) -> (u64, u64) {
    let sides = [&source.bytes, &destination.bytes];
    let pieces = sides[0].pieces().max(sides[1].pieces());
    (pieces, sides[0].bytes().max(sides[1].bytes()) / pieces.max(1))
}

/// The outermost dimension is split evenly. In SBUF that is the partitions, wherever it is listed.
fn engines(side: &Side, store: Store) -> u64 {
    let mut dimensions = side.bytes.dimensions.iter().rev().filter(|it| it.count > 1);
    let partitions =
        dimensions.clone().find(|it| store == Store::Sbuf && it.step >= OnChip::Sbuf.stride());
    let rows = partitions.or(dimensions.next()).map_or(1, |it| it.count);
    (1..=DMA_ENGINES).rfind(|&engines| rows.is_multiple_of(engines)).unwrap_or(1)
}
