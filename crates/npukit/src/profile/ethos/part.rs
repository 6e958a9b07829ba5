//! One NPU part's estimate, by operation and by layer.

use ethosu::Accelerator;
use ethosu::stream::layers::{Layer, layers};
use ethosu::stream::{self, Fault, Operation};
use ethosu::timing::system::System;
use ethosu::timing::{self, Bound, Timed};
use indexmap::IndexMap;

use super::{OperationTime, StepTime};
use crate::profile::{Lane, Span};

pub struct Part<'a> {
    position: usize,
    npu: Accelerator,
    system: &'a System,
    operations: Vec<Operation>,
    times: Vec<Timed>,
    layers: Vec<Layer>,
}

pub fn utilisation(macs: u64, cycles: u64, npu: Accelerator) -> f64 {
    macs as f64 / cycles.max(1) as f64 / f64::from(npu.macs())
}

/// The cycles that each bound accounts for.
#[derive(Default)]
struct Bounds(IndexMap<String, f64>);

impl Bounds {
    fn add(&mut self, bound: Option<String>, cycles: f64) {
        bound.into_iter().for_each(|bound| *self.0.entry(bound).or_default() += cycles);
    }

    fn greatest(self) -> Option<String> {
        self.0.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|it| it.0)
    }
}

/// The operations that count towards one layer.
#[derive(Default)]
struct Totals {
    /// The one that describes it.
    first: Option<usize>,
    macs: u64,
    bytes: [f64; 2],
    cycles: u64,
    bounds: Bounds,
}

impl<'a> Part<'a> {
    pub fn new(
        position: usize,
        stream: &[u8],
        npu: Accelerator,
        system: &'a System,
    ) -> Result<Self, Fault> {
        let operations = stream::operations(stream, npu).collect::<Result<Vec<_>, _>>()?;
        let borrowed = Vec::from_iter(&operations);
        let layers = layers(&borrowed);
        let times = timing::estimate(&borrowed, &layers, npu, system);
        Ok(Self { position, npu, system, operations, times, layers })
    }

    pub fn has_branch(&self) -> bool {
        self.operations.iter().any(|it| it.kind() == "branch")
    }

    fn cycles(&self) -> f64 {
        self.times.iter().map(|it| it.end).fold(0.0, f64::max)
    }

    fn bound(&self, number: usize) -> Option<String> {
        Some(match self.times[number].bound? {
            Bound::Array => "multipliers".into(),
            Bound::OutputStage => "output stage".into(),
            Bound::Port(port) => self.system.config.banks[port].name.clone(),
        })
    }

    fn operation(&self, number: usize) -> OperationTime {
        let (operation, Timed { start, end, bytes, .. }) =
            (&self.operations[number], self.times[number]);
        let (cycles, macs) = ((end - start).round() as u64, operation.macs());
        OperationTime {
            step: self.position,
            operation: number,
            offset: operation.offset(),
            kind: operation.kind(),
            name: None,
            summary: operation.to_string(),
            cycles,
            macs,
            utilisation: utilisation(macs, cycles, self.npu),
            bytes: bytes.map(|it| it as u64),
            bound: self.bound(number),
        }
    }

    pub fn operations(&self) -> impl Iterator<Item = OperationTime> {
        (0..self.operations.len()).map(|number| self.operation(number))
    }

    /// A transfer, or a result that stays in the NPU, counts towards the next layer that is written.
    pub fn layers(&self) -> Vec<OperationTime> {
        let mut owners = vec![None; self.operations.len()];
        for (index, layer) in self.layers.iter().enumerate() {
            layer.stripes.iter().for_each(|stripe| owners[stripe.operation] = Some(index));
        }
        let mut next = None;
        for owner in owners.iter_mut().rev() {
            (*owner, next) = (owner.or(next), owner.or(next));
        }

        let (mut rows, mut reached, mut last_transfer) = (IndexMap::new(), 0.0_f64, None);
        for (number, (timed, owner)) in self.times.iter().zip(owners).enumerate() {
            let is_transfer = self.operations[number].kind() == "dma";
            last_transfer = if is_transfer { Some(number) } else { last_transfer };
            let Totals { first, macs, bytes, cycles, bounds } = rows.entry(owner).or_default();
            *macs = macs.saturating_add(self.operations[number].macs());
            *bytes = [0, 1].map(|port| bytes[port] + timed.bytes[port]);
            if is_transfer && owner.is_some() {
                continue;
            }
            first.get_or_insert(number);
            let (start, end) = (timed.start.max(reached), timed.end.max(reached));
            bounds.add(last_transfer.and_then(|it| self.bound(it)), start - reached);
            bounds.add(self.bound(number), end - start);
            (*cycles, reached) =
                (cycles.saturating_add((end.round() - reached.round()) as u64), end);
        }
        let row = |(owner, Totals { first, macs, bytes, cycles, bounds }): (Option<usize>, _)| {
            let mut row = self.operation(first?);
            if let Some(Layer { shape, stripes, .. }) =
                owner.map(|it| &self.layers[it]).filter(|it| it.stripes.len() > 1)
            {
                row.summary += &format!("; {} stripes make {shape}", stripes.len());
            }
            let (utilisation, bytes) =
                (utilisation(macs, cycles, self.npu), bytes.map(|it| it as u64));
            Some(OperationTime {
                cycles,
                macs,
                utilisation,
                bytes,
                bound: bounds.greatest(),
                ..row
            })
        };
        rows.into_iter().filter_map(row).collect()
    }

    pub fn step(&self, layers: &[OperationTime]) -> StepTime {
        let (cycles, mut bounds) = (self.cycles().round() as u64, Bounds::default());
        layers.iter().for_each(|it| bounds.add(it.bound.clone(), it.cycles as f64));
        let macs = self.operations.iter().map(Operation::macs).fold(0, u64::saturating_add);
        StepTime {
            position: self.position,
            kind: "npu",
            operator: None,
            cycles: Some(cycles),
            macs,
            utilisation: Some(utilisation(macs, cycles, self.npu)),
            bytes: self.times.iter().flat_map(|it| it.bytes).sum::<f64>() as u64,
            bound: bounds.greatest(),
        }
    }

    /// Adds to the lanes of the compute engine and of DMA, after so many cycles.
    pub fn draw(&self, after: u64, lanes: &mut [Lane; 2]) {
        let time = |cycles: f64| (after as f64 + cycles) * 1e6 / self.system.config.clock_hz;
        for (number, (operation, it)) in self.operations.iter().zip(&self.times).enumerate() {
            let (name, place) = (operation.kind(), operation.to_string().into());
            let spans = &mut lanes[usize::from(name == "dma")].spans;
            let span = Span {
                start: time(it.start),
                end: time(it.end),
                name: name.into(),
                stream: self.position,
                number,
                place,
            };
            spans.extend(it.bound.and(Some(span)));
        }
    }
}
