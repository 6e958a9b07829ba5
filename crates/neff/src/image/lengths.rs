//! How many slots the runtime adds to a program, as a trace shows or as its version is known to.

use std::iter;

use super::{Change, Image, SLOT_BYTES};
use crate::isa::opcode;
use crate::{Engine, Program, Target};

/// In slots.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lengths {
    /// Before the program.
    pub preamble: usize,
    /// After it.
    pub postamble: usize,
    /// What each of its slots becomes.
    pub slots: Vec<usize>,
}

/// The preambles and the postambles of PE, ACT, POOL, DVE and SP.
type Frames = [[usize; Engine::ALL.len()]; 2];

const TRN2_2_27: Frames = [[62, 53, 56, 59, 45], [11, 11, 11, 11, 9]];
const TRN2_2_30: Frames = [[66, 56, 61, 66, 49], [11, 11, 11, 11, 9]];
/// With one `in` queue on each of POOL and SP. What a queue adds there is not known.
const TRN1_2_25: Frames = [[50, 43, 59, 49, 49], [61, 61, 68, 61, 58]];

impl Lengths {
    /// Labels and extensions become nothing, and all else stays one slot.
    pub fn plain(program: &Program<'_>) -> Self {
        let vanishing =
            ["PSEUDO_BRANCH_LABEL", "PSEUDO_EXTENSION"].map(|name| program.isa.opcode(name));
        let opcodes = program.bytes.as_chunks::<64>().0.iter().map(|slot| slot[0]);
        Self {
            slots: opcodes.map(|opcode| usize::from(!vanishing.contains(&Some(opcode)))).collect(),
            ..Self::default()
        }
    }

    /// `None` unless a trace has shown this runtime, given as major and minor, with such a program.
    pub fn of_runtime(program: &Program<'_>, runtime: [u64; 2]) -> Option<Self> {
        let engine = program.entry.engine;
        let subgraph = program.subgraph;
        let owned = subgraph
            .definition
            .dma_queue
            .values()
            .filter(|queue| queue.owner.as_deref() == Some(engine.key()));
        let queues =
            |kind| owned.clone().filter(|queue| queue.type_name.as_deref() == Some(kind)).count();
        let inputs = queues("in");
        let data = queues("data");
        let opcodes = Vec::from_iter(program.bytes.as_chunks::<64>().0.iter().map(|slot| slot[0]));
        let has = |name| {
            usize::from(program.isa.opcode(name).is_some_and(|opcode| opcodes.contains(&opcode)))
        };
        let table = has("ACTIVATION_TABLE_LOAD");

        let (frames, before, after) = match (subgraph.target?, runtime) {
            (Target::Cayman, [2, 27]) => {
                (TRN2_2_27, 13 * inputs + 14 * data + 6 * table, inputs + 2 * data)
            }
            (Target::Cayman, [2, 30]) => {
                let first = usize::from(subgraph.name == "sg00");
                (TRN2_2_30, first + 13 * inputs + 15 * data + 10 * table, inputs + 3 * data)
            }
            (Target::Sunda, [2, 25])
                if data + table == 0
                    && inputs == usize::from(matches!(engine, Engine::Pool | Engine::Sp)) =>
            {
                (TRN1_2_25, 0, 0)
            }
            _ => return None,
        };
        let mut slots = Self::plain(program).slots;
        let trigger = program.isa.opcode("PSEUDO_DMA_TRIGGER");
        for (index, (length, &own)) in slots.iter_mut().zip(&opcodes).enumerate() {
            // A MOVE loads the bound that an extension gives.
            let is_bounded =
                own == opcode::DMA_DIRECT && opcodes.get(index + 1) == Some(&opcode::EXTENSION);
            *length += usize::from(is_bounded || Some(own) == trigger && runtime == [2, 30]);
        }
        let [preamble, postamble] = frames.map(|lengths| lengths[engine as usize]);
        Some(Self { preamble: preamble + before, postamble: postamble + after, slots })
    }

    /// From a trace's rows of offset, count and change, which name no section. `None` unless they
    /// lead from a program of `slots` to an image of `image_slots`.
    pub(crate) fn of_patches(
        rows: impl Iterator<Item = [u64; 3]>,
        slots: usize,
        image_slots: usize,
    ) -> Option<Self> {
        const INSERT: u64 = Change::Insert as u64;
        const DELETE: u64 = Change::Delete as u64;
        let mut rows = rows.filter(|[_, _, kind]| [INSERT, DELETE].contains(kind)).peekable();
        let mut take = |at: usize, change: u64| {
            let is_here =
                |&[offset, _, kind]: &[u64; 3]| offset == at as u64 * SLOT_BYTES && kind == change;
            let [_, count, _] = rows.next_if(is_here)?;
            Some(count.min(image_slots as u64) as usize)
        };
        let mut at = 0;
        while let Some(count) = take(at, INSERT)
            && at <= image_slots
        {
            at += count;
        }
        let preamble = at;
        let mut lengths = Vec::with_capacity(slots);
        while lengths.len() < slots && at <= image_slots {
            let length = take(at, DELETE).map_or_else(|| 1 + take(at, INSERT).unwrap_or(0), |_| 0);
            lengths.push(length);
            at += length;
        }
        let main_end = at;
        while let Some(count) = take(at, INSERT)
            && at <= image_slots
        {
            at += count;
        }
        (at == image_slots).then_some(Self { preamble, postamble: at - main_end, slots: lengths })
    }

    /// For each slot of the image before its postamble, that of the program.
    pub(crate) fn sources(&self) -> Vec<Option<usize>> {
        let main = self
            .slots
            .iter()
            .enumerate()
            .flat_map(|(slot, &count)| iter::repeat_n(Some(slot), count));
        iter::repeat_n(None, self.preamble).chain(main).collect()
    }

    /// Only the lengths are known, so the added slots are left zero.
    pub fn image(&self, program: &Program<'_>) -> Image {
        let mut lengths = self.slots.iter().zip(program.bytes.as_chunks::<64>().0);
        let blank = |count| vec![[0; 64]; count];
        // The slot that begins a function is not asked about.
        let expand = |slot: &[u8; 64]| {
            let own = lengths.find(|(_, slot)| slot[0] != opcode::FUNCTION_BEGIN);
            vec![*slot; own.map_or(1, |(&length, _)| length)]
        };
        Image::assemble(
            program.bytes.as_chunks().0,
            &blank(self.preamble),
            &blank(self.postamble),
            expand,
        )
    }
}
