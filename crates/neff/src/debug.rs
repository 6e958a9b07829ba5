//! Debug data.
