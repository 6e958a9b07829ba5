//! Inputs, outputs, wrappers and signals.
