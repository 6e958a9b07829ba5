//! BLOCKDEP. With a value d, job i of a kernel may run while block j from the end of the previous
//! one is unwritten, whenever i + j < d.
//!
//! That is the rule in Vela's `CalcBlockDep`, but Vela estimates what each job reads. It lays the
//! jobs' fields edge to edge, so where a stride is larger than the kernel they fall short of the
//! real ones, and its BLOCKDEP can be too large. Here the fields are exact.

use std::ops::Range;

use super::bytes::{Budget, OutOfBudget, overlap, shared};
use super::{Hazard, Issued, Remedy};
use crate::stream::operation::{Compute, Kind, Upscale};
use crate::stream::{FeatureMap, Span};

/// Rows, columns and channels.
type Area = [Range<usize>; 3];

pub fn early_read(
    old: &Issued,
    new: &Issued,
    budget: &mut Budget,
) -> Result<Option<Hazard>, OutOfBudget> {
    let Some(writer) = old.operation.compute() else { return Ok(None) };
    let Some(reader) = new.operation.compute() else { return Ok(None) };
    let Some(written) = old.access("ofm") else { return Ok(None) };
    // The second operand matters only if it needs a smaller value than the first.
    let mut overlap_jobs = reader.tiling.overlap;
    let mut hazard = None;
    // The order in which a product reads its weights is not known.
    let second = if matches!(reader.kind, Kind::Product) { None } else { reader.ifm2.as_ref() };
    for (operand, map) in [("ifm", Some(&reader.ifm)), ("ifm2", second)] {
        let Some(map) = map else { continue };
        let Some(read) = new.access(operand) else { continue };
        if !map.spans().any(|a| writer.ofm.spans().any(|b| overlap(a, b).is_some())) {
            continue;
        }
        let blocks = sets(&writer.ofm, last_blocks(writer).take(overlap_jobs), budget)?;
        let jobs = sets(map, first_jobs(reader, map).take(overlap_jobs), budget)?;
        for distance in 0..overlap_jobs {
            let mut pairs =
                (0..=distance).filter_map(|job| jobs.get(job).zip(blocks.get(distance - job)));
            if let Some(span) = pairs.find_map(|(job, block)| shared(job, block)) {
                let remedy = Remedy::BlockDependency(distance);
                hazard = Some(Hazard::new([old, new], [written, read], span, remedy));
                overlap_jobs = distance;
                break;
            }
        }
    }
    Ok(hazard)
}

fn sets(
    map: &FeatureMap,
    areas: impl Iterator<Item = Area>,
    budget: &mut Budget,
) -> Result<Vec<Vec<Span>>, OutOfBudget> {
    let tiles = map.tiles().into_iter();
    areas
        .map(|area| budget.gather(tiles.clone().flat_map(|tiles| tiles.runs_in(area.clone()))))
        .collect()
}

/// In the order in which they are computed.
fn blocks(compute: &Compute) -> impl DoubleEndedIterator<Item = Area> {
    let whole = compute.shape.sides();
    let block = compute.tiling.block.sides();
    let along = move |axis: usize| {
        (0..whole[axis]).step_by(block[axis]).map(move |at| at..whole[axis].min(at + block[axis]))
    };
    let pixels =
        along(0).flat_map(move |rows| along(1).map(move |columns| (rows.clone(), columns)));
    pixels.flat_map(move |(rows, columns)| {
        along(2).map(move |channels| [rows.clone(), columns.clone(), channels])
    })
}

/// As they are stored, the last first.
fn last_blocks(compute: &Compute) -> impl Iterator<Item = Area> {
    blocks(compute).rev().map(|mut area| {
        if let Some(axis) = compute.arrangement.reversed {
            let size = compute.shape.sides()[axis];
            area[axis] = size - area[axis].end..size - area[axis].start;
        }
        compute.arrangement.axes.map(|axis| area[axis].clone())
    })
}

/// What each job reads of an input.
fn first_jobs<'a>(compute: &'a Compute, map: &'a FeatureMap) -> impl Iterator<Item = Area> + 'a {
    let window = &compute.window;
    let sides = map.shape.sides();
    let upscale = if window.upscale == Upscale::None { 1 } else { 2 };
    let field = move |axis: usize, results: &Range<usize>| {
        let stride = window.stride[axis];
        let padding = window.pad_before[axis];
        let start = (results.start * stride).saturating_sub(padding) / upscale;
        let end = ((results.end - 1) * stride + window.extent[axis]).saturating_sub(padding);
        start..end.div_ceil(upscale)
    };
    // An axis of 1 is broadcast.
    let within = move |axis: usize, range: Range<usize>| match sides[axis] {
        1 => 0..1,
        size => range.start.min(size)..range.end.min(size),
    };
    blocks(compute).flat_map(move |[rows, columns, channels]| {
        let (channels, slice) = match compute.kind.mixes_channels() {
            true => (0..sides[2], compute.tiling.slice_depth),
            false => (channels.clone(), channels.len()),
        };
        let rows = within(0, field(0, &rows));
        let columns = within(1, field(1, &columns));
        let slices =
            channels.clone().step_by(slice).map(move |at| at..channels.end.min(at + slice));
        slices.map(move |channels| [rows.clone(), columns.clone(), within(2, channels)])
    })
}
