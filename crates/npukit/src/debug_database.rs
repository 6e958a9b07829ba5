//! Layer names from the XML that Vela writes with `--enable-debug-db`. Each table in it is CSV.

use std::collections::HashMap;

use roxmltree::Document;

use crate::finding::code;
use crate::text::decode;
use crate::{Context, Error, Finding, Model, Source};

/// The name of the layer that each operation belongs to, by step and by offset in its stream.
pub type Names = HashMap<(usize, usize), String>;

/// The operations of one NPU part that need a name.
pub struct PartToName {
    /// The position of the part among the model's steps.
    pub position: usize,
    /// Where its stream has those operations.
    pub offsets: Vec<usize>,
}

/// Returns the database that Vela wrote beside the model, if there is one.
pub fn beside(model: &Model) -> Option<Source> {
    let path = model.given_path()?;
    let stem = path.file_stem()?.to_str()?;
    let name = format!("{}_debug.xml", stem.strip_suffix("_vela").unwrap_or(stem));
    Some(path.with_file_name(name)).filter(|path| path.is_file()).map(Source::path)
}

/// Reads the names for `parts`. A file that is of no use gives no names, and adds a finding.
pub fn read(
    database: &Source,
    parts: Vec<PartToName>,
    context: &Context,
    findings: &mut Vec<Finding>,
) -> Result<Names, Error> {
    let text = decode(&database.read(context)?);
    match names(&text, parts) {
        Ok(names) => Ok(names),
        Err(why) => {
            let message = format!("{} gave no names: {why}", database.name());
            findings.push(code::OPTION_UNUSED.found(message));
            Ok(Names::new())
        }
    }
}

fn names(text: &str, parts: Vec<PartToName>) -> Result<Names, String> {
    let document = Document::parse(text).map_err(|error| error.to_string())?;
    let name_of_layer = layer_names(&document)?;
    let streams = table(&document, "cmdstream", ["id"])?;
    let queue = table(&document, "queue", ["cmdstream_id", "offset", "scheduled_id"])?;
    let layer_at: HashMap<_, _> = queue
        .iter()
        .map(|[stream, offset, layer]| ((stream, offset.parse().ok()), layer))
        .collect();

    let foreign = || "it is not for this model".to_owned();
    let mut names = Names::new();
    for (number, PartToName { position, offsets }) in parts.into_iter().enumerate() {
        let [stream] = streams.get(number).ok_or_else(foreign)?;
        for offset in offsets {
            let &layer = layer_at.get(&(stream, Some(offset))).ok_or_else(foreign)?;
            if let Some(name) = name_of_layer.get(layer) {
                names.insert((position, offset), name.clone());
            }
        }
    }
    if names.is_empty() {
        return Err("it names no layer; Vela's older Python core never does".into());
    }
    Ok(names)
}

/// Returns the name of each layer by its id.
fn layer_names(document: &Document<'_>) -> Result<HashMap<String, String>, String> {
    let layers = table(document, "perf", ["id", "name"])?;
    let mut names: HashMap<_, _> = layers.into_iter().map(|[id, name]| (id, name)).collect();
    // When an activation is fused into a layer, their result has the activation's name.
    for [member, leader] in table(document, "group", ["id", "group_id"])? {
        if let Some(name) = names.get(&member) {
            names.insert(leader, name.clone());
        }
    }
    Ok(names)
}

/// Returns the given columns of each row of a table. A missing table has no rows, and a missing
/// column is empty.
fn table<const N: usize>(
    document: &Document<'_>,
    name: &str,
    columns: [&str; N],
) -> Result<Vec<[String; N]>, String> {
    let element = document.descendants().find(|node| node.attribute("name") == Some(name));
    let children = element.iter().flat_map(|element| element.children());
    let text: String = children.filter_map(|child| child.text()).collect();

    let mut reader = csv::Reader::from_reader(text.trim().as_bytes());
    let header = reader.headers().map_err(|error| error.to_string())?;
    let indices = columns.map(|column| header.iter().position(|title| title == column));
    let mut rows = Vec::new();
    for record in reader.records() {
        let record = record.map_err(|error| error.to_string())?;
        let cell = |index: Option<usize>| record.get(index?);
        rows.push(indices.map(|index| cell(index).unwrap_or_default().into()));
    }
    Ok(rows)
}
