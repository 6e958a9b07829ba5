//! Where a model's bytes go, in its file and on the device.

pub mod ethos;
mod neuron;

use std::cmp::Reverse;
use std::collections::HashSet;

use neff::Neff;
use serde::Serialize;

use crate::ask::info;
use crate::open::parsed::Parsed;
use crate::open::scan::{self, Question};
use crate::open::source::Opened;
use crate::{Context, Error, Finding, Format, MemberInfo, Source, Verdict};

/// Every byte of a model, attributed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Size {
    /// See [`SCHEMA`](crate::SCHEMA).
    pub schema: u32,
    /// The file, named as in [`Info`](crate::Info).
    pub path: String,
    /// Its format.
    pub format: Format,
    /// Equal for models that are duplicates of each other.
    pub fingerprint: Option<String>,
    /// The file as it is stored. The total is its length.
    pub stored: Breakdown,
    /// For a compressed NEFF: the tar stream. The total is that stream's length.
    pub unpacked: Option<Breakdown>,
    /// For a NEFF: the length of the tar stream, with its headers and padding.
    pub tar_bytes: Option<u64>,
    /// For a NEFF: the sum of the members' lengths, which is what unpacking writes.
    pub member_bytes: Option<u64>,
    /// What it takes on the device; `None` for a file that is not loaded by itself.
    pub memory: Option<Breakdown>,
    /// What was noticed while reading.
    pub findings: Vec<Finding>,
}

/// Some bytes, divided into parts.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Breakdown {
    /// The sum of the parts.
    pub total_bytes: u64,
    /// The largest first. None is empty.
    pub parts: Vec<Part>,
}

/// Bytes that serve one purpose.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Part {
    /// Such as `constants` or `code (pe)`.
    pub name: String,
    /// How many.
    pub bytes: u64,
    /// Whether that is an estimate.
    pub estimate: bool,
    /// The archive members that make it up, the largest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<MemberInfo>,
}

impl Size {
    pub(crate) fn new(path: &str, format: Format, stored: Breakdown) -> Self {
        Self {
            schema: crate::SCHEMA,
            path: path.into(),
            format,
            fingerprint: None,
            stored,
            unpacked: None,
            tar_bytes: None,
            member_bytes: None,
            memory: None,
            findings: Vec::new(),
        }
    }
}

impl Breakdown {
    pub(crate) fn of(parts: impl IntoIterator<Item = Part>) -> Self {
        let mut parts: Vec<_> = parts.into_iter().filter(|part| part.bytes > 0).collect();
        parts.sort_by_key(|part| Reverse(part.bytes));
        parts.iter_mut().for_each(|part| part.members.sort_by_key(|member| Reverse(member.bytes)));
        let total_bytes = parts.iter().map(|part| part.bytes).fold(0, u64::saturating_add);
        Self { total_bytes, parts }
    }

    /// `bytes` as a percentage of the total.
    pub fn percent(&self, bytes: u64) -> f64 {
        100.0 * bytes as f64 / self.total_bytes.max(1) as f64
    }

    /// Whether the total includes an estimate.
    pub fn is_estimate(&self) -> bool {
        self.parts.iter().any(|part| part.estimate)
    }
}

impl Part {
    pub(crate) fn exact(name: impl Into<String>, bytes: u64) -> Self {
        Self { name: name.into(), bytes, estimate: false, members: Vec::new() }
    }
}

/// The stored bytes of several models, and how many of them repeat an earlier model.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SizeTotal {
    /// The models added.
    pub models: usize,
    /// Their stored bytes.
    pub bytes: u64,
    /// The models whose fingerprint an earlier one had.
    pub duplicates: usize,
    /// The stored bytes of those.
    pub duplicate_bytes: u64,
    seen: HashSet<String>,
}

impl SizeTotal {
    /// Counts one more model. One with no fingerprint is never a duplicate.
    pub fn add(&mut self, size: &Size) {
        self.models += 1;
        self.bytes = self.bytes.saturating_add(size.stored.total_bytes);
        if size.fingerprint.clone().is_some_and(|fingerprint| !self.seen.insert(fingerprint)) {
            self.duplicates += 1;
            self.duplicate_bytes = self.duplicate_bytes.saturating_add(size.stored.total_bytes);
        }
    }
}

/// Attributes the bytes of each model in `source`. One that is too damaged gives a verdict instead.
pub fn size(source: &Source, context: &Context) -> Result<Vec<Result<Size, Verdict>>, Error> {
    scan::each_model(source, context, &mut Measure(context))
}

pub(crate) fn measure<N: AsRef<Neff>>(parsed: &Parsed<N>) -> Result<Size, Error> {
    let name = match parsed {
        Parsed::Ethos(model) => return Ok(ethos::size(model)),
        Parsed::Neff { path, neff } => return neuron::size_of(N::as_ref(neff), path),
        Parsed::Metaneff { .. } => "tensor descriptions",
        Parsed::Library { .. } => "custom-op library",
        Parsed::Trace { .. } => "trace",
    };
    let info = info::describe(parsed)?;
    let stored = Breakdown::of([Part::exact(name, info.file_bytes)]);
    Ok(Size { findings: info.findings, ..Size::new(&info.path, info.format, stored) })
}

struct Measure<'a>(&'a Context);

impl Question for Measure<'_> {
    type Answer = Size;

    fn ask(&mut self, file: &mut Opened<'_>) -> Result<Size, Error> {
        measure(&Parsed::read(file, self.0)?)
    }

    fn findings(size: &mut Size) -> &mut Vec<Finding> {
        &mut size.findings
    }
}

#[test]
fn only_repeats_of_a_fingerprint_are_duplicates() {
    let mut total = SizeTotal::default();
    let models =
        [(Some("a"), 1), (Some("b"), 2), (Some("a"), 4), (None, 8), (None, 16), (Some("a"), 32)];
    for (fingerprint, bytes) in models {
        let size = Size::new("m", Format::Neff, Breakdown::of([Part::exact("all", bytes)]));
        total.add(&Size { fingerprint: fingerprint.map(String::from), ..size });
    }
    assert_eq!((total.models, total.bytes), (6, 63));
    assert_eq!((total.duplicates, total.duplicate_bytes), (2, 36));
}
