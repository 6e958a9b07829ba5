//! Engine programs.
