//! Where an Ethos-U model's cycles go.

mod part;
pub mod system;

use ethosu::graph::{Graph, Operator, Step};
use ethosu::{Accelerator, Target};
use serde::Serialize;

use self::part::TimedPart;
use self::system::{ChosenSystem, SystemInfo, SystemMemory};
use super::{Advice, Lane, Profile, ProfileDetails, ProfileOptions, Totals, ranked};
use crate::finding::{code, of_stream};
use crate::open::ethos::EthosModel;
use crate::text::count;
use crate::verify::proof::in_step;
use crate::{Context, Error};

/// The memories that are worth moving data out of, by Vela's names.
const SLOW_MEMORIES: [&str; 2] = ["OffChipFlash", "Dram"];

/// What only an Ethos-U model's profile has.
#[derive(Clone, Debug, Serialize)]
pub struct EthosProfile {
    /// The NPU's cycles, in all its parts.
    pub cycles: u64,
    /// Multiply-accumulates in all steps, as `info` counts them.
    pub macs: u64,
    /// The share of the NPU's multipliers that work, from 0 to 1.
    pub utilisation: f64,
    /// What was assumed.
    pub system: SystemInfo,
    /// In order.
    pub steps: Vec<StepTime>,
    /// The NPU's layers, in order. Their cycles add up to the total.
    pub layers: Vec<OperationTime>,
    /// The operations as `disasm` lists them. Transfers overlap the others, so their cycles do not
    /// add up to the total.
    pub operations: Vec<OperationTime>,
}

/// One NPU part, or one operator on the CPU.
#[derive(Clone, Debug, Serialize)]
pub struct StepTime {
    /// Counted from 0.
    pub position: usize,
    /// `npu` or `cpu`.
    pub kind: &'static str,
    /// For the CPU: such as `TRANSPOSE`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operator: Option<String>,
    /// `None` for the CPU, which is not priced.
    pub cycles: Option<u64>,
    /// Multiply-accumulates.
    pub macs: u64,
    /// For the NPU: the share of its multipliers that work.
    pub utilisation: Option<f64>,
    /// What it reads and writes.
    pub bytes: u64,
    /// For the NPU: what bounds most of its cycles.
    pub bound: Option<String>,
}

/// One operation of the NPU, or the operations of one layer.
#[derive(Clone, Debug, Serialize)]
pub struct OperationTime {
    /// The position of its part.
    pub step: usize,
    /// Its number in the part. For a layer, the number of its first operation.
    pub operation: usize,
    /// The offset of that operation's command in the stream.
    pub offset: usize,
    /// Such as `conv` or `dma`.
    pub kind: String,
    /// The name of its layer, if Vela's debug database is at hand.
    pub name: Option<String>,
    /// Its shapes and kernel.
    pub summary: String,
    /// Its cycles. A layer's include the time in which it waits for transfers.
    pub cycles: u64,
    /// Multiply-accumulates.
    pub macs: u64,
    /// The share of the multipliers that work, from 0 to 1.
    pub utilisation: f64,
    /// The bytes that go to and from each of the system's memories. What is read twice counts
    /// twice, such as an input's halo.
    pub bytes: [u64; 2],
    /// `multipliers`, `output stage` or a memory's name; `None` if it takes no time of its own.
    pub bound: Option<String>,
}

pub fn profile(
    model: &EthosModel,
    options: &ProfileOptions,
    context: &Context,
) -> Result<Profile, Error> {
    let mut lanes = ["compute", "dma"].map(|name| Lane {
        group: String::new(),
        name: name.into(),
        spans: Vec::new(),
    });
    let mut operations = Vec::new();
    let estimate = Estimate::of(model, options, context, &mut |part, start_cycle| {
        part.draw(start_cycle, &mut lanes);
        operations.extend(part.operations());
    })?;
    let target = estimate.target.to_string();
    for lane in &mut lanes {
        lane.group.clone_from(&target);
    }

    let microseconds = estimate.microseconds();
    let advice = estimate.advice();
    let npu_macs = estimate.macs("npu");
    let details = ProfileDetails::Ethos(EthosProfile {
        cycles: estimate.cycles,
        macs: npu_macs.saturating_add(estimate.macs("cpu")),
        utilisation: part::utilisation(npu_macs, estimate.cycles, estimate.npu),
        system: estimate.system,
        steps: estimate.steps,
        layers: estimate.layers,
        operations,
    });
    Ok(Profile {
        not_modelled: estimate.not_modelled,
        advice,
        lanes: lanes.into(),
        ..Profile::new(&model.path, model.format, target, microseconds, details)
    })
}

