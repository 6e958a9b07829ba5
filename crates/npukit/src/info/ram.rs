//! The RAM that an Ethos-U model needs.

use super::program::runner_memory;
use crate::open::ethos::EthosModel;

/// In bytes.
pub struct Ram {
    pub sram: u64,
    /// 0 if all of the arena is in SRAM.
    pub dram: u64,
}

impl Ram {
    /// For a `.pte`, in ExecuTorch's runtime.
    pub fn of(model: &EthosModel) -> Self {
        if let Some(memory) = model.program.as_ref().map(runner_memory) {
            let sram = match model.graph.fast_scratch_bytes() {
                Some(_) => memory.fast_scratch_bytes,
                None => memory.total_bytes,
            };
            return Self { sram, dram: memory.total_bytes - sram };
        }
        let arena = model.arena_bytes();
        match model.device_graph().fast_scratch_bytes() {
            None => Self { sram: arena, dram: 0 },
            Some(fast) if model.layout.is_some() => Self { sram: fast, dram: arena - fast },
            // An interpreter is given the fast scratch apart from its arena.
            Some(fast) => Self { sram: fast, dram: arena },
        }
    }
}
