//! A `.tflite` in which Vela has replaced supported operators by `ethos-u` custom operators.

use std::collections::HashSet;

use super::flatbuffer::{Field, Table};
use super::payload::Payload;
use super::{Error, MAX_TENSORS, Model, Program, Refusal, Scratch, Tensor, region};

const MODEL_OPERATOR_CODES: Field = Field(1, "the operator list");
const MODEL_SUBGRAPHS: Field = Field(2, "the subgraph list");
const MODEL_DESCRIPTION: Field = Field(3, "the description");
const MODEL_BUFFERS: Field = Field(4, "the buffer list");
const MODEL_METADATA: Field = Field(6, "the metadata");
const CODE_BYTE: Field = Field(0, "an operator code");
const CODE_CUSTOM: Field = Field(1, "a custom operator's name");
const CODE_WORD: Field = Field(3, "an operator code");
const GRAPH_TENSORS: Field = Field(0, "the tensor list");
const GRAPH_INPUTS: Field = Field(1, "the input list");
const GRAPH_OUTPUTS: Field = Field(2, "the output list");
const GRAPH_OPERATORS: Field = Field(3, "the operators");
const OPERATOR_CODE: Field = Field(0, "an operator's code");
const OPERATOR_INPUTS: Field = Field(1, "an operator's inputs");
const OPERATOR_OUTPUTS: Field = Field(2, "an operator's outputs");
const TENSOR_SHAPE: Field = Field(0, "a tensor's shape");
const TENSOR_TYPE: Field = Field(1, "a tensor's type");
const TENSOR_BUFFER: Field = Field(2, "a tensor's buffer");
const TENSOR_NAME: Field = Field(3, "a tensor's name");
const TENSOR_QUANTIZATION: Field = Field(4, "a tensor's quantisation");
const TENSOR_IS_VARIABLE: Field = Field(5, "a tensor's state flag");
const QUANTIZATION_SCALE: Field = Field(2, "a scale");
const QUANTIZATION_ZERO_POINT: Field = Field(3, "a zero point");
const BUFFER_DATA: Field = Field(0, "a buffer's data");
const METADATA_NAME: Field = Field(0, "a metadata name");
const METADATA_BUFFER: Field = Field(1, "a metadata buffer");

const NPU_OPERATOR: &str = "ethos-u";
const MAX_NAME_BYTES: usize = 4096;

/// Name and bytes per element, by TensorFlow Lite's type code.
#[rustfmt::skip]
const TYPES: [(&str, u64); 19] = [
    ("float32", 4), ("float16", 2), ("int32", 4), ("uint8", 1), ("int64", 8), ("string", 0),
    ("bool", 1), ("int16", 2), ("complex64", 8), ("int8", 1), ("float64", 8), ("complex128", 16),
    ("uint64", 8), ("resource", 0), ("variant", 0), ("uint32", 4), ("uint16", 2), ("int4", 0),
    ("bfloat16", 2),
];

/// The tables of a model and of its main subgraph.
struct File<'a> {
    root: Table<'a>,
    graph: Table<'a>,
    buffers: Vec<Table<'a>>,
    tensors: Vec<Table<'a>>,
    /// Each tensor's arena offset; negative where it has none.
    offsets: Vec<i32>,
}

/// The main subgraph's operators, by what they mean for conversion.
#[derive(Default)]
struct Operators<'a> {
    npu: Vec<Table<'a>>,
    /// Float tensor and integer tensor of each QUANTIZE of an input or DEQUANTIZE to an output.
    boundary: Vec<(i32, i32)>,
    cpu_names: Vec<String>,
    has_inner_cpu_work: bool,
}

