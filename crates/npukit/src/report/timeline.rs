//! Which bytes of the arena each operation touches, through all steps.

use std::ops::Range;

use ethosu::graph::{Graph, Operator, Step, Window};
use ethosu::stream::{self, Access, Memory, Operation};

use crate::disasm::cpu_step;
use crate::open::ethos::EthosModel;
use crate::render::page::mentions::Mention;
use crate::size::ethos::region_name;

/// A picture of more operations than this shows nothing.
const MAX_COLUMNS: usize = 4096;

pub struct Timeline {
    pub arena_bytes: u64,
    /// The name and place of each region that is in the arena.
    pub regions: Vec<(String, Range<u64>)>,
    pub columns: Vec<Column>,
    /// Operations after the last column.
    pub omitted: usize,
}

/// One operation of the NPU, or one step of the CPU.
pub struct Column {
    pub place: Mention<'static>,
    pub text: String,
    pub blocks: Vec<Block>,
}

/// One access to the arena.
pub struct Block {
    pub text: String,
    pub writes: bool,
    pub place: Range<u64>,
}

/// Where each region lies in the arena, if it does.
struct Places {
    of_regions: Vec<Option<Range<u64>>>,
}

impl Column {
    pub fn is_cpu(&self) -> bool {
        matches!(self.place, Mention::Step(_))
    }
}

impl Timeline {
    /// The error says why a model has none.
    pub fn of(model: &EthosModel) -> Result<Self, &'static str> {
        let graph = &*model.blob().ok_or("the model cannot become a blob")?.graph;
        let npu = model.likely_npu();
        let places = &Places { of_regions: graph.arena_places() };
        let regions = graph.regions.iter().zip(&places.of_regions).enumerate();
        let regions = regions.filter_map(|(index, (region, place))| {
            Some((region_name(index, region), place.clone()?))
        });
        let steps = graph.steps.iter().enumerate();
        let mut columns = steps.flat_map(|(position, step)| -> Box<dyn Iterator<Item = Column>> {
            match step {
                Step::Cpu(operator) => Box::new(
                    [places.of_operator(graph, operator, Mention::Step(position))].into_iter(),
                ),
                Step::Npu(part) => {
                    let operations =
                        npu.into_iter().flat_map(|npu| stream::operations(&part.stream, npu));
                    let step = Some(position).filter(|_| graph.steps.len() > 1);
                    Box::new(operations.flatten().enumerate().map(move |(number, operation)| {
                        places.of_operation(
                            &operation,
                            &part.bases,
                            Mention::Operation { step, number },
                        )
                    }))
                }
            }
        });
        let shown: Vec<_> = columns.by_ref().take(MAX_COLUMNS).collect();
        if shown.iter().all(|column| column.blocks.is_empty()) {
            return Err("no operation touches the arena");
        }
        Ok(Self {
            arena_bytes: graph.arena_bytes(),
            regions: regions.collect(),
            columns: shown,
            omitted: columns.count(),
        })
    }
}

impl Places {
    /// An access that leaves its region is a finding; the picture shows the part inside.
    fn block(&self, text: String, writes: bool, region: u8, span: Range<u64>) -> Option<Block> {
        let home = self.of_regions.get(usize::from(region))?.as_ref()?;
        let at = |offset: u64| home.start.saturating_add(offset).min(home.end);
        let place = at(span.start)..at(span.end);
        if place.is_empty() { None } else { Some(Block { text, writes, place }) }
    }

    fn of_operation(
        &self,
        operation: &Operation,
        bases: &[Window],
        place: Mention<'static>,
    ) -> Column {
        let block = |access: Access| {
            let Memory::Region(index) = access.span.memory else { return None };
            let window = bases.get(usize::from(index))?;
            let at = |offset: i64| window.offset + offset.max(0).unsigned_abs();
            self.block(
                access.to_string(),
                access.writes,
                window.region,
                at(access.span.start)..at(access.span.end),
            )
        };
        let blocks = operation.accesses().into_iter().filter_map(block).collect();
        Column { text: operation.to_string(), place, blocks }
    }

    fn of_operator(&self, graph: &Graph, operator: &Operator, place: Mention<'static>) -> Column {
        let inputs = operator.inputs.iter().flatten().map(|input| (input, false));
        let operands = inputs.chain(operator.outputs.iter().map(|output| (output, true)));
        let blocks = operands.filter_map(|(&index, writes)| {
            let tensor = &graph.tensors[index];
            let region = tensor.location?.region;
            let span = tensor.span()?;
            let verb = if writes { "writes" } else { "reads" };
            self.block(
                format!("{verb} region {region} {:#x}..{:#x}", span.start, span.end),
                writes,
                region,
                span,
            )
        });
        Column { text: cpu_step::summary(graph, operator), place, blocks: blocks.collect() }
    }
}

impl Column {
    /// The bytes that its blocks cover, counting overlaps once.
    pub fn bytes(&self) -> u64 {
        let mut ranges: Vec<_> = self.blocks.iter().map(|block| &block.place).collect();
        ranges.sort_by_key(|range| range.start);
        let mut bytes = 0;
        let mut reached = 0;
        for range in ranges {
            bytes += range.end.saturating_sub(range.start.max(reached));
            reached = reached.max(range.end);
        }
        bytes
    }
}
