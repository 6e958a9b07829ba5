//! What a NEFF computes.

pub mod binding;

use neff::exec::{self, Simulation, Written};
use neff::{Core, Executable, Position};

use super::binding::check_count;
use crate::ask::info::metaneff::HostNames;
use crate::finding::code;
use crate::text::natural_key;
use crate::{Array, Context, Error, Finding, Format, Tensor, Verdict};

self_cell::self_cell! {
    struct Prepared {
        owner: Executable,
        #[not_covariant]
        dependent: Simulation,
    }
}

pub struct Simulator {
    pub path: String,
    pub inputs: Vec<Tensor>,
    pub outputs: Vec<Tensor>,
    prepared: Prepared,
    context: Context,
}

/// Takes what chosen instructions write.
pub trait Trace {
    fn wants(&self, core: &Core<'_>, at: Position) -> bool;
    fn save(&mut self, core: &Core<'_>, at: Position, arrays: Vec<Array>) -> Result<(), Error>;
}

impl Simulator {
    pub fn new(
        path: String,
        executable: Executable,
        names: &HostNames,
        context: &Context,
    ) -> Result<Self, Error> {
        let model = &executable.neff.model;
        let [mut inputs, outputs] = [model.inputs(), model.outputs()].map(|tensors| {
            let mut tensors = Vec::from_iter(tensors.into_iter().map(Tensor::from));
            tensors.sort_by_cached_key(|tensor| natural_key(&tensor.name));
            tensors
        });
        names.give_to(&mut inputs);
        let (memory_bytes, work) = (context.limits.simulator_bytes, context.limits.simulator_work);
        let prepared = Prepared::try_new(executable, |it| {
            Simulation::new(it, exec::Limits { memory_bytes, work })
        });
        let prepared = prepared.map_err(|error| Error::from(error).about(&path, Format::Neff))?;
        Ok(Self { path, inputs, outputs, prepared, context: context.clone() })
    }

    pub fn instructions(&self) -> u64 {
        self.prepared.with_dependent(|_, simulation| simulation.slots())
    }

    pub fn has_slot(&self, is_it: impl Fn(&Core<'_>, Position) -> bool) -> bool {
        self.prepared.with_dependent(|_, it| {
            it.cores().any(|core| core.positions().any(|at| is_it(core, at)))
        })
    }

    /// The outputs; and if it `finds_nan`, the first instruction that makes one.
    pub fn run(
        &self,
        inputs: &[Array],
        trace: Option<&mut dyn Trace>,
        finds_nan: bool,
    ) -> Result<(Vec<Array>, Option<Finding>), Error> {
        check_count("input", self.inputs.iter(), inputs.len())?;
        let run = || {
            let stored = self
                .inputs
                .iter()
                .zip(inputs)
                .map(|(tensor, array)| binding::stored(tensor, array));
            let stored = stored.collect::<Result<Vec<_>, _>>()?;
            let named =
                self.inputs.iter().zip(&stored).map(|(tensor, data)| (&*tensor.name, &**data));
            self.context.expect_steps(self.instructions());
            let mut observer = Observer { context: &self.context, trace, finds_nan };
            let mut outcome = self
                .prepared
                .with_dependent(|_, it| it.run(&Vec::from_iter(named), &mut observer))?;

            let outputs = self.outputs.iter().map(|tensor| {
                let (dtype, shape) = binding::layout(tensor);
                binding::array(
                    dtype,
                    shape,
                    outcome.outputs.remove(&tensor.name).unwrap_or_default(),
                )
            });
            let outputs = outputs.collect::<Result<_, _>>()?;
            Ok((outputs, outcome.first_non_finite.map(|what| code::RUN_NOT_FINITE.found(what))))
        };
        run().map_err(|error: Error| error.about(&self.path, Format::Neff))
    }
}

struct Observer<'a, 't> {
    context: &'a Context,
    trace: Option<&'t mut dyn Trace>,
    finds_nan: bool,
}

impl exec::Observer for Observer<'_, '_> {
    type Error = Error;

    fn seeks_non_finite(&self) -> bool {
        self.finds_nan
    }

    fn traces(&self, core: &Core<'_>, at: Position) -> bool {
        self.trace.as_ref().is_some_and(|trace| trace.wants(core, at))
    }

    fn done(&mut self, core: &Core<'_>, at: Position, written: Vec<Written>) -> Result<(), Error> {
        if let Some(trace) = &mut self.trace {
            let arrays = written.into_iter().map(|it| binding::array(it.dtype, it.shape, it.data));
            trace.save(core, at, arrays.collect::<Result<_, _>>()?)?;
        }
        self.context.step()
    }
}

impl From<exec::Error> for Error {
    fn from(error: exec::Error) -> Self {
        let findings = match error {
            exec::Error::Invalid(findings) => findings.into_iter().map(Finding::from).collect(),
            exec::Error::Unsupported(all) => {
                all.into_iter().map(|it| code::RUN_INSTRUCTION.found(it)).collect()
            }
            exec::Error::Fault(what) => vec![code::RUN_FAULT.found(what)],
            exec::Error::Memory(what) => vec![code::LIMIT_SIMULATOR_MEMORY.found(what)],
            exec::Error::Work(what) => vec![code::LIMIT_SIMULATOR_WORK.found(what)],
        };
        Verdict::new("", Format::Unknown, findings).into()
    }
}
