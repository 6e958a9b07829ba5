//! The rows of a listing that the page can show at once.

use serde::{Deserialize, Serialize};

use super::Listing;
use super::search::{Filter, Found};
use crate::profile::Profile;
use crate::render::page::html::{Html, put};
use crate::viewer::Reply;

#[derive(Deserialize)]
pub struct View {
    #[serde(flatten)]
    filter: Filter,
    /// Among the rows that pass the filter. By default the screen starts at the top, or has the
    /// place that is sought in its middle.
    first: Option<usize>,
    count: usize,
}

/// Where a screen is among the rows that pass the filter.
#[derive(Serialize)]
pub struct Screen {
    first: usize,
    total: usize,
}

impl Listing {
    pub fn rows(
        &mut self,
        View { filter, first, count }: &View,
        profile: Option<&Profile>,
    ) -> Reply {
        let found = match self.found.take() {
            Some((last, found)) if last == *filter => found,
            _ => self.search(filter, profile),
        };
        let total = found.rows.len();
        let chosen = found.chosen.and_then(|row| found.rows.binary_search(&row).ok());
        let first = first.unwrap_or(chosen.unwrap_or(0).saturating_sub(count / 2));
        let first = first.min(total.saturating_sub(*count));
        let reply = Reply { screen: Some(Screen { first, total }), ..Reply::default() }
            .with("rows", |html| {
                found.rows[first..]
                    .iter()
                    .take(*count)
                    .for_each(|&row| self.paint(html, row, &found));
            })
            .with("programs", |html| {
                for (index, program) in self.programs.iter().enumerate() {
                    put!(html, "<option value='{}'>{}</option>", index, program.title);
                }
            });
        self.found = Some((filter.clone(), found));
        reply
    }

    fn paint(&self, html: &mut Html, row: usize, Found { chosen, words, .. }: &Found) {
        let program = self.program_of(row);
        let [number, text, comment] = self.cells(row);
        put!(html, "<tr aria-current='{}'><td>{}</td>", *chosen == Some(row), program.title);
        for cell in [number, text] {
            put!(html, "<td>");
            marked(html, cell, words, |html, text| put!(html, "{}", text));
            put!(html, "</td>");
        }
        put!(html, "<td>");
        marked(html, comment, words, |html, text| html.prose_about(text, program.core.as_deref()));
        put!(html, "</td></tr>");
    }
}

/// Marks each of `words`, and has `plain` write what is between them.
fn marked(html: &mut Html, text: &str, words: &[String], plain: impl Fn(&mut Html, &str)) {
    let lower_case = text.to_ascii_lowercase();
    let places = words.iter().flat_map(|word| lower_case.match_indices(word.as_str()));
    let mut places = Vec::from_iter(places.map(|(start, word)| (start, start + word.len())));
    places.sort_unstable();
    let mut done = 0;
    for (start, end) in places {
        let (start, end) = (start.max(done), end.max(done));
        plain(html, &text[done..start]);
        put!(html, "<mark>{}</mark>", &text[start..end]);
        done = end;
    }
    plain(html, &text[done..]);
}
