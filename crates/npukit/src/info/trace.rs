use neff::trace::Trace;
use serde::Serialize;

use crate::info::{Details, Info};
use crate::{Error, Format};

const PICOSECONDS_PER_MICROSECOND: f64 = 1e6;
/// The hexadecimal digits of a UUID that have a dash before them.
const UUID_DASHES: [usize; 4] = [8, 12, 16, 20];

/// What only a device's trace has.
#[derive(Clone, Debug, Serialize)]
pub struct TraceInfo {
    /// The version of the file's format.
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
    let digits = uuid.len();
    for at in UUID_DASHES.into_iter().rev().filter(|&at| at < digits) {
        uuid.insert(at, '-');
    }
    let cores = trace.cores.iter().map(|core| {
        (
            core.name.into(),
            core.picoseconds as f64 / PICOSECONDS_PER_MICROSECOND,
            core.record_count(),
        )
    });
    let details = TraceInfo {
        version: trace.version,
        name: trace.name.into(),
        uuid,
        runtime: trace.runtime.map(|part| part.to_string()).join("."),
        microseconds: trace.picoseconds() as f64 / PICOSECONDS_PER_MICROSECOND,
        cores: cores.collect(),
    };
    Ok(Info {
        target: Some(trace.instance.to_owned()).filter(|instance| !instance.is_empty()),
        findings: trace.loss().into_iter().collect(),
        ..Info::new(path, Format::Ntff, bytes.len() as u64, Details::Trace(details))
    })
}
