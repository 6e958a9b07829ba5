//! Which bytes of the arena each operation touches.

use std::ops::Range;

use ethosu::stream::{self, Access, Memory};

use super::size::region_name;

/// A picture of more operations than this shows nothing.
const MAX_STEPS: usize = 4096;

pub struct Timeline {
    pub arena_bytes: u64,
    /// The name and place of each region that is in the arena.
    pub regions: Vec<(String, Range<u64>)>,
    pub steps: Vec<Step>,
    /// Operations after the last step.
    pub omitted: usize,
}

/// One operation.
pub struct Step {
    pub text: String,
    /// Each access to the arena, and its place there.
    pub blocks: Vec<(Access, Range<u64>)>,
}

impl Timeline {
    /// The error says why a model has none.
    pub fn of(bytes: &[u8]) -> Result<Self, &'static str> {
        let blob = super::convert::as_blob(bytes).map_err(|_| "the model cannot become a blob")?;
        let blob = super::parse(&blob).map_err(|_| "the blob is damaged")?;
        let npu = super::stream::accelerator(&blob);
        if npu.target().is_some_and(|target| target.product == ethosu::Product::U85) {
            return Err("the commands of an Ethos-U85 are not decoded");
        }

        let (mut regions, mut places, mut used) = (Vec::new(), Vec::new(), 0_u64);
        for (index, region) in blob.regions().enumerate() {
            let start = used.next_multiple_of(npu1::ALIGNMENT as u64);
            let place = region.baked_at.is_none().then(|| start..start + u64::from(region.size));
            if let Some(place) = &place {
                used = place.end;
                regions.push((region_name(index, region), place.clone()));
            }
            places.push(place);
        }
        // An access that leaves its region is a finding; the picture shows the part inside.
        let locate = |access: Access| {
            let Memory::Region(index) = access.span.memory else { return None };
            let place = places.get(usize::from(index))?.as_ref()?;
            let at = |offset: i64| (place.start + offset.max(0).unsigned_abs()).min(place.end);
            let range = at(access.span.start)..at(access.span.end);
            (!range.is_empty()).then_some((access, range))
        };
        let mut operations = stream::operations(blob.stream(), npu).flatten();
        let steps = operations.by_ref().take(MAX_STEPS).map(|operation| Step {
            text: operation.to_string(),
            blocks: operation.accesses().into_iter().filter_map(locate).collect(),
        });
        let steps: Vec<_> = steps.collect();
        if steps.iter().all(|step| step.blocks.is_empty()) {
            return Err("no operation touches the arena");
        }
        Ok(Self { arena_bytes: blob.arena_bytes(), regions, steps, omitted: operations.count() })
    }
}

impl Step {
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
