//! One HTML page about a model, which needs no other file and no network.

mod arena;
pub mod bytes;
pub mod diff;
mod disassembly;
mod engines;
pub mod html;
pub mod outputs;
mod steps;
pub mod summary;
pub mod time;
mod timeline;

use html::{Html, put};
use neff::Executable;
use timeline::Timeline;

use crate::ask::{info, profile, size, verify};
use crate::open::parsed::Parsed;
use crate::open::scan::only_model;
use crate::open::source::Opened;
use crate::{Context, Details, Error, Policy, Source, Verdict, VerifyOptions};

const STYLE: &str = include_str!("page.css");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; \
    img-src data:; base-uri 'none'; form-action 'none'";

/// The page for the one model in `source`. A damaged model's page has what can still be read.
pub fn report(source: &Source, context: &Context) -> Result<String, Error> {
    Ok(build(source, context)?.0)
}

/// The page, and the verdict that it shows.
pub(crate) fn build(source: &Source, context: &Context) -> Result<(String, Verdict), Error> {
    // A file too damaged to parse still gets its page.
    let read = |file: &mut Opened<'_>| answer(Parsed::read_with_programs(file, context));
    let (parsed, warnings) = only_model(source, context, read)?;
    let mut verdict = match &parsed {
        Ok(parsed) => {
            let (path, format) = parsed.subject();
            let checked = verify::check_and_prove(
                parsed,
                &VerifyOptions { allow_cpu: true, ..VerifyOptions::default() },
            );
            answer(checked.map_err(|error| error.about(path, format)))?
                .map_or_else(|refusal| refusal, |(verdict, _)| verdict)
        }
        Err(refusal) => refusal.clone(),
    };
    verdict.findings.extend(warnings);
    verdict.conclude(&Policy::default());
    let parsed = parsed.ok();
    let info = parsed.as_ref().and_then(|parsed| info::describe(parsed).ok());
    let size = parsed.as_ref().and_then(|parsed| size::measure(parsed).ok());

    let html = &mut Html::default();
    open(html, &verdict);
    if let Some(info) = &info {
        summary::cards(html, info);
    }
    html.section("Findings", |html| summary::findings(html, &verdict.findings));
    if let Some(info) = &info {
        html.section("Inputs and outputs", |html| summary::tensors(html, info));
    }
    if let Some(parsed @ (Parsed::Ethos(_) | Parsed::Neff { .. })) = &parsed {
        let profile = profile::of_parsed(parsed, &Default::default(), context);
        context.check()?;
        html.section("Time", |html| time::section(html, &profile));
    }
    if let Some(size) = &size {
        bytes::sections(html, size);
    }
    if let Some((parsed, info)) = parsed.zip(info) {
        program(html, &parsed, &info.details);
        if let Parsed::Neff { neff, .. } = &parsed
            && let Ok(programs @ [_, ..]) = neff.programs(false).as_deref()
        {
            html.section("Disassembly", |html| disassembly::viewer(html, programs));
        }
    }
    put!(html, "</main><footer>Made by npukit {}.</footer>", env!("CARGO_PKG_VERSION"));
    put!(html, "</body></html>\n");
    Ok((std::mem::take(&mut html.0), verdict))
}

fn answer<T>(result: Result<T, Error>) -> Result<Result<T, Verdict>, Error> {
    result.map_or_else(|error| error.into_verdict().map(Err), |value| Ok(Ok(value)))
}

fn open(html: &mut Html, verdict: &Verdict) {
    // A page is passed on, so it leaves out the folders of whoever made it.
    let name = verdict.path.rsplit(std::path::is_separator).next().unwrap_or_default();
    put!(
        html,
        "<!doctype html>\n<html lang='en'><head><meta charset='utf-8'>\
         <meta http-equiv='Content-Security-Policy' content='{}'>\
         <meta name='viewport' content='width=device-width, initial-scale=1'>\
         <link rel='icon' href='data:,'><title>{} · npukit report</title>",
        POLICY,
        name
    );
    html.markup(format_args!("<style>\n{STYLE}</style></head>\n"));
    put!(html, "<body><header><h1>{}</h1>", name);
    summary::state(html, verdict);
    put!(
        html,
        "<p class='hint'>Everything here is worked out from the file. Nothing was measured on a \
         device.</p></header><main>"
    );
}

/// The sections about what the model executes.
pub fn program(html: &mut Html, parsed: &Parsed<Executable>, details: &Details) {
    if let (Parsed::Ethos(model), Details::Ethos(details)) = (parsed, details)
        && !details.steps.is_empty()
    {
        html.section("Steps", |html| steps::chain(html, model, details));
    }
    match parsed {
        Parsed::Ethos(model) => html.section("Arena over time", |html| match Timeline::of(model) {
            Ok(timeline) => arena::chart(html, &timeline),
            Err(reason) => put!(html, "<p>Not available: {}.</p>", reason),
        }),
        Parsed::Neff { neff, .. } => {
            if let Details::Neff(details) = details {
                engines::sections(html, neff, details);
            }
        }
        Parsed::Metaneff { .. } | Parsed::Library { .. } | Parsed::Trace { .. } => {}
    }
}
