//! Divides a core's time among its engines, its kinds of instruction, and places in the source.

use std::cmp::Ordering;
use std::hash::Hash;

use indexmap::IndexMap;
use neff::Engine;
use neff::timing::{Link, Timeline};

use super::places::Places;
use super::{DMA, TimeShare, to_microseconds};
use crate::profile::{Lane, Span};

/// The lane and the name under which all transfers count.
const TRANSFERS: (&str, &str) = (DMA, "transfers");

/// Returns the share of each engine and of DMA, and the name of the one with most of the critical
/// path. `lanes` has the five engines, and then DMA.
pub fn by_engine(lanes: &[Lane], path: &[Link]) -> (Vec<TimeShare>, &'static str) {
    let mut shares = Shares::default();
    for (name, lane) in Engine::ALL.map(Engine::key).into_iter().chain([DMA]).zip(lanes) {
        // An idle engine is listed too.
        let share = shares.of(name);
        for span in &lane.spans {
            share.add_work(length(span));
        }
    }
    for link in path {
        shares.of(if link.is_transfer { DMA } else { link.at.engine.key() }).add_critical(link);
    }

    let longest = shares
        .by_key
        .iter()
        .max_by(|(_, a), (_, b)| a.critical_microseconds.total_cmp(&b.critical_microseconds));
    let bound = longest.map_or(DMA, |(&name, _)| name);
    (shares.named(String::from), bound)
}

/// Returns the share of each kind of instruction that is on the critical path, such as `pe MATMUL`.
/// It needs no lanes.
pub fn by_kind(timeline: &Timeline<'_>, path: &[Link]) -> Vec<TimeShare> {
    let kind_at = |at: neff::Position| (at.engine.key(), timeline.core.mnemonic(at));
    let mut shares = Shares::default();
    for (at, span) in Engine::ALL.into_iter().flat_map(|engine| timeline.work(engine)) {
        shares.of(kind_at(at)).add_work(to_microseconds(span.end) - to_microseconds(span.start));
    }
    for transfer in &timeline.transfers {
        let start = to_microseconds(transfer.end - transfer.busy);
        shares.of(TRANSFERS).add_work(to_microseconds(transfer.end) - start);
    }
    for link in path {
        shares.of(if link.is_transfer { TRANSFERS } else { kind_at(link.at) }).add_critical(link);
    }

    shares.by_key.retain(|_, share| share.critical_microseconds > 0.0);
    shares.ranked(|(lane, kind)| format!("{lane} {kind}"))
}

pub fn by_place(lanes: &[Lane], path: &[Link], places: &mut Places<'_>) -> Vec<TimeShare> {
    let mut shares = Shares::default();
    for span in lanes.iter().flat_map(|lane| &lane.spans) {
        shares.of(span.place.clone()).add_work(length(span));
    }
    for link in path {
        shares.of(places.of(link.at)).add_critical(link);
    }
    shares.ranked(|place| place.to_string())
}

fn length(span: &Span) -> f64 {
    span.end - span.start
}

impl TimeShare {
    fn add_work(&mut self, microseconds: f64) {
        self.count += 1;
        self.busy_microseconds += microseconds;
    }

    fn add_critical(&mut self, link: &Link) {
        self.critical_microseconds += to_microseconds(link.time);
    }
}

/// Shares that have no names yet, in the order in which they were first met.
#[derive(Default)]
struct Shares<K> {
    by_key: IndexMap<K, TimeShare, foldhash::fast::FixedState>,
}

impl<K: Hash + Eq> Shares<K> {
    fn of(&mut self, key: K) -> &mut TimeShare {
        self.by_key.entry(key).or_default()
    }

    fn named(self, name: impl Fn(K) -> String) -> Vec<TimeShare> {
        self.by_key.into_iter().map(|(key, share)| TimeShare { name: name(key), ..share }).collect()
    }

    /// Names the shares, and puts the most critical first. Among equals, the busiest comes first.
    fn ranked(self, name: impl Fn(K) -> String) -> Vec<TimeShare> {
        let weight = |share: &TimeShare| [share.critical_microseconds, share.busy_microseconds];
        let mut shares = self.named(name);
        shares.sort_by(|a, b| weight(b).partial_cmp(&weight(a)).unwrap_or(Ordering::Equal));
        shares
    }
}
