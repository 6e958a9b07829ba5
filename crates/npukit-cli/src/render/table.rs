use std::io::{self, Write};

use super::screen::DIM;
use super::{Screen, clean};

/// Cells wider than this do not widen their column, so that one long name cannot spoil a table.
const MAX_COLUMN: usize = 48;

/// Rows of aligned cells, with the first column dimmed as a label.
#[derive(Default)]
pub struct Table {
    rows: Vec<Vec<String>>,
    right_aligned: &'static [usize],
}

impl Table {
    pub fn right_aligning(columns: &'static [usize]) -> Self {
        Self { rows: Vec::new(), right_aligned: columns }
    }

    pub fn row<const N: usize>(&mut self, cells: [&str; N]) {
        self.rows.push(cells.iter().map(|cell| clean(cell).into_owned()).collect());
    }

    pub fn print(&self, screen: &mut Screen) -> io::Result<()> {
        let columns = self.rows.iter().map(Vec::len).max().unwrap_or(0);
        let width = |column: usize| {
            // A row's last cell may run on, unless it is a number.
            let padded =
                |row: &&Vec<String>| column + 1 < row.len() || self.right_aligned.contains(&column);
            let widths = self.rows.iter().filter(padded).filter_map(|row| row.get(column));
            widths.map(|cell| cell.chars().count()).filter(|&width| width <= MAX_COLUMN).max()
        };
        let widths: Vec<_> = (0..columns).map(|column| width(column).unwrap_or(0)).collect();
        for row in &self.rows {
            let mut line = String::new();
            for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
                let cell = match self.right_aligned.contains(&column) {
                    true => format!("  {cell:>width$}"),
                    false => format!("  {cell:<width$}"),
                };
                line += &if column == 0 { screen.paint(DIM, &cell) } else { cell };
            }
            writeln!(screen, "{}", line.trim_end())?;
        }
        Ok(())
    }
}
