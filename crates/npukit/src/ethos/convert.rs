//! From Vela's output to a blob.

use std::borrow::Cow;

use ethosu::vela::{self, Model, Refusal};
use npu1::{DataType, Kind, Location, ManifestSpec, Quantization, Role, TensorSpec, Writer};

use crate::finding::code;
use crate::{Error, Finding, Format, Verdict};

/// The roles of regions 1 and up, as Vela assigns them.
const RUNTIME_ROLES: [Role; 4] = [Role::SCRATCH, Role::SCRATCH, Role::INPUT, Role::OUTPUT];

pub fn read(bytes: &[u8]) -> Result<Model, Error> {
    let model =
        if bytes.starts_with(b"PK") { Model::from_npz(bytes) } else { Model::from_tflite(bytes) };
    model.map_err(|error| code::VELA_DAMAGED.found(error.to_string()).into())
}

/// A blob as it is, or Vela's output converted to one.
pub fn as_blob(bytes: &[u8]) -> Result<Cow<'_, [u8]>, Error> {
    Ok(if super::is_blob(bytes) { bytes.into() } else { to_blob(&read(bytes)?)?.into() })
}

/// Why the model cannot become a blob, or what a user of the blob must know.
pub fn findings(model: &Model) -> Vec<Finding> {
    let cpu_operators = format!("cpu_operators: [{}]", model.cpu_operators.join(", "));
    let is_raw = model.outputs.iter().any(|output| output.dtype.starts_with("bits"));
    let finding = match &model.program {
        Ok(_) if is_raw => code::VELA_RAW.found(
            "names, signedness, scales and zero points are unknown: an .npz omits or pickles them",
        ),
        Ok(_) if model.cpu_operators.is_empty() => return Vec::new(),
        Ok(_) => code::VELA_FLOAT_BOUNDARY.found(format!(
            "the conversion to or from float is left to the firmware; {cpu_operators}"
        )),
        Err(refusal @ Refusal::NotCompiled) => code::VELA_NOT_COMPILED.found(refusal.to_string()),
        Err(refusal) => match refusal {
            Refusal::StateWithSeparateIo => code::VELA_SEPARATE_IO_STATE,
            Refusal::ConstantOutput(_) => code::VELA_CONSTANT_OUTPUT,
            _ => code::VELA_CPU_OPERATORS,
        }
        .found(format!("{refusal}; {cpu_operators}")),
    };
    vec![finding]
}

pub fn to_blob(model: &Model) -> Result<Vec<u8>, Error> {
    let Ok(program) = &model.program else {
        let verdict = Verdict::new("", Format::Vela, findings(model));
        return Err(Verdict { cpu_operators: Some(model.cpu_operators.clone()), ..verdict }.into());
    };
    let mut manifest = ManifestSpec::new(program.accelerator.config, program.accelerator.id);
    manifest.compiler.clone_from(&model.compiler);
    let lists = [
        (Kind::Input, &model.inputs),
        (Kind::Output, &model.outputs),
        (Kind::State, &model.states),
    ];
    for (kind, tensor) in
        lists.iter().flat_map(|(kind, list)| list.iter().map(|tensor| (*kind, tensor)))
    {
        manifest.tensors.push(spec(kind, tensor)?);
    }

    let writer = Writer::new(&program.stream).accel(program.accelerator.macs());
    let writer = writer.manifest(manifest).baked(Role::WEIGHTS, &program.weights);
    let regions = RUNTIME_ROLES.into_iter().zip(&program.runtime_regions);
    let writer = regions.fold(writer, |writer, (role, &size)| writer.runtime(role, size));
    writer.finish().map_err(|error| code::VELA_DAMAGED.found(error.to_string()).into())
}

fn spec(kind: Kind, tensor: &vela::Tensor) -> Result<TensorSpec, Finding> {
    let vela::Tensor { name, dtype, .. } = tensor;
    let data_type = DataType::from_name(dtype).ok_or_else(|| {
        code::VELA_DAMAGED
            .found(format!("tensor {name} has type {dtype}, which no Ethos-U handles"))
    })?;
    let mut spec = TensorSpec::new(kind, name, data_type, &tensor.shape);
    spec.quantization =
        tensor.quantization.map(|(scale, zero_point)| Quantization { scale, zero_point });
    spec.location = tensor.location.map(|(region, offset)| Location { region, offset });
    Ok(spec)
}
