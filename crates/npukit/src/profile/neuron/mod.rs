//! Where a NEFF's time goes.

mod advice;
mod places;

use indexmap::IndexMap;
use neff::timing::{Link, Timeline};
use neff::trace::Trace;
use neff::{Engine, Executable};
use serde::Serialize;

use self::places::Places;
use super::{Lane, Profile, ProfileDetails, Span, ranked};
use crate::{Context, Error, Finding, Format, Source, Verdict};

const DMA: &str = "dma";
const OCCUPANCY_STEPS: usize = 200;

/// What only a NEFF's profile has.
#[derive(Clone, Debug, Serialize)]
pub struct NeffProfile {
    /// Without launch and teardown.
    pub kernel_microseconds: f64,
    /// One for each subgraph, the slowest first. They run side by side.
    pub cores: Vec<CoreProfile>,
}

/// Where one NeuronCore's time goes.
#[derive(Clone, Debug, Serialize)]
pub struct CoreProfile {
    /// Such as `sg00`.
    pub name: String,
    /// From the start of the run to its first instruction.
    pub launch_microseconds: f64,
    /// From there to the end of its last work.
    pub kernel_microseconds: f64,
    /// The engine with most of the critical path, or `dma`.
    pub bound: &'static str,
    /// The five engines, and `dma`.
    pub engines: Vec<TimeShare>,
    /// What the critical path is made of, such as `pe MATMUL`, the longest first.
    pub critical_path: Vec<TimeShare>,
    /// By Python line; else by operation and tile, or by a transfer's tensors. The most critical first.
    pub places: Vec<TimeShare>,
    /// The tensor engine's multiplications and additions.
    pub flops: u64,
    /// What those would take at its peak rate on 16-bit operands.
    pub flops_microseconds: f64,
    /// What is read from HBM and written there.
    pub hbm_bytes: u64,
    /// What those would take at the DMA engines' peak rate.
    pub hbm_microseconds: f64,
    /// How many DMA transfers it starts.
    pub transfers: u64,
    /// The contiguous runs that they are cut into.
    pub pieces: u64,
    /// How full the state buffer is.
    pub sbuf: Occupancy,
    /// How full the accumulators are.
    pub psum: Occupancy,
}

/// The time of an engine, of a kind of instruction, or of a place in the source.
#[derive(Clone, Debug, Default, Serialize)]
pub struct TimeShare {
    /// Which.
    pub name: String,
    /// Its instructions or transfers.
    pub count: u64,
    /// How long it keeps engines or DMA at work.
    pub busy_microseconds: f64,
    /// Its part of the critical path. These add up to the kernel's time.
    pub critical_microseconds: f64,
}

/// The bytes of a partition that have been written and will still be read.
#[derive(Clone, Debug, Serialize)]
pub struct Occupancy {
    /// What a partition has.
    pub capacity: u64,
    /// The most in use.
    pub peak: u64,
    /// In each of 200 equal steps of the kernel's time.
    pub over_time: Vec<u64>,
}

pub fn profile(
    executable: &Executable,
    path: &str,
    trace: Option<&Source>,
    context: &Context,
) -> Result<Profile, Error> {
    executable.programs(false)?;
    let file = trace.map(|source| source.read(context)).transpose()?;
    let refuse = |faults: Vec<Finding>| {
        let faults = Vec::from_iter(faults);
        match trace.filter(|_| faults.iter().any(|it| it.code.starts_with("trace."))) {
            Some(trace) => Error::from(Verdict::new(trace.name(), Format::Ntff, faults)),
            None => Verdict::new(path, Format::Neff, faults).into(),
        }
    };
    let trace =
        file.as_deref().map(Trace::parse).transpose().map_err(|fault| refuse(vec![fault]))?;
    let mut timelines = Timeline::of_all(executable, trace.as_ref()).map_err(refuse)?;
    timelines.sort_by(|a, b| b.total.total_cmp(&a.total));

    let (mut cores, mut lanes, mut advice) = (Vec::new(), Vec::new(), None);
    for timeline in &timelines {
        context.check()?;
        let (mut places, path) = (Places::new(timeline), timeline.critical_path());
        let own = lanes_of(timeline, &mut places);
        cores.push(core(timeline, &path, &own, &mut places));
        advice.get_or_insert_with(|| advice::all(timeline, &path, &mut places));
        lanes.extend(own);
    }
    let (slowest, kernel_microseconds) = (&timelines[0], cores[0].kernel_microseconds);
    let microseconds =
        trace.as_ref().map_or(slowest.total / 1e3, |it| it.picoseconds() as f64 / 1e6);
    let losses = trace
        .iter()
        .filter_map(Trace::loss)
        .chain(timelines.iter().flat_map(|it| it.findings.clone()));
    let details = ProfileDetails::Neff(NeffProfile { kernel_microseconds, cores });
    Ok(Profile {
        measured: trace.is_some(),
        not_modelled: not_modelled(executable, &timelines, trace.is_some()),
        advice: ranked(advice.unwrap_or_default(), kernel_microseconds),
        findings: losses.collect(),
        lanes,
        ..Profile::new(path, Format::Neff, slowest.chip.target.to_string(), microseconds, details)
    })
}

