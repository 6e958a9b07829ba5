//! Instructions as text and JSON.

pub mod ethos;
pub mod neuron;
