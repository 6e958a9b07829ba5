//! What an Ethos-U model computes.

mod arena;
pub mod binding;

use std::ops::Range;

use arena::{Arena, Bases};
use base::Workers;
use binding::Batch;
use ethosu::graph::{Graph, Part};
use ethosu::sim::Program;
use ethosu::stream::{self, Memory, Operation};

use crate::ask::info::ethos::tensors;
use crate::finding::code;
use crate::open::ethos::EthosModel;
use crate::open::scan;
use crate::open::source::Opened;
use crate::{Array, Context, Error, Finding, Format, Severity, Source, Tensor};

/// Told of each operation that computes: the item of the batch, the operation's index, the
/// operation and its result.
pub(crate) type Tracer<'a> =
    &'a mut dyn FnMut(usize, usize, &Operation, &[i32]) -> Result<(), Error>;

/// An Ethos-U55 or U65 with one model loaded. Weights are decoded once, for any number of runs.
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
    model: Runnable,
    /// Holds the state between calls.
    arena: Arena,
}

struct Runnable {
    path: String,
    format: Format,
    graph: Graph,
    part: Part,
    program: Program,
    inputs: Vec<Tensor>,
    outputs: Vec<Tensor>,
    /// Reasons to doubt that the file is the whole model.
    warnings: Vec<Finding>,
    context: Context,
}

impl Simulator {
    /// Loads a blob or Vela's output, with its state reset.
    pub fn new(source: &Source, context: &Context) -> Result<Self, Error> {
        let read = |file: &mut Opened<'_>| match file.format() {
            Format::Npu1 | Format::Vela => EthosModel::read(file),
            _ => Err(file.unwanted("an Ethos-U model, the only kind that can be simulated")),
        };
        let (model, _) = scan::only_model(source, context, read)?;
        Self::load(&model, context).map_err(|error| error.about(&model.path, model.format))
    }

    fn load(model: &EthosModel, context: &Context) -> Result<Self, Error> {
        let graph = model.require_blob()?.graph.clone();
        let (needed, limit) = (graph.arena_bytes(), context.limits.simulator_bytes);
        if needed > limit {
            let message = format!(
                "the arena has {needed} bytes, past the simulator's memory limit of {limit}"
            );
            return Err(code::LIMIT_SIMULATOR_MEMORY.found(message).into());
        }
        let (npu, part) = graph.npu.zip(graph.parts().next().cloned()).ok_or_else(|| {
            code::RUN_NO_MANIFEST
                .found("the blob has no tensor manifest, so its inputs and outputs are unknown")
        })?;
        let program = Program::new(&part.stream, npu, &context.limits.simulator())?;
        let faults = stream::prove(&part.stream, npu, &graph.bounds(&part));
        faults.into_iter().next().map_or(Ok(()), Err)?;

        let [inputs, mut outputs] = [&graph.inputs, &graph.outputs].map(|it| tensors(&graph, it));
        outputs.iter_mut().for_each(|output| resolve_sign(output, &program));
        let (path, format, context) = (model.path.clone(), model.format, context.clone());
        let warnings = model.findings.iter().filter(|it| it.severity == Severity::Warning);
        let warnings = warnings.cloned().collect();
        let mut simulator = Self {
            arena: Arena::new(&graph),
            model: Runnable {
                path,
                format,
                graph,
                part,
                program,
                inputs,
                outputs,
                warnings,
                context,
            },
        };
        simulator.reset()?;
        Ok(simulator)
    }

    /// The inputs, in the model's order.
    pub fn inputs(&self) -> &[Tensor] {
        &self.model.inputs
    }

    /// The outputs, in the model's order.
    pub fn outputs(&self) -> &[Tensor] {
        &self.model.outputs
    }

    /// Fills each state tensor with its zero point.
    pub fn reset(&mut self) -> Result<(), Error> {
        let Graph { states, tensors, .. } = &self.model.graph;
        states.iter().for_each(|&state| self.arena.fill_with_zero_point(&tensors[state]));
        Ok(())
    }

    /// Runs the model. Float input is quantised. An extra leading axis on the inputs is a batch,
    /// through which state carries on, as it does from call to call.
    pub fn run(&mut self, inputs: &[Array]) -> Result<Vec<Array>, Error> {
        self.run_traced(inputs, None)
    }

    pub(crate) fn run_traced(
        &mut self,
        inputs: &[Array],
        tracer: Option<Tracer<'_>>,
    ) -> Result<Vec<Array>, Error> {
        let Self { model, arena } = self;
        let run = || {
            let batch = binding::bind(&model.inputs, inputs)?;
            let items = batch.items.unwrap_or(1);
            let workers = Workers::available().at_most(items);
            let is_serial = tracer.is_some() || !model.graph.states.is_empty();
            let outputs = match is_serial || workers == Workers::INLINE {
                true => model.run_items(&batch, 0..items, arena, tracer)?,
                false => model.run_in_parallel(&batch, workers)?,
            };
            let arrays = model.outputs.iter().zip(outputs).map(|(tensor, data)| {
                let shape = batch
                    .items
                    .map(|items| items as u64)
                    .into_iter()
                    .chain(tensor.shape.iter().copied());
                Array::new(&tensor.dtype, shape.collect(), data)
            });
            arrays.collect::<Result<_, _>>()
        };
        run().map_err(|error: Error| error.about(&model.path, model.format))
    }

    /// The real values of the outputs that [`Simulator::run`] gave, as float32.
    pub fn dequantize(&self, outputs: &[Array]) -> Result<Vec<Array>, Error> {
        let arrays = self
            .model
            .outputs
            .iter()
            .zip(outputs)
            .map(|(tensor, array)| binding::dequantize(tensor, array));
        arrays
            .collect::<Result<_, _>>()
            .map_err(|error| error.about(&self.model.path, self.model.format))
    }

    pub(crate) fn warnings(&self) -> &[Finding] {
        &self.model.warnings
    }

    pub(crate) fn subject(&self) -> (&str, Format) {
        (&self.model.path, self.model.format)
    }
}