fn not_modelled(
    executable: &Executable,
    timelines: &[Timeline<'_>],
    is_measured: bool,
) -> Vec<String> {
    let mut counts = IndexMap::<_, u64>::new();
    for (what, count) in timelines.iter().flat_map(|it| &it.unmodelled).filter(|_| !is_measured) {
        *counts.entry(*what).or_default() += count;
    }
    let on_host =
        executable.neff.model.graph.nodes().iter().filter(|it| it.is_host_operator()).count();
    counts.extend((on_host > 0).then_some(("an operator on the host", on_host as u64)));
    let movers = timelines.iter().filter(|it| !it.transfers.is_empty()).count();
    let sharing = (movers > 1 && !is_measured).then(|| "the cores' sharing of HBM".into());
    counts.iter().map(|(what, count)| format!("{what} ({count} in all)")).chain(sharing).collect()
}

/// The five engines, and then DMA.
fn lanes_of(timeline: &Timeline<'_>, places: &mut Places<'_>) -> Vec<Lane> {
    let lane =
        |name: &str, spans| Lane { group: timeline.core.name().into(), name: name.into(), spans };
    let mut span = |at: neff::Position, name: &'static str, start: f64, end: f64| Span {
        start: start / 1e3,
        end: end / 1e3,
        name: name.into(),
        stream: at.engine as usize,
        number: at.slot,
        place: places.of(at),
    };
    let mut lanes = Vec::from_iter(Engine::ALL.map(|engine| {
        let work = timeline
            .work(engine)
            .map(|(at, it)| span(at, timeline.core.mnemonic(at), it.start, it.end));
        lane(engine.key(), work.collect())
    }));
    let starters = ["pe transfer", "act transfer", "pool transfer", "dve transfer", "sp transfer"];
    // A trace tells only how much of a transfer's turn was work.
    let transfers = timeline.transfers.iter();
    let transfers =
        transfers.map(|it| span(it.at, starters[it.at.engine as usize], it.end - it.busy, it.end));
    lanes.push(lane(DMA, transfers.collect()));
    lanes
}

#[derive(Default)]
struct Shares<K>(IndexMap<K, TimeShare, foldhash::fast::FixedState>);

impl<K: std::hash::Hash + Eq> Shares<K> {
    fn works(&mut self, key: K, span: &Span) {
        let share = self.0.entry(key).or_default();
        share.count += 1;
        share.busy_microseconds += span.end - span.start;
    }

    fn holds_up(&mut self, key: K, link: &Link) {
        self.0.entry(key).or_default().critical_microseconds += link.time / 1e3;
    }

    fn named(self, name: impl Fn(K) -> String) -> Vec<TimeShare> {
        self.0.into_iter().map(|(key, share)| TimeShare { name: name(key), ..share }).collect()
    }

    fn ranked(self, name: impl Fn(K) -> String) -> Vec<TimeShare> {
        let (mut shares, weight) =
            (self.named(name), |it: &TimeShare| [it.critical_microseconds, it.busy_microseconds]);
        shares
            .sort_by(|a, b| weight(b).partial_cmp(&weight(a)).unwrap_or(std::cmp::Ordering::Equal));
        shares
    }
}

fn core(
    timeline: &Timeline<'_>,
    path: &[Link],
    lanes: &[Lane],
    places: &mut Places<'_>,
) -> CoreProfile {
    let names = Vec::from_iter(Engine::ALL.map(Engine::key).into_iter().chain([DMA]));
    let mut engines = Shares(names.iter().map(|&name| (name, TimeShare::default())).collect());
    let (mut kinds, mut by_place) = (Shares::default(), Shares::default());
    for (&name, lane) in names.iter().zip(lanes) {
        for span in &lane.spans {
            engines.works(name, span);
            kinds.works((name, if name == DMA { "transfers" } else { &*span.name }), span);
            by_place.works(span.place.clone(), span);
        }
    }
    for link @ &Link { at, is_transfer, .. } in path {
        let kind = if is_transfer {
            (DMA, "transfers")
        } else {
            (at.engine.key(), timeline.core.mnemonic(at))
        };
        engines.holds_up(kind.0, link);
        kinds.holds_up(kind, link);
        by_place.holds_up(places.of(at), link);
    }
    kinds.0.retain(|_, share| share.critical_microseconds > 0.0);
    let bound = engines
        .0
        .iter()
        .max_by(|a, b| a.1.critical_microseconds.total_cmp(&b.1.critical_microseconds));

    let sum = |of: fn(&neff::timing::Traffic<'_>) -> u64| {
        timeline.transfers.iter().map(|it| of(&it.traffic)).fold(0, u64::saturating_add)
    };
    let hbm_bytes = sum(|it| it.hbm_bytes());
    let [sbuf, psum] = timeline.occupancy(OCCUPANCY_STEPS).map(|(capacity, over_time)| Occupancy {
        capacity,
        peak: over_time.iter().copied().max().unwrap_or(0),
        over_time,
    });
    CoreProfile {
        name: timeline.core.name().into(),
        launch_microseconds: timeline.kernel.start / 1e3,
        kernel_microseconds: (timeline.kernel.end - timeline.kernel.start) / 1e3,
        bound: bound.map_or(DMA, |it| it.0),
        engines: engines.named(String::from),
        critical_path: kinds.ranked(|(lane, kind)| format!("{lane} {kind}")),
        places: by_place.ranked(|place| place.to_string()),
        flops: timeline.flops,
        flops_microseconds: timeline.flops as f64 / timeline.chip.flops_per_ns() / 1e3,
        hbm_bytes,
        hbm_microseconds: hbm_bytes as f64 / timeline.chip.dma_bytes_per_ns() / 1e3,
        transfers: timeline.transfers.len() as u64,
        pieces: sum(|it| it.pieces),
        sbuf,
        psum,
    }
}
