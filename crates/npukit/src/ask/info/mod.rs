pub mod ethos;
mod flags;
pub mod metaneff;
pub mod neuron;
pub mod program;
pub mod steps;
pub mod subgraph;
pub mod tensor;
pub mod trace;

use std::io::Read;

use neff::Neff;
use serde::Serialize;

use self::metaneff::HostNames;
use crate::ask::library;
use crate::open::parsed::Parsed;
use crate::open::scan::{self, Question};
use crate::open::source::Opened;
use crate::{
    Context, Error, EthosInfo, Finding, Format, MetaneffInfo, NeffInfo, Source, Tensor, Verdict,
};
use crate::{LibraryInfo, Place, UcplInfo};

/// What a model is.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Info {
    /// See [`SCHEMA`](crate::SCHEMA).
    pub schema: u32,
    /// The file. Inside another it is `outer!entry`, and inside other data `file#0`.
    pub path: String,
    /// Its format.
    pub format: Format,
    /// Where it lies in firmware or in source code.
    #[serde(flatten)]
    pub place: Place,
    /// Its length.
    pub file_bytes: u64,
    /// Such as `ethos-u55-256` or `cayman`; `None` if the file does not say.
    pub target: Option<String>,
    /// The compiler's version; `None` if the file does not say.
    pub compiler: Option<String>,
    /// Equal for models that [`diff`](crate::diff) calls the same program.
    pub fingerprint: Option<String>,
    /// Ethos-U: in the model's order. NEFF: sorted by name.
    pub inputs: Vec<Tensor>,
    /// Ordered like the inputs.
    pub outputs: Vec<Tensor>,
    /// What only this family of formats has.
    #[serde(flatten)]
    pub details: Details,
    /// What was noticed while reading. [`verify`](crate::verify) looks much further.
    pub findings: Vec<Finding>,
}

/// The part of an [`Info`] that depends on the format.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Details {
    /// For any Ethos-U model.
    Ethos(EthosInfo),
    /// For a NEFF.
    Neff(Box<NeffInfo>),
    /// For a metaneff.
    Metaneff(MetaneffInfo),
    /// For an Xtensa library.
    Library(LibraryInfo),
    /// For a UCPL image.
    Ucpl(UcplInfo),
    /// For a device's trace.
    Trace(trace::TraceInfo),
}

impl Info {
    pub(crate) fn new(path: &str, format: Format, file_bytes: u64, details: Details) -> Self {
        let (target, compiler, fingerprint, inputs, outputs, findings) = Default::default();
        let (schema, path) = (crate::SCHEMA, path.into());
        Self {
            schema,
            path,
            format,
            place: Place::default(),
            file_bytes,
            target,
            compiler,
            fingerprint,
            inputs,
            outputs,
            details,
            findings,
        }
    }
}

/// Describes each model in `source`. One that is too damaged to describe gives a verdict instead.
pub fn info(source: &Source, context: &Context) -> Result<Vec<Result<Info, Verdict>>, Error> {
    scan::each_model(source, context, &mut Describe(context))
}

pub(crate) fn describe<N: AsRef<Neff>>(parsed: &Parsed<N>) -> Result<Info, Error> {
    match parsed {
        Parsed::Ethos(model) => Ok(ethos::describe(model)),
        Parsed::Neff { path, neff } => neuron::info_of(N::as_ref(neff), path),
        Parsed::Metaneff { path, file_bytes, metaneff } => {
            Ok(metaneff::describe(metaneff, path, *file_bytes))
        }
        Parsed::Library { path, bytes, .. } => library::describe(bytes, path, None),
        Parsed::Trace { path, bytes } => trace::describe(bytes, path),
    }
}

pub(crate) fn read(file: &mut Opened<'_>, context: &Context) -> Result<Info, Error> {
    let mut info = describe(&Parsed::read(file, context)?)?;
    HostNames::beside(file, context).give_to(&mut info.inputs);
    if let Details::Neff(neff) = &mut info.details {
        neff.compiler_flags = flags::beside(file);
    }
    Ok(info)
}

struct Describe<'a>(&'a Context);

impl Question for Describe<'_> {
    type Answer = Info;

    fn ask(&mut self, file: &mut Opened<'_>) -> Result<Info, Error> {
        read(file, self.0)
    }

    fn findings(info: &mut Info) -> &mut Vec<Finding> {
        &mut info.findings
    }

    fn locate(info: &mut Info, place: Place) {
        info.place = place;
    }

    fn pair(&mut self, info: &mut Info, metaneff: &mut dyn Read) -> Result<(), Error> {
        HostNames::read(metaneff, self.0).map(|names| names.give_to(&mut info.inputs))
    }
}
