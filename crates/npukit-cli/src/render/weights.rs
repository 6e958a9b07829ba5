use std::io;

use npukit::text::natural_key;
use npukit::weights::Weights;

use super::table::Table;
use super::text::count;
use super::{Screen, size};

pub fn weights(screen: &mut Screen, report: &Weights) -> io::Result<()> {
    let total = size(report.weights.iter().map(|weight| weight.bytes).sum());
    screen.title(&report.path, &format!("{}, {total}", count(report.weights.len(), "constant")))?;
    let mut table = Table::right_aligning(&[0]);
    let mut weights = Vec::from_iter(&report.weights);
    weights.sort_by_cached_key(|weight| natural_key(&weight.name));
    for weight in weights {
        let opaque = if weight.opaque { " (opaque)" } else { "" };
        table.row([
            &size(weight.bytes),
            &format!("{}{:?}{opaque}", weight.dtype_name, weight.shape),
            &weight.name,
        ]);
    }
    table.print(screen)
}
