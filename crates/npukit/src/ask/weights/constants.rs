//! A NEFF's constants, by the names that users see.

use std::collections::HashMap;

use neff::manifest::VariableKind;
use neff::{Model, Neff};
use serde::{Deserialize, Serialize};

use crate::ask::info::subgraph::qualified_name;
use crate::host::rewrite::whole;
use crate::open::source::Opened;
use crate::{Context, Error};

/// One constant of a NEFF.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Weight {
    /// Its variable's name; with several subgraphs, `sg00/` and so on comes first.
    pub name: String,
    /// Its element type. Opaque data is `uintN`, unless `tensor_map.json` says what it is.
    pub dtype: String,
    /// Its dimensions as stored, which is the device's layout and not the framework's.
    pub shape: Vec<u64>,
    /// The length of its data.
    pub bytes: u64,
    /// Whether the file gives only the width of its elements.
    pub opaque: bool,
    /// The member that holds it.
    pub member: String,
    #[serde(skip)]
    pub(crate) offset: u64,
}

#[derive(Deserialize)]
struct MapEntry {
    #[serde(default)]
    dtype: String,
    #[serde(default)]
    tf_file: String,
}

/// The NEFF and its constants, from one pass.
pub fn read(file: &mut Opened<'_>, context: &Context) -> Result<(Neff, Vec<Weight>), Error> {
    let (mut maps, mut room) = (HashMap::<String, Vec<u8>>::new(), context.limits.manifest_bytes);
    let neff = whole(Neff::read_observed(file, &context.limits.neff(), |name, bytes| {
        if name.ends_with("tensor_map.json") && room >= bytes.len() as u64 {
            room -= bytes.len() as u64;
            maps.entry(name.into()).or_default().extend(bytes);
        }
    })?)?;
    let weights = list(&neff.model, &maps);
    Ok((neff, weights))
}

/// `members` should have each subgraph's `tensor_map.json`.
pub fn list(model: &Model, members: &HashMap<String, Vec<u8>>) -> Vec<Weight> {
    let mut weights = Vec::new();
    for subgraph in &model.subgraphs {
        let map = members
            .get(&subgraph.path("tensor_map.json"))
            .and_then(|text| serde_json::from_slice(text).ok());
        let map: HashMap<String, MapEntry> = map.unwrap_or_default();
        let mapped: HashMap<_, _> =
            map.into_values().map(|entry| (subgraph.path(&entry.tf_file), entry.dtype)).collect();
        for (name, variable) in subgraph.definition.variables(VariableKind::File) {
            let Some(neff::Constant { member, offset, bytes, layout, .. }) =
                model.constant(subgraph, variable)
            else {
                continue;
            };
            let (stored, shape) = layout
                .or(variable.dtype.clone().zip(variable.shape.clone()))
                .unwrap_or((String::new(), vec![bytes]));
            let count = shape.iter().copied().fold(1, u64::saturating_mul);
            let fits = |dtype: &&String| {
                neff::dtype_width(dtype).and_then(|width| width.checked_mul(count)) == Some(bytes)
            };
            let known = [&stored].into_iter().chain(mapped.get(&member)).find(fits).cloned();
            let unsigned = ["uint8", "uint16", "uint32", "uint64"]
                .map(String::from)
                .iter()
                .find(fits)
                .cloned();
            let opaque = known.is_none();
            let (dtype, shape) =
                known.or(unsigned).map_or(("uint8".into(), vec![bytes]), |dtype| (dtype, shape));
            let name = qualified_name(model, subgraph, name);
            weights.push(Weight { name, dtype, shape, bytes, opaque, member, offset });
        }
    }
    weights
}

/// The data of each of `wanted`, by member, from another pass.
pub fn load(
    file: &mut Opened<'_>,
    wanted: &[&Weight],
    context: &Context,
) -> Result<HashMap<String, Vec<u8>>, Error> {
    use std::io::Read;
    let offsets: HashMap<_, _> =
        wanted.iter().map(|weight| (&weight.member, weight.offset)).collect();
    let mut data = HashMap::new();
    let container = neff::read::members(file, &context.limits.neff(), |member| {
        if let Some(&offset) = offsets.get(&member.name) {
            std::io::copy(&mut member.take(offset), &mut std::io::sink())?;
            member.read_to_end(data.entry(member.name.clone()).or_default())?;
        }
        Ok::<_, Error>(())
    })?;
    container.check()?;
    Ok(data)
}
