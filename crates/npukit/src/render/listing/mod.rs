//! Instructions as text and JSON.

pub mod cpu_step;
pub mod ethos;
pub mod neuron;
