//! The estimated timeline: a lane for each engine, with the advice beside it.

use super::html::{Html, percent, put};
use crate::ask::profile::{Lane, Span};
use crate::text::{duration, size};
use crate::{Error, Occupancy, Profile, ProfileDetails};

/// A lane is drawn in this many steps, however many instructions it has.
const STEPS: usize = 600;
const MAX_LANES: usize = 24;
/// The most characters of a name in a tooltip.
const MAX_NAME: usize = 80;

pub fn section(html: &mut Html, profile: &Result<Profile, Error>) {
    let profile = match profile {
        Ok(profile) => profile,
        Err(Error::Refused(verdict)) if !verdict.findings.is_empty() => {
            return put!(html, "<p>Not available: {}.</p>", verdict.findings[0].message);
        }
        Err(error) => return put!(html, "<p>Not available: {}.</p>", error),
    };
    put!(
        html,
        "<p>One run takes about <b>{}</b> on {}",
        duration(profile.microseconds),
        profile.target
    );
    match &profile.details {
        ProfileDetails::Neff(it) => {
            put!(html, ", and the kernel {} of that.</p>", duration(it.kernel_microseconds))
        }
        ProfileDetails::Ethos(it) => put!(
            html,
            ": {} cycles in {} with {}. Against silicon that is good to a factor of 2.</p>",
            it.cycles,
            it.system.system_config,
            it.system.memory_mode
        ),
    }
    if !profile.not_modelled.is_empty() {
        put!(html, "<p class='warning'>Not modelled: {}.</p>", profile.not_modelled.join("; "));
    }

    put!(html, "<div class='time'><div class='lanes'>");
    let busy = Vec::from_iter(profile.lanes.iter().filter(|lane| !lane.spans.is_empty()));
    let has_groups = busy.iter().any(|lane| lane.group != busy[0].group);
    for (index, it) in busy.iter().take(MAX_LANES).enumerate() {
        put!(html, "<code>{} {}</code>", if has_groups { &it.group } else { "" }, it.name);
        lane(html, it, index % 8, profile.microseconds);
    }
    if let ProfileDetails::Neff(neff) = &profile.details {
        let core = &neff.cores[0];
        let place = [core.launch_microseconds, core.kernel_microseconds]
            .map(|it| it / profile.microseconds);
        occupancy(html, "SBUF", &core.sbuf, place);
        occupancy(html, "PSUM", &core.psum, place);
    }
    let [half, whole] = [0.5, 1.0].map(|share| duration(share * profile.microseconds));
    put!(
        html,
        "<div class='axis along'><span>0</span><span>{}</span><span>{}</span></div></div>",
        half,
        whole
    );
    if !profile.advice.is_empty() {
        put!(html, "<ul class='findings'>");
        for it in &profile.advice {
            put!(html, "<li><b>Up to {}:</b> {}.</li>", duration(it.microseconds), it.message);
        }
        put!(html, "</ul>");
    }
    put!(html, "</div>");
    html.omitted(busy.len().saturating_sub(MAX_LANES), "lanes");
}

/// A bar's height is the share of its step in which the lane works.
fn lane(html: &mut Html, lane: &Lane, colour: usize, whole: f64) {
    let mut steps: Vec<(f64, f64, Option<&Span>)> = vec![(0.0, 0.0, None); STEPS];
    for span in &lane.spans {
        let [start, end] = [span.start, span.end].map(|time| time / whole * STEPS as f64);
        for (index, (busy, longest, owner)) in
            steps.iter_mut().enumerate().take(end as usize + 1).skip(start as usize)
        {
            let own = end.min(index as f64 + 1.0) - start.max(index as f64);
            *busy += own;
            if own > *longest {
                (*longest, *owner) = (own, Some(span));
            }
        }
    }
    let bars = Vec::from_iter(steps.iter().map(|(busy, _, owner)| {
        owner.map(|it| ((busy * 10.0).ceil().min(10.0) as u8, &it.name, &it.place))
    }));
    put!(
        html,
        "<svg class='c{}' viewBox='0 0 {} 10' preserveAspectRatio='none' role='img' aria-label='When {} works'>",
        colour,
        STEPS,
        lane.name
    );
    let mut left = 0;
    for run in bars.chunk_by(PartialEq::eq) {
        if let Some((height, name, place)) = run[0] {
            let place = String::from_iter(place.chars().take(MAX_NAME));
            put!(
                html,
                "<rect x='{}' y='{}' width='{}' height='{}'><title>{}&#10;{}</title></rect>",
                left,
                10 - height,
                run.len(),
                height,
                name,
                place
            );
        }
        left += run.len();
    }
    put!(html, "</svg>");
}

/// `place` is the kernel's start and length, as shares of the run.
fn occupancy(
    html: &mut Html,
    name: &str,
    Occupancy { capacity, peak, over_time }: &Occupancy,
    place: [f64; 2],
) {
    let x = |step: usize| 100.0 * (place[0] + place[1] * step as f64 / over_time.len() as f64);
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
