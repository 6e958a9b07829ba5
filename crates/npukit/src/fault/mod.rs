//! Reads a stopped Ethos-U's STATUS and QREAD registers against the model that it ran.

use ethosu::driver::{Fault, Status};
use ethosu::graph::{Graph, Part, Role, Step};
use ethosu::stream::{self, Access, Memory, Operation};
use ethosu::{Accelerator, command};
use serde::Serialize;

use crate::disasm::ethos::Steps;
use crate::open::ethos::EthosModel;
use crate::open::parsed::{Parsed, Pass};
use crate::setters::setters;
use crate::{Error, Format, Model, Usage};

/// What a board's log says.
#[derive(Clone, Debug, Default)]
pub struct FaultOptions {
    /// The STATUS register.
    pub status: u32,
    /// The QREAD register: bytes from the start of the stream.
    pub qread: u32,
    /// The step that failed. Without it, every NPU part that is long enough is shown.
    pub step: Option<usize>,
}

setters!(FaultOptions {
    set status: u32,
    set qread: u32,
    some step: usize,
});

/// Why and where an Ethos-U stopped.
#[derive(Clone, Debug, Serialize)]
pub struct FaultReport {
    /// See [`SCHEMA`](crate::SCHEMA).
    pub schema: u32,
    /// The file.
    pub path: String,
    /// Its format.
    pub format: Format,
    /// Such as `ethos-u55-256`.
    pub target: String,
    /// As given.
    pub status: u32,
    /// As given.
    pub qread: u32,
    /// Each fault whose bit is set, or else the NPU's state. There is at least one.
    pub causes: Vec<FaultCause>,
    /// After a bus fault: `AXI0` or `AXI1`, or on a U85 `SRAM` or `EXT`.
    pub port: Option<&'static str>,
    /// After a bus fault: such as `weight read`.
    pub channel: Option<String>,
    /// One for each NPU part in which it may have stopped.
    pub places: Vec<FaultPlace>,
}

/// One thing that the status word says.
#[derive(Clone, Debug, Serialize)]
pub struct FaultCause {
    /// `bus`, `parse`, `weights`, `ecc` or `branch`; or with no fault `resetting`, `running`,
    /// `ended` or `stopped`.
    pub kind: &'static str,
    /// The same in words.
    pub message: String,
    /// What to check.
    pub advice: &'static str,
}

/// The read offset in one NPU part.
#[derive(Clone, Debug, Serialize)]
pub struct FaultPlace {
    /// As in `info`.
    pub step: usize,
    /// The length of its stream.
    pub stream_bytes: usize,
    /// The last command before the offset.
    pub last_command: Option<String>,
    /// The one at the offset.
    pub next_command: Option<String>,
    /// Those that may have been under way, oldest first.
    pub operations: Vec<FaultOperation>,
}

/// An operation that may have been under way.
#[derive(Clone, Debug, Serialize)]
pub struct FaultOperation {
    /// As in `disasm`.
    pub number: usize,
    /// Of the command that starts it.
    pub offset: usize,
    /// Its summary.
    pub text: String,
    /// What it touches over the bus.
    pub accesses: Vec<FaultAccess>,
}

/// Memory that an operation touches.
#[derive(Clone, Debug, Serialize)]
pub struct FaultAccess {
    /// Such as `ifm`, `weights`, `ofm` or `dma`.
    pub operand: &'static str,
    /// Whether it writes.
    pub writes: bool,
    /// The number of its base pointer.
    pub region: u8,
    /// `blob`, `arena` or `fast buffer`. `None` if the model has no such region.
    pub memory: Option<&'static str>,
    /// The first byte, from the base pointer.
    pub start: i64,
    /// One past the last.
    pub end: i64,
    /// Whether it leaves its region, which puts the model at fault and not the board.
    pub out_of_bounds: bool,
    /// Whether it goes through the channel or the decoder that faulted.
    pub suspect: bool,
}

