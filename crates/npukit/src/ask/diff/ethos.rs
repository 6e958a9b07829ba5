use ethosu::{command, stream};

use super::{Change, Found, both};
use crate::ask::info::ethos::{describe, details};
use crate::open::ethos::EthosModel;
use crate::open::scan::OneModel;
use crate::render::listing::ethos::Streams;
use crate::{Context, Error};

pub fn compare(
    models: &[OneModel; 2],
    found: &mut Found<'_>,
    context: &Context,
) -> Result<(), Error> {
    let models = both(models, |model| EthosModel::read(&mut model.source.open(context)?)?.sound())?;
    let infos = models.each_ref().map(describe);
    found.compiler(&infos);
    if infos[0].fingerprint == infos[1].fingerprint {
        return Ok(());
    }
    let explained = found.changes.len();
    found.interface(&infos, true);
    let details = models.each_ref().map(details);
    let details = details.each_ref();
    found.tensors("states", details.map(|details| &details.states[..]), true);
    found.value("arena", "bytes", details.map(|details| details.arena_bytes));
    found.value(
        "CPU operators",
        "",
        details.map(|details| format!("[{}]", details.cpu_operators.join(", "))),
    );
    let region = |(index, region): (usize, &crate::RegionInfo)| {
        (index.to_string(), format!("{}, {} bytes", region.role, region.bytes))
    };
    found.items("regions", details.map(|details| details.regions.iter().enumerate().map(region)));

    if let [Some(a), Some(b)] = models.each_ref().map(|model| model.blob.as_ref()) {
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
    if let [Ok(a), Ok(b)] = models.each_ref().map(Streams::of) {
        let lines = |of: fn(&[u8], ethosu::Accelerator) -> Vec<String>| {
            [&a, &b].map(|listing| {
                listing
                    .streams
                    .iter()
                    .flat_map(|stream| of(stream, listing.npu))
                    .collect::<Vec<_>>()
            })
        };
        let operations = lines(|stream, npu| {
            stream::operations(stream, npu)
                .flatten()
                .map(|operation| operation.to_string())
                .collect()
        });
        // Commands are the finer view, and only needed where the operations look the same.
        let (title, sides) = if operations[0] == operations[1] {
            let commands = lines(|stream, _| {
                command::commands(stream).flatten().map(|command| command.to_string()).collect()
            });
            ("commands", commands)
        } else {
            ("operations", operations)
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
