//! Where an Ethos-U model's cycles go.

mod part;
pub mod system;

use ethosu::graph::Step;
use serde::Serialize;

use self::part::Part;
use self::system::SystemInfo;
use super::{Advice, Lane, Profile, ProfileDetails, ProfileOptions, ranked};
use crate::finding::{code, of_stream};
use crate::open::ethos::EthosModel;
use crate::verify::proof::in_step;
use crate::{Context, Error};

/// What only an Ethos-U model's profile has.
#[derive(Clone, Debug, Serialize)]
pub struct EthosProfile {
    /// The NPU's, in all its parts.
    pub cycles: u64,
    /// Multiply-accumulates in all steps, as `info` counts them.
    pub macs: u64,
    /// The share of the NPU's multipliers that work, from 0 to 1.
    pub utilisation: f64,
    /// What was assumed.
    pub system: SystemInfo,
    /// In order.
    pub steps: Vec<StepTime>,
    /// The NPU's, in order. Their cycles add up to the total.
    pub layers: Vec<OperationTime>,
    /// Each as `disasm` lists it. Transfers overlap the others, so these do not add up.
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
    /// Its number in the part; for a layer, that of its first.
    pub operation: usize,
    /// The place of that one's command in the stream.
    pub offset: usize,
    /// Such as `conv` or `dma`.
    pub kind: String,
    /// Its layer's, if Vela's debug database is at hand.
    pub name: Option<String>,
    /// Its shapes and kernel.
    pub summary: String,
    /// For a layer, with the time in which it waits for transfers.
    pub cycles: u64,
    /// Multiply-accumulates.
    pub macs: u64,
    /// The share of the multipliers that work, from 0 to 1.
    pub utilisation: f64,
    /// What goes to and from each of the system's memories. An input's halo and weights that are read again count again.
    pub bytes: [u64; 2],
    /// `multipliers`, `output stage` or a memory's name; `None` if it takes no time of its own.
    pub bound: Option<String>,
}

pub fn profile(
    model: &EthosModel,
    options: &ProfileOptions,
    context: &Context,
) -> Result<Profile, Error> {
    if model.is_damaged {
        return Err(model.refusal());
    }
    let graph = &model.graph;
    let Some((npu, target)) = model.likely_npu().and_then(|npu| Some((npu, npu.target()?))) else {
        return Err(code::PROFILE_NO_NPU
            .found("no part of it is compiled for a known Ethos-U")
            .into());
    };
    let (system, info, lost) = system::choose(model, target.product, options, context)?;
    let mut lanes = ["compute", "dma"].map(|name| Lane {
        group: target.to_string(),
        name: name.into(),
        spans: Vec::new(),
    });
    let (mut steps, mut layers, mut operations) = (Vec::new(), Vec::new(), Vec::new());
    let (mut cycles, mut has_branch) = (0_u64, false);
    for (position, step) in graph.steps.iter().enumerate() {
        context.check()?;
        steps.push(match step {
            Step::Npu(part) => {
                let part = Part::new(position, &part.stream, npu, &system);
                let part = part.map_err(|fault| in_step(graph, position, of_stream(fault)))?;
                part.draw(cycles, &mut lanes);
                operations.extend(part.operations());
                let own = part.layers();
                let step = part.step(&own);
                (cycles, has_branch) = (
                    cycles.saturating_add(step.cycles.unwrap_or(0)),
                    has_branch || part.has_branch(),
                );
                layers.extend(own);
                step
            }
            Step::Cpu(operator) => {
                let tensors = step.inputs().flatten().chain(step.outputs().iter().copied());
                let bytes =
                    tensors.map(|it| graph.tensors[it].bytes()).fold(0, u64::saturating_add);
                let (operator, macs) =
                    (Some(operator.name.to_string()), operator.macs(&graph.tensors));
                StepTime {
                    position,
                    kind: "cpu",
                    operator,
                    cycles: None,
                    macs,
                    utilisation: None,
                    bytes,
                    bound: None,
                }
            }
        });
    }

    let macs = |kind: &str| {
        steps.iter().filter(|it| it.kind == kind).map(|it| it.macs).fold(0, u64::saturating_add)
    };
    let on_cpu = graph.operators().count();
    let not_modelled = [
        (on_cpu > 0).then(|| format!("{} on the CPU", crate::text::count(on_cpu as u64, "step"))),
        has_branch.then(|| "branches: each operation counts once".into()),
        (!lost.is_empty())
            .then(|| format!("{}, for which it was compiled; give --config", lost.join(" and "))),
    ];
    let microseconds = cycles as f64 / info.megahertz;
    let advice = ranked(advice(&layers, &info), microseconds);
    let (utilisation, macs) =
        (part::utilisation(macs("npu"), cycles, npu), macs("npu").saturating_add(macs("cpu")));
    let details =
        EthosProfile { cycles, macs, utilisation, system: info, steps, layers, operations };
    Ok(Profile {
        not_modelled: not_modelled.into_iter().flatten().collect(),
        advice,
        lanes: lanes.into(),
        ..Profile::new(
            &model.path,
            model.format,
            target.to_string(),
            microseconds,
            ProfileDetails::Ethos(details),
        )
    })
}

fn advice<'a>(
    layers: &'a [OperationTime],
    system: &'a SystemInfo,
) -> impl Iterator<Item = Advice> + 'a {
    let slow =
        system.memories.iter().filter(|it| ["OffChipFlash", "Dram"].contains(&it.name.as_str()));
    slow.map(|memory| {
        let bound = || layers.iter().filter(|it| it.bound.as_ref() == Some(&memory.name));
        let (name, holds, layers) = (&memory.name, memory.holds.join(" and the "), crate::text::count(bound().count() as u64, "layer"));
        Advice {
            kind: "slow-memory",
            microseconds: bound().map(|it| it.cycles as f64).sum::<f64>() / system.megahertz,
            message: format!("the speed of {name}, which holds the {holds}, limits {layers}. Give Vela more SRAM, or compile for Sram_Only"),
        }
    })
}
