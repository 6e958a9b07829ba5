use ethosu::command;
use ethosu::graph::Step;

use super::{Change, Found};
use crate::disasm::cpu_step;
use crate::disasm::ethos::Steps;
use crate::info::ethos::{describe, details};
use crate::info::fingerprint;
use crate::open::ethos::EthosModel;
use crate::{Context, Error, Format, profile};

pub fn compare(
    models: [&EthosModel; 2],
    found: &mut Found<'_>,
    context: &Context,
) -> Result<(), Error> {
    let infos = models.map(describe);
    found.compiler(&infos);
    // A `.tflite` of several steps has a fingerprint of its own, but is the same as its blob.
    let as_blobs = || models.map(|model| model.blob().as_ref().map(fingerprint::of_blob));
    let has_blob = models.iter().any(|model| model.format == Format::Npu1);
    if infos[0].fingerprint == infos[1].fingerprint
        || has_blob && matches!(as_blobs(), [a, b] if a == b)
    {
        return Ok(());
    }
    let explained = found.changes.len();
    let profiles = models.map(|it| profile::ethos::profile(it, &Default::default(), context));
    let weights = |model: &EthosModel| {
        model.graph.regions.iter().filter(|it| it.data.is_some()).map(|it| it.bytes).sum()
    };
    found.time(profiles, models.map(weights));
    found.interface(&infos, true);
    let details = models.map(details);
    let details = details.each_ref();
    found.tensors("states", details.map(|details| &details.states[..]), true);
    found.value("arena", "bytes", details.map(|details| details.arena_bytes));
    found.value(
        "CPU operators",
        "",
        details.map(|details| format!("[{}]", details.cpu_operators.join(", "))),
    );
    let region = |(index, region): (usize, &crate::info::RegionInfo)| {
        (index.to_string(), format!("{}, {} bytes", region.role, region.bytes))
    };
    // The regions of a model that cannot become a blob are unknown, and not absent.
    if models.iter().all(|model| model.layout.is_some()) {
        found.items("regions", details.map(|it| it.regions.iter().enumerate().map(region)));
    }

    if let [Some(a), Some(b)] = models.map(|model| model.blob()) {
        for (index, (a, b)) in a.graph.regions.iter().zip(&b.graph.regions).enumerate() {
            let Some((a, b)) = a.data.as_ref().zip(b.data.as_ref()).filter(|(a, b)| a != b) else {
                continue;
            };
            let differing =
                a.iter().zip(b).filter(|(a, b)| a != b).count() + a.len().abs_diff(b.len());
            let sizes = [a, b].map(|data| Some(format!("{} bytes", data.len())));
            let detail = Some(format!("{differing} compressed bytes differ"));
            let change = Change::new("weights", format!("region {index}"), &sizes);
            found.changes.push(Change { detail, ..change });
        }
    }
    if let [Ok(a), Ok(b)] = models.map(Steps::of) {
        let operations = [&a, &b].map(|steps| lines(steps, false));
        // Commands are the finer view, and only needed where the operations look the same.
        let (title, sides) = match operations[0] == operations[1] {
            true => ("commands", [&a, &b].map(|steps| lines(steps, true))),
            false => ("operations", operations),
        };
        found.listing(title.into(), [&sides[0], &sides[1]], |side, index| {
            sides[side][index].clone()
        });
    }
    if found.changes.len() == explained && found.listings.is_empty() {
        found.value("fingerprint", "", infos.map(|info| info.fingerprint.unwrap_or_default()));
    }
    Ok(())
}

/// A line for each operation and CPU step, or with `in_detail` for each command and primitive.
fn lines(steps: &Steps<'_>, in_detail: bool) -> Vec<String> {
    let of_step = |step: &Step| -> Vec<String> {
        match (step, in_detail) {
            (Step::Npu(part), false) => steps.operations(part).map(|it| it.to_string()).collect(),
            (Step::Npu(part), true) => {
                command::commands(&part.stream).flatten().map(|it| steps.text(it)).collect()
            }
            (Step::Cpu(operator), false) => {
                vec![format!("CPU {}", cpu_step::summary(&steps.graph, operator))]
            }
            (Step::Cpu(operator), true) => {
                operator.primitives().iter().flat_map(cpu_step::lines).collect()
            }
        }
    };
    steps.graph.steps.iter().flat_map(of_step).collect()
}
