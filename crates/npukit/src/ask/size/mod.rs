//! Where a model's bytes go, in its file and on the device.

pub mod ethos;
mod neuron;
pub mod total;

use std::cmp::Reverse;
use std::io::Read;

use neff::Neff;
use serde::Serialize;

use self::total::Constants;
use crate::ask::info;
use crate::ask::info::metaneff::HostNames;
use crate::open::parsed::Parsed;
use crate::open::scan::{self, Question};
use crate::open::source::Opened;
use crate::{Context, Error, Finding, Format, MemberInfo, Source, Tensor, Verdict};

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
    /// As in [`Info`](crate::Info).
    pub target: Option<String>,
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
    /// What a NEFF may share with others.
    #[serde(skip)]
    constants: Constants,
    #[serde(skip)]
    inputs: Vec<Tensor>,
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
            target: None,
            stored,
            unpacked: None,
            tar_bytes: None,
            member_bytes: None,
            memory: None,
            findings: Vec::new(),
            constants: Constants::default(),
            inputs: Vec::new(),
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
        let mut size = measure(&Parsed::read(file, self.0)?)?;
        HostNames::beside(file, self.0).give_to(&mut size.inputs);
        Ok(size)
    }

    fn pair(&mut self, size: &mut Size, metaneff: &mut dyn Read) -> Result<(), Error> {
        HostNames::read(metaneff, self.0).map(|names| names.give_to(&mut size.inputs))
    }

    fn findings(size: &mut Size) -> &mut Vec<Finding> {
        &mut size.findings
    }
}
