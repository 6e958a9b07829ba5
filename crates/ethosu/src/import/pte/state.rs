//! The memory that a delegate keeps from one call to the next, since ExecuTorch 1.6.

use base::DType;

use super::blocks::Blocks;
use super::{Error, damaged};
use crate::graph::{Bytes, Graph, Location, Quantization, Tensor, region};

/// A model has a few states, each filled with one zero point. First contents with more runs of
/// equal bytes than this are real data.
const MAX_RUNS: usize = 256;

pub struct State {
    pub bytes: u64,
    /// Empty if it starts as zeros.
    pub first_contents: Bytes,
}

impl State {
    pub fn read(blocks: &Blocks) -> Result<Option<Self>, Error> {
        let first_contents = blocks.get("persistent_init");
        if blocks.get("persistent_size").is_none() && first_contents.is_none() {
            return Ok(None);
        }
        let bytes = blocks.size("persistent_size")?;
        if let Some(contents) = first_contents
            && contents.len() as u64 != bytes
        {
            let length = contents.len();
            return Err(damaged(format!(
                "a delegate has {length} bytes of first contents for {bytes} bytes of state"
            )));
        }
        let first_contents = first_contents.cloned().unwrap_or_default();
        Ok((bytes > 0).then_some(Self { bytes, first_contents }))
    }

    /// Adds it to the graph's states. A state in a graph starts full of its zero point, so each run
    /// of equal bytes becomes a state of its own. The error says why that cannot be done.
    pub fn add_to(&self, graph: &mut Graph) -> Result<(), &'static str> {
        if self.first_contents.is_empty() {
            add_run(graph, 0, self.bytes as u32, 0);
            return Ok(());
        }
        let runs = || self.first_contents.chunk_by(u8::eq);
        if runs().nth(MAX_RUNS).is_some() {
            return Err("a delegate's state starts with contents of its own");
        }
        let mut offset = 0;
        for run in runs() {
            add_run(graph, offset, run.len() as u32, run[0]);
            offset += run.len() as u32;
        }
        Ok(())
    }
}

fn add_run(graph: &mut Graph, offset: u32, length: u32, value: u8) {
    let tensor = Tensor {
        name: format!("state{}", graph.states.len()),
        dtype: DType::Uint8,
        shape: vec![length],
        quantization: (value != 0).then_some(Quantization { scale: 1.0, zero_point: value.into() }),
        location: Some(Location { region: region::STATE, offset }),
    };
    graph.states.push(graph.tensors.len());
    graph.tensors.push(tensor);
}
