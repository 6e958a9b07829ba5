use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use neff::{Executable, Model, Role};
use serde_json::json;

use super::record::Record;
use super::{Change, Found, differing};
use crate::disasm::statistics::Counts;
use crate::info::Memory;
use crate::info::neuron::info_of;
use crate::info::subgraph::qualified_name;
use crate::weights::constants;
use crate::{Context, Error, profile};

/// Constants that differ are loaded to say by how much, up to this many bytes from each file.
const MAX_LOADED_BYTES: u64 = 512 << 20;

type Items = Vec<(String, String)>;
type Records = Vec<(String, Record)>;

pub fn compare(
    models: [&crate::Model; 2],
    sides: [&Executable; 2],
    found: &mut Found<'_>,
) -> Result<(), Error> {
    let context = &models[0].context;
    let describe = |side: usize| {
        sides[side].check().map_err(|error| models[side].about(error.into()))?;
        info_of(&sides[side].neff, models[side].path())
    };
    let infos = [describe(0)?, describe(1)?];
    let each = |items: fn(&Executable) -> Items| sides.map(items);
    let records = |records: fn(&Executable) -> Records| sides.map(records);

    found.compiler(&infos);
    if infos[0].fingerprint != infos[1].fingerprint {
        let explained = found.changes.len();
        let profiles = sides.map(|side| profile::neuron::profile(side, "", None, context));
        found.time(profiles, sides.map(|side| Memory::of(&side.neff.model).constants));
        found.interface(&infos, false);
        found.items("features", each(features));
        found.records("variables", records(|side| definitions(&side.neff.model, "var")));
        compare_constants(models, sides, found, context)?;
        found.records("queues", records(queues));
        found.records("settings", records(settings));
        compare_programs(models, sides, found)?;
        // The manifests differ whenever anything above does, so they are named only as a last resort.
        let is_explained = found.changes.len() > explained || !found.listings.is_empty();
        found.items(
            "members",
            sides.map(|side| {
                digests(&side.neff.model, |role| match role {
                    Role::Dma(_) | Role::Table | Role::Library | Role::Other => true,
                    Role::Manifest | Role::Constant | Role::Code(_) => !is_explained,
                    _ => false,
                })
            }),
        );
    }
    if found.options.all {
        found.items("header", each(header));
        found.items(
            "debug data",
            each(|side| {
                digests(&side.neff.model, |role| matches!(role, Role::Debug | Role::Metadata))
            }),
        );
    }
    Ok(())
}

fn features(side: &Executable) -> Items {
    let header = &side.neff.container.header;
    let cores = ("cores".into(), format!("{}, LNC={}", header.num_tpb, header.lnc_size.max(1)));
    neff::feature::names(header.feature_bits)
        .into_iter()
        .map(|name| (name, "set".into()))
        .chain([cores])
        .collect()
}

fn header(side: &Executable) -> Items {
    let (container, model) = (&side.neff.container, &side.neff.model);
    let order = xxhash_rust::xxh3::xxh3_64(
        model.members().map(|member| member.0).collect::<Vec<_>>().join("\0").as_bytes(),
    );
    let fields = [
        ("name", String::from_utf8_lossy(&container.header.name).into_owned()),
        ("uuid", hex::encode(container.header.uuid)),
        (
            "version",
            format!(
                "{}.{}, package {}",
                container.header.version.0,
                container.header.version.1,
                container.header.package_version
            ),
        ),
        ("compressed", container.archive.is_some_and(|archive| archive.compressed).to_string()),
        ("digest of the member order", format!("{order:016x}")),
    ];
    fields.map(|(name, value)| (name.into(), value)).into()
}

/// The entries of one object in each `def.json`.
fn definitions(model: &Model, key: &str) -> Records {
    let entries = model.subgraphs.iter().flat_map(|subgraph| {
        let entries = json!(subgraph.definition)[key].as_object().cloned().unwrap_or_default();
        entries
            .into_iter()
            .map(move |(name, value)| (qualified_name(model, subgraph, &name), Record::of(&value)))
    });
    entries.collect()
}

fn queues(side: &Executable) -> Records {
    let model = &side.neff.model;
    let rings = model.subgraphs.iter().flat_map(|subgraph| model.plan(subgraph).rings);
    let queues = definitions(model, "dma_queue").into_iter().zip(rings);
    queues
        .map(|((name, keys), ring)| {
            (name, keys.led_by([("blocks", &ring.blocks), ("bytes", &ring.moved_bytes)]))
        })
        .collect()
}