pub fn read(bytes: &[u8]) -> Result<Model, Error> {
    let file = File::open(bytes)?;
    let (inputs, outputs) = (file.boundary(GRAPH_INPUTS)?, file.boundary(GRAPH_OUTPUTS)?);
    let operators = file.sort_operators(&inputs, &outputs)?;
    let compiler = file.compiler(!operators.npu.is_empty())?;

    let operands = operators.npu.first().map(|npu| indices(*npu, OPERATOR_INPUTS)).transpose()?;
    let payload = match operands.as_deref() {
        None => None,
        Some([payload, _, _, _, ..]) => Some(Payload::parse(file.data(*payload)?)?),
        Some(_) => return Err(inconsistent("the ethos-u operator has fewer than four inputs")),
    };
    let separate_io = payload.as_ref().is_some_and(|payload| payload.separate_io);

    let describe = |list: &[i32], own_region| -> Result<Vec<Tensor>, Error> {
        let integer = |index| operators.boundary.iter().find(|pair| pair.0 == index);
        list.iter()
            .map(|&index| {
                // An input handed straight back stays where the inputs are.
                let own_region = if inputs.contains(&index) { region::INPUTS } else { own_region };
                let region = if separate_io { own_region } else { region::SCRATCH };
                file.tensor(integer(index).map_or(index, |pair| pair.1), region)
            })
            .collect()
    };
    let mut model = Model {
        accelerator: payload.as_ref().map(|payload| payload.accelerator),
        inputs: describe(&inputs, region::INPUTS)?,
        outputs: describe(&outputs, region::OUTPUTS)?,
        states: file.states(operands.as_deref().unwrap_or_default())?,
        partial_streams: Vec::new(),
        planned_arena_bytes: file.planned_arena_bytes()?,
        program: Err(if compiler.is_empty() {
            Refusal::NotCompiled
        } else {
            Refusal::NoNpuOperator
        }),
        cpu_operators: if compiler.is_empty() { Vec::new() } else { operators.cpu_names },
        compiler,
    };
    let (Some(payload), Some(&[_, weights, scratch, fast, ..])) = (payload, operands.as_deref())
    else {
        return Ok(model);
    };

    model.program = if operators.npu.len() > 1 {
        Err(Refusal::SeveralNpuOperators(operators.npu.len()))
    } else if operators.has_inner_cpu_work {
        Err(Refusal::CpuOperators)
    } else if separate_io && !model.states.is_empty() {
        Err(Refusal::StateWithSeparateIo)
    } else if file.offsets.is_empty() {
        return Err(inconsistent("the OfflineMemoryAllocation metadata is missing"));
    } else if let Some(output) = model.outputs.iter().find(|output| output.location.is_none()) {
        Err(Refusal::ConstantOutput(output.name.clone()))
    } else {
        let size = |index| {
            u32::try_from(file.tensor(index, region::SCRATCH)?.bytes)
                .map_err(|_| inconsistent("a scratch tensor is larger than 4 GiB"))
        };
        let scratch = Scratch {
            bytes: size(scratch)?,
            fast_bytes: size(fast)?,
            fast_is_separate: fast != scratch,
        };
        let tensors = model.inputs.iter().chain(&model.outputs).chain(&model.states);
        Ok(Program::assemble(&payload, file.data(weights)?, &scratch, tensors)?)
    };
    if model.program.is_err() {
        model.partial_streams = file.streams(&operators.npu, bytes.len())?;
    }
    Ok(model)
}

impl<'a> File<'a> {
    fn open(bytes: &'a [u8]) -> Result<Self, Error> {
        let root = Table::root(bytes)?;
        let graph = *element(&root.tables(MODEL_SUBGRAPHS)?, 0, "subgraph")?;
        let (buffers, tensors) = (root.tables(MODEL_BUFFERS)?, graph.tables(GRAPH_TENSORS)?);
        for buffer in &buffers {
            buffer.get::<&[u8]>(BUFFER_DATA)?;
        }
        let mut file = Self { root, graph, buffers, tensors, offsets: Vec::new() };
        // Three words come first: version, subgraph count, tensor count.
        let words = file.metadata("OfflineMemoryAllocation")?.unwrap_or_default().as_chunks().0;
        file.offsets = words.iter().skip(3).map(|&word| i32::from_le_bytes(word)).collect();
        Ok(file)
    }

    fn buffer(&self, owner: Table<'a>, field: Field) -> Result<&'a [u8], Error> {
        element(&self.buffers, owner.get::<u32>(field)?.into(), "buffer")?.get(BUFFER_DATA)
    }

    fn metadata(&self, name: &str) -> Result<Option<&'a [u8]>, Error> {
        for entry in self.root.tables(MODEL_METADATA)? {
            if entry.get::<&[u8]>(METADATA_NAME)? == name.as_bytes() {
                return self.buffer(entry, METADATA_BUFFER).map(Some);
            }
        }
        Ok(None)
    }

