//! The steps of a blob of version 2, each with its data in a file.

use ethosu::graph::{Graph, Step, Work};
use npu1::{Action, Kind, PRIMITIVE_BYTES, StepSpec};
use primitives::Primitive;
use serde::{Deserialize, Serialize};

use super::TensorEntry;
use crate::Error;
use crate::output::OutputFolder;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StepEntry {
    kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    operator: Option<String>,
    /// The stream, the primitives or the options.
    pub file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    bases: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    weights_offset: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    weight_bytes: Option<u64>,
    #[serde(default)]
    inputs: Vec<Option<TensorEntry>>,
    #[serde(default)]
    outputs: Vec<TensorEntry>,
}

impl StepEntry {
    /// `graph` has been read from a blob, so that its tensors are as the blob has them.
    pub fn unpack(graph: &Graph, position: usize, folder: &OutputFolder) -> Result<Self, Error> {
        let step = &graph.steps[position];
        let (kind, data, part) = match step {
            Step::Npu(part) => ("npu", part.stream.to_vec(), Some(part)),
            Step::Cpu(operator) => match &operator.work {
                Work::Application { options, .. } => ("application", options.to_vec(), None),
                _ => (
                    "cpu",
                    operator.primitives().iter().flat_map(Primitive::encode).collect(),
                    None,
                ),
            },
        };
        let file = format!("step{position}.bin");
        folder.add_bytes(&file, &data)?;
        let weights = part.map(|part| {
            part.bases.first().map_or((0, 0), |weights| (weights.offset, weights.bytes))
        });
        let (weights_offset, weight_bytes) = weights.unzip();
        let entry = |index| TensorEntry::of(graph, index);
        Ok(Self {
            kind: kind.into(),
            operator: part.is_none().then(|| step.name().into()),
            file,
            bases: part.map(|part| part.bases.len() as u8),
            weights_offset,
            weight_bytes,
            inputs: step.inputs().map(|input| input.map(entry)).collect(),
            outputs: step.outputs().iter().copied().map(entry).collect(),
        })
    }

    pub fn spec<'a>(&'a self, data: &'a [u8]) -> Result<StepSpec<'a>, String> {
        let word = |value: Option<u64>| {
            value.map(u32::try_from).transpose().map_err(|error| error.to_string())
        };
        let of_part = (self.bases, word(self.weights_offset)?, word(self.weight_bytes)?);
        let action = match (&*self.kind.to_ascii_lowercase(), &self.operator, of_part) {
            ("npu", None, (Some(bases), Some(weights_offset), Some(weight_bytes))) => {
                Action::Npu { stream: data, bases, weights_offset, weight_bytes }
            }
            ("npu", ..) => {
                return Err("give bases, weights_offset and weight_bytes, and no operator".into());
            }
            ("cpu", Some(operator), (None, None, None)) => match data.as_chunks() {
                (primitives, []) => Action::Cpu { operator, primitives },
                _ => {
                    return Err(format!(
                        "{} is not whole primitives of {PRIMITIVE_BYTES} bytes",
                        self.file
                    ));
                }
            },
            ("application", Some(operator), (None, None, None)) => {
                Action::Application { operator, options: data }
            }
            ("cpu" | "application", ..) => {
                return Err("give an operator, and no bases or weights".into());
            }
            _ => return Err(format!("{} is not npu, cpu or application", self.kind)),
        };
        let mut spec = StepSpec::new(action);
        // Any of a step's tensors may lack a place, as an input may.
        let inputs = self
            .inputs
            .iter()
            .map(|input| input.as_ref().map(|tensor| tensor.spec(Kind::Input)).transpose());
        spec.inputs = inputs.collect::<Result<_, _>>()?;
        spec.outputs =
            self.outputs.iter().map(|output| output.spec(Kind::Input)).collect::<Result<_, _>>()?;
        for output in &mut spec.outputs {
            output.kind = Kind::Output;
        }
        Ok(spec)
    }
}
