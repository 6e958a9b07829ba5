//! Compares the collectives of a model's ranks.
//!
//! Each rank of a set must start the same collectives on that set, in the same order. Only what
//! the instructions fix is compared: the kind, the operation, the type and the count of elements.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::isa::Call;
use crate::{Code, Engine, Error, Executable, Finding};

/// The collectives of one rank's NEFF.
pub struct Rank {
    number: u64,
    calls: BTreeMap<Sequence, Vec<Started>>,
    findings: Vec<Finding>,
}

/// Collectives that must start in the same order on each rank. Nothing here orders one engine's
/// collectives with another's.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Sequence {
    /// The subgraph's position.
    subgraph: usize,
    engine: Engine,
    /// Those that take part.
    ranks: BTreeSet<u64>,
}

struct Started {
    call: Call,
    slot: usize,
}

impl fmt::Display for Started {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at slot {}", self.call, self.slot)
    }
}

impl Rank {
    /// `count` is how many ranks there are.
    pub fn of(executable: &Executable, number: u64, count: u64) -> Result<Self, Error> {
        let mut rank = Self { number, calls: BTreeMap::new(), findings: Vec::new() };
        let subgraphs = &executable.neff.model.subgraphs;
        let programs = executable.programs(false)?;
        let world = subgraphs.iter().map(|subgraph| subgraph.world_size()).max().unwrap_or(0);
        if world > count {
            rank.report(format!("its collectives need {world} ranks, and there are {count}"));
        }
        let of_each = programs.chunk_by(|a, b| a.subgraph.member == b.subgraph.member);
        for (position, programs) in of_each.enumerate() {
            let groups = programs[0].subgraph.definition.replica_groups.as_deref();
            for program in programs {
                let mut by_group = BTreeMap::<_, Vec<_>>::new();
                for (slot, call, group) in program.isa.calls(program.bytes) {
                    by_group.entry(group).or_default().push(Started { call, slot });
                }
                if !by_group.is_empty() && program.isa.branches(program.bytes) {
                    let message =
                        format!("{program} has branches; its collectives were compared as written");
                    rank.findings.push(Code::Unproved.found(message));
                }
                for (group, started) in by_group {
                    let sets = group.and_then(|id| groups?.get(usize::from(id)));
                    let own = match sets.filter(|sets| sets.iter().any(|set| !set.is_empty())) {
                        Some(sets) => sets.iter().find(|set| set.contains(&number)).cloned(),
                        None => Some(Vec::from_iter(0..count)),
                    };
                    let Some(own) = own else {
                        let first = &started[0];
                        rank.report(format!(
                            "{program} has {first}, in a group without rank {number}"
                        ));
                        continue;
                    };
                    let mut ranks = BTreeSet::new();
                    ranks.extend(own);
                    let sequence =
                        Sequence { subgraph: position, engine: program.entry.engine, ranks };
                    rank.calls.entry(sequence).or_default().extend(started);
                }
            }
        }
        rank.calls.values_mut().for_each(|started| started.sort_by_key(|start| start.slot));
        Ok(rank)
    }

    fn report(&mut self, message: String) {
        self.findings.push(Code::Collectives.found(message));
    }

    /// What is wrong with each of `ranks`, which has `None` for one that could not be read: in each
    /// set, a rank's first difference from the set's first rank.
    pub fn compare(ranks: &[Option<Self>]) -> Vec<Vec<Finding>> {
        let own =
            |rank: &Option<Self>| rank.iter().flat_map(|rank| rank.findings.clone()).collect();
        let mut findings: Vec<Vec<_>> = ranks.iter().map(own).collect();
        let mut sequences = BTreeSet::new();
        sequences.extend(ranks.iter().flatten().flat_map(|rank| rank.calls.keys()));
        for sequence in sequences {
            let mut members = sequence
                .ranks
                .iter()
                .filter_map(|&number| ranks.get(usize::try_from(number).ok()?)?.as_ref());
            let Some(leader) = members.next() else { continue };
            for rank in members {
                findings[rank.number as usize].extend(rank.difference(leader, sequence));
            }
        }
        findings
    }

    fn difference(&self, leader: &Self, sequence: &Sequence) -> Option<Finding> {
        let [own, expected] =
            [self, leader].map(|rank| rank.calls.get(sequence).map_or(&[][..], Vec::as_slice));
        let call = |started: &[Started], at: usize| started.get(at).map(|start| start.call);
        let at =
            (0..own.len().max(expected.len())).find(|&at| call(own, at) != call(expected, at))?;
        let [found, expected] = [own, expected]
            .map(|started| started.get(at).map_or("none".into(), Started::to_string));
        let Sequence { engine, ranks, .. } = sequence;
        Some(Code::Collectives.found(format!(
            "collective {} on {engine} differs within a group of {} ranks: rank {} has {found}, but rank {} has {expected}",
            at + 1,
            ranks.len(),
            self.number,
            leader.number,
        )))
    }
}