impl Runnable {
    /// Each output's bytes for `items`, end to end.
    fn run_items(
        &self,
        batch: &Batch<'_>,
        items: Range<usize>,
        arena: &mut Arena,
        mut tracer: Option<Tracer<'_>>,
    ) -> Result<Vec<Vec<u8>>, Error> {
        let Graph { tensors, inputs, outputs, .. } = &self.graph;
        let operations: Vec<_> = self.program.operations().collect();
        let mut results = vec![Vec::new(); outputs.len()];
        for item in items {
            let inputs = inputs.iter().map(|&input| &tensors[input]).zip(&batch.data);
            for (tensor, data) in inputs.filter(|(tensor, _)| tensor.location.is_some()) {
                let place = arena.tensor_mut(tensor).ok_or_else(|| {
                    code::BLOB_MANIFEST.found(format!("input {} is in a baked region", tensor.name))
                })?;
                place.copy_from_slice(&data[item * place.len()..][..place.len()]);
            }
            let bases = &mut Bases { arena, windows: &self.part.bases };
            self.program.run_observed(bases, |index, values| {
                self.context.check()?;
                tracer
                    .as_mut()
                    .map_or(Ok(()), |trace| trace(item, index, operations[index], values))
            })?;
            for (result, &output) in results.iter_mut().zip(outputs) {
                result.extend(arena.tensor(&tensors[output]).unwrap_or_default());
            }
        }
        Ok(results)
    }

    fn run_in_parallel(&self, batch: &Batch<'_>, workers: Workers) -> Result<Vec<Vec<u8>>, Error> {
        let (items, shares) = (batch.items.unwrap_or(1), workers.count());
        let run_share = |share: usize| {
            let items = items * share / shares..items * (share + 1) / shares;
            self.run_items(batch, items, &mut Arena::new(&self.graph), None)
        };
        let mut outputs = vec![Vec::new(); self.outputs.len()];
        workers.in_order(0..shares, run_share, |share| {
            outputs.iter_mut().zip(share?).for_each(|(output, share)| output.extend(share));
            Ok::<_, Error>(())
        })?;
        Ok(outputs)
    }
}

/// An `.npz` gives only an output's width. The last operation that writes it tells its sign.
fn resolve_sign(output: &mut Tensor, program: &Program) {
    let Some((region, offset)) =
        output.region.zip(output.offset).filter(|_| output.dtype.starts_with("bits"))
    else {
        return;
    };
    let writes_it = |operation: &&Operation| {
        let mut written = operation
            .accesses()
            .into_iter()
            .filter(|access| access.writes)
            .map(|access| access.span);
        written.any(|span| {
            span.memory == Memory::Region(region) && (span.start..span.end).contains(&offset.into())
        })
    };
    let last = program.operations().rev().filter(writes_it).find_map(Operation::result);
    output.dtype = output.dtype.replace(
        "bits",
        if last.is_none_or(|(element, _)| element.signed) { "int" } else { "uint" },
    );
}
