//! What a model computes.

mod application;
pub(crate) mod arena;
pub(crate) mod arrange;
pub(crate) mod arrays;
pub(crate) mod binding;
mod compare;
pub(crate) mod doubts;
mod dropped;
pub(crate) mod ethos;
#[cfg(feature = "host")]
mod files;
mod given;
mod labels;
pub(crate) mod layers;
mod load;
pub(crate) mod neuron;
mod picture;
mod pixels;
mod quantizer;
pub(crate) mod random;
#[cfg(feature = "host")]
mod references;
pub(crate) mod runnable;
mod simulator;
mod summary;

pub use self::application::Application;
pub(crate) use self::dropped::{Dropped, Outcome};
#[cfg(feature = "host")]
pub use self::files::{Accuracy, Classified, Confusion, Miss, Run, RunOptions};
pub(crate) use self::load::Loaded;
pub use self::load::SimulatorOptions;
pub use self::neuron::device::{DeviceModel, Execution};
pub use self::picture::Resize;
pub(crate) use self::picture::is_named_like_one as is_named_like_a_picture;
pub use self::simulator::Simulator;
#[cfg(feature = "host")]
pub(crate) use self::summary::TOP;
pub(crate) use self::summary::weight_origins;
pub use self::summary::{InputForm, InputSummary, OutputSummary};
