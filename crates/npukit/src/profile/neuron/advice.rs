//! What would make a core quicker, and by how much at most.

use std::hash::Hash;

use indexmap::IndexMap;
use neff::Engine;
use neff::timing::{DMA_ENGINES, Link, Store, Timeline, Transfer, union};

use super::places::Places;
use super::to_microseconds;
use crate::profile::Advice;
use crate::text::{count, size};

/// A tensor counts as reloaded once its bytes have been loaded this many times.
const RELOADED_TIMES: f64 = 2.0;

/// Returns all advice for a core, unsorted. `path` is its critical path.
pub fn all<'a>(timeline: &'a Timeline<'a>, path: &[Link], places: &mut Places<'_>) -> Vec<Advice> {
    let mut adviser = Adviser { timeline, places, advice: Vec::new() };
    adviser.small_pieces();
    adviser.few_dma_engines();
    adviser.many_transfers(path);
    adviser.reloaded();
    adviser.spills();
    adviser.half_speed();
    adviser.exposed_loads();
    adviser.advice
}

/// A transfer, and the nanoseconds that a change to it could save.
type Stake<'a> = (&'a Transfer<'a>, f64);

/// Transfers that have something in common.
struct Group<'a> {
    first: &'a Transfer<'a>,
    transfers: u64,
    bytes: u64,
    pieces: u64,
    /// The nanoseconds at stake in all of them.
    stake: f64,
}

/// Groups the transfers that have any time at stake.
fn groups<'a, K: Hash + Eq>(
    stakes: impl Iterator<Item = Stake<'a>>,
    mut key: impl FnMut(&'a Transfer<'a>) -> K,
) -> Vec<Group<'a>> {
    let mut groups = IndexMap::new();
    for (transfer, stake) in stakes.filter(|&(_, stake)| stake > 0.0) {
        let empty = Group { first: transfer, transfers: 0, bytes: 0, pieces: 0, stake: 0.0 };
        let group = groups.entry(key(transfer)).or_insert(empty);
        group.transfers += 1;
        group.bytes = group.bytes.saturating_add(transfer.traffic.bytes);
        group.pieces = group.pieces.saturating_add(transfer.traffic.pieces);
        group.stake += stake;
    }
    groups.into_values().collect()
}

/// Has a method for each kind of advice.
struct Adviser<'a, 'p, 't> {
    timeline: &'a Timeline<'a>,
    places: &'p mut Places<'t>,
    advice: Vec<Advice>,
}

impl<'a> Adviser<'a, '_, '_> {
    fn small_pieces(&mut self) {
        // A trace says how long a transfer took, and the model which part of that is avoidable.
        let stakes = self.stakes(|Transfer { busy, traffic, .. }| {
            busy * traffic.lost_to_pieces / traffic.service
        });
        for group in self.groups_by_place(stakes) {
            let name = self.name(&group);
            let pieces = count(group.pieces, "piece");
            let bytes = count(group.bytes / group.pieces.max(1), "byte");
            let message = format!(
                "{name}: the transfer is split into {pieces} of {bytes}. Make its innermost \
                 dimension contiguous in both source and destination"
            );
            self.add("small-pieces", group.stake, message);
        }
    }

    fn few_dma_engines(&mut self) {
        let stakes = self.stakes(|transfer| {
            let idle_share = 1.0 - transfer.traffic.engines as f64 / DMA_ENGINES as f64;
            transfer.busy * idle_share
        });
        for group in self.groups_by_place(stakes) {
            let name = self.name(&group);
            let bytes = size(group.bytes);
            let engines = group.first.traffic.engines;
            let message = format!(
                "{name}: only {engines} of the {DMA_ENGINES} DMA engines move these {bytes}. Make \
                 the number of rows a multiple of {DMA_ENGINES}"
            );
            self.add("few-dma-engines", group.stake, message);
        }
    }

    fn many_transfers(&mut self, path: &[Link]) {
        let timeline = self.timeline;
        let instructions = path.iter().rev().filter(|link| !link.is_transfer);
        let starts = instructions.filter_map(|link| Some((timeline.transfer(link.at)?, link.time)));
        for group in self.groups_by_place(starts).iter().filter(|group| group.transfers > 1) {
            let name = self.name(group);
            let engine = group.first.at.engine;
            let transfers = group.transfers;
            let bytes = size(group.bytes / transfers);
            let message = format!(
                "{name}: the {engine} engine spends its time starting {transfers} transfers of \
                 {bytes} each. Use fewer, larger transfers"
            );
            self.add("many-transfers", group.stake, message);
        }
    }

