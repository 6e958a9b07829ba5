//! Counts over instructions, as text.

use std::io::{self, Write};

use crate::disasm::statistics::Statistics;
use crate::text::clean;

pub fn write(statistics: &Statistics, out: &mut dyn Write) -> io::Result<()> {
    for (engine, counts) in &statistics.engines {
        writeln!(out, "{}: {}", clean(engine), counts.summary())?;
        counts
            .ranked_opcodes()
            .into_iter()
            .try_for_each(|(name, count)| writeln!(out, "  {count:8}  {name}"))?;
    }
    let mut lines: Vec<_> = statistics.source_lines.iter().collect();
    lines.sort_by_key(|(_, counts)| std::cmp::Reverse(counts.slots));
    if !lines.is_empty() {
        writeln!(out, "\nby source line:")?;
    }
    lines.into_iter().try_for_each(|(line, counts)| {
        let most: Vec<_> = counts
            .ranked_opcodes()
            .into_iter()
            .take(3)
            .map(|(name, count)| format!("{count} {name}"))
            .collect();
        writeln!(out, "  {}: {}; {}", clean(line), counts.summary(), most.join(", "))
    })
}
