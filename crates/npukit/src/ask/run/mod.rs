//! What a model computes.

mod arena;
pub mod arrange;
pub mod arrays;
pub mod binding;
pub mod compare;
mod doubts;
pub mod ethos;
pub mod layers;
pub mod neuron;
pub mod picture;
mod pixels;
pub mod random;
pub mod runnable;
pub mod summary;

use neff::Executable;

use crate::ask::info::metaneff::HostNames;
use crate::open::ethos::EthosModel;
use crate::open::scan;
use crate::open::source::Opened;
use crate::{Array, Context, Error, Finding, Format, Source, Tensor};

/// An Ethos-U with the CPU beside it, or the NeuronCores of a NEFF, with one model loaded for any
/// number of runs. It has never been compared with a chip.
///
/// ```
/// use npukit::{Array, Context, Simulator, Source};
///
/// let model = Source::path("../../examples/shapes/shapes_vela.tflite");
/// let mut simulator = Simulator::new(&model, &Context::default())?;
/// let blank = Array::new("int8", vec![1, 16, 16, 1], vec![0x80; 256])?;
/// assert_eq!(simulator.run(&[blank])?[0].shape(), [1, 4]);
/// # Ok::<(), npukit::Error>(())
/// ```
pub struct Simulator(pub(crate) Loaded);

pub(crate) enum Loaded {
    Ethos(Box<ethos::Simulator>),
    Neuron(Box<neuron::Simulator>),
}

/// A model that has been read, and may still turn out not to be the only one in its file.
enum Read {
    Ethos(Box<EthosModel>),
    Neff { path: String, executable: Box<Executable>, names: HostNames },
}

impl Simulator {
    /// Loads a NEFF, or any Ethos-U model that is compiled, with its state reset. What cannot be
    /// run is refused here.
    pub fn new(source: &Source, context: &Context) -> Result<Self, Error> {
        Ok(Self(match read(source, context)? {
            Read::Ethos(model) => Loaded::Ethos(ethos::Simulator::new(*model, context)?.into()),
            Read::Neff { path, executable, names } => {
                Loaded::Neuron(neuron::Simulator::new(path, *executable, &names, context)?.into())
            }
        }))
    }

    /// Loads a `.tflite` that Vela has not compiled, to run all of it as CPU steps. That gives
    /// what TensorFlow Lite Micro's reference kernels do.
    pub fn on_cpu(source: &Source, context: &Context) -> Result<Self, Error> {
        match read(source, context)? {
            Read::Ethos(model) => {
                Ok(Self(Loaded::Ethos(ethos::Simulator::on_cpu(*model, context)?.into())))
            }
            Read::Neff { path, .. } => {
                Err(Error::Usage(format!("{path} is a NEFF; the CPU alone runs only a .tflite")))
            }
        }
    }

    /// The inputs, in the model's order. A NEFF's are in the natural order of their names.
    pub fn inputs(&self) -> &[Tensor] {
        match &self.0 {
            Loaded::Ethos(simulator) => simulator.inputs(),
            Loaded::Neuron(simulator) => &simulator.inputs,
        }
    }

    /// The outputs, ordered like the inputs.
    pub fn outputs(&self) -> &[Tensor] {
        match &self.0 {
            Loaded::Ethos(simulator) => simulator.outputs(),
            Loaded::Neuron(simulator) => &simulator.outputs,
        }
    }

    /// Where in [`Simulator::inputs`] the one with a name, or with a metaneff's key, is.
    pub fn input_position(&self, name: &str) -> Result<usize, Error> {
        binding::position("input", self.inputs(), name)
    }

    /// An array for each input, for a quick look. Floats are from 0 to 1, and a bfloat16 comes as
    /// its bits. Integers are any that are quantised, and otherwise 0 or 1, since they may be indices.
    pub fn random_inputs(&self, seed: u64, context: &Context) -> Result<Vec<Array>, Error> {
        random::arrays(self.inputs().iter().enumerate(), seed, context)
    }

    /// Fills each state tensor with its zero point. A NEFF keeps no state between runs.
    pub fn reset(&mut self) -> Result<(), Error> {
        if let Loaded::Ethos(simulator) = &mut self.0 {
            simulator.reset();
        }
        Ok(())
    }

    /// Runs the model. A leading 1 of an input's shape may be left out.
    ///
    /// For Ethos-U, float input is quantised. An axis in front, or in place of that 1, is a batch,
    /// through which state carries on, as it does from call to call.
    ///
    /// For a NEFF, floats are rounded to the input's type, and a flat `uint8` array of its length is
    /// its bytes. A bfloat16 output comes as float32.
    pub fn run(&mut self, inputs: &[Array]) -> Result<Vec<Array>, Error> {
        match &mut self.0 {
            Loaded::Ethos(simulator) => simulator.run(inputs),
            Loaded::Neuron(simulator) => Ok(simulator.run(inputs, None, false)?.0),
        }
    }

    /// Warnings for inputs that fit but look wrong: floats that saturate or vanish when they are
    /// quantised, and unsigned pixels in a signed array.
    pub fn doubts(&self, inputs: &[Array]) -> Vec<Finding> {
        match &self.0 {
            Loaded::Ethos(simulator) => simulator.doubts(inputs),
            Loaded::Neuron(_) => Vec::new(),
        }
    }

    /// The real values of the outputs that [`Simulator::run`] gave, as float32. A NEFF's stay as they are.
    pub fn dequantize(&self, outputs: &[Array]) -> Result<Vec<Array>, Error> {
        match &self.0 {
            Loaded::Ethos(simulator) => simulator.dequantize(outputs),
            Loaded::Neuron(_) => Ok(outputs.into()),
        }
    }
}

fn read(source: &Source, context: &Context) -> Result<Read, Error> {
    let read = |file: &mut Opened<'_>| match file.format() {
        format if format.is_ethos() => Ok(Read::Ethos(EthosModel::read(file)?.into())),
        Format::Neff => {
            let (limits, constant_bytes) = (context.limits.neff(), context.limits.simulator_bytes);
            let executable =
                Executable::read_with_constants(&mut *file, &limits, constant_bytes)?.into();
            Ok(Read::Neff {
                path: file.path.clone(),
                executable,
                names: HostNames::beside(file, context),
            })
        }
        _ => Err(file.unwanted("a NEFF or an Ethos-U model")),
    };
    let pair = |model: &mut Read, metaneff: &mut dyn std::io::Read| {
        if let Read::Neff { names, .. } = model {
            *names = HostNames::read(metaneff, context)?;
        }
        Ok(())
    };
    Ok(scan::only_paired_model(source, context, read, pair)?.0)
}
