//! The memory that CPU steps need beyond the compiler's plan.

use std::collections::HashMap;

use super::view::Lowered;
use crate::graph::{Bytes, Location, Region, Role, aligned, region};

/// What lowering may add to a model's own bytes: tables, and the primitives themselves.
const ALLOWANCE_BYTES: u64 = 64 << 20;

pub struct Storage {
    /// The index that the region of constants will have.
    pub region: u8,
    constants: Vec<u8>,
    offsets: HashMap<Bytes, u32>,
    arena_bytes: u64,
    budget: u64,
}

impl Storage {
    pub fn new(regions: &[Region], file_bytes: usize) -> Self {
        Self {
            region: regions.len() as u8,
            constants: Vec::new(),
            offsets: HashMap::new(),
            arena_bytes: regions[usize::from(region::SCRATCH)].bytes,
            budget: ALLOWANCE_BYTES + file_bytes as u64,
        }
    }

    /// Called before anything that takes time or memory in proportion to a number in the file.
    pub fn spend(&mut self, bytes: u64) -> Lowered {
        let left = self.budget.checked_sub(bytes);
        self.budget = left.ok_or("the model's CPU steps would take over 64 MiB")?;
        Ok(())
    }

    /// Equal constants share their place.
    pub fn constant(&mut self, data: Bytes) -> Lowered<Location> {
        self.spend(data.len() as u64)?;
        let start = aligned(self.constants.len() as u64);
        let next = u32::try_from(start).map_err(|_| "the constants would take 4 GiB")?;
        let offset = *self.offsets.entry(data).or_insert_with_key(|data| {
            self.constants.resize(start as usize, 0);
            self.constants.extend_from_slice(data);
            next
        });
        Ok(Location { region: self.region, offset })
    }

    /// A place after all that is planned, which nothing else uses.
    pub fn allot(&mut self, bytes: u64) -> Lowered<Location> {
        let start = aligned(self.arena_bytes);
        let end = u32::try_from(start.saturating_add(bytes));
        self.arena_bytes = end.map_err(|_| "the arena would take 4 GiB")?.into();
        Ok(Location { region: region::SCRATCH, offset: start as u32 })
    }

    pub fn add_to(self, regions: &mut Vec<Region>) {
        regions[usize::from(region::SCRATCH)].bytes = self.arena_bytes;
        if !self.offsets.is_empty() {
            regions.push(Region::baked(Role::Weights, self.constants.into()));
        }
    }
}
