//! A NEFF's constants.

use super::{Block, Table};
use crate::text::{count, natural_key, size};
use crate::weights::Weights;

/// A row for each constant, in the natural order of their names.
pub fn weights(report: &Weights) -> Vec<Block> {
    let mut weights = Vec::from_iter(&report.weights);
    weights.sort_by_cached_key(|weight| natural_key(&weight.name));
    let mut table = Table::with_numbers(&[0]);
    for weight in &weights {
        let opaque = if weight.opaque { " (opaque)" } else { "" };
        let kind = format!("{}{:?}{opaque}", weight.dtype_name, weight.shape);
        table.row(&[&size(weight.bytes), &kind, &weight.name]);
    }
    let total = size(weights.iter().map(|weight| weight.bytes).sum());
    let summary = format!("{}, {total}", count(weights.len() as u64, "constant"));
    vec![Block::title(&report.path, summary), Block::Table(table)]
}