impl Model {
    /// Explains the two registers that a driver logs when a job of this model fails.
    pub fn fault(&self, options: FaultOptions) -> Result<FaultReport, Error> {
        const WANTED: &str = "an Ethos-U model";
        let parsed = self.parsed_if(self.format().is_ethos(), WANTED, Pass::Hash)?;
        let Parsed::Ethos(model) = &*parsed else { return Err(self.unwanted(WANTED)) };
        explain(model, &options).map_err(|error| self.about(error))
    }
}

fn explain(model: &EthosModel, options: &FaultOptions) -> Result<FaultReport, Error> {
    let Steps { graph, npu } = Steps::of(model.sound()?)?;
    let graph = &*graph;
    let (Some(npu), Some(_)) = (npu, graph.parts().next()) else {
        return Err(Usage::NoNpuStep { path: model.path.clone() }.into());
    };
    let status = Status(options.status);
    let stop = Stop { graph, npu, status, read: options.qread as usize };
    let is_bus = stop.has(Fault::Bus);
    let ports = if npu.is_u85() { ["SRAM", "EXT"] } else { ["AXI0", "AXI1"] };
    Ok(FaultReport {
        schema: crate::SCHEMA,
        path: model.path.clone(),
        format: model.format,
        target: npu.to_string(),
        status: options.status,
        qread: options.qread,
        causes: causes(status),
        port: is_bus.then(|| ports[usize::from(status.faulting_port())]),
        channel: is_bus.then(|| match Channel::of(status, npu) {
            Some(channel) => channel.name.into(),
            None => format!("undefined channel {}", status.faulting_channel()),
        }),
        places: stop.places(options.step)?,
    })
}

fn causes(status: Status) -> Vec<FaultCause> {
    let cause = |kind, message: &str, advice| FaultCause { kind, message: message.into(), advice };
    let mut causes = Vec::from_iter(status.faults().filter_map(|fault| {
        let (kind, advice) = match fault {
            Fault::Bus => (
                "bus",
                "The NPU cannot reach that memory. Check its port (region_config, queue_config) \
                 and its security attribution. An address in TCM may need the remap hook.",
            ),
            Fault::Parse => (
                "parse",
                "The NPU read something that is no command. If `npukit verify` passes, check that \
                 the chip is the model's target and that the stream was cleaned from the cache.",
            ),
            Fault::WeightDecoder => (
                "weights",
                "The NPU read something that is not its weights. If `npukit run` passes, check \
                 that the chip is the model's target and that nothing else wrote to that memory.",
            ),
            Fault::Branch => {
                ("branch", "A branch left the stream. Check QSIZE, and `npukit verify`.")
            }
            Fault::Ecc => {
                ("ecc", "The NPU's own RAM has an error. Check its supply and its clock.")
            }
            // These are the driver's own, and no bit of the register.
            Fault::Early | Fault::Timeout => return None,
        };
        Some(cause(kind, &fault.to_string(), advice))
    }));
    if causes.is_empty() {
        causes.push(match status.outcome() {
            _ if status.is_resetting() => {
                cause("resetting", "in reset", "Check that its power domain and its clock are on.")
            }
            Ok(false) => cause(
                "running",
                "still running",
                "Wait longer. If QREAD does not change, the NPU is waiting for a memory that does not respond.",
            ),
            Ok(true) => cause(
                "ended",
                "ended with no fault",
                "If the firmware timed out, it missed the interrupt.",
            ),
            Err(_) => cause(
                "stopped",
                "stopped before the end, with no fault",
                "The job was not started, or the NPU was reset or lost power before this was read.",
            ),
        });
    }
    causes
}

/// One of the NPU's paths to the bus.
#[derive(Clone, Copy)]
struct Channel {
    name: &'static str,
    writes: bool,
    operands: &'static [&'static str],
}