    fn reloaded(&mut self) {
        let loads =
            self.stakes(|transfer| transfer.busy).filter(|(Transfer { traffic, .. }, _)| {
                traffic.is_load() && traffic.from.store == Store::Tensor
            });
        for group in groups(loads, |transfer| transfer.traffic.from.name) {
            let times = group.bytes as f64 / group.first.traffic.from.bytes.max(1) as f64;
            if times < RELOADED_TIMES {
                continue;
            }
            let name = self.name(&group);
            let message = format!(
                "{name}: the same tensor is loaded {times:.1} times. Keep it in SBUF, or reorder \
                 the loops"
            );
            self.add("reloaded", group.stake * (1.0 - times.recip()), message);
        }
    }

    fn spills(&mut self) {
        let spills =
            self.stakes(|transfer| transfer.busy).filter(|(Transfer { traffic, .. }, _)| {
                traffic.from.store == Store::Scratch || traffic.to.store == Store::Scratch
            });
        let Some(group) = groups(spills, |_| ()).pop() else { return };
        let bytes = size(group.bytes);
        let transfers = count(group.transfers, "transfer");
        let first = self.name(&Group { transfers: 1, ..group });
        let message = format!(
            "{bytes} are spilled to HBM and loaded back, in {transfers} such as {first}. Use \
             smaller tiles, or fuse the steps"
        );
        self.add("spills", group.stake, message);
    }

    fn half_speed(&mut self) {
        let message = "the tensor engine runs at half speed until it has been 90% busy for 3.4 \
            µs. Remove the gaps between its instructions";
        self.add("half-speed", self.timeline.lost_to_throttle, message.into());
    }

    fn exposed_loads(&mut self) {
        let groups = self.groups_by_place(time_exposed(self.timeline));
        let Some(longest) = groups.iter().max_by(|a, b| a.stake.total_cmp(&b.stake)) else {
            return;
        };
        let name = self.name(longest);
        let message = format!(
            "the engines sit idle while data loads, longest for {name}. Load the next tile while \
             the current one is computed"
        );
        self.add("exposed-loads", groups.iter().map(|group| group.stake).sum(), message);
    }

    /// Pairs every transfer with its stake.
    fn stakes(&self, stake: fn(&Transfer<'_>) -> f64) -> impl Iterator<Item = Stake<'a>> + use<'a> {
        self.timeline.transfers.iter().map(move |transfer| (transfer, stake(transfer)))
    }

    /// Groups the transfers that have the same place in the source, and the same two ends.
    fn groups_by_place(&mut self, stakes: impl Iterator<Item = Stake<'a>>) -> Vec<Group<'a>> {
        groups(stakes, |Transfer { at, traffic, .. }| {
            (self.places.of(*at), traffic.from.name, traffic.to.name)
        })
    }

    /// Names a group by the two ends of its first transfer, and by where that one is started.
    fn name(&self, group: &Group<'_>) -> String {
        let Transfer { at, traffic, .. } = group.first;
        let line = match self.timeline.core.source(*at) {
            Some((file, line)) => format!("{file}:{line}, "),
            None => String::new(),
        };
        let more = match group.transfers {
            ..=1 => String::new(),
            transfers => format!(" and {} more", transfers - 1),
        };
        format!("{} -> {} ({line}{at}{more})", traffic.from.name, traffic.to.name)
    }

    fn add(&mut self, kind: &'static str, nanoseconds: f64, message: String) {
        self.advice.push(Advice { kind, microseconds: to_microseconds(nanoseconds), message });
    }
}

/// Pairs each load with the part of its work during which no engine computes.
fn time_exposed<'a>(timeline: &'a Timeline<'a>) -> impl Iterator<Item = Stake<'a>> {
    let work = Engine::ALL.into_iter().flat_map(|engine| timeline.work(engine));
    let computing = work.filter(|&(at, _)| timeline.computes(at)).map(|(_, span)| span);
    let computing = union(computing.collect());
    let loads = timeline.transfers.iter().filter(|transfer| transfer.traffic.is_load());
    loads.map(move |load| {
        let start = load.end - load.busy;
        let first = computing.partition_point(|span| span.end <= start);
        let overlapping = computing[first..].iter().take_while(|span| span.start < load.end);
        let hidden: f64 =
            overlapping.map(|span| span.end.min(load.end) - span.start.max(start)).sum();
        (load, load.busy - hidden)
    })
}
