//! Vela's `--output-format raw`: a ZIP of NumPy arrays.

use std::io::{Cursor, Read};

use zip::ZipArchive;

use super::payload::Payload;
use super::{Error, MAX_TENSORS, Model, Program, Refusal, Scratch, Tensor, region};

/// Vela stores its arrays uncompressed. This much is allowed for a file that was zipped again.
const MAX_EXPANSION: u64 = 16;

struct Arrays<'a> {
    archive: ZipArchive<Cursor<&'a [u8]>>,
    max_array_bytes: u64,
}

pub fn read(bytes: &[u8]) -> Result<Model, Error> {
    let archive = ZipArchive::new(Cursor::new(bytes))
        .map_err(|error| Error::Npz(format!("it is truncated or damaged ({error})")))?;
    let mut arrays = Arrays { archive, max_array_bytes: bytes.len() as u64 * MAX_EXPANSION };

    let (_, payload) = arrays.array("cmd_data")?;
    let payload = Payload::parse(&payload)?;
    let (_, weights) = arrays.array("weight_data")?;
    let scratch = Scratch {
        bytes: arrays.scalar("scratch_size")?,
        fast_bytes: arrays.scalar("scratch_fast_size")?,
        fast_is_separate: arrays.scalar("scratch_fast_region")? == region::FAST_SCRATCH.into(),
    };
    let (inputs, outputs) = (arrays.tensors("input")?, arrays.tensors("output")?);
    let mut states = Vec::new();
    // Older versions of Vela write no such arrays.
    if arrays.archive.index_for_name("variable_offset.npy").is_some() {
        for state in arrays.tensors("variable")? {
            let name = format!("state{}", states.len());
            super::add_state(&mut states, Tensor { name, ..state })?;
        }
    }

    let tensors = || inputs.iter().chain(&outputs).chain(&states);
    let separate_io = tensors().any(|t| t.location.is_some_and(|at| at.0 >= region::INPUTS));
    let program = if separate_io && !states.is_empty() {
        Err(Refusal::StateWithSeparateIo)
    } else if let Some(output) = outputs.iter().find(|output| output.location.is_none()) {
        Err(Refusal::ConstantOutput(output.name.clone()))
    } else {
        Ok(Program::assemble(&payload, &weights, &scratch, tensors())?)
    };
    Ok(Model {
        compiler: "Vela".into(),
        accelerator: Some(payload.accelerator),
        cpu_operators: Vec::new(),
        partial_streams: program.is_err().then(|| payload.stream.to_vec()).into_iter().collect(),
        planned_arena_bytes: scratch.bytes.into(),
        inputs,
        outputs,
        states,
        program,
    })
}

impl Arrays<'_> {
    fn array(&mut self, key: &str) -> Result<(npy::Header, Vec<u8>), Error> {
        let fault = |cause: &dyn std::fmt::Display| Error::Npz(format!("{key}: {cause}"));
        let mut file = self.archive.by_name(&format!("{key}.npy")).map_err(|e| fault(&e))?;
        let header = npy::Header::read(&mut file).map_err(|e| fault(&e))?;
        let expected = header.data_bytes().ok_or_else(|| fault(&"the array is pickled"))?;
        let mut data = Vec::new();
        file.take(self.max_array_bytes).read_to_end(&mut data).map_err(|e| fault(&e))?;
        if data.len() as u64 != expected {
            return Err(fault(&format!("{} bytes, but its shape needs {expected}", data.len())));
        }
        Ok((header, data))
    }

    fn integers(&mut self, key: &str) -> Result<Vec<i64>, Error> {
        let (header, data) = self.array(key)?;
        match header.descr.as_str() {
            // NumPy gives an empty list a float type.
            _ if data.is_empty() => Ok(Vec::new()),
            "<i8" => Ok(data.as_chunks().0.iter().map(|&n| i64::from_le_bytes(n)).collect()),
            "<i4" => Ok(data.as_chunks().0.iter().map(|&n| i32::from_le_bytes(n).into()).collect()),
            other => Err(Error::Npz(format!("{key} has type {other}, not an integer one"))),
        }
    }

    fn scalar(&mut self, key: &str) -> Result<u32, Error> {
        match self.integers(key)?[..] {
            [value] => narrow(key, value),
            _ => Err(Error::Npz(format!("{key} is not one number"))),
        }
    }

    fn tensors(&mut self, kind: &str) -> Result<Vec<Tensor>, Error> {
        let mut column = |name| self.integers(&format!("{kind}_{name}"));
        let (shapes, widths) = (column("shape")?, column("elem_size")?);
        let (regions, offsets) = (column("region")?, column("offset")?);
        let count = offsets.len();
        let rank = shapes.len().checked_div(count).unwrap_or(0);
        if [widths.len(), regions.len()] != [count; 2] || shapes.len() != rank * count {
            return Err(Error::Npz(format!("the {kind} arrays differ in length")));
        }
        if count > MAX_TENSORS {
            return Err(Error::Npz(format!("more than {MAX_TENSORS} {kind} tensors")));
        }
        let tensor = |index: usize| {
            let shape = shapes[index * rank..][..rank].iter().map(|&size| narrow(kind, size));
            let shape = shape.collect::<Result<Vec<_>, _>>()?;
            let dtype = match widths[index] {
                1 => "bits8",
                2 => "bits16",
                4 => "bits32",
                8 => "bits64",
                width => {
                    return Err(Error::Npz(format!("{kind} {index} has {width}-byte elements")));
                }
            };
            let location = match offsets[index] {
                ..0 => None,
                offset => Some((narrow(kind, regions[index])?, narrow(kind, offset)?)),
            };
            let bytes = super::tensor_bytes(widths[index].unsigned_abs(), &shape);
            let name = format!("{kind}{index}");
            Ok(Tensor { name, dtype, shape, bytes, quantization: None, location })
        };
        (0..count).map(tensor).collect()
    }
}

fn narrow<T: TryFrom<i64>>(key: &str, value: i64) -> Result<T, Error> {
    T::try_from(value)
        .map_err(|_| Error::Npz(format!("{key} holds {value}, which is out of range")))
}
