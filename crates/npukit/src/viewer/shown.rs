//! The views of the model on the page, and what they keep from one request to the next.

use super::Reply;
use super::company::{Member, Role};
use super::listing::{Listing, View, place_of};
use super::settings::Hardware;
use crate::info::Info;
use crate::open::parsed::{Keep, Parsed, Pass};
use crate::profile::{self, Profile, ProfileOptions};
use crate::render::page::html::put;
use crate::render::page::{bytes, summary, time};
use crate::{Board, Context, Error, Finding, Model, report};

/// Enough for every view.
pub const PROGRAMS: Pass = Pass::Full(Keep::Programs);

pub struct Shown {
    /// See [`Member::basis`].
    pub basis: String,
    model: Model,
    timed: Option<Timed>,
    listing: Option<Listing>,
}

pub struct Timed {
    hardware: Hardware,
    pub profile: Result<Profile, Error>,
    /// Why the model's trace cannot be used. The profile is then an estimate.
    pub trace_faults: Vec<Finding>,
}

impl Shown {
    pub fn new(basis: String, model: Model) -> Self {
        Self { basis, model, timed: None, listing: None }
    }

    /// The model, watched as part of the request in hand. One parse serves all that is asked of it.
    pub fn model(&self, context: &Context) -> Model {
        let model = self.model.with_context(context.clone());
        if model.format().has_programs() {
            // Each question tells of a refusal in its own way.
            _ = model.parsed(PROGRAMS);
        }
        model
    }

    /// Every part that depends on the model alone. `info` is absent if it is too damaged.
    pub fn page(&self, info: Option<&Info>, context: &Context) -> Reply {
        let model = self.model(context);
        let Some((info, parsed)) = info.zip(model.parsed(PROGRAMS).ok()) else {
            return Reply::default();
        };
        Reply::default()
            .with("target", |html| {
                put!(html, "<option value=''>Any target</option>");
                for (kind, names) in targets(&parsed) {
                    put!(html, "<optgroup label='{}'>", kind);
                    names.iter().for_each(|name| put!(html, "<option>{}</option>", name));
                    put!(html, "</optgroup>");
                }
            })
            .with("cards", |html| summary::cards(html, info))
            .with("tensors", |html| summary::tensors(html, info))
            .with("program", |html| report::program(html, &parsed, &info.details))
            .with("sizes", |html| {
                if let Ok(size) = model.size() {
                    bytes::sections(html, &size);
                }
            })
    }

    pub fn timed(
        &mut self,
        member: &Member,
        hardware: &Hardware,
        context: &Context,
    ) -> Result<&Timed, Error> {
        let timed = match self.timed.take().filter(|known| known.hardware == *hardware) {
            Some(known) => known,
            None => Timed::new(&self.model(context), member, hardware)?,
        };
        Ok(self.timed.insert(timed))
    }

    pub fn rows(&mut self, view: &View, context: &Context) -> Result<Reply, Error> {
        let listing = match self.listing.take() {
            Some(listing) => listing,
            None => Listing::of(self.model(context).parsed(PROGRAMS).ok().as_deref(), context)?,
        };
        let profile = self.timed.as_ref().and_then(|timed| timed.profile.as_ref().ok());
        Ok(self.listing.insert(listing).rows(view, profile))
    }
}

impl Drop for Shown {
    fn drop(&mut self) {
        self.model.unload();
    }
}

impl Timed {
    fn new(model: &Model, member: &Member, hardware: &Hardware) -> Result<Self, Error> {
        let estimating = hardware.timing(member);
        let mut trace_faults = Vec::new();
        let profile = match member.companion(Role::Trace) {
            None => model.profile(estimating),
            Some(trace) => match model.profile(ProfileOptions::new().measured(trace)) {
                Ok(measured) => Ok(measured),
                Err(error) => {
                    trace_faults = error.into_verdict()?.findings;
                    model.profile(estimating)
                }
            },
        };
        Ok(Self { hardware: hardware.clone(), profile, trace_faults })
    }

    pub fn page(&self) -> Reply {
        let reply = Reply::default().with("time", |html| {
            summary::notes(html, &self.trace_faults);
            time::headline(html, &self.profile);
        });
        let Ok(profile) = &self.profile else { return reply };
        reply.with("shares", |html| time::tables(html, profile))
    }

    /// Between two shares of the run.
    pub fn lanes(&self, window: [f64; 2]) -> Reply {
        Reply::default().with("lanes", |html| {
            self.profile.iter().for_each(|profile| time::lanes(html, profile, window));
        })
    }

    /// The work of a lane at a share of the run, or else nearest to it.
    pub fn locate(&self, lane: usize, at: f64) -> Result<Reply, Error> {
        let nothing = || super::wrong("nothing runs there");
        let profile = self.profile.as_ref().map_err(|_| nothing())?;
        let lane = profile.lanes.get(lane).ok_or_else(nothing)?;
        let time = at * profile.microseconds;
        let distance = |span: &profile::Span| (span.start - time).max(time - span.end);
        let nearest = lane.spans.iter().min_by(|a, b| distance(a).total_cmp(&distance(b)));
        let span = nearest.ok_or_else(nothing)?;
        let place = place_of(profile, lane, span);
        Ok(Reply { search: Some(place.to_string()), ..Reply::default() }.with("chosen", |html| {
            let [start, length] =
                [span.start, span.end - span.start].map(|it| format!("{it:.3} µs"));
            put!(html, "<p><b>{}</b>, at {} for {}: <code>", place, start, length);
            html.prose(&span.place);
            put!(html, "</code></p>");
        }))
    }
}

/// Their names, by kind.
fn targets(parsed: &Parsed) -> Vec<(&'static str, Vec<String>)> {
    match parsed {
        Parsed::Ethos(_) => vec![
            ("Boards", Board::names().into_iter().map(Into::into).collect()),
            ("NPUs", ethosu::Target::ALL.iter().map(ToString::to_string).collect()),
        ],
        Parsed::Neff(_) => {
            vec![(
                "Instances",
                neff::Instance::all().map(|instance| instance.to_string()).collect(),
            )]
        }
        _ => Vec::new(),
    }
}
