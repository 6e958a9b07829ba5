//! A NEFF with its programs in memory.

pub(crate) mod arithmetic;
mod block;
mod budget;
pub(crate) mod control;
pub(crate) mod core;
pub(crate) mod functions;
mod held;
mod lower;
pub(crate) mod movement;
pub(crate) mod operand;
pub(crate) mod partition_map;
mod program;
pub(crate) mod step;
pub(crate) mod strided;
pub(crate) mod transfer;
pub(crate) mod variables;

use std::collections::HashMap;
use std::fmt;
use std::io::{self, Read};

use self::budget::Purpose;
use self::held::Held;
pub use self::held::Room;
pub use self::program::Program;
pub use self::transfer::Transfers;
use crate::debug::GraphListing;
use crate::isa::Isa;
use crate::observed::Observed;
use crate::survey::Survey;
use crate::{Engine, Error, Finding, Header, Limits, Neff, Role, Subgraph, read};

/// A NEFF after one pass that also kept its programs, DMA blocks and debug data, but no constant.
///
/// ```
/// # let mut core = neff::SubgraphBuilder::default();
/// # core.output("y", "uint8", &[1]);
/// # core.program(neff::Engine::Sp, neff::isa::Isa::NeuronCore.assemble("NOP", &[])?.1);
/// # let file = neff::Builder::new(neff::Target::Cayman).subgraph(core).build()?;
/// let executable = neff::Executable::read(&file[..], &neff::Limits::default())?;
/// for program in executable.programs(false)? {
///     let sources = program.source_map();
///     for slot in 0..program.slot_count() {
///         println!("{program}: {} {:?}", program.instruction(slot), sources.origin(slot).source);
///     }
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Executable {
    /// All that [`Neff::read_observed`] gives, however little else could be kept.
    pub neff: Neff,
    members: HashMap<String, Vec<u8>>,
    constants: HashMap<String, Vec<u8>>,
    /// The first member that is needed and did not fit.
    left_out: Option<String>,
    limits: Limits,
}

impl Executable {
    /// Reads a file leniently: only an unusable header or a failing source is an `Err`.
    pub fn read(source: impl Read, limits: &Limits) -> Result<Self, Error> {
        Self::read_with_constants(source, limits, 0)
    }

    /// Also keeps constants and activation tables, while they fit in `constant_bytes`.
    pub fn read_with_constants(
        mut source: impl Read,
        limits: &Limits,
        constant_bytes: u64,
    ) -> Result<Self, Error> {
        let room = Room { programs: u64::MAX, constants: constant_bytes };
        Self::read_within(&mut source, limits, room, true)
    }

    /// Keeps only what fits in both `room` and the memory limit. Without `digests` it is quicker,
    /// and has no fingerprint.
    pub fn read_within(
        source: &mut dyn Read,
        limits: &Limits,
        room: Room,
        digests: bool,
    ) -> Result<Self, Error> {
        let mut survey = Survey::new(limits);
        survey.digests = digests;
        // The room for programs depends on the file's size, which its header gives.
        let mut start = Vec::new();
        source.take(Header::BYTES as u64).read_to_end(&mut start)?;
        let stored_bytes = Header::parse(&start).map_or(0, |header| header.data_size);
        let source = start.as_slice().chain(source);
        let programs = room.programs.min(Purpose::Listing.allowance(limits, stored_bytes));

        let mut held = Held::new(Room { programs, ..room }, limits);
        let keeps_constants = held.keeps_constants();
        let container = read::members(source, limits, |member| {
            let name = member.name.clone();
            let size = member.size;
            let mut sample = Vec::new();
            member.take(Held::SAMPLE_BYTES).read_to_end(&mut sample)?;
            let mut kept = held.admit(&name, size, &sample);
            let is_kept = kept.is_some();
            let keep = |bytes: &[u8]| kept.iter_mut().for_each(|kept| kept.extend(bytes));
            let mut data = Observed { source: sample.as_slice().chain(member), observe: keep };
            survey.add(&name, size, &mut data)?;
            // Without digests, the survey reads only the start of a constant.
            if is_kept {
                io::copy(&mut data, &mut io::sink())?;
            }
            Ok::<_, Error>(())
        })?;

        let neff = Neff::join(container, survey);
        let mut members = HashMap::new();
        let mut constants = HashMap::new();
        let mut left_out = None;
        for (name, _, role) in neff.model.roles() {
            let is_needed = matches!(role, Role::Code(_) | Role::Dma(_) | Role::Debug);
            match held.members.remove_entry(name) {
                Some(member) if is_needed || role == Role::Metadata => members.extend([member]),
                Some(member) if matches!(role, Role::Constant | Role::Table) && keeps_constants => {
                    constants.extend([member]);
                }
                None if is_needed => _ = left_out.get_or_insert_with(|| name.to_owned()),
                _ => {}
            }
        }
        Ok(Self { neff, members, constants, left_out, limits: *limits })
    }

    /// Fails if the container is damaged, no subgraph can be read, or a limit kept a manifest from
    /// being read.
    pub fn check(&self) -> Result<(), Error> {
        let Neff { container, model } = &self.neff;
        let damage = container.findings.iter().find(|finding| finding.is_error());
        let is_fatal = |finding: &&Finding| model.subgraphs.is_empty() || finding.is_limit();
        let fault = damage.or_else(|| model.findings.iter().find(is_fatal));
        fault.map_or(Ok(()), |finding| Err(finding.clone().into()))
    }

    /// Whether there was room for every program, DMA list, and piece of debug data or metadata.
    pub fn holds_all_but_constants(&self) -> bool {
        let mut members = self.neff.model.roles().into_iter();
        self.left_out.is_none()
            && members
                .all(|(name, _, role)| role != Role::Metadata || self.members.contains_key(name))
    }

    /// The bytes of a program, an engine's JSON, debug data or the compiler's metadata, if they fit.
    pub fn member(&self, name: &str) -> Option<&[u8]> {
        self.members.get(name).map(Vec::as_slice)
    }

    /// What its debug data keeps of the XLA graph that it was compiled from.
    pub fn graph_listing(&self) -> Option<GraphListing<'_>> {
        GraphListing::among(&self.members)
    }

    /// Each engine's program, in load order. With `short_sp`, those of SP have 8-byte slots.
    ///
    /// Fails as [`Executable::check`] does, or if the memory limit leaves no room for all of them
    /// and for their source maps and [`Transfers`].
    pub fn programs(&self, short_sp: bool) -> Result<Vec<Program<'_>>, Error> {
        self.check()?;
        self.room_to_list()?;
        let subgraphs = self.neff.model.subgraphs.iter();
        Ok(subgraphs.flat_map(|subgraph| self.programs_of(subgraph, short_sp)).collect())
    }

    pub(crate) fn programs_of<'a>(
        &'a self,
        subgraph: &'a Subgraph,
        short_sp: bool,
    ) -> impl Iterator<Item = Program<'a>> {
        subgraph.engines.iter().filter_map(move |entry| {
            let member = entry.program.as_deref()?;
            let is_short = short_sp && entry.engine == Engine::Sp;
            let isa = if is_short { Isa::ShortSp } else { Isa::of(subgraph.target) };
            let bytes = self.member(member)?;
            let members = &self.members;
            Some(Program { subgraph, entry, member, isa, bytes, members })
        })
    }
}

impl fmt::Debug for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Executable").field("neff", &self.neff).finish_non_exhaustive()
    }
}