/// The rest of each `def.json`, such as its replica groups.
fn settings(side: &Executable) -> Records {
    let model = &side.neff.model;
    let settings = model.subgraphs.iter().flat_map(|subgraph| {
        let mut keys = json!(subgraph.definition).as_object().cloned().unwrap_or_default();
        neff::remove_debug_references(&mut keys);
        keys.retain(|key, _| {
            !key.starts_with('#')
                && !["var", "dma_queue", "debug_info", "git_version", "neff_features"]
                    .contains(&key.as_str())
        });
        keys.into_iter()
            .map(move |(key, value)| (qualified_name(model, subgraph, &key), Record::of(&value)))
    });
    settings.collect()
}

fn digests(model: &Model, is_wanted: impl Fn(Role) -> bool) -> Items {
    let members = model.roles().into_iter().filter(|&(.., role)| is_wanted(role));
    members
        .map(|(name, ..)| {
            (name.into(), format!("digest {:08x}", model.digest(name).unwrap_or(0) as u32))
        })
        .collect()
}

fn compare_constants(
    models: [&crate::Model; 2],
    sides: [&Executable; 2],
    found: &mut Found<'_>,
    context: &Context,
) -> Result<(), Error> {
    let list = |side: usize| {
        constants::list(&sides[side].neff.model, |name| sides[side].member(name), context)
            .map_err(|error| models[side].about(error))
    };
    let [first, second] = [list(0)?, list(1)?];
    let second: HashMap<_, _> = second.iter().map(|weight| (&weight.name, weight)).collect();
    let pairs = first.iter().filter_map(|weight| Some([weight, *second.get(&weight.name)?]));
    let pairs: Vec<_> = pairs
        .filter(|[a, b]| {
            sides[0].neff.model.digest(&a.member) != sides[1].neff.model.digest(&b.member)
        })
        .collect();

    let mut room = MAX_LOADED_BYTES;
    let loaded = pairs.iter().filter(|[a, b]| {
        a.dtype_name == b.dtype_name
            && a.bytes == b.bytes
            && room.checked_sub(a.bytes).map(|left| room = left).is_some()
    });
    let loaded: Vec<_> = loaded.collect();
    let load = |side: usize| match &loaded[..] {
        [] => Ok(HashMap::new()),
        _ => constants::load(
            &mut models[side].source()?.open(context)?,
            &loaded.iter().map(|pair| pair[side]).collect::<Vec<_>>(),
            context,
        ),
    };
    let data = [load(0)?, load(1)?];
    for pair @ [a, b] in pairs {
        let types = pair.map(|weight| Some(format!("{}{:?}", weight.dtype_name, weight.shape)));
        let detail = data[0]
            .get(&a.member)
            .zip(data[1].get(&b.member))
            .and_then(|(x, y)| super::distance(&a.dtype_name, [x, y]));
        found.changes.push(Change { detail, ..Change::new("constants", &a.name, &types) });
    }
    Ok(())
}

fn compare_programs(
    models: [&crate::Model; 2],
    sides: [&Executable; 2],
    found: &mut Found<'_>,
) -> Result<(), Error> {
    let by_title = |side: usize| -> Result<BTreeMap<_, _>, Error> {
        let programs = sides[side].programs(false);
        let programs = programs.map_err(|error| models[side].about(error.into()))?;
        Ok(programs.into_iter().map(|program| (program.to_string(), program)).collect())
    };
    let programs = [by_title(0)?, by_title(1)?];
    let counts = programs.each_ref().map(|side| Vec::from_iter(side.values().map(Counts::of)));
    let totals = |of: fn(&Counts) -> &BTreeMap<&'static str, u64>| {
        counts.each_ref().map(|side| {
            let mut totals = BTreeMap::<_, u64>::new();
            side.iter()
                .flat_map(of)
                .for_each(|(&name, count)| *totals.entry(name).or_default() += count);
            totals.into_iter().map(|(name, count)| (name.to_owned(), count))
        })
    };
    found.value(
        "DMA",
        "bytes in all",
        counts.each_ref().map(|side| {
            side.iter().fold(0, |sum: u64, counts| sum.saturating_add(counts.dma_bytes))
        }),
    );
    found.items("collectives", totals(|counts| &counts.collectives));
    let mut opcodes = Vec::from_iter(differing(totals(|counts| &counts.opcodes)));
    opcodes.sort_by_key(|(_, [before, after])| {
        Reverse(before.unwrap_or(0).abs_diff(after.unwrap_or(0)))
    });
    found
        .changes
        .extend(opcodes.into_iter().map(|(name, counts)| Change::new("opcodes", name, &counts)));

    let titles: std::collections::BTreeSet<_> = programs.iter().flat_map(BTreeMap::keys).collect();
    for title in titles {
        let pair = programs.each_ref().map(|side| side.get(title));
        let slots = pair
            .map(|program| program.map_or(&[][..], |program| program.bytes.as_chunks::<64>().0));
        found.listing(title.clone(), slots, |side, index| {
            pair[side].map(|program| program.instruction(index).to_string()).unwrap_or_default()
        });
    }
    Ok(())
}
