//! A driver payload outside any model, and the C files that Renesas's compiler writes beside one.

use std::io::Read;
use std::path::Path;

use ethosu::graph::Bytes;
use ethosu::import::bare::{self, End, Rest};

use super::{BlobLayout, EthosModel};
use crate::finding::code;
use crate::open::c_source::{self, Array, Arrays};
use crate::open::setting::{STREAM_FILE, Setting};
use crate::{Error, Finding, Format};

pub fn parse(file: Bytes, path: &str, setting: &Setting) -> Result<EthosModel, Error> {
    let damaged = |error: ethosu::import::Error| code::PAYLOAD_DAMAGED.found(error.to_string());
    let Some(rest) = companions(setting)? else {
        let graph = bare::alone(&file).map_err(damaged)?;
        let message = "this is a command stream with no weights and no tensors, so its bounds are \
                       not checked";
        let finding = code::PAYLOAD_ALONE.found(message);
        let arena = graph
            .regions
            .iter()
            .skip(1)
            .fold(0_u64, |sum, region| sum.saturating_add(region.bytes));
        return Ok(EthosModel {
            planned_arena_bytes: arena,
            ..EthosModel::new(path, Format::Payload, file, graph, None, vec![finding])
        });
    };
    let graph = bare::completed(&file, rest).map_err(damaged)?;
    let layout = BlobLayout::plan(&graph, false)
        .map_err(|fault| code::PAYLOAD_DAMAGED.found(fault.message))?;
    let is_cpu_code = |file: &Path| {
        file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"compute_sub_"))
    };
    let has_cpu_parts = setting.neighbours_ending_in("c").iter().any(|file| is_cpu_code(file));
    let message =
        "the compute_sub files beside it are parts of the model for the CPU, which are left out";
    let findings = Vec::from_iter(has_cpu_parts.then(|| code::PAYLOAD_ONE_PART.found(message)));
    Ok(EthosModel::new(path, Format::Payload, file, graph, Some(layout), findings))
}

/// `X_command_stream.c` goes with `X_model_data.c` and `X_tensors.c`.
fn companions(setting: &Setting) -> Result<Option<Rest>, Error> {
    let beside = |ending: &str| {
        let own = setting.file.as_ref()?;
        let prefix = own.file_name()?.to_str()?.strip_suffix(STREAM_FILE)?;
        let path = own.with_file_name(format!("{prefix}{ending}"));
        setting.open(&path).map(|file| (file.map_err(Error::reading(&path)), path))
    };
    let [Some((weight_file, weights)), Some((table_file, table))] =
        ["model_data.c", "tensors.c"].map(beside)
    else {
        return Ok(None);
    };
    let fault = |path: &Path, fault: &str| -> Finding {
        code::PAYLOAD_DAMAGED.found(fault).in_member(&path.display().to_string())
    };

    let mut text = Vec::new();
    c_source::decoded(table_file?).read_to_end(&mut text).map_err(Error::reading(&table))?;
    let rows = rows(&String::from_utf8_lossy(&text));
    let of_kind =
        |kind: &'static str| rows.iter().filter(move |row| row.kind == kind).map(|row| &row.tensor);
    let bytes_of = |kind| match of_kind(kind).next() {
        Some(tensor) => Ok(tensor.bytes),
        None => Err(fault(&table, &format!("its table has no {kind}"))),
    };
    let weight_bytes = bytes_of("MODEL").unwrap_or(0);
    let scratch_bytes = bytes_of("ARENA")?;
    bytes_of("OUTPUT_TENSOR")?;

    let array = Arrays::new(c_source::decoded(weight_file?))
        .next(1, |_| true)
        .map_err(Error::reading(&weights))?;
    let data = match array {
        Some(Array { fault: Some(cause), .. }) => return Err(fault(&weights, &cause).into()),
        Some(array) => array.bytes,
        None => Vec::new(),
    };
    if data.len() != weight_bytes as usize {
        let cause = format!("it has {} bytes, but the table says {weight_bytes}", data.len());
        return Err(fault(&weights, &cause).into());
    }

    let [inputs, outputs] =
        ["INPUT_TENSOR", "OUTPUT_TENSOR"].map(|kind| of_kind(kind).cloned().collect());
    Ok(Some(Rest {
        compiler: "Renesas RUHMI".into(),
        weights: data.into(),
        scratch_bytes: scratch_bytes.into(),
        inputs,
        outputs,
    }))
}

/// One line of the table in `X_tensors.c`: `{ "name", index, bytes, "KIND", offset }`.
struct Row {
    kind: String,
    tensor: End,
}

fn rows(text: &str) -> Vec<Row> {
    text.split(['\n', '\r']).filter_map(parse_row).collect()
}

fn parse_row(line: &str) -> Option<Row> {
    let (fields, _) = line.trim_start().strip_prefix('{')?.split_once('}')?;
    // From the right, since the name may have commas in it.
    let fields = fields.rsplitn(5, ',').map(|field| field.trim().trim_matches('"'));
    let [offset, kind, bytes, _index, name] = Vec::from_iter(fields)[..] else { return None };
    let offset = base::number::parse(offset)?;
    let bytes = base::number::parse(bytes)?;
    Some(Row { kind: kind.into(), tensor: End { name: name.into(), offset, bytes } })
}
