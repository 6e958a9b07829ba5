//! What goes through the NPU's two ports, and how long that takes.

use super::system::System;
use crate::Accelerator;
use crate::stream::{BRICK, FeatureMap, Memory, Shape};

/// A U85 has a buffer of its own for each of these, which bounds the reads that it can have under way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    Copy,
    /// The inputs of what does not use the array.
    Stream,
    Weights,
    FastWeights,
    Input,
    Scales,
    Write,
}

const CHANNELS: usize = Channel::Write as usize + 1;

/// In words of 16 bytes, for each size of U85 and each channel that reads.
const READ_BUFFERS: [[f64; CHANNELS - 1]; 5] = [
    [64., 64., 128., 128., 104., 16.],
    [104., 104., 128., 128., 128., 16.],
    [128., 128., 256., 256., 128., 16.],
    [256., 256., 416., 208., 256., 16.],
    [256., 256., 512., 256., 256., 16.],
];
/// How much of a limit is reached in practice.
const EFFICIENCY: f64 = 0.8;

#[derive(Clone, Copy)]
pub struct Bus<'a> {
    pub npu: Accelerator,
    pub system: &'a System,
}

/// For each port and channel: bytes, with a short burst counted as a whole one.
#[derive(Default)]
pub struct Traffic {
    billed: [[f64; CHANNELS]; 2],
    /// For each port, the bytes that are of use.
    pub bytes: [f64; 2],
}

impl Bus<'_> {
    /// `None` for the NPU's own RAM.
    pub fn port(self, memory: Memory) -> Option<usize> {
        match memory {
            Memory::Region(region) => Some(self.system.port_of(region)),
            Memory::Shram => None,
        }
    }

    pub fn latency(self, port: usize, channel: Channel) -> f64 {
        self.system.hardware.banks[port].latency[usize::from(channel == Channel::Write)]
    }

    /// In bytes a cycle.
    pub fn rate(self, port: usize, channel: Channel) -> f64 {
        let bank = &self.system.hardware.banks[port];
        let whole = self.system.bytes_per_cycle(port);
        if !self.npu.is_u85() {
            return whole;
        }
        let by_port =
            bank.outstanding[usize::from(channel == Channel::Write)].max(1.0) * bank.ports;
        let buffers = READ_BUFFERS[(self.npu.macs() / 128).ilog2() as usize];
        let by_buffer =
            buffers.get(channel as usize).map(|words| words / (bank.burst_bytes / 16.0).max(1.0));
        let bursts = by_buffer.unwrap_or(f64::INFINITY).min(by_port * EFFICIENCY);
        whole.min(EFFICIENCY * bursts * bank.burst_bytes / self.latency(port, channel))
    }

    /// The port of a feature map, and how many bytes are billed for each that is moved in blocks of a shape.
    pub fn waste(self, map: &FeatureMap, block: Shape, channel: Channel) -> Option<(usize, f64)> {
        let tiles = map.tiles()?;
        let width = map.element.bytes;
        let cores = if self.npu.is_u85() { 1 } else { self.npu.decoders() };
        let is_dense = tiles.stride_x == block.depth as i64;
        let run = match (tiles.bricks, channel == Channel::Write) {
            (true, false) => BRICK * block.width,
            (true, true) => BRICK * block.width * cores,
            (false, writes) if is_dense && (!writes || block.depth <= BRICK) => {
                block.depth * block.width
            }
            (false, false) => block.depth,
            (false, true) => block.depth.min(BRICK * cores).min(64 / width),
        };
        let port = self.system.port_of(tiles.region);
        Some((port, (self.system.hardware.banks[port].burst_bytes / (run * width) as f64).max(1.0)))
    }

    /// From asking for one block of a feature map to having it.
    pub fn block_cycles(self, map: &FeatureMap, block: Shape, channel: Channel) -> f64 {
        let bytes = (block.within(map.shape).elements() * map.element.bytes as u64) as f64;
        self.waste(map, block, channel).map_or(0.0, |(port, waste)| {
            self.latency(port, channel) + bytes * waste / self.system.bytes_per_cycle(port)
        })
    }
}

impl Traffic {
    pub fn add(&mut self, (port, waste): (usize, f64), channel: Channel, bytes: f64) {
        self.billed[port][channel as usize] += bytes * waste;
        self.bytes[port] += bytes;
    }

    /// How long the memory behind a port is taken up.
    pub fn load(&self, bus: Bus<'_>, port: usize) -> f64 {
        self.billed[port].iter().sum::<f64>() / bus.system.bytes_per_cycle(port)
    }

    /// That, or the time of the slowest channel.
    pub fn cycles(&self, bus: Bus<'_>, port: usize) -> f64 {
        use Channel::*;
        let channels = [Copy, Stream, Weights, FastWeights, Input, Scales, Write].into_iter();
        let each =
            channels.map(|channel| self.billed[port][channel as usize] / bus.rate(port, channel));
        each.fold(self.load(bus, port), f64::max)
    }
}