impl Channel {
    fn of(status: Status, npu: Accelerator) -> Option<Self> {
        let (name, writes, operands): (_, _, &[_]) = match status.faulting_channel() {
            0 => ("command read", false, &[]),
            1 => ("input read", false, &["ifm", "ifm2"]),
            2 => ("weight read", false, &["weights"]),
            3 => ("scale and bias read", false, &["scales"]),
            4 => ("DMA read", false, &["dma", "indices"]),
            5 if npu.is_u85() => ("input stream read", false, &["ifm", "ifm2"]),
            6 if npu.is_u85() => ("DMA index read", false, &["indices"]),
            8 => ("output write", true, &["ofm"]),
            9 => ("DMA write", true, &["dma"]),
            _ => return None,
        };
        Some(Self { name, writes, operands })
    }

    fn carries(self, access: &Access) -> bool {
        self.writes == access.writes && self.operands.contains(&access.operand)
    }
}

struct Stop<'a> {
    graph: &'a Graph,
    npu: Accelerator,
    status: Status,
    read: usize,
}

impl Stop<'_> {
    fn has(&self, fault: Fault) -> bool {
        self.status.faults().any(|set| set == fault)
    }

    fn places(&self, chosen: Option<usize>) -> Result<Vec<FaultPlace>, Error> {
        let parts = self.graph.steps.iter().enumerate().filter_map(|(step, work)| match work {
            Step::Npu(part) if chosen.is_none_or(|chosen| chosen == step) => Some((step, part)),
            _ => None,
        });
        let Some(longest) = parts.clone().map(|(_, part)| part.stream.len()).max() else {
            let step = chosen.unwrap_or_default();
            return Err(Usage::NotAnNpuStep { step }.into());
        };
        let read = self.read;
        if read > longest || !read.is_multiple_of(4) {
            return Err(Usage::ReadOffset { offset: read, longest }.into());
        }
        let reached = parts.filter(|(_, part)| read <= part.stream.len());
        Ok(reached.map(|(step, part)| self.place(step, part)).collect())
    }

    fn place(&self, step: usize, part: &Part) -> FaultPlace {
        let commands = || command::commands(&part.stream).flatten();
        let text = |command: command::Command| command.on(self.npu).to_string();
        let in_flight = match self.status.outcome() {
            Ok(true) => Vec::new(),
            _ => stream::queue::in_flight(&part.stream, self.npu, self.read),
        };
        let describe = |(number, operation): (usize, Operation)| FaultOperation {
            number,
            offset: operation.offset(),
            text: operation.to_string(),
            accesses: operation.accesses().iter().filter_map(|it| self.access(part, it)).collect(),
        };
        FaultPlace {
            step,
            stream_bytes: part.stream.len(),
            last_command: commands().take_while(|it| it.offset < self.read).last().map(text),
            next_command: commands().find(|it| it.offset >= self.read).map(text),
            operations: in_flight.into_iter().map(describe).collect(),
        }
    }

    fn access(&self, part: &Part, access: &Access) -> Option<FaultAccess> {
        let &Access { operand, writes, span, .. } = access;
        let Memory::Region(region) = span.memory else { return None };
        let window = part.bases.get(usize::from(region));
        let home = window.and_then(|window| self.graph.regions.get(usize::from(window.region)));
        let memory = home.map(|home| match home.role {
            _ if home.data.is_some() => "blob",
            Role::Scratch if region == ethosu::graph::region::FAST_SCRATCH => "fast buffer",
            _ => "arena",
        });
        let channel = Channel::of(self.status, self.npu);
        Some(FaultAccess {
            operand,
            writes,
            region,
            memory,
            start: span.start,
            end: span.end,
            out_of_bounds: span.start < 0 || window.is_none_or(|it| span.end as u64 > it.bytes),
            suspect: self.has(Fault::Bus) && channel.is_some_and(|channel| channel.carries(access))
                || self.has(Fault::WeightDecoder) && operand == "weights",
        })
    }
}
