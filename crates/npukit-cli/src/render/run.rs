use std::io;

use npukit::Run;

use super::Screen;
use super::table::Table;

/// How many items of a batch get their top classes shown.
const ITEMS: usize = 5;

pub fn run(screen: &mut Screen, run: &Run, with_top: bool) -> io::Result<()> {
    screen.title(&run.path, "simulated")?;
    // Through f32, so that a dequantised value prints with its own few digits.
    let number = |value: f64| {
        if value.fract() == 0.0 { value.to_string() } else { (value as f32).to_string() }
    };
    let mut table = Table::default();
    for (index, output) in run.outputs.iter().enumerate() {
        let (low, high) = (number(output.range.0), number(output.range.1));
        table.row([
            &format!("output{index}"),
            &format!("{} {}{:?}, from {low} to {high}", output.name, output.dtype, output.shape),
        ]);
        for (item, top) in output.top.iter().take(if with_top { ITEMS } else { 0 }).enumerate() {
            let label =
                if output.top.len() > 1 { format!("  top of item {item}") } else { "  top".into() };
            let classes = top.iter().map(|&(class, value)| format!("[{class}] {}", number(value)));
            table.row([&label, &classes.collect::<Vec<_>>().join("  ")]);
        }
    }
    table.print(screen)
}
