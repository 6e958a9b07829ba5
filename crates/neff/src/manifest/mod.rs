//! The JSON members. Each type keeps the keys that it does not know in `extra`, and writes them back.
//!
//! Fields have the names of their keys. One that a valid file may omit is optional or defaults to
//! empty; so is one whose absence is a finding of its own rather than a parse error.

#![allow(missing_docs, reason = "fields are named after their JSON keys")]

mod definition;
mod dma;
mod engine;
mod graph;

pub use definition::{
    Definition, Fp8Config, MemRef, Queue, Reservation, RingType, Streams, Variable, VariableKind,
};
pub(crate) use dma::Block;
pub use dma::Descriptor;
pub use engine::{ActInfo, EngineManifest, Function, Library, LibraryManifest};
pub use graph::{Graph, GraphAttrs, Info, Kelf, KelfGraph, Node, NodeAttrs};

/// Keys that have no field.
pub type Extra = serde_json::Map<String, serde_json::Value>;

/// Declares a manifest type: unknown keys are kept, and what is absent or empty is not written.
macro_rules! manifest {
    ($(#[$doc:meta])* $name:ident { $($(#[$attr:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, expecting = "an object")]
        pub struct $name {
            $(
                $(#[$attr])*
                #[serde(skip_serializing_if = "crate::manifest::Omit::omit")]
                pub $field: $type,
            )*
            #[serde(flatten)]
            pub extra: crate::manifest::Extra,
        }
    };
}
use manifest;

/// Whether a field is left out when writing.
trait Omit {
    fn omit(&self) -> bool {
        false
    }
}

impl<T> Omit for Option<T> {
    fn omit(&self) -> bool {
        self.is_none()
    }
}
impl<T> Omit for Vec<T> {}
impl<T> Omit for indexmap::IndexMap<String, T> {}
impl Omit for String {}
impl Omit for u32 {}
