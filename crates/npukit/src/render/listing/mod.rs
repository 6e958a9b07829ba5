//! Instructions as text and JSON.

pub mod neuron;
