//! The programs that a folder has as text.

use neff::{EngineEntry, Model, Subgraph};

/// What the text of a program has after the program's name.
pub const SUFFIX: &str = ".asm";

/// The queues and function sets whose names an engine's text may spell in any case.
pub fn declared_names<'a>(
    model: &'a Model,
    subgraph: &'a Subgraph,
    engine: &'a EngineEntry,
) -> Vec<&'a str> {
    let queues = subgraph.definition.dma_queue.keys();
    let sets = engine.manifest.activation_function_sets.iter().flatten();
    let instances = model.queue_uses(engine).map(|(name, _)| name);
    queues.chain(sets).map(String::as_str).chain(instances).collect()
}
