//! Counts over instructions, as text.

use std::io::{self, Write};

use crate::disasm::statistics::Statistics;
use crate::text::clean;

/// How many of a source line's most frequent opcodes are named.
const OPCODES_PER_LINE: usize = 3;

pub fn write(statistics: &Statistics, out: &mut dyn Write) -> io::Result<()> {
    for (engine, counts) in &statistics.engines {
        writeln!(out, "{}: {}", clean(engine), counts.summary())?;
        for (name, count) in counts.ranked_opcodes() {
            writeln!(out, "  {count:8}  {name}")?;
        }
    }
    let mut lines: Vec<_> = statistics.source_lines.iter().collect();
    lines.sort_by_key(|(_, counts)| std::cmp::Reverse(counts.slots));
    if !lines.is_empty() {
        writeln!(out, "\nby source line:")?;
    }
    for (line, counts) in lines {
        let most: Vec<_> = counts
            .ranked_opcodes()
            .into_iter()
            .take(OPCODES_PER_LINE)
            .map(|(name, count)| format!("{count} {name}"))
            .collect();
        writeln!(out, "  {}: {}; {}", clean(line), counts.summary(), most.join(", "))?;
    }
    Ok(())
}
