//! One delegate of the Ethos-U backend: its commands, its weights and the memory that it needs.

use super::blocks::{Blocks, Fetch};
use super::port::Port;
use super::state::State;
use super::{Delegate, Error, damaged};
use crate::graph::{Bytes, Part, aligned, region};
use crate::import::memory::{Needs, Scratch};
use crate::import::payload::Payload;
use crate::stream::usage;

/// What the backend stores for one delegate.
pub struct DelegateData {
    pub payload: Payload,
    pub weights: Bytes,
    pub scratch_bytes: u64,
    /// The file does not give this size, so it is as far as the stream reaches into that region.
    pub fast_scratch_bytes: u64,
    pub state: Option<State>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

impl DelegateData {
    pub fn parse(data: &Bytes, fetch: Fetch<'_>) -> Result<Self, Error> {
        let blocks = Blocks::read(data, fetch)?;
        let commands = blocks.require("cmd_data")?;
        let payload = Payload::parse(commands).map_err(|error| damaged(error.to_string()))?;
        // Up to version 0.6 the scratch itself is there, full of zeros.
        let scratch_bytes = match blocks.get("scratch_data") {
            Some(zeros) => zeros.len() as u64,
            None => blocks.size("scratch_size")?,
        };
        let mut blob = Self {
            weights: blocks.require("weight_data")?.clone(),
            scratch_bytes,
            fast_scratch_bytes: aligned(usage::reach_in(
                &payload.stream,
                payload.accelerator,
                region::FAST_SCRATCH,
            )),
            state: State::read(&blocks)?,
            inputs: Vec::new(),
            outputs: Vec::new(),
            payload,
        };
        blob.inputs = blob.ports(&blocks, "inputs", region::INPUTS)?;
        blob.outputs = blob.ports(&blocks, "outputs", region::OUTPUTS)?;
        Ok(blob)
    }

    /// Reads a table of ports. They lie in scratch, or in `own_region` if the delegate was compiled
    /// with separate regions for its inputs and outputs.
    fn ports(&self, blocks: &Blocks, name: &str, own_region: u8) -> Result<Vec<Port>, Error> {
        let mut ports = Port::read_table(blocks.require(name)?)
            .ok_or_else(|| damaged(format!("a delegate's table of {name} has no known layout")))?;
        for port in &mut ports {
            let room = if self.payload.separate_io {
                if port.location.region != own_region {
                    let fault = format!("a delegate has {name} outside region {own_region}");
                    return Err(damaged(format!("{fault}, where its commands expect them")));
                }
                i32::MAX.unsigned_abs().into()
            } else {
                // The runtime then ignores the record's region.
                port.location.region = region::SCRATCH;
                self.scratch_bytes
            };
            if port.end() > room {
                let region = port.location.region;
                let fault = format!("a delegate has {name} past byte {room} of region {region}");
                return Err(damaged(fault));
            }
        }
        Ok(ports)
    }

    /// What each call of the delegate costs of the file's budget.
    pub fn stored_bytes(&self) -> u64 {
        let state_bytes = self.state.as_ref().map_or(0, |state| state.first_contents.len());
        self.payload.stream.len() as u64 + self.weights.len() as u64 + state_bytes as u64
    }

    /// Its job for the NPU, whose memory is added to `needs`.
    pub fn part(&self, needs: &mut Needs) -> Part {
        let scratch = Scratch {
            bytes: self.scratch_bytes,
            fast_bytes: self.fast_scratch_bytes,
            fast_is_separate: self.fast_scratch_bytes > 0,
        };
        let mut part = needs.add_part(&self.payload, self.weights.clone(), &scratch);
        if self.payload.separate_io {
            for (region, ports) in
                [(region::INPUTS, &self.inputs), (region::OUTPUTS, &self.outputs)]
            {
                let end = ports.iter().map(Port::end).max().unwrap_or(0);
                needs.add_base(&mut part, region, aligned(end));
            }
        }
        if let Some(state) = &self.state {
            needs.add_base(&mut part, region::STATE, state.bytes);
        }
        part
    }

    /// Completes `description` with the NPU and the memory that the delegate needs.
    pub fn describe(&self, description: Delegate) -> Delegate {
        Delegate {
            npu: Some(self.payload.accelerator),
            scratch_bytes: self.scratch_bytes,
            fast_scratch_bytes: self.fast_scratch_bytes,
            state_bytes: self.state.as_ref().map_or(0, |state| state.bytes),
            ..description
        }
    }
}
