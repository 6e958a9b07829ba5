//! What things cost, in nanoseconds. The figures were fitted to public traces of small NKI kernels.

use crate::{Engine, Target};

pub const DMA_ENGINES: u64 = 16;

/// The figures that differ between chips.
pub struct Chip {
    /// Which it is.
    pub target: Target,
    /// From the start of a run to its first slot.
    pub(super) launch: f64,
    /// From its last work to its end.
    pub(super) teardown: f64,
    /// For each engine. SP has no datapath.
    gigahertz: [f64; Engine::ALL.len()],
    /// Of one DMA engine.
    pub(super) bytes_per_ns: f64,
    /// Whether the tensor engine is known to run at half speed until it has been busy for a while.
    pub(super) throttles: bool,
}

const TRAINIUM1: Chip = Chip {
    target: Target::Sunda,
    launch: 11_500.0,
    teardown: 4_560.0,
    gigahertz: [2.8, 1.4, 1.4, 1.12, 1.4],
    bytes_per_ns: 18.5,
    throttles: false,
};

const TRAINIUM2: Chip = Chip {
    target: Target::Cayman,
    launch: 13_350.0,
    teardown: 1_750.0,
    gigahertz: [2.4, 1.2, 1.2, 0.96, 1.2],
    bytes_per_ns: 23.5,
    throttles: true,
};

impl Chip {
    pub(super) fn of(target: Target) -> Option<&'static Self> {
        [&TRAINIUM1, &TRAINIUM2].into_iter().find(|chip| chip.target == target)
    }

    pub(super) fn cycle(&self, engine: Engine) -> f64 {
        self.gigahertz[engine as usize].recip()
    }

    /// Of one core, on 16-bit operands.
    pub fn flops_per_ns(&self) -> f64 {
        2.0 * 128.0 * 128.0 / self.cycle(Engine::Pe)
    }

    /// Of all of one core's DMA engines.
    pub fn dma_bytes_per_ns(&self) -> f64 {
        DMA_ENGINES as f64 * self.bytes_per_ns
    }
}
