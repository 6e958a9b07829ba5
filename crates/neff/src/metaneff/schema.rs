//! The protobuf messages of package `metaneff`.

#![allow(missing_docs, reason = "fields are named as in the schema")]

use std::collections::BTreeMap;

use prost::{Enumeration, Message};

/// How a framework calls a NEFF. It travels beside the NEFF, never inside it.
#[derive(Clone, PartialEq, Message)]
pub struct MetaNeff {
    #[prost(message, repeated, tag = "1")]
    pub input_tensors: Vec<MetaTensor>,
    #[prost(message, repeated, tag = "2")]
    pub output_tensors: Vec<MetaTensor>,
    #[prost(message, optional, tag = "3")]
    pub model_config: Option<ModelConfig>,
    /// An HLO module; on Inf1, a graph of Torch operators.
    #[prost(bytes = "vec", tag = "4")]
    pub serialized_graph_def: Vec<u8>,
    #[prost(bytes = "vec", tag = "5")]
    pub name: Vec<u8>,
    /// From an output's index to that of the input whose buffer it reuses.
    #[prost(btree_map = "int64, int64", tag = "6")]
    pub output_aliases_to: BTreeMap<i64, i64>,
    #[prost(int64, tag = "7")]
    pub num_user_inputs: i64,
    #[prost(int64, tag = "8")]
    pub num_states: i64,
    #[prost(int64, tag = "9")]
    pub num_weights: i64,
}

/// An input or output. The runtime finds its variable by name.
#[derive(Clone, PartialEq, Message)]
pub struct MetaTensor {
    #[prost(bytes = "vec", tag = "1")]
    pub name: Vec<u8>,
    #[prost(int64, repeated, tag = "2")]
    pub shape: Vec<i64>,
    #[prost(enumeration = "DataType", tag = "3")]
    pub data_type: i32,
    #[prost(bytes = "vec", tag = "4")]
    pub content: Vec<u8>,
    #[prost(bool, tag = "5")]
    pub allow_dynamic_batch_size: bool,
    #[prost(bytes = "vec", optional, tag = "6")]
    pub checkpoint_key: Option<Vec<u8>>,
    /// The schema calls this `type`.
    #[prost(enumeration = "Role", tag = "7")]
    pub role: i32,
    #[prost(bytes = "vec", optional, tag = "8")]
    pub user_input_key: Option<Vec<u8>>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ModelConfig {
    #[prost(int64, tag = "1")]
    pub num_infer: i64,
    #[prost(int64, tag = "2")]
    pub timeout: i64,
    #[prost(int64, tag = "3")]
    pub optimal_ncg_size: i64,
    #[prost(bool, tag = "4")]
    pub async_load: bool,
    #[prost(bool, tag = "5")]
    pub lazy_load: bool,
    #[prost(bool, tag = "6")]
    pub return_aliases: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub enum DataType {
    Undefined = 0,
    Float = 1,
    Int32 = 2,
    Byte = 3,
    String = 4,
    Bool = 5,
    Uint8 = 6,
    Int8 = 7,
    Uint16 = 8,
    Int16 = 9,
    Int64 = 10,
    Float16 = 12,
    Double = 13,
    Bfloat16 = 14,
    F8E4M3Fn = 15,
    F8E5M2 = 16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub enum Role {
    Undefined = 0,
    UserInput = 1,
    InputState = 2,
    InputWeight = 3,
}
