//! A model that is loaded for any number of runs, whatever its format.

use base::DType;
use neff::exec::Random;

use super::arrange::Side;
use super::neuron::Start;
use super::neuron::state::RankState;
use super::{Loaded, SimulatorOptions, binding, pixels, random};
use crate::finding::code;
use crate::{Array, Context, Error, Finding, Format, Model, Policy, Tensor, Usage};

/// Runs one model any number of times. It simulates an Ethos-U with the CPU beside it, or the
/// NeuronCores of a NEFF. Some Ethos-U results have been compared with a chip's. No NEFF's have.
///
/// ```
/// use npukit::{Array, DType};
///
/// let model = npukit::open("../../examples/shapes/shapes_vela.tflite")?;
/// let mut simulator = model.simulator()?;
/// let blank = Array::new(DType::Int8, vec![1, 16, 16, 1], vec![0x80; 256])?;
/// assert_eq!(simulator.run(&[blank])?[0].shape(), [1, 4]);
/// # Ok::<(), npukit::Error>(())
/// ```
pub struct Simulator {
    pub(crate) loaded: Loaded,
    /// NEFF: the weights and the state of each rank.
    pub(super) ranks: Vec<RankState>,
    policy: Policy,
    seed: u64,
    /// Since the last reset. Each run draws other random numbers.
    runs: u64,
    context: Context,
}

impl Model {
    /// Loads a NEFF, or any Ethos-U model that is compiled, with its state reset. What cannot be
    /// run is refused here.
    pub fn simulator(&self) -> Result<Simulator, Error> {
        self.simulator_with(SimulatorOptions::new())
    }

    /// Like [`Model::simulator`], with options.
    pub fn simulator_with(&self, options: SimulatorOptions) -> Result<Simulator, Error> {
        let loaded = self.load(&options)?;
        let SimulatorOptions { policy, seed, weights, .. } = options;
        let ranks = match &loaded {
            Loaded::Ethos(_) => Vec::new(),
            Loaded::Neuron(simulator) => {
                RankState::of_ranks(simulator, simulator.ranks().unwrap_or(weights.len().max(1)))?
            }
        };
        Ok(Simulator { loaded, ranks, policy, seed, runs: 0, context: self.context.clone() })
    }
}

impl Simulator {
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

    /// The positions of the inputs that each run must be given. The others are a NEFF's weights, and
    /// its states, which its outputs replace.
    pub fn required_inputs(&self) -> Vec<usize> {
        let is_supplied = |position| self.ranks.first().is_some_and(|rank| rank.supplies(position));
        (0..self.inputs().len()).filter(|&position| !is_supplied(position)).collect()
    }

    /// Returns the arrays that the next run takes for these. `given` has, for each rank, a place for
    /// each input. A weight or a state may be `None`, so this is the way to give a state its first
    /// value, or to run once with another weight.
    pub fn complete(&mut self, given: Vec<Vec<Option<Array>>>) -> Result<Vec<Vec<Array>>, Error> {
        self.expect_ranks(given.len())?;
        let complete = |(rank, given): (usize, Vec<Option<Array>>)| {
            binding::check_count("input", self.inputs().iter(), given.len())?;
            if let Loaded::Neuron(simulator) = &self.loaded {
                return self.ranks[rank].complete(simulator, given);
            }
            let arrays = Vec::from_iter(given.into_iter().flatten());
            binding::check_count("input", self.inputs().iter(), arrays.len())?;
            Ok(arrays)
        };
        given.into_iter().enumerate().map(complete).collect()
    }

