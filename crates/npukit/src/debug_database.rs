//! Layer names from the XML that Vela writes with `--enable-debug-db`. Each table in it is CSV.

use std::collections::HashMap;

use crate::finding::code;
use crate::text::decode;
use crate::{Context, Error, Finding, Model, Source};

/// The name of the layer that each operation belongs to, by step and by offset in its stream.
pub type Names = HashMap<(usize, usize), String>;

/// Each NPU part's position, and the offsets of the operations to name.
type Parts = Vec<(usize, Vec<usize>)>;

pub fn beside(model: &Model) -> Option<Source> {
    let path = model.given_path()?;
    let stem = path.file_stem()?.to_str()?;
    let name = format!("{}_debug.xml", stem.strip_suffix("_vela").unwrap_or(stem));
    Some(path.with_file_name(name)).filter(|path| path.is_file()).map(Source::path)
}

/// A file that is of no use gives no names, and a finding.
pub fn read(
    database: &Source,
    parts: Parts,
    context: &Context,
    findings: &mut Vec<Finding>,
) -> Result<Names, Error> {
    Ok(names(&decode(&database.read(context)?), parts).unwrap_or_else(|why| {
        findings
            .push(code::OPTION_UNUSED.found(format!("{} gave no names: {why}", database.name())));
        Names::new()
    }))
}

fn names(text: &str, parts: Parts) -> Result<Names, String> {
    let document = roxmltree::Document::parse(text).map_err(|error| error.to_string())?;
    let table = |name: &str, columns: [&str; 3]| -> Result<Vec<[String; 3]>, String> {
        let table = document.descendants().find(|node| node.attribute("name") == Some(name));
        let text: String =
            table.iter().flat_map(|it| it.children()).filter_map(|it| it.text()).collect();
        let mut reader = csv::Reader::from_reader(text.trim().as_bytes());
        let header = reader.headers().map_err(|error| error.to_string())?.clone();
        let places = columns.map(|column| header.iter().position(|own| own == column));
        let row = |row: csv::StringRecord| {
            places.map(|at| at.and_then(|at| row.get(at)).unwrap_or("").into())
        };
        reader.records().map(|it| it.map(row).map_err(|error| error.to_string())).collect()
    };

    let layers = table("perf", ["id", "name", ""])?;
    let mut by_id: HashMap<_, _> = layers.iter().map(|[id, name, _]| (id, name)).collect();
    // An activation that is fused into a layer has the name of their result.
    let groups = table("group", ["id", "group_id", ""])?;
    for [member, leader, _] in &groups {
        by_id.extend(by_id.get(member).map(|&name| (leader, name)));
    }
    let streams = table("cmdstream", ["id", "", ""])?;
    let queue = table("queue", ["cmdstream_id", "offset", "scheduled_id"])?;
    let queue: HashMap<_, _> =
        queue.iter().map(|[stream, at, id]| ((stream, at.parse().ok()), id)).collect();

    let foreign = || "it is not for this model".to_owned();
    let mut names = Names::new();
    for (number, (position, offsets)) in parts.into_iter().enumerate() {
        let [stream, ..] = streams.get(number).ok_or_else(foreign)?;
        for offset in offsets {
            let id = queue.get(&(stream, Some(offset))).ok_or_else(foreign)?;
            names.extend(by_id.get(id).map(|name| ((position, offset), name.to_string())));
        }
    }
    if names.is_empty() {
        Err("it names no layer; Vela's older Python core never does".into())
    } else {
        Ok(names)
    }
}
