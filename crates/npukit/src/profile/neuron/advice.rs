//! What would make a core quicker, and by how much at most.

use indexmap::IndexMap;
use neff::Engine;
use neff::timing::{DMA_ENGINES, Link, Store, Timeline, Transfer, union};

use super::places::Places;
use crate::profile::Advice;
use crate::text::{count, size};

/// Transfers that have something in common, and the nanoseconds at stake in them.
struct Group<'a> {
    first: &'a Transfer<'a>,
    transfers: u64,
    bytes: u64,
    pieces: u64,
    stake: f64,
}

/// By a key, those with any time at stake.
fn groups<'a, K: std::hash::Hash + Eq>(
    transfers: impl Iterator<Item = (&'a Transfer<'a>, f64)>,
    mut key: impl FnMut(&'a Transfer<'a>) -> K,
) -> Vec<Group<'a>> {
    let mut groups = IndexMap::new();
    for (it, stake) in transfers.filter(|it| it.1 > 0.0) {
        let group = groups.entry(key(it)).or_insert(Group {
            first: it,
            transfers: 0,
            bytes: 0,
            pieces: 0,
            stake: 0.0,
        });
        group.transfers += 1;
        group.bytes = group.bytes.saturating_add(it.traffic.bytes);
        group.pieces = group.pieces.saturating_add(it.traffic.pieces);
        group.stake += stake;
    }
    groups.into_values().collect()
}

fn advice(kind: &'static str, nanoseconds: f64, message: String) -> Advice {
    Advice { kind, microseconds: nanoseconds / 1e3, message }
}

pub fn all<'a>(timeline: &'a Timeline<'a>, path: &[Link], places: &mut Places<'_>) -> Vec<Advice> {
    let each =
        |stake: fn(&Transfer<'_>) -> f64| timeline.transfers.iter().map(move |it| (it, stake(it)));
    let mut by_place =
        |it: &'a Transfer<'a>| (places.of(it.at), it.traffic.from.name, it.traffic.to.name);
    let name = |Group { first: Transfer { at, traffic, .. }, transfers, .. }: &Group<'_>| {
        let line = timeline.core.source(*at).map(|(file, line)| format!("{file}:{line}, "));
        let more =
            if *transfers > 1 { format!(" and {} more", transfers - 1) } else { String::new() };
        format!(
            "{} -> {} ({}{at}{more})",
            traffic.from.name,
            traffic.to.name,
            line.unwrap_or_default()
        )
    };
    let mut all = Vec::new();

    // A trace says how long a transfer took, and the model which part of that is avoidable.
    for it in
        groups(each(|it| it.busy * it.traffic.lost_to_pieces / it.traffic.service), &mut by_place)
    {
        let (pieces, bytes) =
            (count(it.pieces, "piece"), count(it.bytes / it.pieces.max(1), "byte"));
        let message = format!(
            "{}: the transfer is split into {pieces} of {bytes}. Make its innermost dimension contiguous in both source and destination",
            name(&it)
        );
        all.push(advice("small-pieces", it.stake, message));
    }
    let unshared = each(|it| it.busy * (1.0 - it.traffic.engines as f64 / DMA_ENGINES as f64));
    for it in groups(unshared, &mut by_place) {
        let (bytes, engines) = (size(it.bytes), it.first.traffic.engines);
        let message = format!(
            "{}: only {engines} of the {DMA_ENGINES} DMA engines move these {bytes}. Make the number of rows a multiple of {DMA_ENGINES}",
            name(&it)
        );
        all.push(advice("few-dma-engines", it.stake, message));
    }
    let starts = path.iter().rev().filter(|link| !link.is_transfer);
    let starts = starts.filter_map(|link| Some((timeline.transfer(link.at)?, link.time)));
    for it in groups(starts, &mut by_place).iter().filter(|it| it.transfers > 1) {
        let engine = it.first.at.engine;
        let transfers = it.transfers;
        let bytes = size(it.bytes / transfers);
        let message = format!(
            "{}: the {engine} engine spends its time starting {transfers} transfers of {bytes} each. Use fewer, larger transfers",
            name(it)
        );
        all.push(advice("many-transfers", it.stake, message));
    }

    let loads = each(|it| it.busy)
        .filter(|(it, _)| it.traffic.is_load() && it.traffic.from.store == Store::Tensor);
    for it in groups(loads, |it| it.traffic.from.name) {
        let times = it.bytes as f64 / it.first.traffic.from.bytes.max(1) as f64;
        let message = format!(
            "{}: the same tensor is loaded {times:.1} times. Keep it in SBUF, or reorder the loops",
            name(&it)
        );
        all.extend(
            (times >= 2.0).then(|| advice("reloaded", it.stake * (1.0 - times.recip()), message)),
        );
    }
    let spills = each(|it| it.busy)
        .filter(|(it, _)| [it.traffic.from.store, it.traffic.to.store].contains(&Store::Scratch));
    for it in groups(spills, |_| ()) {
        let (bytes, transfers) = (size(it.bytes), count(it.transfers, "transfer"));
        let first = name(&Group { transfers: 1, ..it });
        let message = format!(
            "{bytes} are spilled to HBM and loaded back, in {transfers} such as {first}. Use smaller tiles, or fuse the steps"
        );
        all.push(advice("spills", it.stake, message));
    }

    let message = "the tensor engine runs at half speed until it has been 90% busy for 3.4 µs. Remove the gaps between its instructions";
    all.push(advice("half-speed", timeline.lost_to_throttle, message.into()));
    let exposed = groups(exposed_loads(timeline), &mut by_place);
    if let Some(most) = exposed.iter().max_by(|a, b| a.stake.total_cmp(&b.stake)) {
        let message = format!(
            "the engines sit idle while data loads, longest for {}. Load the next tile while the current one is computed",
            name(most)
        );
        all.push(advice("exposed-loads", exposed.iter().map(|it| it.stake).sum(), message));
    }
    all
}

/// Each load, with the part of its work in which no engine computes.
fn exposed_loads<'a>(timeline: &'a Timeline<'a>) -> impl Iterator<Item = (&'a Transfer<'a>, f64)> {
    let work = Engine::ALL.into_iter().flat_map(|engine| timeline.work(engine));
    let computing = union(work.filter(|it| timeline.computes(it.0)).map(|it| it.1).collect());
    timeline.transfers.iter().filter(|it| it.traffic.is_load()).map(move |it| {
        let start = it.end - it.busy;
        let later = computing[computing.partition_point(|span| span.end <= start)..].iter();
        let hidden = later
            .take_while(|span| span.start < it.end)
            .map(|span| span.end.min(it.end) - span.start.max(start));
        (it, it.busy - hidden.sum::<f64>())
    })
}
