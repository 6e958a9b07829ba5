//! A model after the one pass over its file. Every question is asked of this.

use neff::metaneff::MetaNeff;
use neff::{Executable, Neff};

use crate::open::ethos::EthosModel;
use crate::open::source::Opened;
use crate::{Context, Error, Finding, Format};

/// A NEFF may be larger than memory, so `N` says how much of one was kept.
pub enum Parsed<N = Neff> {
    Ethos(Box<EthosModel>),
    Neff {
        path: String,
        neff: Box<N>,
    },
    Metaneff {
        path: String,
        file_bytes: u64,
        metaneff: MetaNeff,
    },
    /// An Xtensa library, or the image that prelinking makes of one.
    Library {
        path: String,
        format: Format,
        bytes: Vec<u8>,
    },
    Trace {
        path: String,
        bytes: Vec<u8>,
    },
}

impl Parsed<Neff> {
    pub fn read(file: &mut Opened<'_>, context: &Context) -> Result<Self, Error> {
        Self::read_with(file, |file| Neff::read_observed(file, &context.limits.neff(), |_, _| ()))
    }

    /// Quicker, since a NEFF's members are not hashed. It then has no fingerprint.
    pub fn read_for_checks(file: &mut Opened<'_>, context: &Context) -> Result<Self, Error> {
        Self::read_with(file, |file| Neff::read(file, &context.limits.neff()))
    }
}

impl Parsed<Executable> {
    pub fn read_with_programs(file: &mut Opened<'_>, context: &Context) -> Result<Self, Error> {
        Self::read_with(file, |file| Executable::read(file, &context.limits.neff()))
    }

    /// Quicker, since a NEFF's members are not hashed. It then has no fingerprint.
    pub fn read_for_proof(file: &mut Opened<'_>, context: &Context) -> Result<Self, Error> {
        Self::read_with(file, |file| Executable::read_for_checks(file, &context.limits.neff()))
    }
}

impl<N> Parsed<N> {
    fn read_with(
        file: &mut Opened<'_>,
        read_neff: impl FnOnce(&mut Opened<'_>) -> Result<N, neff::Error>,
    ) -> Result<Self, Error> {
        let (path, format) = (file.path.clone(), file.format());
        let read = |file: &mut Opened<'_>| {
            Ok(match format {
                Format::Npu1 | Format::Vela | Format::Pte | Format::Payload => {
                    Self::Ethos(EthosModel::read(file)?.into())
                }
                Format::Neff => Self::Neff { path, neff: read_neff(file)?.into() },
                Format::Metaneff => {
                    let bytes = file.read_all()?;
                    let metaneff = MetaNeff::parse(&bytes).map_err(Finding::from)?;
                    Self::Metaneff { path, file_bytes: bytes.len() as u64, metaneff }
                }
                Format::Library | Format::Ucpl => {
                    Self::Library { path, format, bytes: file.read_all()? }
                }
                Format::Ntff => Self::Trace { path, bytes: file.read_all()? },
                Format::Unknown => return Err(file.unwanted("a model")),
            })
        };
        read(file).map_err(|error: Error| error.about(&file.path, format))
    }

    pub fn subject(&self) -> (&str, Format) {
        match self {
            Self::Ethos(model) => (&model.path, model.format),
            Self::Neff { path, .. } => (path, Format::Neff),
            Self::Metaneff { path, .. } => (path, Format::Metaneff),
            Self::Library { path, format, .. } => (path, *format),
            Self::Trace { path, .. } => (path, Format::Ntff),
        }
    }
}
