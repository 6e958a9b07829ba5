//! Runs a blob on the host, through the real loader.

use std::thread;

use ethosu::sim::{Program, Regions};
use ethosu::stream::{Fault, Memory, Operation};
use npu1::{Job, Kind};

use super::binding::{self, Batch};
use crate::finding::code;
use crate::open::scan;
use crate::{Array, Context, Error, Format, Source, Tensor};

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
    model: Loaded,
    /// Holds the state between calls.
    arena: Vec<u8>,
}

struct Loaded {
    path: String,
    format: Format,
    blob: Vec<u8>,
    program: Program,
    inputs: Vec<Tensor>,
    outputs: Vec<Tensor>,
    states: Vec<Tensor>,
    context: Context,
}

impl Simulator {
    /// Loads a blob or Vela's output, with its state reset.
    pub fn new(source: &Source, context: &Context) -> Result<Self, Error> {
        let one = scan::one_model(source, context)?;
        let mut file = one.source.open(context)?;
        if !matches!(one.format, Format::Npu1 | Format::Vela) {
            return Err(file.unwanted("an Ethos-U model, the only kind that can be simulated"));
        }
        Self::load(&file.read_all()?, &file.path, one.format, context)
            .map_err(|error| error.about(&file.path, one.format))
    }

    fn load(bytes: &[u8], path: &str, format: Format, context: &Context) -> Result<Self, Error> {
        let bytes = super::convert::as_blob(bytes)?;
        let blob = super::parse(&bytes)?;
        let (needed, limit) = (blob.arena_bytes(), context.limits.simulator_bytes);
        if needed > limit {
            let message = format!(
                "the arena has {needed} bytes, past the simulator's memory limit of {limit}"
            );
            return Err(code::LIMIT_SIMULATOR_MEMORY.found(message).into());
        }
        let manifest = blob.manifest()?.ok_or_else(|| {
            code::RUN_NO_MANIFEST
                .found("the blob has no tensor manifest, so its inputs and outputs are unknown")
        })?;
        let npu = super::accelerator(&manifest);
        let program = Program::new(blob.stream(), npu, &context.limits.simulator())?;
        super::stream::prove(&blob, npu).into_iter().next().map_or(Ok(()), Err)?;

        let [inputs, mut outputs, states] = [Kind::Input, Kind::Output, Kind::State]
            .map(|kind| manifest.of_kind(kind).map(Tensor::from).collect::<Vec<_>>());
        outputs.iter_mut().for_each(|output| resolve_sign(output, &program));
        let arena = vec![0; needed as usize + npu1::ALIGNMENT - 1];
        let (path, blob, context) = (path.into(), bytes.to_vec(), context.clone());
        let mut simulator = Self {
            model: Loaded { path, format, blob, program, inputs, outputs, states, context },
            arena,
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
        Ok(super::parse(&self.model.blob)?.load(&mut self.arena)?.reset_state()?)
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
            let threads = thread::available_parallelism().map_or(1, usize::from).min(items);
            let outputs = match tracer.is_none() && model.states.is_empty() && threads > 1 {
                true => model.run_in_parallel(&batch, arena.len(), threads)?,
                false => model.run_items(&batch, 0..items, arena, tracer)?,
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

    pub(crate) fn subject(&self) -> (&str, Format) {
        (&self.model.path, self.model.format)
    }
}

impl Loaded {
    /// Each output's bytes for `items`, end to end.
    fn run_items(
        &self,
        batch: &Batch<'_>,
        items: std::ops::Range<usize>,
        arena: &mut [u8],
        mut tracer: Option<Tracer<'_>>,
    ) -> Result<Vec<Vec<u8>>, Error> {
        let blob = super::parse(&self.blob)?;
        let of_kind = |kind| {
            Ok::<Vec<_>, Error>(
                blob.manifest()?.iter().flat_map(|manifest| manifest.of_kind(kind)).collect(),
            )
        };
        let (inputs, outputs) = (of_kind(Kind::Input)?, of_kind(Kind::Output)?);
        let operations: Vec<_> = self.program.operations().collect();
        let mut job = JobRegions(blob.load(arena)?);
        let mut results = vec![Vec::new(); outputs.len()];
        for item in items {
            for (tensor, data) in
                inputs.iter().zip(&batch.data).filter(|(tensor, _)| tensor.location.is_some())
            {
                let place = job.0.tensor_mut(tensor);
                let place = place.ok_or_else(|| {
                    code::BLOB_MANIFEST.found(format!("input {} is in a baked region", tensor.name))
                })?;
                place.copy_from_slice(&data[item * place.len()..][..place.len()]);
            }
            self.program.run_observed(&mut job, |index, values| {
                self.context.check()?;
                tracer
                    .as_mut()
                    .map_or(Ok(()), |trace| trace(item, index, operations[index], values))
            })?;
            results.iter_mut().zip(&outputs).for_each(|(result, tensor)| {
                result.extend(job.0.tensor(tensor).unwrap_or_default())
            });
        }
        Ok(results)
    }

    fn run_in_parallel(
        &self,
        batch: &Batch<'_>,
        arena_bytes: usize,
        threads: usize,
    ) -> Result<Vec<Vec<u8>>, Error> {
        let items = batch.items.unwrap_or(1);
        thread::scope(|scope| {
            let share = |thread: usize| items * thread / threads..items * (thread + 1) / threads;
            let start = |thread| {
                scope.spawn(move || {
                    self.run_items(batch, share(thread), &mut vec![0; arena_bytes], None)
                })
            };
            let mut outputs = vec![Vec::new(); self.outputs.len()];
            for thread in (0..threads).map(start).collect::<Vec<_>>() {
                let part =
                    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                outputs.iter_mut().zip(part).for_each(|(output, part)| output.extend(part));
            }
            Ok(outputs)
        })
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

struct JobRegions<'a>(Job<'a>);

impl Regions for JobRegions<'_> {
    fn region(&self, index: u8) -> Option<&[u8]> {
        self.0.region(index.into())
    }

    fn region_mut(&mut self, index: u8) -> Option<&mut [u8]> {
        self.0.region_mut(index.into())
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        crate::Finding::from(fault).into()
    }
}
