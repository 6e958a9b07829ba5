use neff::trace::Trace;
use serde::Serialize;

use crate::info::{Details, Info};
use crate::{Error, Format};

/// What only a device's trace has.
#[derive(Clone, Debug, Serialize)]
pub struct TraceInfo {
    /// Of the file's format.
    pub version: u8,
    /// The name of the NEFF that ran.
    pub name: String,
    /// Its UUID. Before version 6 it may be cut short.
    pub uuid: String,
    /// The version of the runtime that ran it.
    pub runtime: String,
    /// The run, with launch and teardown.
    pub microseconds: f64,
    /// Each subgraph's name, microseconds and number of records.
    pub cores: Vec<(String, f64, usize)>,
}

pub fn describe(bytes: &[u8], path: &str) -> Result<Info, Error> {
    let trace =
        Trace::parse(bytes).map_err(|fault| Error::from(fault).about(path, Format::Ntff))?;
    let mut uuid = hex::encode(trace.uuid);
    for at in [20, 16, 12, 8].into_iter().filter(|&at| at < 2 * trace.uuid.len()) {
        uuid.insert(at, '-');
    }
    let cores = trace
        .cores
        .iter()
        .map(|it| (it.name.into(), it.picoseconds as f64 / 1e6, it.record_count()));
    let details = TraceInfo {
        version: trace.version,
        name: trace.name.into(),
        uuid,
        runtime: trace.runtime.map(|part| part.to_string()).join("."),
        microseconds: trace.picoseconds() as f64 / 1e6,
        cores: cores.collect(),
    };
    Ok(Info {
        target: Some(trace.instance.to_owned()).filter(|it| !it.is_empty()),
        findings: trace.loss().into_iter().collect(),
        ..Info::new(path, Format::Ntff, bytes.len() as u64, Details::Trace(details))
    })
}
