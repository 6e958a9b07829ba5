//! The timeline: a lane for each engine, with the advice beside it.

use super::html::{Html, percent, put};
use crate::Error;
use crate::profile::{Lane, Occupancy, Profile, ProfileDetails, Span};
use crate::text::{duration, size};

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
        "<p>{} <b>{}</b> on {}",
        if profile.measured { "The traced run took" } else { "One run takes about" },
        duration(profile.microseconds),
        profile.target
    );
    match &profile.details {
        ProfileDetails::Neff(it) => {
            put!(html, ", and the kernel {} of that.</p>", duration(it.kernel_microseconds))
        }
        ProfileDetails::Ethos(it) => put!(
            html,
            ": {} cycles in {} with {}.</p>",
            it.cycles,
            it.system.system_config,
            it.system.memory_mode
        ),
    }
    if !profile.not_modelled.is_empty() {
        put!(html, "<p class='warning'>Not modelled: {}.</p>", profile.not_modelled.join("; "));
    }

    put!(html, "<div class='time'><div class='lanes' id='lanes'>");
    lanes(html, profile, [0.0, 1.0]);
    put!(html, "</div>");
    if !profile.advice.is_empty() {
        put!(html, "<ul class='findings'>");
        for it in &profile.advice {
            put!(html, "<li><b>Up to {}:</b> {}.</li>", duration(it.microseconds), it.message);
        }
        put!(html, "</ul>");
    }
    put!(html, "</div>");
}

/// Between two shares of the run.
pub fn lanes(html: &mut Html, profile: &Profile, window: [f64; 2]) {
    let [from, to] = window.map(|share| share * profile.microseconds);
    let busy = profile.lanes.iter().enumerate().filter(|(_, lane)| !lane.spans.is_empty());
    let busy = Vec::from_iter(busy);
    let has_groups = busy.iter().any(|(_, lane)| lane.group != busy[0].1.group);
    for (colour, &(index, it)) in busy.iter().take(MAX_LANES).enumerate() {
        put!(html, "<code>{} {}</code>", if has_groups { &it.group } else { "" }, it.name);
        put!(
            html,
            "<svg class='c{}' data-lane='{}' tabindex='0' viewBox='0 0 {} 10' preserveAspectRatio='none' \
             role='img' aria-label='When {} works'>",
            colour % 8,
            index,
            STEPS,
            it.name
        );
        bars(html, it, [from, to]);
        put!(html, "</svg>");
    }
    if let ProfileDetails::Neff(neff) = &profile.details {
        let core = &neff.cores[0];
        let place = [core.launch_microseconds - from, core.kernel_microseconds];
        let place = place.map(|it| it / (to - from));
        occupancy(html, "SBUF", &core.sbuf, place);
        occupancy(html, "PSUM", &core.psum, place);
    }
    put!(html, "<div class='axis along'>");
    // Where a tenth of a microsecond would give the three one label.
    let label = |time: f64| {
        if to - from < time / 50.0 || to - from < 1.0 {
            format!("{time:.3} µs")
        } else {
            duration(time)
        }
    };
    [from, from.midpoint(to), to]
        .into_iter()
        .for_each(|it| put!(html, "<span>{}</span>", label(it)));
    put!(html, "</div>");
    html.omitted(busy.len().saturating_sub(MAX_LANES), "lanes");
}

/// A bar's height is the share of its step in which the lane works.
fn bars(html: &mut Html, lane: &Lane, [from, to]: [f64; 2]) {
    let mut steps: Vec<(f64, f64, Option<&Span>)> = vec![(0.0, 0.0, None); STEPS];
    for span in &lane.spans {
        let [start, end] =
            [span.start, span.end].map(|time| (time - from) / (to - from) * STEPS as f64);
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
}

/// `place` is the kernel's start and length, as shares of what is drawn.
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
