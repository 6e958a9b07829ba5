use std::fmt;
use std::str::FromStr;

use neff::Instance;

use crate::text::nearest;
use crate::{Board, Error, Usage};

/// The hardware that a file is meant to load on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    /// An Arm Ethos-U.
    Ethos(ethosu::Target),
    /// An AWS Inferentia or Trainium chip.
    Neuron(neff::Target),
    /// A part with several Ethos-U NPUs, any of which will do.
    Board(Board),
}

impl Device {
    /// Returns its Ethos-U NPUs. The one to compile for comes first.
    pub(crate) fn npus(self) -> Vec<ethosu::Target> {
        match self {
            Self::Ethos(target) => vec![target],
            Self::Board(board) => board.npus(),
            Self::Neuron(_) => Vec::new(),
        }
    }
}

/// Looks up an instance type such as `trn1.2xlarge`. Returns `None` if the name does not look like
/// one.
pub(crate) fn instance(name: &str) -> Result<Option<Instance>, Error> {
    let typed = name.trim().to_ascii_lowercase();
    let typed = typed.strip_prefix("ml.").unwrap_or(&typed);
    if !typed.contains('.') || Board::from_name(name).is_some() {
        return Ok(None);
    }
    Instance::from_name(typed).map(Some).ok_or_else(|| {
        let known = Instance::all().map(|instance| instance.to_string());
        let nearest = nearest(typed, known).unwrap_or_default();
        Usage::UnknownInstance { name: name.into(), nearest }.into()
    })
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        if let Some(instance) = instance(name)? {
            return Ok(Self::Neuron(instance.chip()));
        }
        let ethos = ethosu::Target::from_name(name).map(Self::Ethos);
        let board = Board::from_name(name).map(|board| match board.npus()[..] {
            [only] => Self::Ethos(only),
            _ => Self::Board(board),
        });
        ethos
            .or(board)
            .or(neff::Target::from_device(name).map(Self::Neuron))
            .ok_or_else(|| Usage::UnknownTarget { name: name.into() }.into())
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ethos(target) => target.fmt(f),
            Self::Board(board) => board.fmt(f),
            Self::Neuron(target) => target.fmt(f),
        }
    }
}
