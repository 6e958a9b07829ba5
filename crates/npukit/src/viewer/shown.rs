//! The model on the page, parsed once for all its views.

use neff::Executable;

use super::Reply;
use super::files::Item;
use super::listing::Listing;
use crate::ask::{profile, size};
use crate::open::parsed::Parsed;
use crate::render::page::html::{Html, put};
use crate::render::page::{self, bytes, summary, time};
use crate::{Board, Context, Error, Info, Profile, ProfileOptions};

pub struct Shown {
    path: String,
    /// These two are absent if the file is too damaged.
    info: Option<Info>,
    pub parsed: Option<Parsed<Executable>>,
    /// For a model that takes time.
    profile: Option<Result<Profile, Error>>,
    listing: Option<Listing>,
}

impl Shown {
    pub fn of(item: &Item, context: &Context) -> Result<Self, Error> {
        let model = item.model.as_ref().ok();
        let read =
            |it: &crate::Model| Parsed::read_with_programs(&mut it.source.open(context)?, context);
        let parsed = model.map(read).transpose()?;
        let options = ProfileOptions { measured: item.trace.clone(), ..ProfileOptions::default() };
        let timed =
            parsed.as_ref().filter(|it| matches!(it, Parsed::Ethos(_) | Parsed::Neff { .. }));
        let profile = timed.map(|parsed| profile::of_parsed(parsed, &options, context));
        let info = model.map(|model| model.info.clone());
        Ok(Self { path: item.path().into(), info, parsed, profile, listing: None })
    }

    /// Every part that depends on the model alone.
    pub fn page(&self) -> Reply {
        let (family, targets) = match &self.parsed {
            Some(Parsed::Ethos(_)) => {
                let npus = ethosu::Target::ALL.iter().map(ToString::to_string);
                ("ethos", npus.chain(Board::names().into_iter().map(Into::into)).collect())
            }
            Some(Parsed::Neff { .. }) => {
                ("neff", neff::Instance::all().map(|it| it.to_string()).collect())
            }
            _ => ("other", Vec::new()),
        };
        let known = self.parsed.as_ref().zip(self.info.as_ref());
        let each = |draw: fn(&mut Html, &Parsed<Executable>, &Info)| {
            move |html: &mut Html| {
                known.into_iter().for_each(|(parsed, info)| draw(html, parsed, info))
            }
        };
        Reply { family: Some(family), ..Reply::default() }
            .with("title", |html| put!(html, "{}", self.path))
            .with("target", |html| {
                put!(html, "<option value=''>Any target</option>");
                targets.iter().for_each(|name| put!(html, "<option>{}</option>", name));
            })
            .with("cards", each(|html, _, info| summary::cards(html, info)))
            .with("tensors", each(|html, _, info| summary::tensors(html, info)))
            .with("program", each(|html, parsed, info| page::program(html, parsed, &info.details)))
            .with(
                "sizes",
                each(|html, parsed, _| {
                    size::measure(parsed).iter().for_each(|it| bytes::sections(html, it))
                }),
            )
            .with("time", |html| self.profile.iter().for_each(|it| time::section(html, it)))
    }

    pub fn lanes(&self, window: [f64; 2]) -> Result<Reply, Error> {
        let profile = self.profile()?;
        Ok(Reply::default().with("lanes", |html| time::lanes(html, profile, window)))
    }

    /// The work of a lane at a share of the run, or else nearest to it.
    pub fn locate(&mut self, lane: usize, at: f64, context: &Context) -> Result<Reply, Error> {
        let (profile, nothing) = (self.profile()?, || Error::Usage("nothing runs there".into()));
        let (lane, time) =
            (profile.lanes.get(lane).ok_or_else(nothing)?, at * profile.microseconds);
        let distance = |it: &profile::Span| (it.start - time).max(time - it.end);
        let nearest = lane.spans.iter().min_by(|a, b| distance(a).total_cmp(&distance(b)));
        let (span, group) = (nearest.ok_or_else(nothing)?.clone(), lane.group.clone());
        let listing = self.listing(context)?;
        let (row, [program, number, text, _]) = listing.find(&group, &span).ok_or_else(nothing)?;
        Ok(Reply { number: Some(row), ..Reply::default() }.with("chosen", |html| {
            let [start, length] =
                [span.start, span.end - span.start].map(|it| format!("{it:.3} µs"));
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
            None => Listing::of(self.parsed.as_ref(), context)?,
        };
        Ok(self.listing.insert(listing))
    }

    fn profile(&self) -> Result<&Profile, Error> {
        let profile = self.profile.as_ref().and_then(|profile| profile.as_ref().ok());
        profile.ok_or_else(|| Error::Usage(format!("{} has no timeline", self.path)))
    }
}
