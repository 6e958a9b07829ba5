//! The regions that Vela's streams and tensors need.

use std::collections::HashMap;

use super::payload::Payload;
use crate::graph::{Bytes, Part, Region, Role, Tensor, Window, aligned, region};
use crate::{Product, command};

/// Those of regions 1 and up.
const RUNTIME_ROLES: [Role; 5] =
    [Role::Scratch, Role::Scratch, Role::Input, Role::Output, Role::Scratch];

/// The scratch sizes as the file declares them.
pub struct Scratch {
    pub bytes: u64,
    pub fast_bytes: u64,
    /// Whether fast scratch is declared apart from scratch.
    pub fast_is_separate: bool,
}

/// Gathers what a model's parts need into one list of regions.
#[derive(Default)]
pub struct Needs {
    weights: Vec<Bytes>,
    /// Where each of `weights` starts in region 0, by its address in the file.
    weight_offsets: HashMap<(*const u8, usize), u64>,
    weight_bytes: u64,
    /// The sizes of regions 1 and up.
    runtime: Vec<u64>,
}

impl Needs {
    pub fn add_part(&mut self, payload: &Payload, weights: Bytes, scratch: &Scratch) -> Part {
        let mut bases = vec![self.add_weights(weights), self.add(region::SCRATCH, scratch.bytes)];
        // The older core declares a second scratch tensor that U55 streams never address.
        let has_fast_scratch = match payload.accelerator.target().map(|target| target.product) {
            Some(Product::U55 | Product::U65) => command::commands(&payload.stream)
                .flatten()
                .any(|command| command.selected_region() == Some(region::FAST_SCRATCH)),
            _ => scratch.fast_is_separate,
        };
        bases.extend(has_fast_scratch.then(|| self.add(region::FAST_SCRATCH, scratch.fast_bytes)));
        Part { bases, ..Part::over(payload.stream.clone(), &[]) }
    }

    /// Parts mostly share one tensor of weights. Where they do not, each follows the last.
    pub fn add_weights(&mut self, weights: Bytes) -> Window {
        let bytes = weights.len() as u64;
        let offset = self.weight_offsets.entry((weights.as_ptr(), weights.len()));
        let offset = *offset.or_insert_with(|| {
            let offset = aligned(self.weight_bytes);
            self.weight_bytes = offset + bytes;
            self.weights.push(weights);
            offset
        });
        Window { region: region::WEIGHTS, offset, bytes }
    }

    pub fn weights(&self) -> &[Bytes] {
        &self.weights
    }

    pub fn weight_bytes(&self) -> u64 {
        self.weight_bytes
    }

    /// Vela allots whole 16-byte units, and its DMA transfers use them.
    pub fn add_tensor(&mut self, tensor: &Tensor) {
        if let Some((location, span)) = tensor.location.zip(tensor.span()) {
            self.add(location.region, aligned(span.end));
        }
    }

    /// Makes a region at least this long, if it is one of Vela's runtime regions.
    pub fn add(&mut self, region: u8, bytes: u64) -> Window {
        if is_runtime(region) {
            self.grow(region, bytes);
        }
        Window { region, offset: 0, bytes }
    }

    /// Gives `part` a further base pointer. Those that it lacks before that one see no bytes.
    pub fn add_base(&mut self, part: &mut Part, region: u8, bytes: u64) {
        self.grow(region, bytes);
        for unused in part.bases.len() as u8..region {
            part.bases.push(Window { region: unused, offset: 0, bytes: 0 });
        }
        part.bases.push(Window { region, offset: 0, bytes });
    }

    fn grow(&mut self, region: u8, bytes: u64) {
        let slot = usize::from(region - 1);
        self.runtime.resize(self.runtime.len().max(slot + 1), 0);
        self.runtime[slot] = self.runtime[slot].max(bytes);
    }

    pub fn into_regions(self) -> Vec<Region> {
        let weights = match <[Bytes; 1]>::try_from(self.weights) {
            Ok([shared]) => shared,
            Err(several) => several
                .iter()
                .fold(Vec::new(), |mut all, weights| {
                    all.resize(aligned(all.len() as u64) as usize, 0);
                    all.extend_from_slice(weights);
                    all
                })
                .into(),
        };
        let runtime = RUNTIME_ROLES.into_iter().zip(self.runtime);
        let runtime = runtime.map(|(role, bytes)| Region::runtime(role, bytes));
        [Region::baked(Role::Weights, weights)].into_iter().chain(runtime).collect()
    }
}

pub fn is_runtime(region: u8) -> bool {
    (region::SCRATCH..=region::OUTPUTS).contains(&region)
}
