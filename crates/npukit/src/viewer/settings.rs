//! The page's controls, as the options of the commands.

use base::number;
use serde::Deserialize;

use super::company::{Member, Role};
use crate::verify::{self, VerifyOptions};
use crate::{Board, Context, Error, Format, ProfileOptions};

/// Each is empty if the user has not chosen it.
#[derive(Clone, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Hardware {
    target: String,
    weights_in: String,
}

/// Each text is as the user typed it, in the forms that the flags take.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Demands {
    #[serde(flatten)]
    hardware: Hardware,
    sram: String,
    flash: String,
    time: String,
    allow_cpu: bool,
    prove: bool,
}

impl Hardware {
    /// The target, if it is one.
    pub fn board(&self) -> Option<&'static Board> {
        Board::named(&self.target, Board::all())
    }

    /// For an estimate.
    pub fn timing(&self, member: &Member) -> ProfileOptions {
        ProfileOptions {
            target: self.board().map(|board| board.name.clone()),
            weights_in: given(&self.weights_in).map(Into::into),
            debug_database: member.companion(Role::LayerNames).cloned(),
            ..ProfileOptions::new()
        }
    }
}

impl Demands {
    pub fn hardware(&self) -> &Hardware {
        &self.hardware
    }

    /// The page keeps its controls from model to model, and hides those that do not apply.
    pub fn resolve(&self, member: &Member, context: &Context) -> Result<verify::Demands, Error> {
        let format = member.item.model().map_or(Format::Unknown, |model| model.format());
        let size = |name, text| match format.is_ethos() {
            true => parsed(name, text, number::size, number::NO_SIZE),
            false => Ok(None),
        };
        let time = if format.has_programs() { &*self.time } else { "" };
        let metaneff = member.companion(Role::Metaneff).map(|file| file.read(context));
        verify::Demands::of(VerifyOptions {
            target: given(&self.hardware.target).map(Into::into),
            weights_in: given(&self.hardware.weights_in).map(Into::into),
            sram: size("SRAM", &self.sram)?,
            flash: size("flash", &self.flash)?,
            time: parsed("time", time, number::time, number::NO_TIME)?,
            allow_cpu: self.allow_cpu && format.is_ethos(),
            prove: self.prove && format == Format::Neff,
            metaneff: metaneff.transpose()?,
            ..VerifyOptions::new()
        })
    }
}

fn given(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}

fn parsed<T>(
    name: &str,
    text: &str,
    parse: fn(&str) -> Option<T>,
    expected: &str,
) -> Result<Option<T>, Error> {
    let invalid = || super::wrong(format!("invalid value '{text}' for the {name}: {expected}"));
    given(text).map(|text| parse(text).ok_or_else(invalid)).transpose()
}
