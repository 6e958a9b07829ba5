//! What a model computes.

mod arena;
pub mod arrange;
pub mod arrays;
pub mod binding;
pub mod compare;
mod doubts;
pub mod ethos;
pub mod given;
pub mod layers;
pub mod neuron;
pub mod picture;
mod pixels;
pub mod random;
pub mod runnable;
pub mod summary;

use neff::Executable;

use self::arrange::Side;
use crate::ask::info::metaneff::HostNames;
use crate::open::ethos::EthosModel;
use crate::open::scan;
use crate::open::source::Opened;
use crate::{Array, Context, Error, Finding, Format, Policy, Source, Tensor};

/// An Ethos-U with the CPU beside it, or the NeuronCores of a NEFF, with one model loaded for any
/// number of runs. Some Ethos-U results have been compared with a chip's, and none of a NEFF.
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
pub struct Simulator {
    pub(crate) loaded: Loaded,
    policy: Policy,
}

/// How a [`Simulator`] takes its model.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SimulatorOptions {
    /// See [`Simulator::on_cpu`].
    pub on_cpu: bool,
    /// Which findings fail a run, where that is not the default.
    pub policy: Policy,
}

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
        Self::with_options(source, SimulatorOptions::default(), context)
    }

    /// Loads a `.tflite` that Vela has not compiled, to run all of it as CPU steps. That gives
    /// what TensorFlow Lite Micro's reference kernels do.
    pub fn on_cpu(source: &Source, context: &Context) -> Result<Self, Error> {
        Self::with_options(source, SimulatorOptions { on_cpu: true, ..Default::default() }, context)
    }

    /// Either of those, with a policy.
    pub fn with_options(
        source: &Source,
        SimulatorOptions { on_cpu, policy }: SimulatorOptions,
        context: &Context,
    ) -> Result<Self, Error> {
        let loaded = match read(source, context)? {
            Read::Ethos(model) => {
                let load = if on_cpu { ethos::Simulator::on_cpu } else { ethos::Simulator::new };
                Loaded::Ethos(load(*model, context)?.into())
            }
            Read::Neff { path, .. } if on_cpu => {
                let message = format!("{path} is a NEFF; the CPU alone runs only a .tflite");
                return Err(Error::Usage(message));
            }
            Read::Neff { path, executable, names } => {
                let simulator =
                    neuron::Simulator::new(path, *executable, &names, &policy, context)?;
                Loaded::Neuron(simulator.into())
            }
        };
        Ok(Self { loaded, policy })
    }

    /// The inputs, in the model's order. A NEFF's are in the natural order of their names.
    pub fn inputs(&self) -> &[Tensor] {
        match &self.loaded {
            Loaded::Ethos(simulator) => simulator.inputs(),
            Loaded::Neuron(simulator) => &simulator.inputs,
        }
    }

    /// The outputs, ordered like the inputs.
    pub fn outputs(&self) -> &[Tensor] {
        match &self.loaded {
            Loaded::Ethos(simulator) => simulator.outputs(),
            Loaded::Neuron(simulator) => &simulator.outputs,
        }
    }

    /// Where in [`Simulator::inputs`] the one with a name, or with a metaneff's key, is.
    pub fn input_position(&self, name: &str) -> Result<usize, Error> {
        binding::position("input", self.inputs(), name)
    }

    /// Fails if `count` arrays that go to the inputs at `free`, in that order, could be mixed up. A
    /// NEFF lists its inputs in no order of its own, so `q`, `k` and `v` have to be named.
    pub fn check_order(&self, free: &[usize], count: usize) -> Result<(), Error> {
        let [inputs, _] = self.sides();
        let free = Vec::from_iter(
            free.iter().copied().filter(|&position| position < inputs.tensors.len()),
        );
        match inputs.lookalikes(&free, count) {
            Some([first, second]) => Err(Error::Usage(format!(
                "the inputs {} and {} look alike, so the order of arrays would be a guess; give each by its name",
                first.name, second.name
            ))),
            None => Ok(()),
        }
    }

    /// The inputs, then the outputs.
    pub(crate) fn sides(&self) -> [Side<'_>; 2] {
        match &self.loaded {
            Loaded::Ethos(_) => {
                [Side::of_ethos("input", self.inputs()), Side::of_ethos("output", self.outputs())]
            }
            Loaded::Neuron(_) => Side::of_neff(self.inputs(), self.outputs()),
        }
    }

    /// An array for each input, for a quick look. Floats are from 0 to 1, and a bfloat16 comes as
    /// its bits. Integers are any that are quantised, and otherwise 0 or 1, since they may be indices.
    /// A float that is quantised first covers the range of its integers, so that one seed gives a
    /// model and its blob the same input.
    pub fn random_inputs(&self, seed: u64, context: &Context) -> Result<Vec<Array>, Error> {
        match &self.loaded {
            Loaded::Ethos(simulator) => random::of_ports(&simulator.ports, seed, context),
            Loaded::Neuron(_) => random::arrays(self.inputs().iter().enumerate(), seed, context),
        }
    }

    /// Fills each state tensor with its zero point. A NEFF keeps no state between runs.
    pub fn reset(&mut self) -> Result<(), Error> {
        if let Loaded::Ethos(simulator) = &mut self.loaded {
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
    ///
    /// It fails on floats that an input cannot hold, on a model that is miscompiled or that races,
    /// and if unwritten memory reaches an output.
    pub fn run(&mut self, inputs: &[Array]) -> Result<Vec<Array>, Error> {
        self.judge(self.doubts(inputs))?;
        let (outputs, faults) = match &mut self.loaded {
            Loaded::Ethos(simulator) => (simulator.run(inputs)?, simulator.warnings.clone()),
            Loaded::Neuron(simulator) => {
                let results = simulator.run(inputs, None, false)?;
                (results.outputs, results.faults)
            }
        };
        self.judge(faults)?;
        Ok(outputs)
    }

    fn judge(&self, findings: Vec<Finding>) -> Result<Vec<Finding>, Error> {
        let (path, format) = match &self.loaded {
            Loaded::Ethos(simulator) => (&simulator.path, simulator.format),
            Loaded::Neuron(simulator) => (&simulator.path, Format::Neff),
        };
        self.policy.judge(findings).map_err(|error| error.about(path, format))
    }

    /// Findings about floats that saturate, vanish or overflow in their inputs. [`Simulator::run`]
    /// fails on the errors among them.
    pub fn doubts(&self, inputs: &[Array]) -> Vec<Finding> {
        let mut findings = match &self.loaded {
            Loaded::Ethos(simulator) => simulator.doubts(inputs),
            Loaded::Neuron(simulator) => simulator.doubts(inputs),
        };
        self.policy.apply(&mut findings);
        findings
    }

    /// Pixel values from 0 to 255 as the input at a position, converted as a picture's are. `range`
    /// has the real values of black and white. An array that is not uint8 stays as it is.
    pub fn from_pixels(
        &self,
        position: usize,
        array: Array,
        range: Option<(f64, f64)>,
    ) -> Result<Array, Error> {
        let Loaded::Ethos(simulator) = &self.loaded else {
            return Err(Error::Usage("only an Ethos-U model takes pixel values".into()));
        };
        match simulator.ports.get(position) {
            Some(port) if array.element() == base::DType::Uint8 => {
                let converted = pixels::to_input(array, port, range);
                Ok(converted.map_err(|error| error.about(&simulator.path, simulator.format))?.0)
            }
            _ => Ok(array),
        }
    }

    /// The real values of the outputs that [`Simulator::run`] gave, as float32. A NEFF's stay as they are.
    pub fn dequantize(&self, outputs: &[Array]) -> Result<Vec<Array>, Error> {
        match &self.loaded {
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
