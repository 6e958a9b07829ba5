//! An operation, with the register values that it uses.

mod compute;
mod transfer;

use std::fmt;

pub use compute::*;
pub use transfer::{Side, Transfer};

use super::{Access, Element, FeatureMap, Shape, Span, Storage};

/// A DMA transfer, a pass of the compute engine or a branch. It displays as a one-line summary.
#[derive(Clone, Debug)]
pub struct Operation {
    pub(crate) offset: usize,
    pub(crate) work: Work,
    /// For each [`Queue`](super::queue::Queue): how many entries the waits just before this
    /// operation leave unfinished.
    pub(crate) waits: [Option<usize>; 2],
}

#[derive(Clone, Debug)]
pub enum Work {
    Dma(Box<Transfer>),
    Compute(Box<Compute>),
    /// To this byte offset. With a condition, only if the last result was not zero.
    Branch {
        target: usize,
        is_conditional: bool,
    },
}

impl Operation {
    /// The byte offset of the command that starts it.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Such as `dma`, `conv`, `depthwise`, `pool_max` or `add`.
    pub fn kind(&self) -> String {
        let Compute { kind, mode, .. } = match &self.work {
            Work::Dma(_) => return "dma".into(),
            Work::Branch { .. } => return "branch".into(),
            Work::Compute(compute) => &**compute,
        };
        match kind {
            Kind::Convolution(Weights { depthwise: true, .. }) => "depthwise".into(),
            Kind::Convolution(_) => "conv".into(),
            Kind::Product => "matmul".into(),
            Kind::Pool(_) => format!("pool_{mode}"),
            Kind::Resize(_) => format!("resize_{mode}"),
            Kind::Elementwise(_) => (*mode).into(),
        }
    }

    pub(crate) fn compute(&self) -> Option<&Compute> {
        if let Work::Compute(compute) = &self.work { Some(compute) } else { None }
    }

    /// The type and shape of what it computes, after any transposition. `None` for a DMA transfer,
    /// a branch, or a sum that stays in the accumulators.
    pub fn result(&self) -> Option<(Element, Shape)> {
        let ofm = &self.compute().filter(|compute| !compute.ofm.is_absent())?.ofm;
        Some((ofm.element, ofm.shape))
    }

    /// The multiply-accumulates of a convolution or a matrix product, with those on padding.
    /// Anything else has none.
    pub fn macs(&self) -> u64 {
        let multiplies =
            |compute: &&Compute| matches!(compute.kind, Kind::Convolution(_) | Kind::Product);
        self.compute().filter(multiplies).map_or(0, Compute::terms)
    }

    /// All the memory that it touches.
    pub fn accesses(&self) -> Vec<Access> {
        let mut accesses = Vec::new();
        let mut add = |operand, writes, spans: &mut dyn Iterator<Item = Span>| {
            let spans = spans.filter(|span| span.start != span.end);
            accesses.extend(spans.map(|span| Access { operand, writes, span }));
        };
        match &self.work {
            Work::Branch { .. } => {}
            Work::Dma(transfer) => {
                let reach = |side| transfer.reach(side);
                add("indices", false, &mut transfer.indices.iter().map(reach));
                add("dma", false, &mut [&transfer.from].into_iter().map(reach));
                add("dma", true, &mut [&transfer.to].into_iter().map(reach));
            }
            Work::Compute(compute) => {
                add("ifm", false, &mut compute.ifm.spans());
                add("ifm2", false, &mut compute.ifm2.iter().flat_map(FeatureMap::spans));
                if let Kind::Convolution(weights) = &compute.kind {
                    add("weights", false, &mut weights.streams.iter().copied());
                }
                if let Scaling::PerChannel { streams, .. } = &compute.output.scaling {
                    add("scales", false, &mut streams.iter().copied());
                }
                add("table", false, &mut compute.output.function.table().into_iter());
                add("buffers", true, &mut compute.buffers.into_iter());
                add("ofm", true, &mut compute.ofm.spans());
            }
        }
        accesses
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.kind())?;
        match &self.work {
            Work::Branch { target, is_conditional: false } => write!(f, " to {target:#x}"),
            Work::Branch { target, .. } => {
                write!(f, " to {target:#x}, if the last result is not 0")
            }
            Work::Dma(transfer) => describe_transfer(transfer, f),
            Work::Compute(compute) => describe_compute(compute, f),
        }
    }
}

fn describe_transfer(transfer: &Transfer, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    write!(f, " {} bytes", transfer.bytes())?;
    if transfer.row_count() > 1 {
        write!(f, " in {} rows", transfer.row_count())?;
    }
    let sides = [("gathered", transfer.from), ("scattered", transfer.to)];
    let mut indexed = sides.into_iter().filter(|(_, side)| side.last_index.is_some());
    indexed.try_for_each(|(how, _)| write!(f, ", {how}"))
}

fn describe_compute(compute: &Compute, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let Compute { kind, ifm, ifm2, ofm, window, output, start, arrangement, .. } = compute;
    let extent = |map: &FeatureMap| match map.storage {
        Storage::Scalar(value) => (i64::from(value) - i64::from(map.zero_point)).to_string(),
        Storage::Chained(buffer) => format!("{} (chain {buffer})", map.shape),
        Storage::Tiles(_) | Storage::Absent => map.shape.to_string(),
    };
    let inputs = [ifm].into_iter().chain(ifm2).filter(|map| !map.is_absent());
    for (index, map) in inputs.enumerate() {
        match index {
            0 => write!(f, " {} {}", map.element, extent(map))?,
            _ => write!(f, ", {}", extent(map))?,
        }
    }
    match ofm.is_absent() {
        true => write!(f, " -> accumulators {}", extent(ofm))?,
        false => write!(f, " -> {} {}", ofm.element, extent(ofm))?,
    }
    if kind.has_window() {
        write!(f, ", kernel {}x{}", window.taps()[0], window.taps()[1])?;
    }
    for (name, [y, x]) in [("stride", window.stride), ("dilation", window.dilation)] {
        if [y, x] != [1, 1] {
            write!(f, ", {name} {y}x{x}")?;
        }
    }
    if window.is_padded() {
        write!(f, ", pad {:?}", [window.pad_before, window.pad_after].as_flattened())?;
    }
    f.write_str(["", ", upscale nearest", ", upscale with zeros"][window.upscale as usize])?;
    if let Kind::Convolution(Weights { packing: Packing::U85 { fast, sparse, .. }, .. }) = kind {
        f.write_str(if *fast { ", fast weights" } else { "" })?;
        f.write_str(if *sparse { ", 2:4 sparse" } else { "" })?;
    }
    f.write_str(["", ", adds to the accumulators", ", starts from ifm2"][*start as usize])?;
    f.write_str(match output.function {
        Function::None => "",
        Function::Tanh(_) => ", tanh",
        Function::Sigmoid(_) => ", sigmoid",
        Function::Table(_) => ", table",
    })?;
    let letter = |axis: usize| ['H', 'W', 'C'][axis];
    if arrangement.axes != Arrangement::PLAIN.axes {
        write!(f, ", transposed to {}", String::from_iter(arrangement.axes.map(letter)))?;
    }
    arrangement.reversed.map_or(Ok(()), |axis| write!(f, ", {} reversed", letter(axis)))
}
