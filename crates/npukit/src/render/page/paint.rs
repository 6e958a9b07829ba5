//! Blocks and tables as HTML.

use super::controls;
use super::html::{Html, put};
use super::mentions::Mention;
use crate::render::{Block, Row, Table};

/// A longer cell keeps some width, where a narrow table would wrap it at every word.
const LONG_CELL: usize = 24;

pub fn blocks(html: &mut Html, blocks: &[Block]) {
    for block in blocks {
        match block {
            Block::Title { subject, summary } => {
                put!(html, "<p><b>{}</b>: {}</p>", subject, summary)
            }
            Block::Heading(text) => put!(html, "<h3>{}</h3>", text),
            Block::Table(rows) => table(html, rows),
            Block::Line(text) | Block::Total(text) => put!(html, "<p>{}</p>", text),
            Block::Detail { text, alert } => {
                put!(html, "<p class='hint'>{}<b class='error'>{}</b></p>", text, alert);
            }
            Block::Listing { title, lines } => listing(html, title, lines),
            Block::Gap => {}
            Block::Cut => put!(html, "<p class='hint'>The rest is left out.</p>"),
        }
    }
}

pub fn table(html: &mut Html, table: &Table) {
    table_with(html, table, |_, _| {});
}

/// `extra` gets each row's index, and may add markup at the end of its last cell.
pub fn table_with(html: &mut Html, table: &Table, mut extra: impl FnMut(&mut Html, usize)) {
    let class =
        |column| if table.number_columns.contains(&column) { " class='number'" } else { "" };
    let columns = table.columns();
    let kind =
        if table.headings.is_empty() && table.number_columns.is_empty() { "facts" } else { "" };
    put!(html, "<div class='scroll' tabindex='0'><table class='rows {}'>", kind);
    if !table.headings.is_empty() {
        put!(html, "<thead><tr>");
        for (column, heading) in table.headings.iter().enumerate() {
            html.markup(format_args!("<th{}>", class(column)));
            put!(html, "{}</th>", heading);
        }
        put!(html, "</tr></thead>");
    }
    for (index, Row { cells, hint }) in table.rows.iter().enumerate() {
        put!(html, "<tr>");
        let sought = sought(table, cells);
        for (column, cell) in cells.iter().enumerate() {
            let is_last = column + 1 == cells.len();
            html.markup(format_args!("<td{}", class(column)));
            if cell.len() > LONG_CELL && !table.number_columns.contains(&column) {
                put!(html, " class='long'");
            }
            if is_last && cells.len() < columns {
                put!(html, " colspan='{}'", columns - column);
            }
            put!(html, ">");
            match (hint, &sought) {
                (Some(hint), _) if is_last && html.is_for_viewer => {
                    html.prose(&controls::hinted(cell, *hint))
                }
                (_, Some(sought)) if column == 0 => html.link(sought, cell),
                _ => html.prose(cell),
            }
            if is_last {
                extra(html, index);
            }
            put!(html, "</td>");
        }
        put!(html, "</tr>");
    }
    put!(html, "</table></div>");
}

/// What to search a listing for, where a table's first column has places in the model.
fn sought(table: &Table, cells: &[String]) -> Option<String> {
    let [first, _, ..] = cells else { return None };
    let mention = match (&**table.headings.first()?, first.split_once('.')) {
        ("source line" | "transfer or instruction", _) => return Some(first.clone()),
        ("step", _) => Mention::Step(first.parse().ok()?),
        ("layer", None) => Mention::Operation { step: None, number: first.parse().ok()? },
        ("layer", Some((step, number))) => {
            Mention::Operation { step: Some(step.parse().ok()?), number: number.parse().ok()? }
        }
        _ => return None,
    };
    Some(mention.to_string())
}

fn listing(html: &mut Html, title: &str, lines: &[String]) {
    put!(html, "<details><summary>{}</summary><div class='scroll lines' tabindex='0'>", title);
    for line in lines {
        let class = match line.chars().next() {
            Some('-') => "error",
            Some('+') => "ok",
            _ => "hint",
        };
        put!(html, "<code class='{}'>{}</code>", class, line);
    }
    put!(html, "</div></details>");
}
