//! Which bytes of the arena each operation touches.

use std::ops::Range;

use ethosu::stream::{self, Access, Memory};

use crate::ask::size::ethos::region_name;
use crate::open::ethos::EthosModel;

/// A picture of more operations than this shows nothing.
const MAX_STEPS: usize = 4096;

pub struct Timeline {
    pub arena_bytes: u64,
    /// The name and place of each region that is in the arena.
    pub regions: Vec<(String, Range<u64>)>,
    pub steps: Vec<Column>,
    /// Operations after the last step.
    pub omitted: usize,
}

/// One operation.
pub struct Column {
    pub text: String,
    /// Each access to the arena, and its place there.
    pub blocks: Vec<(Access, Range<u64>)>,
}

impl Timeline {
    /// The error says why a model has none.
    pub fn of(model: &EthosModel) -> Result<Self, &'static str> {
        let blob = model.blob.as_ref().ok_or("the model cannot become a blob")?;
        let (graph, npu) = (&blob.graph, blob.likely_npu());
        if npu.target().is_some_and(|target| target.product == ethosu::Product::U85) {
            return Err("the commands of an Ethos-U85 are not decoded");
        }

        let places = graph.arena_places();
        let regions = graph.regions.iter().zip(&places).enumerate();
        let regions = regions
            .filter_map(|(index, (region, place))| {
                Some((region_name(index, region), place.clone()?))
            })
            .collect();
        // An access that leaves its region is a finding; the picture shows the part inside.
        let locate = |access: Access| {
            let Memory::Region(index) = access.span.memory else { return None };
            let place = places.get(usize::from(index))?.as_ref()?;
            let at = |offset: i64| (place.start + offset.max(0).unsigned_abs()).min(place.end);
            let range = at(access.span.start)..at(access.span.end);
            (!range.is_empty()).then_some((access, range))
        };
        let mut operations =
            graph.parts().flat_map(|part| stream::operations(&part.stream, npu).flatten());
        let steps = operations.by_ref().take(MAX_STEPS).map(|operation| Column {
            text: operation.to_string(),
            blocks: operation.accesses().into_iter().filter_map(locate).collect(),
        });
        let steps: Vec<_> = steps.collect();
        if steps.iter().all(|step| step.blocks.is_empty()) {
            return Err("no operation touches the arena");
        }
        Ok(Self { arena_bytes: graph.arena_bytes(), regions, steps, omitted: operations.count() })
    }
}

impl Column {
    /// The bytes that its blocks cover, counting overlaps once.
    pub fn bytes(&self) -> u64 {
        let mut ranges: Vec<_> = self.blocks.iter().map(|(_, range)| range).collect();
        ranges.sort_by_key(|range| range.start);
        let (mut bytes, mut reached) = (0, 0);
        for range in ranges {
            bytes += range.end.saturating_sub(range.start.max(reached));
            reached = reached.max(range.end);
        }
        bytes
    }
}
