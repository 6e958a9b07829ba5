//! Counts over a NEFF's instructions.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::open::loaded::{Program, short_source};

/// Counts over some slots, as if each ran once.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub slots: u64,
    pub dma_bytes: u64,
    pub opcodes: BTreeMap<&'static str, u64>,
    pub collectives: BTreeMap<&'static str, u64>,
}

impl Counts {
    pub fn of(program: &Program<'_>, slots: impl Iterator<Item = usize>) -> Self {
        let mut counts = Self::default();
        slots.for_each(|index| counts.add(program, index));
        counts
    }

    fn add(&mut self, program: &Program<'_>, index: usize) {
        let instruction = program.instruction(index);
        self.slots += 1;
        self.dma_bytes = self.dma_bytes.saturating_add(program.dma_bytes(instruction));
        *self.opcodes.entry(instruction.mnemonic()).or_default() += 1;
        if let Some(collective) = instruction.collective() {
            *self.collectives.entry(collective.kind).or_default() += 1;
        }
    }

    /// The most frequent first.
    pub fn ranked_opcodes(&self) -> Vec<(&'static str, u64)> {
        let mut ranked: Vec<_> = self.opcodes.iter().map(|(&name, &count)| (name, count)).collect();
        ranked.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        ranked
    }

    /// Such as `12 slots, 4096 DMA bytes, 2 ALL_REDUCE`.
    pub fn summary(&self) -> String {
        let collectives: String =
            self.collectives.iter().map(|(kind, count)| format!(", {count} {kind}")).collect();
        format!("{} slots, {} DMA bytes{collectives}", self.slots, self.dma_bytes)
    }
}

#[derive(Default, Serialize)]
pub struct Statistics {
    /// By subgraph and engine, as `sg00 pe`.
    pub engines: BTreeMap<String, Counts>,
    /// By file and line, as `kernel.py:58`.
    pub source_lines: BTreeMap<String, Counts>,
}

impl Statistics {
    pub fn add(&mut self, program: &Program<'_>, slots: std::ops::Range<usize>) {
        self.engines.insert(program.title(), Counts::of(program, slots.clone()));
        for (index, source) in
            slots.filter_map(|index| Some((index, program.origin(index).source?)))
        {
            self.source_lines.entry(short_source(source)).or_default().add(program, index);
        }
    }
}
