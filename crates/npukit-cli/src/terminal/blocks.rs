//! Titles, lines and listings.

use std::io::{self, Write};

use anstyle::Style;
use npukit::render::Block;
use npukit::text::clean;

use super::screen::{BOLD, CYAN, GREEN, RED};
use super::{Screen, table};

impl Screen {
    pub fn print(&mut self, blocks: &[Block]) -> io::Result<()> {
        for block in blocks {
            match block {
                Block::Title { subject, summary } => self.title(subject, summary)?,
                Block::Heading(text) => writeln!(self, "\n{}", self.paint(BOLD, text))?,
                Block::Table(rows) => table::print(self, rows)?,
                Block::Line(text) => writeln!(self, "  {}", clean(text))?,
                Block::Detail { text, alert } => {
                    writeln!(self, "    {}{}", clean(text), self.paint(RED, alert))?;
                }
                Block::Listing { title, lines } => self.listing(title, lines)?,
                Block::Gap => writeln!(self)?,
                Block::Total(text) => writeln!(self, "\n{}", clean(text))?,
                Block::Cut => writeln!(self, "-v shows the rest")?,
            }
        }
        Ok(())
    }

    fn listing(&mut self, title: &str, lines: &[String]) -> io::Result<()> {
        writeln!(self, "\n--- {0}\n+++ {0}", clean(title))?;
        for line in lines {
            let style = match line.chars().next() {
                Some('-') => RED,
                Some('+') => GREEN,
                Some('@') => CYAN,
                _ => Style::new(),
            };
            writeln!(self, "{}", self.paint(style, line))?;
        }
        Ok(())
    }
}