    /// A NEFF that leaves the number of ranks open starts afresh when that changes.
    pub(super) fn expect_ranks(&mut self, given: usize) -> Result<(), Error> {
        match (self.ranks(), &self.loaded) {
            (Some(needed), _) if needed != given => Err(Usage::RankCount { given, needed }.into()),
            (None, Loaded::Neuron(simulator)) if given != self.ranks.len() => {
                self.ranks = RankState::of_ranks(simulator, given)?;
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Finds an input by its name, or by a metaneff's key. Returns its index in
    /// [`Simulator::inputs`].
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
            Some([first, second]) => Err(Usage::AmbiguousArrays {
                first: first.name.clone(),
                second: second.name.clone(),
            }
            .into()),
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

    /// Makes up an array for each input, for a quick look. Floats are from 0 to 1, and a bfloat16
    /// comes as its bits. Quantised integers take any value. Other integers are 0 or 1, since they
    /// may be indices. A float input that the model quantises first covers the range of its
    /// integers, so one seed gives a model and its blob the same input. A weight that is bound comes
    /// as it is.
    pub fn random_inputs(&self, seed: u64) -> Result<Vec<Array>, Error> {
        let context = &self.context;
        match &self.loaded {
            Loaded::Ethos(simulator) => random::of_ports(&simulator.ports, seed, context),
            Loaded::Neuron(simulator) => {
                let defaults = &self.ranks[0].defaults;
                let open = self.inputs().iter().enumerate().filter(|&(at, _)| !defaults.has(at));
                let mut given = vec![None; self.inputs().len()];
                for ((at, _), array) in open.clone().zip(random::arrays(open, seed, context)?) {
                    given[at] = Some(array);
                }
                self.ranks[0].complete(simulator, given)
            }
        }
    }

    /// Fills each state tensor with its zero point. A NEFF's states become zeros again, or what
    /// its weights have for them.
    pub fn reset(&mut self) {
        self.runs = 0;
        self.ranks.iter_mut().for_each(RankState::reset);
        if let Loaded::Ethos(simulator) = &mut self.loaded {
            simulator.reset();
        }
    }

    /// Runs the model. A leading 1 of an input's shape may be left out.
    ///
    /// For Ethos-U, float input is quantised. An extra axis in front, or one in place of that 1,
    /// makes a batch. State carries on from item to item, as it does from call to call.
    ///
    /// For a NEFF, floats are rounded to the input's type, and a flat `uint8` array of its length
    /// is its bytes. A bfloat16 output comes as float32. `inputs` has an array for every input, or
    /// only for the [required ones](Self::required_inputs). An output that is aliased to an input
    /// becomes that input's value for the next run.
    ///
    /// It fails on floats that an input cannot hold, on a model that is miscompiled or that races,
    /// and if unwritten memory reaches an output.
    pub fn run(&mut self, inputs: &[Array]) -> Result<Vec<Array>, Error> {
        if self.ranks().is_none() {
            return Err(Usage::UnknownRanks.into());
        }
        Ok(self.run_ranks(&[inputs])?.remove(0))
    }

    /// How many ranks run it together: 1 unless it is a NEFF with collectives. `None` if such a NEFF
    /// leaves the number to whoever loads it.
    pub fn ranks(&self) -> Option<usize> {
        match &self.loaded {
            Loaded::Ethos(_) => Some(1),
            Loaded::Neuron(simulator) => simulator.ranks(),
        }
    }

    /// Like [`Simulator::run`], with the inputs of each [rank](Simulator::ranks). It gives the
    /// outputs of each.
    pub fn run_ranks(&mut self, ranks: &[&[Array]]) -> Result<Vec<Vec<Array>>, Error> {
        let placed = ranks.iter().map(|arrays| self.placed(arrays)).collect::<Result<_, _>>()?;
        let inputs = self.complete(placed)?;
        self.judge(inputs.iter().flat_map(|own| self.doubts(own)).collect())?;
        let (outputs, faults) = match &mut self.loaded {
            Loaded::Ethos(simulator) => {
                (vec![simulator.run(&inputs[0])?], simulator.warnings.clone())
            }
            Loaded::Neuron(simulator) => {
                let ranks = &Vec::from_iter(inputs.iter().map(Vec::as_slice));
                let random = Random::Seeded(self.seed.wrapping_add(self.runs));
                let results = simulator.run(Start { ranks, random }, None, false)?;
                (results.outputs, results.faults)
            }
        };
        self.judge(faults)?;
        self.runs += 1;
        if let Loaded::Neuron(simulator) = &self.loaded {
            for (state, outputs) in self.ranks.iter_mut().zip(&outputs) {
                state.advance(simulator, outputs)?;
            }
        }
        Ok(outputs)
    }

    /// Takes an array for every input, or for each required one, and puts each in its place.
    fn placed(&self, arrays: &[Array]) -> Result<Vec<Option<Array>>, Error> {
        let tensors = self.inputs();
        let positions = match arrays.len() {
            count if count == tensors.len() => Vec::from_iter(0..count),
            _ => self.required_inputs(),
        };
        binding::check_count("input", positions.iter().map(|&at| &tensors[at]), arrays.len())?;
        let mut given = vec![None; tensors.len()];
        for (position, array) in positions.into_iter().zip(arrays) {
            given[position] = Some(array.clone());
        }
        Ok(given)
    }

    fn judge(&self, findings: Vec<Finding>) -> Result<Vec<Finding>, Error> {
        let (path, format) = match &self.loaded {
            Loaded::Ethos(simulator) => (&simulator.path, simulator.format),
            Loaded::Neuron(simulator) => (&simulator.path, Format::Neff),
        };
        self.policy.judge(findings).map_err(|error| error.about(path, format))
    }

    /// Findings about floats that saturate, vanish or overflow in their inputs, about the names of
    /// weights, and about a run that ends early. [`Simulator::run`] fails on the errors among them.
    pub fn doubts(&self, inputs: &[Array]) -> Vec<Finding> {
        let mut findings = match &self.loaded {
            Loaded::Ethos(simulator) => {
                let early_end = simulator.warnings.iter().filter(|it| it.is(code::RUN_ENDS_EARLY));
                early_end.cloned().chain(simulator.doubts(inputs)).collect()
            }
            Loaded::Neuron(simulator) => simulator.doubts(inputs),
        };
        findings.extend(self.ranks.iter().find_map(|rank| rank.defaults.mixed_up.clone()));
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
            return Err(Usage::PixelsForNeff.into());
        };
        match simulator.ports.get(position) {
            Some(port) if array.dtype() == DType::Uint8 => {
                let scaling = pixels::Scaling { range, ..Default::default() };
                let (converted, _) = pixels::to_input(array, port, scaling)
                    .map_err(|error| error.about(&simulator.path, simulator.format))?;
                Ok(converted)
            }
            _ => Ok(array),
        }
    }

    /// The real values of the outputs that [`Simulator::run`] gave, as float32. A NEFF's stay as
    /// they are.
    pub fn dequantize(&self, outputs: &[Array]) -> Result<Vec<Array>, Error> {
        match &self.loaded {
            Loaded::Ethos(simulator) => simulator.dequantize(outputs),
            Loaded::Neuron(_) => Ok(outputs.into()),
        }
    }
}
