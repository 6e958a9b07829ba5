//! State that is in no buffer: weights, accumulators and tables.

use crate::executable::core::ENGINES;
use crate::executable::operand::PARTITIONS;
use crate::executable::step::{Kept, Position};

/// What is needed of the state that engines hold from one instruction to another: a bit for each
/// channel, or for each row of the array.
pub struct HeldState {
    /// For each column of the tensor engine's array.
    pub weights: [u128; PARTITIONS],
    pub sums: [u128; ENGINES],
    matches: [u128; ENGINES],
    parameters: [u128; ENGINES],
    tables: [u128; ENGINES],
    /// The earliest slots so far that need those.
    pub weights_user: Option<Position>,
    pub sums_users: [Option<Position>; ENGINES],
    /// A transpose whose result is needed where its source has no element.
    pub short_transpose: Option<Position>,
}

impl Default for HeldState {
    fn default() -> Self {
        Self {
            weights: [0; _],
            sums: [0; _],
            matches: [0; _],
            parameters: [0; _],
            tables: [0; _],
            weights_user: None,
            sums_users: [None; _],
            short_transpose: None,
        }
    }
}

impl HeldState {
    /// A slot that needs state which is still unset, and what that state is.
    pub fn unset(&self) -> Option<(Position, &'static str)> {
        if let Some(engine) = self.sums.iter().position(|&channels| channels != 0) {
            return Some((self.sums_users[engine]?, "an accumulator that nothing has zeroed"));
        }
        if self.weights.iter().any(|&rows| rows != 0) {
            return Some((self.weights_user?, "weights that nothing has loaded"));
        }
        Some((self.short_transpose?, "elements past the end of its source"))
    }

    pub fn kept(&mut self, engine: usize, kept: Kept) -> &mut u128 {
        match kept {
            Kept::Matches => &mut self.matches[engine],
            Kept::Parameters => &mut self.parameters[engine],
            Kept::Table { .. } => &mut self.tables[engine],
        }
    }
}
