//! The timeline: a lane for each engine, with the tables of `profile` below it.

use super::html::{Html, percent, put};
use super::{paint, summary};
use crate::Error;
use crate::profile::{Lane, Occupancy, Profile, ProfileDetails, Span};
use crate::render::{Length, profile};
use crate::text::{duration, size};

/// A lane is drawn in this many steps, however many instructions it has.
const STEPS: usize = 600;
/// A bar's full height, in the picture's own units.
const HEIGHT: u8 = 10;
const MAX_LANES: usize = 24;
/// Of each table.
const MAX_ROWS: usize = 200;
/// The style sheet has this many colours.
const COLOURS: usize = 8;
/// The most characters of a name in a tooltip.
const MAX_NAME: usize = 80;

pub fn section(html: &mut Html, profile: &Result<Profile, Error>) {
    headline(html, profile);
    if let Ok(profile) = profile {
        put!(html, "<div class='lanes'>");
        lanes(html, profile, [0.0, 1.0]);
        put!(html, "</div>");
        tables(html, profile);
    }
}

/// What goes above the lanes, or why there are none.
pub fn headline(html: &mut Html, profile: &Result<Profile, Error>) {
    match profile {
        Ok(profile) => {
            put!(html, "<p><b>{}</b></p>", profile::summary(profile));
            paint::table(html, &profile::facts(profile));
            summary::notes(html, &profile.findings);
        }
        Err(Error::Refused(verdict)) if !verdict.findings.is_empty() => {
            put!(html, "<p>Not available: ");
            html.prose(&verdict.findings[0].message);
            put!(html, ".</p>");
        }
        Err(error) => put!(html, "<p>Not available: {}.</p>", error),
    }
}

/// What goes below them.
pub fn tables(html: &mut Html, profile: &Profile) {
    paint::blocks(html, &profile::details(profile, Length::AtMost(MAX_ROWS)));
}

/// Between two shares of the run.
pub fn lanes(html: &mut Html, profile: &Profile, window: [f64; 2]) {
    let [from, to] = window.map(|share| share * profile.microseconds);
    let busy = profile.lanes.iter().enumerate().filter(|(_, lane)| !lane.spans.is_empty());
    let busy = Vec::from_iter(busy);
    let first_group = busy.first().map(|(_, lane)| &lane.group);
    let has_groups = busy.iter().any(|(_, lane)| Some(&lane.group) != first_group);
    for (rank, &(index, lane)) in busy.iter().take(MAX_LANES).enumerate() {
        put!(html, "<code>{} {}</code>", if has_groups { &lane.group } else { "" }, lane.name);
        put!(
            html,
            "<svg class='c{}' data-lane='{}' tabindex='0' viewBox='0 0 {} {}' preserveAspectRatio='none' \
             role='img' aria-label='When {} works'>",
            rank % COLOURS,
            index,
            STEPS,
            HEIGHT,
            lane.name
        );
        bars(html, lane, [from, to]);
        put!(html, "</svg>");
    }
    if let ProfileDetails::Neff(neff) = &profile.details {
        let core = &neff.cores[0];
        let start = (core.launch_microseconds - from) / (to - from);
        let length = core.kernel_microseconds / (to - from);
        occupancy(html, "SBUF", &core.sbuf, [start, length]);
        occupancy(html, "PSUM", &core.psum, [start, length]);
    }
    put!(html, "<div class='axis along'>");
    for time in [from, from.midpoint(to), to] {
        // Close up, a tenth of a microsecond would give all three the same label.
        let is_close_up = to - from < time / 50.0 || to - from < 1.0;
        let label = if is_close_up { format!("{time:.3} µs") } else { duration(time) };
        put!(html, "<span>{}</span>", label);
    }
    put!(html, "</div>");
    html.omitted(busy.len().saturating_sub(MAX_LANES), "lanes");
}

/// One of a lane's equal steps of time. Times are shares of the step.
#[derive(Clone, Default)]
struct Step<'a> {
    busy: f64,
    /// The span that takes most of it, and for how long.
    owner: Option<&'a Span>,
    owned: f64,
}

/// A bar's height is the share of its step in which the lane works.
fn bars(html: &mut Html, lane: &Lane, [from, to]: [f64; 2]) {
    let in_steps = |time: f64| (time - from) / (to - from) * STEPS as f64;
    let mut steps = vec![Step::default(); STEPS];
    for span in &lane.spans {
        let start = in_steps(span.start);
        let end = in_steps(span.end);
        let touched = steps.iter_mut().enumerate().take(end as usize + 1).skip(start as usize);
        for (index, step) in touched {
            let overlap = end.min(index as f64 + 1.0) - start.max(index as f64);
            step.busy += overlap;
            if overlap > step.owned {
                step.owner = Some(span);
                step.owned = overlap;
            }
        }
    }
    let bars = Vec::from_iter(steps.iter().map(|step| {
        let height = (step.busy.min(1.0) * f64::from(HEIGHT)).ceil() as u8;
        step.owner.map(|span| (height, &span.name, &span.place))
    }));
    let mut left = 0;
    for run in bars.chunk_by(PartialEq::eq) {
        if let Some((height, name, place)) = run[0] {
            let place = String::from_iter(place.chars().take(MAX_NAME));
            put!(
                html,
                "<rect x='{}' y='{}' width='{}' height='{}'><title>{}&#10;{}</title></rect>",
                left,
                HEIGHT - height,
                run.len(),
                height,
                name,
                place
            );
        }
        left += run.len();
    }
}

/// `start` and `length` are the kernel's, as shares of what is drawn.
fn occupancy(html: &mut Html, name: &str, occupancy: &Occupancy, [start, length]: [f64; 2]) {
    let Occupancy { capacity, peak, over_time } = occupancy;
    let x = |step: usize| 100.0 * (start + length * step as f64 / over_time.len() as f64);
    let edges = over_time.iter().enumerate().map(|(step, &bytes)| {
        format!("V{:.1}H{:.2}", 100.0 - 100.0 * bytes as f64 / *capacity as f64, x(step + 1))
    });
    put!(
        html,
        "<code>{}</code><svg class='c8' viewBox='0 0 100 100' preserveAspectRatio='none' role='img'>\
         <title>{} in use: at most {} of a partition, or {}</title><path d='M{} 100{}V100Z'/></svg>",
        name,
        name,
        size(*peak),
        percent(*peak, *capacity),
        format!("{:.2}", x(0)),
        String::from_iter(edges)
    );
}
