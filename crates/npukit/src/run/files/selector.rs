//! The instructions of a NEFF that a trace is of.

use std::ops::Range;

use neff::{Core, Engine, Position};

use crate::{Error, Usage};

pub enum Selector<'a> {
    /// `dve`, `dve:12` or `sg01.dve:10..20`.
    Slots { subgraph: Option<&'a str>, engine: Engine, slots: Range<usize> },
    /// `kernel.py:40`.
    Line(&'a str, u32),
}

impl<'a> Selector<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Error> {
        Self::read(text.trim()).ok_or_else(|| Usage::Selector { text: text.into() }.into())
    }

    fn read(text: &'a str) -> Option<Self> {
        let (name, numbers) = text.rsplit_once(':').unwrap_or((text, ".."));
        let (subgraph, engine) = match name.rsplit_once('.') {
            Some((subgraph, engine)) => (Some(subgraph), engine),
            None => (None, name),
        };
        let Some(engine) = Engine::from_name(engine) else {
            return Some(Self::Line(name.rsplit('/').next()?, numbers.parse().ok()?));
        };
        let bound = |text: &str, open| if text.is_empty() { Some(open) } else { text.parse().ok() };
        let slots = match numbers.split_once("..") {
            Some((start, end)) => bound(start, 0)?..bound(end, usize::MAX)?,
            None => {
                numbers.parse().ok().and_then(|slot: usize| Some(slot..slot.checked_add(1)?))?
            }
        };
        Some(Self::Slots { subgraph, engine, slots })
    }

    pub fn selects(&self, core: &Core<'_>, at: Position) -> bool {
        match self {
            Self::Slots { subgraph, engine, slots } => {
                subgraph.is_none_or(|name| name == core.name())
                    && *engine == at.engine
                    && slots.contains(&at.slot)
            }
            Self::Line(file, line) => core.source(at) == Some((file, *line)),
        }
    }
}
