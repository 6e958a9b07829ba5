//! What a user calls the origin of a slot.

use std::sync::Arc;

use foldhash::HashMap;
use neff::Position;
use neff::debug::Origin;
use neff::timing::Timeline;

use crate::disasm::statistics::short_source;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place<'a> {
    Line((&'a str, u32)),
    Route(&'a str, &'a str),
    /// The framework's operation; or failing that, the mnemonic.
    Operation(&'a str),
}

/// Holds each text once.
pub struct Places<'a> {
    timeline: &'a Timeline<'a>,
    texts: HashMap<Place<'a>, Arc<str>>,
}

impl<'a> Places<'a> {
    pub fn new(timeline: &'a Timeline<'a>) -> Self {
        Self { timeline, texts: HashMap::default() }
    }

    pub fn of(&mut self, at: Position) -> Arc<str> {
        let Origin { source, operation, tile, .. } = self.timeline.core.origin(at);
        let place = match (source, self.timeline.transfer(at), operation) {
            (Some(source), ..) => Place::Line(source),
            (_, Some(it), _) => Place::Route(it.traffic.from.name, it.traffic.to.name),
            _ => Place::Operation(operation.unwrap_or(self.timeline.core.mnemonic(at))),
        };
        let text = || match place {
            Place::Line(source) => short_source(source),
            Place::Route(from, to) => format!("{from} -> {to}"),
            Place::Operation(name) => match tile.filter(|&tile| tile != name) {
                Some(tile) => format!("{name}, with tiles such as {tile}"),
                None => name.into(),
            },
        };
        self.texts.entry(place).or_insert_with(|| text().into()).clone()
    }
}