/// Estimates with no options, and without describing each operation.
pub fn totals(model: &EthosModel, context: &Context) -> Result<Totals, Error> {
    let estimate = Estimate::of(model, &ProfileOptions::default(), context, &mut |_, _| ())?;
    let share = |layer: &OperationTime| {
        let bound = layer.bound.as_deref().unwrap_or("nothing");
        (format!("layers bound by {bound}"), layer.cycles as f64 / estimate.system.megahertz)
    };
    Ok(Totals {
        microseconds: estimate.microseconds(),
        shares: estimate.layers.iter().map(share).collect(),
        transfers: None,
        pieces: None,
        advice: estimate.advice(),
        not_modelled: estimate.not_modelled,
    })
}

/// The cycles of a model's steps and layers.
struct Estimate {
    npu: Accelerator,
    target: Target,
    system: SystemInfo,
    cycles: u64,
    steps: Vec<StepTime>,
    layers: Vec<OperationTime>,
    not_modelled: Vec<String>,
}

impl Estimate {
    /// `visit` is given each NPU part, and the cycle at which that part starts.
    fn of(
        model: &EthosModel,
        options: &ProfileOptions,
        context: &Context,
        visit: &mut dyn FnMut(&TimedPart<'_>, u64),
    ) -> Result<Self, Error> {
        let graph = &model.sound()?.graph;
        let (npu, target) = known_npu(model)?;
        let ChosenSystem { system, info, undefined_names } =
            system::choose(model, target.product, options, context)?;

        let mut steps = Vec::new();
        let mut layers = Vec::new();
        let mut cycles = 0_u64;
        let mut has_branch = false;
        for (position, step) in graph.steps.iter().enumerate() {
            context.check()?;
            match step {
                Step::Npu(part) => {
                    let part = TimedPart::new(position, &part.stream, npu, &system)
                        .map_err(|fault| in_step(graph, position, of_stream(fault)))?;
                    visit(&part, cycles);
                    let own_layers = part.layers();
                    let time = part.step(&own_layers);
                    cycles = cycles.saturating_add(time.cycles.unwrap_or(0));
                    has_branch = has_branch || part.has_branch();
                    layers.extend(own_layers);
                    steps.push(time);
                }
                Step::Cpu(operator) => steps.push(cpu_step(graph, position, operator)),
            }
        }
        let not_modelled = not_modelled(graph, has_branch, &undefined_names);
        Ok(Self { npu, target, system: info, cycles, steps, layers, not_modelled })
    }

    fn microseconds(&self) -> f64 {
        self.cycles as f64 / self.system.megahertz
    }

    /// Sums the multiply-accumulates of the `npu` steps, or of the `cpu` steps.
    fn macs(&self, kind: &str) -> u64 {
        let steps = self.steps.iter().filter(|step| step.kind == kind);
        steps.map(|step| step.macs).fold(0, u64::saturating_add)
    }

    fn advice(&self) -> Vec<Advice> {
        let slow =
            self.system.memories.iter().filter(|memory| SLOW_MEMORIES.contains(&&*memory.name));
        ranked(slow.map(|memory| self.advice_on(memory)), self.microseconds())
    }

    fn advice_on(&self, memory: &SystemMemory) -> Advice {
        let name = &memory.name;
        let limited = || self.layers.iter().filter(|layer| layer.bound.as_ref() == Some(name));
        let cycles: f64 = limited().map(|layer| layer.cycles as f64).sum();
        let layers = count(limited().count() as u64, "layer");
        let holds = memory.holds.join(" and the ");
        let message = format!(
            "the speed of {name}, which holds the {holds}, limits {layers}. Give Vela more SRAM, \
             or compile for Sram_Only"
        );
        Advice { kind: "slow-memory", microseconds: cycles / self.system.megahertz, message }
    }
}

fn known_npu(model: &EthosModel) -> Result<(Accelerator, Target), Error> {
    if let Some(npu) = model.likely_npu()
        && let Some(target) = npu.target()
    {
        return Ok((npu, target));
    }
    Err(code::PROFILE_NO_NPU.found("no part of it is compiled for a known Ethos-U").into())
}

/// Describes a step on the CPU, whose time is not estimated.
fn cpu_step(graph: &Graph, position: usize, operator: &Operator) -> StepTime {
    let tensors = operator.inputs.iter().flatten().chain(&operator.outputs);
    let bytes = tensors.map(|&index| graph.tensors[index].bytes()).fold(0, u64::saturating_add);
    StepTime {
        position,
        kind: "cpu",
        operator: Some(operator.name.to_string()),
        cycles: None,
        macs: operator.macs(&graph.tensors),
        utilisation: None,
        bytes,
        bound: None,
    }
}

fn not_modelled(graph: &Graph, has_branch: bool, undefined_names: &[&str]) -> Vec<String> {
    let mut left_out = Vec::new();
    let on_cpu = graph.operators().count();
    if on_cpu > 0 {
        left_out.push(format!("{} on the CPU", count(on_cpu as u64, "step")));
    }
    if has_branch {
        left_out.push("branches: each operation counts once".into());
    }
    if !undefined_names.is_empty() {
        let names = undefined_names.join(" and ");
        left_out.push(format!("{names}, for which it was compiled; give --config"));
    }
    left_out
}
