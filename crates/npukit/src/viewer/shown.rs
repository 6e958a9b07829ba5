//! The views of the model on the page.

use super::Reply;
use super::files::Item;
use super::listing::Listing;
use crate::info::Info;
use crate::open::parsed::{Keep, Parsed, Pass};
use crate::profile::{Profile, ProfileOptions};
use crate::render::page::html::put;
use crate::render::page::{bytes, summary, time};
use crate::{Board, Context, Error, Model, profile, report};

/// Enough for every view.
pub const PROGRAMS: Pass = Pass::Full(Keep::Programs);

pub struct Shown {
    /// In the list of models.
    pub position: usize,
    model: Model,
    /// Absent if the file is too damaged.
    info: Option<Info>,
    /// For a model that takes time.
    profile: Option<Result<Profile, Error>>,
    listing: Option<Listing>,
}

impl Shown {
    pub fn of(position: usize, item: &Item, context: &Context) -> Result<Self, Error> {
        let model = item.model.with_context(context.clone());
        let info = item.info.as_ref().ok().cloned();
        let mut profile = None;
        if info.is_some() && model.format().has_programs() {
            model.parsed(PROGRAMS)?;
            let options = ProfileOptions { measured: item.trace.clone(), ..ProfileOptions::new() };
            profile = Some(model.timed(&options));
        }
        Ok(Self { position, model, info, profile, listing: None })
    }

    /// Every part that depends on the model alone.
    pub fn page(&self) -> Reply {
        let parsed = if self.info.is_some() { self.model.parsed(PROGRAMS).ok() } else { None };
        let (family, targets) = match parsed.as_deref() {
            Some(Parsed::Ethos(_)) => {
                let npus = ethosu::Target::ALL.iter().map(ToString::to_string);
                ("ethos", npus.chain(Board::names().into_iter().map(Into::into)).collect())
            }
            Some(Parsed::Neff(_)) => {
                ("neff", neff::Instance::all().map(|instance| instance.to_string()).collect())
            }
            _ => ("other", Vec::new()),
        };
        Reply { family: Some(family), ..Reply::default() }
            .with("title", |html| put!(html, "{}", self.model.path()))
            .with("target", |html| {
                put!(html, "<option value=''>Any target</option>");
                for name in &targets {
                    put!(html, "<option>{}</option>", name);
                }
            })
            .with("cards", |html| {
                if let Some(info) = &self.info {
                    summary::cards(html, info);
                }
            })
            .with("tensors", |html| {
                if let Some(info) = &self.info {
                    summary::tensors(html, info);
                }
            })
            .with("program", |html| {
                if let (Some(parsed), Some(info)) = (&parsed, &self.info) {
                    report::program(html, parsed, &info.details);
                }
            })
            .with("sizes", |html| {
                if self.info.is_some()
                    && let Ok(size) = self.model.size()
                {
                    bytes::sections(html, &size);
                }
            })
            .with("time", |html| {
                if let Some(profile) = &self.profile {
                    time::section(html, profile);
                }
            })
    }

    pub fn lanes(&self, window: [f64; 2]) -> Result<Reply, Error> {
        let profile = self.profile()?;
        Ok(Reply::default().with("lanes", |html| time::lanes(html, profile, window)))
    }

    /// The work of a lane at a share of the run, or else nearest to it.
    pub fn locate(&mut self, lane: usize, at: f64, context: &Context) -> Result<Reply, Error> {
        let nothing = || super::wrong("nothing runs there");
        let profile = self.profile()?;
        let lane = profile.lanes.get(lane).ok_or_else(nothing)?;
        let time = at * profile.microseconds;
        let distance = |span: &profile::Span| (span.start - time).max(time - span.end);
        let nearest = lane.spans.iter().min_by(|a, b| distance(a).total_cmp(&distance(b)));
        let span = nearest.ok_or_else(nothing)?.clone();
        let group = lane.group.clone();
        let listing = self.listing(context)?;
        let (row, [program, number, text, _]) = listing.find(&group, &span).ok_or_else(nothing)?;
        Ok(Reply { number: Some(row), ..Reply::default() }.with("chosen", |html| {
            let start = format!("{:.3} µs", span.start);
            let length = format!("{:.3} µs", span.end - span.start);
            put!(html, "<p><b>{} {}</b>, at {} for {}", program, number, start, length);
            if *span.place != *text {
                put!(html, ", from <code>{}</code>", span.place);
            }
            put!(html, "</p><p><code>{}</code></p>", text);
        }))
    }

    pub fn listing(&mut self, context: &Context) -> Result<&mut Listing, Error> {
        let listing = match self.listing.take() {
            Some(listing) => listing,
            None => Listing::of(self.model.parsed(PROGRAMS).ok().as_deref(), context)?,
        };
        Ok(self.listing.insert(listing))
    }

    fn profile(&self) -> Result<&Profile, Error> {
        let profile = self.profile.as_ref().and_then(|profile| profile.as_ref().ok());
        profile.ok_or_else(|| super::wrong(format!("{} has no timeline", self.model.path())))
    }
}

impl Drop for Shown {
    fn drop(&mut self) {
        self.model.unload();
    }
}
