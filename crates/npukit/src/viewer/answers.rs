//! Each command that the page offers, with the files that go with its model as its options.

use super::company::{Company, Member, Role};
use super::files::Files;
use super::settings::{Demands, Hardware};
use super::shown::{PROGRAMS, Shown};
use super::{Question, Reply, wrong};
use crate::blob::c_code::CCode;
use crate::blob::{self, Candidate};
use crate::check::CheckOptions;
use crate::diff::DiffOptions;
use crate::open::parsed::Parsed;
use crate::render::page::html::{Html, put};
use crate::render::page::{outputs, paint, summary};
use crate::render::{self, Length};
use crate::run::Dropped;
use crate::{Context, Error, Finding, Format, Source, Verdict};

/// Of each program's diff.
const MAX_DIFF_LINES: usize = 2000;
const MAX_CHANGES: usize = 1000;

pub struct Asked<'a> {
    pub member: &'a Member,
    pub shown: &'a mut Shown,
    pub company: &'a Company,
    pub files: &'a Files,
    pub context: &'a Context,
}

impl Asked<'_> {
    pub fn answer(self, question: Question) -> Result<Reply, Error> {
        let Self { member, context, .. } = self;
        match question {
            Question::Show => Ok(self.shown.page(member.item.info(), context)),
            Question::Verify { demands } => self.verify(&demands),
            Question::Pack { extension, demands } => self.pack(&extension, &demands),
            Question::Time { hardware } => Ok(self.shown.timed(member, &hardware, context)?.page()),
            Question::Lanes { hardware, window } => {
                Ok(self.shown.timed(member, &hardware, context)?.lanes(window))
            }
            Question::Locate { hardware, lane, at } => {
                self.shown.timed(member, &hardware, context)?.locate(lane, at)
            }
            Question::Rows { view } => self.shown.rows(&view, context),
            Question::Run { pixels, random } => self.run(pixels, random),
            Question::Check => self.check(),
            Question::Diff { other, hardware } => self.diff(&other, &hardware),
        }
    }

    /// `verify` would judge a trace by itself. Here it goes with its model, and so do its findings.
    fn verify(self, demands: &Demands) -> Result<Reply, Error> {
        let Self { member, context, .. } = self;
        let mut verdict = self.shown.model(context).judge(&demands.resolve(member, context)?)?;
        if member.companion(Role::Trace).is_some() {
            let timed = self.shown.timed(member, demands.hardware(), context)?;
            let measured = timed.profile.iter().filter(|profile| profile.measured);
            let findings =
                measured.flat_map(|profile| &profile.findings).chain(&timed.trace_faults);
            let is_new = |finding: &&Finding| !verdict.findings.contains(finding);
            Vec::from_iter(findings.filter(is_new).cloned())
                .into_iter()
                .for_each(|it| verdict.add(it));
        }
        Ok(judged(&verdict))
    }

    fn pack(self, extension: &str, demands: &Demands) -> Result<Reply, Error> {
        let stem = self.member.stem(self.files);
        let parsed = self.shown.model(self.context).parsed(PROGRAMS)?;
        let Parsed::Ethos(model) = &*parsed else {
            return Err(wrong("only an Ethos-U model can become a blob"));
        };
        let demands = demands.resolve(self.member, self.context)?;
        let Candidate { blob, findings } = blob::checked(model, &demands)?;
        let bytes = match extension {
            "h" => CCode::new(&blob, &demands, &stem, None, None)?.one_header().into(),
            _ => blob.file.to_vec(),
        };
        let files = vec![(format!("{stem}.{extension}"), bytes)];
        Ok(Reply { files, ..Reply::default() }
            .with("packed", |html| summary::notes(html, &findings)))
    }

    fn run(self, are_pixels: bool, random: Option<u64>) -> Result<Reply, Error> {
        let mut data =
            Vec::from_iter(self.member.companions.iter().filter(|own| own.role == Role::Data));
        data.sort_by_key(|own| own.entry.drop);
        let drops = Vec::from_iter(data.chunk_by(|a, b| a.entry.drop == b.entry.drop));
        let dropped = Dropped {
            random_after: random
                .map(|last| drops.partition_point(|files| files[0].entry.drop <= last)),
            drops: drops
                .iter()
                .map(|files| files.iter().map(|own| own.source.clone()).collect())
                .collect(),
            are_pixels,
            metaneff: self.member.companion(Role::Metaneff).cloned(),
        };
        let model = self.shown.model(self.context);
        let Some(outcome) = dropped.run(&model)? else {
            return Ok(
                Reply::default().with("outputs", |html| put!(html, "<p>Now choose an input.</p>"))
            );
        };
        let reply = Reply::default()
            .with("outputs", |html| outputs::section(html, model.format(), &outcome));
        Ok(Reply { files: outcome.files, ..reply })
    }

    fn check(self) -> Result<Reply, Error> {
        let source = self.member.source().or(self.member.companion(Role::Metaneff)).cloned();
        let check = self
            .shown
            .model(self.context)
            .checked(&CheckOptions { source, ..CheckOptions::new() })?;
        Ok(Reply::default().with("agreement", |html| {
            put!(html, "<p>");
            summary::badge(html, render::check_line(&check));
            put!(html, "</p>");
            paint::blocks(html, &render::check_details(&check, Length::AtMost(MAX_CHANGES)));
            summary::notes(html, &check.findings);
        }))
    }

    fn diff(self, other: &str, hardware: &Hardware) -> Result<Reply, Error> {
        let members = [self.member, self.company.member(other)?];
        let second =
            members[1].item.model().ok_or_else(|| wrong(format!("{other} cannot be opened")))?;
        let traces = members.map(|member| member.companion(Role::Trace).cloned());
        let are_ethos = members.iter().all(|it| it.item.format().is_some_and(Format::is_ethos));
        let options = DiffOptions {
            measured: traces[0].clone().zip(traces[1].clone()).map(Into::into),
            target: hardware.board().filter(|_| are_ethos).map(|board| board.name.clone()),
            ..DiffOptions::new().max_lines(MAX_DIFF_LINES)
        };
        let found = self.shown.model(self.context).diff(second, options);
        if other != self.member.item.path {
            second.unload();
        }
        let found = found?;
        Ok(Reply::default().with("differences", |html| {
            // The listing has only one of the two, so a link could lead to the wrong place.
            html.is_for_viewer = false;
            paint::blocks(html, &render::diff(&found, Length::AtMost(MAX_CHANGES)));
            summary::notes(html, &found.findings);
            lone_trace(html, &traces);
        }))
    }
}

fn lone_trace(html: &mut Html, traces: &[Option<Source>; 2]) {
    if let [Some(trace), None] | [None, Some(trace)] = traces {
        put!(
            html,
            "<p class='hint'>{} is not used, since the other model has no trace.</p>",
            trace.name()
        );
    }
}

fn judged(verdict: &Verdict) -> Reply {
    Reply::default()
        .with("state", |html| summary::state(html, verdict))
        .with("findings", |html| summary::findings(html, &verdict.findings))
}

/// For a file that was not read, there is only its verdict.
pub fn unopened(refusal: &Verdict, question: &Question) -> Reply {
    if let Question::Verify { .. } = question { judged(refusal) } else { Reply::default() }
}

pub fn board(hardware: &Hardware) -> Reply {
    let Some(board) = hardware.board() else { return Reply::default() };
    Reply::default()
        .with("memories", |html| {
            board.memories.keys().for_each(|name| put!(html, "<option>{}</option>", name));
        })
        .with("board", |html| {
            put!(
                html,
                "<details><summary>The memories and the figures of {}</summary>",
                board.name
            );
            paint::blocks(html, &render::board(board));
            put!(html, "</details>");
        })
}
