//! A NEFF with its programs and debug data in memory, and what can be said of each slot.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fmt::{self, Write};

use neff::debug::{Origin, SourceMap, Transfer};
use neff::isa::{Instruction, Isa, Reference};
use neff::manifest::Variable;
use neff::{Engine, EngineEntry, Neff, Subgraph};

use crate::open::source::Opened;
use crate::{Context, Error, Finding};

pub struct Loaded {
    pub path: String,
    pub neff: Neff,
    /// Every member but the `.npy` constants.
    pub members: HashMap<String, Vec<u8>>,
}

/// One engine's program, with what explains it. That is decoded when it is first needed.
pub struct Program<'a> {
    pub subgraph: &'a Subgraph,
    pub entry: &'a EngineEntry,
    pub member: &'a str,
    pub isa: Isa,
    pub bytes: &'a [u8],
    members: &'a HashMap<String, Vec<u8>>,
    sources: OnceCell<SourceMap>,
    transfers: OnceCell<HashMap<(String, u32), Transfer>>,
    variables: OnceCell<HashMap<Reference, (&'a String, &'a Variable)>>,
}

impl Loaded {
    /// Refuses a damaged container, or one in which no subgraph can be read.
    pub fn read(file: &mut Opened<'_>, context: &Context) -> Result<Self, Error> {
        let mut members = HashMap::<String, Vec<u8>>::new();
        let neff = Neff::read_observed(&mut *file, &context.limits.neff(), |name, bytes| {
            match members.get_mut(name) {
                Some(kept) => kept.extend_from_slice(bytes),
                None if name.ends_with(".npy") => {}
                None => _ = members.insert(name.into(), bytes.into()),
            }
        })?;
        neff.container.clone().check()?;
        if let Some(finding) =
            neff.model.findings.first().filter(|_| neff.model.subgraphs.is_empty())
        {
            return Err(Finding::from(finding.clone()).into());
        }
        Ok(Self { path: file.path.clone(), neff, members })
    }

    pub fn programs(&self, short_sp: bool) -> impl Iterator<Item = Program<'_>> {
        let subgraphs = self.neff.model.subgraphs.iter();
        let engines = subgraphs
            .flat_map(|subgraph| subgraph.engines.iter().map(move |entry| (subgraph, entry)));
        engines.filter_map(move |(subgraph, entry)| {
            let member = entry.program.as_deref()?;
            let isa = if short_sp && entry.engine == Engine::Sp {
                Isa::ShortSp
            } else {
                Isa::of(subgraph.target)
            };
            let (sources, transfers, variables) = Default::default();
            let (members, bytes) = (&self.members, self.members.get(member)?);
            Some(Program {
                subgraph,
                entry,
                member,
                isa,
                bytes,
                members,
                sources,
                transfers,
                variables,
            })
        })
    }
}

impl<'a> Program<'a> {
    /// Such as `sg00 pe`.
    pub fn title(&self) -> String {
        format!("{} {}", self.subgraph.name, self.entry.engine)
    }

    pub fn slot_count(&self) -> usize {
        self.bytes.len() / self.isa.slot_bytes()
    }

    pub fn instruction(&self, index: usize) -> Instruction<'a> {
        self.isa.instruction(self.bytes, index)
    }

    pub fn origin(&self, index: usize) -> Origin<'_> {
        let sources = self
            .sources
            .get_or_init(|| SourceMap::new(self.subgraph, self.entry.engine, self.members));
        // Records for another number of slots would name the wrong lines.
        if [0, self.slot_count()].contains(&sources.slot_count()) {
            sources.origin(index)
        } else {
            Origin::default()
        }
    }

    /// The block that an instruction triggers.
    pub fn transfer(&self, instruction: Instruction<'_>) -> Option<&Transfer> {
        let (queue, block) = instruction.trigger()?;
        let read =
            || Transfer::by_block(self.members.get(&self.entry.member).map_or(&[], Vec::as_slice));
        self.transfers.get_or_init(read).get(&(String::from_utf8_lossy(queue).into_owned(), block))
    }

    /// The bytes that an instruction has the DMA engines write.
    pub fn dma_bytes(&self, instruction: Instruction<'_>) -> u64 {
        instruction
            .transfer_bytes()
            .or_else(|| Some(self.transfer(instruction)?.bytes))
            .unwrap_or(0)
    }

    /// Variables' names, the transfer, the IR name and the source line. It quotes the file.
    pub fn comment(&self, index: usize) -> String {
        let (instruction, origin) = (self.instruction(index), self.origin(index));
        let variables = self.variables.get_or_init(|| self.subgraph.variables_by_reference());
        let mut comment = String::new();
        let mut add = |part: fmt::Arguments<'_>| {
            _ = write!(comment, "{}{part}", if comment.is_empty() { "" } else { ", " })
        };
        for (operand, reference) in instruction.references() {
            variables
                .get(&reference)
                .into_iter()
                .for_each(|(name, _)| add(format_args!("{operand} is {name}")));
        }
        self.transfer(instruction).into_iter().for_each(|Transfer { from, to, bytes, .. }| {
            add(format_args!("{from} -> {to}, {bytes} bytes"))
        });
        instruction
            .transfer_bytes()
            .into_iter()
            .for_each(|bytes| add(format_args!("{bytes} bytes")));
        origin.name.into_iter().for_each(|name| add(format_args!("{name}")));
        origin.source.into_iter().for_each(|source| add(format_args!("{}", short_source(source))));
        comment
    }
}

/// `kernel.py:58`.
pub fn short_source((file, line): (&str, u32)) -> String {
    format!("{}:{line}", file.rsplit('/').next().unwrap_or(file))
}