    fn table(&self, tensor: i32) -> Result<Table<'a>, Error> {
        element(&self.tensors, tensor.into(), "tensor").copied()
    }

    fn data(&self, tensor: i32) -> Result<&'a [u8], Error> {
        self.buffer(self.table(tensor)?, TENSOR_BUFFER)
    }

    fn boundary(&self, field: Field) -> Result<Vec<i32>, Error> {
        Some(indices(self.graph, field)?)
            .filter(|list| list.len() <= MAX_TENSORS)
            .ok_or_else(|| inconsistent(&format!("more than {MAX_TENSORS} inputs or outputs")))
    }

    fn compiler(&self, has_npu_operator: bool) -> Result<String, Error> {
        let description = text(self.root.get(MODEL_DESCRIPTION)?);
        Ok(match (self.metadata("vela_version")?, description.strip_suffix(" Optimised")) {
            (Some(version), _) => format!("Vela {}", text(version).trim_end_matches('\0')),
            (None, Some(vela)) if vela.starts_with("Vela") => vela.into(),
            _ if has_npu_operator => "Vela".into(),
            _ => String::new(),
        })
    }

    fn tensor(&self, index: i32, region: u8) -> Result<Tensor, Error> {
        let table = self.table(index)?;
        let name = text(table.get(TENSOR_NAME)?);
        let (dtype, width) =
            *TYPES.get(usize::from(table.get::<u8>(TENSOR_TYPE)?)).unwrap_or(&("unknown", 0));
        let shape = table.vector::<i32>(TENSOR_SHAPE)?;
        let shape = (shape.len() <= u8::MAX.into())
            .then(|| shape.iter().map(|size| u32::try_from(size).ok()).collect::<Option<Vec<_>>>())
            .flatten()
            .ok_or_else(|| inconsistent(&format!("tensor {name} has an impossible shape")))?;
        let mut quantization = None;
        if let Some(table) = table.optional::<Table<'_>>(TENSOR_QUANTIZATION)? {
            let scales = table.vector::<f32>(QUANTIZATION_SCALE)?;
            let zero_point = table.vector::<i64>(QUANTIZATION_ZERO_POINT)?.get(0).unwrap_or(0);
            let scale = scales.get(0).filter(|scale| scales.len() == 1 && scale.is_normal());
            quantization = scale.zip(zero_point.try_into().ok());
        }
        let offset = self.offsets.get(index as usize).and_then(|&at| u32::try_from(at).ok());
        let (bytes, location) = (super::tensor_bytes(width, &shape), offset.map(|at| (region, at)));
        Ok(Tensor { name, dtype, shape, bytes, quantization, location })
    }

    fn states(&self, npu_operands: &[i32]) -> Result<Vec<Tensor>, Error> {
        let mut states = Vec::new();
        for &index in npu_operands.iter().skip(4).filter(|&&index| index >= 0) {
            if self.table(index)?.get(TENSOR_IS_VARIABLE)? {
                super::add_state(&mut states, self.tensor(index, region::SCRATCH)?)?;
            }
        }
        Ok(states)
    }

    /// Operators may share a stream, so copies are cut off at the file's own length.
    fn streams(&self, operators: &[Table<'a>], mut room: usize) -> Result<Vec<Vec<u8>>, Error> {
        let mut streams = Vec::new();
        for operator in operators {
            let payload = operator.vector::<i32>(OPERATOR_INPUTS)?.get(0).unwrap_or(-1);
            let stream = Payload::parse(self.data(payload)?)?.stream;
            let Some(left) = room.checked_sub(stream.len()) else { break };
            room = left;
            streams.push(stream.to_vec());
        }
        Ok(streams)
    }

    fn planned_arena_bytes(&self) -> Result<u64, Error> {
        (0..self.tensors.len().min(self.offsets.len())).try_fold(0, |end: u64, index| {
            let Ok(offset) = u64::try_from(self.offsets[index]) else { return Ok(end) };
            let bytes = self.tensor(index as i32, region::SCRATCH)?.bytes;
            Ok(end.max(bytes.saturating_add(offset)))
        })
    }

    fn sort_operators(&self, inputs: &[i32], outputs: &[i32]) -> Result<Operators<'a>, Error> {
        let codes = self.root.tables(MODEL_OPERATOR_CODES)?;
        let mut sorted = Operators::default();
        let mut seen = HashSet::new();
        for operator in self.graph.tables(GRAPH_OPERATORS)? {
            let code =
                element(&codes, operator.get::<u32>(OPERATOR_CODE)?.into(), "operator code")?;
            let name = operator_name(*code)?;
            if name == NPU_OPERATOR {
                sorted.npu.push(operator);
                continue;
            }
            let only = |field| {
                Ok(Some(operator.vector::<i32>(field)?)
                    .filter(|list| list.len() == 1)
                    .and_then(|list| list.get(0)))
            };
            let pair = match (name.as_str(), only(OPERATOR_INPUTS)?, only(OPERATOR_OUTPUTS)?) {
                ("QUANTIZE", Some(from), Some(to)) if inputs.contains(&from) => Some((from, to)),
                ("DEQUANTIZE", Some(from), Some(to)) if outputs.contains(&to) => Some((to, from)),
                _ => None,
            };
            match pair {
                Some((float, integer))
                    if self.tensor(float, region::SCRATCH)?.dtype == "float32"
                        && self.tensor(integer, region::SCRATCH)?.quantization.is_some()
                        && sorted.boundary.iter().all(|pair| pair.0 != float) =>
                {
                    sorted.boundary.push((float, integer));
                }
                _ => sorted.has_inner_cpu_work = true,
            }
            if seen.insert(name.clone()) {
                sorted.cpu_names.push(name);
            }
        }
        Ok(sorted)
    }
}

fn operator_name(code: Table<'_>) -> Result<String, Error> {
    const CUSTOM: i32 = 32;
    // Codes up to 126 may be in the older byte field alone.
    Ok(match code.get::<i32>(CODE_WORD)?.max(code.get::<i8>(CODE_BYTE)?.into()) {
        CUSTOM => text(code.get(CODE_CUSTOM)?),
        builtin => super::operators::builtin_name(builtin),
    })
}

fn indices(table: Table<'_>, field: Field) -> Result<Vec<i32>, Error> {
    Ok(table.vector::<i32>(field)?.iter().collect())
}

fn element<'l, T>(list: &'l [T], index: i64, what: &str) -> Result<&'l T, Error> {
    let element = usize::try_from(index).ok().and_then(|index| list.get(index));
    element.ok_or_else(|| {
        inconsistent(&format!("{what} {index} is named, but there are {}", list.len()))
    })
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.get(..MAX_NAME_BYTES).unwrap_or(bytes)).into_owned()
}

fn inconsistent(fault: &str) -> Error {
    Error::Inconsistent(fault.into())
}
