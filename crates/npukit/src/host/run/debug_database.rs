//! Layer names from the XML that Vela writes with `--enable-debug-db`. Each table in it is CSV.

use std::collections::HashMap;

use crate::ask::run::layers::Names;
use crate::ask::run::runnable::Runnable;

/// The error says why the file is of no use.
pub fn names(text: &str, model: &Runnable) -> Result<Names, String> {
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
    let parts = model.programs.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?)));
    let mut names = Names::new();
    for (number, (position, program)) in parts.enumerate() {
        let [stream, ..] = streams.get(number).ok_or_else(foreign)?;
        for offset in program.operations().filter(|it| it.result().is_some()).map(|it| it.offset())
        {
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
