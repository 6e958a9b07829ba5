//! Between a graph and the NPU1 blob that stores it.

use std::ops::Range;

use base::DType;
use ethosu::graph::{Bytes, Graph, Location, Part, Quantization, Region, Role, Step, Tensor};
use ethosu::{Accelerator, Target};
use npu1::{Blob, DataType, Kind, Manifest, ManifestSpec, Outline, TensorSpec, WriteError, Writer};

use super::{EthosModel, checksum};
use crate::finding::code;
use crate::{Error, Finding, Format};

const ROLES: [(Role, npu1::Role); 4] = [
    (Role::Weights, npu1::Role::WEIGHTS),
    (Role::Scratch, npu1::Role::SCRATCH),
    (Role::Input, npu1::Role::INPUT),
    (Role::Output, npu1::Role::OUTPUT),
];

/// A graph, and where a blob has each piece of it.
pub struct BlobModel {
    /// It names no NPU and no tensors if the blob has no usable manifest.
    pub graph: Graph,
    pub bytes: u64,
    /// The header's MAC count.
    pub accel: u32,
    /// Empty if there is none, but still where the region table ends.
    pub manifest: Range<u64>,
    pub manifest_fault: Option<npu1::Error>,
    pub stream: Range<u64>,
    /// For each region.
    pub baked_at: Vec<Option<u32>>,
}

pub fn parse(file: Bytes, path: &str) -> Result<EthosModel, Error> {
    let damage = Blob::parse_with(&file, checksum).err();
    let outline = Outline::read(&file, checksum).map_err(|error| damage.unwrap_or(error))?;
    let manifest = outline.manifest();
    let graph = read_graph(&file, &outline, manifest.unwrap_or_default());
    let finding = match (damage, manifest) {
        (Some(fault), _) | (None, Err(fault)) => Some(fault.into()),
        (None, Ok(None)) => Some(code::BLOB_NO_MANIFEST.found("the blob has no tensor manifest")),
        (None, Ok(Some(_))) => None,
    };
    Ok(EthosModel {
        path: path.into(),
        format: Format::Npu1,
        blob: Some(BlobModel::new(graph.clone(), &outline, file.len())),
        planned_arena_bytes: graph.arena_bytes(),
        graph,
        is_damaged: damage.is_some(),
        findings: finding.into_iter().collect(),
        file,
    })
}

impl BlobModel {
    /// Lays out the blob of a graph that is one NPU job, without building it.
    pub fn plan(graph: Graph) -> Result<Self, Error> {
        let (front, bytes) = writer(&graph)?.front().map_err(unwritable)?;
        let outline = Outline::read(&front, checksum)?;
        let planned = Self::new(graph, &outline, bytes);
        let fault = planned.stream.is_empty().then_some(npu1::Error::EmptyStream);
        match fault.or(planned.manifest_fault) {
            Some(fault) => Err(unwritable(WriteError::Unloadable(fault)).into()),
            None => Ok(planned),
        }
    }

    fn new(graph: Graph, outline: &Outline<'_>, bytes: usize) -> Self {
        let (manifest, start) = (outline.manifest(), outline.table_end() as u64);
        let manifest_bytes = manifest.unwrap_or_default().map_or(0, |manifest| manifest.size());
        Self {
            graph,
            bytes: bytes as u64,
            accel: outline.accel(),
            manifest: start..start + manifest_bytes as u64,
            manifest_fault: manifest.err(),
            stream: outline.stream(),
            baked_at: outline.regions().map(|region| region.baked_at).collect(),
        }
    }

    /// The manifest's NPU. With none, the U55 or U65 of the header's MAC count, or a U55-256.
    pub fn likely_npu(&self) -> Accelerator {
        let fitting = Target::ALL.into_iter().filter(|target| target.macs == self.accel);
        (self.graph.npu)
            .or_else(|| fitting.chain([Target::U55_256]).find_map(Target::accelerator))
            .unwrap_or(Accelerator { config: 0, id: 0 })
    }

    /// The blob that [`BlobModel::plan`] laid out.
    pub fn write(&self) -> Result<Vec<u8>, Error> {
        Ok(writer(&self.graph)?.finish().map_err(unwritable)?)
    }
}

/// A blob's own number for a role.
pub fn role_code(role: Role) -> npu1::Role {
    match role {
        Role::Other(number) => npu1::Role(number),
        _ => ROLES.iter().find(|(own, _)| *own == role).map_or(npu1::Role::OTHER, |row| row.1),
    }
}

/// What lies past the end of a damaged file is left out.
fn read_graph(file: &Bytes, outline: &Outline<'_>, manifest: Option<Manifest<'_>>) -> Graph {
    let clip = |offset: u64| offset.min(file.len() as u64) as usize;
    let slice = |range: Range<u64>| file.slice(clip(range.start)..clip(range.end));
    let region = |region: npu1::Region| {
        let known = ROLES.iter().find(|(_, code)| *code == region.role);
        let bytes = u64::from(region.size);
        let data = region.baked_at.map(u64::from).map(|start| slice(start..start + bytes));
        Region { role: known.map_or(Role::Other(region.role.0), |row| row.0), bytes, data }
    };
    let regions: Vec<_> = outline.regions().map(region).collect();
    let steps = vec![Step::Npu(Part::over(slice(outline.stream()), &regions))];
    let mut graph = Graph { regions, steps, ..Graph::default() };
    let Some(manifest) = manifest else { return graph };

    graph.compiler = manifest.compiler().into();
    graph.npu = Some(Accelerator { config: manifest.config(), id: manifest.id() });
    graph.tensors = manifest.tensors().map(read_tensor).collect();
    [graph.inputs, graph.outputs, graph.states] =
        [Kind::Input, Kind::Output, Kind::State].map(|kind| {
            let tensors = manifest.tensors().enumerate();
            tensors.filter(|(_, tensor)| tensor.kind == kind).map(|(index, _)| index).collect()
        });
    graph
}

fn read_tensor(tensor: npu1::Tensor<'_>) -> Tensor {
    Tensor {
        name: tensor.name.into(),
        dtype: DType::from_name(tensor.data_type.name()).unwrap_or(DType::Unknown),
        shape: tensor.shape().collect(),
        quantization: (tensor.quantization)
            .map(|npu1::Quantization { scale, zero_point }| Quantization { scale, zero_point }),
        location: (tensor.location)
            .map(|npu1::Location { region, offset }| Location { region, offset }),
    }
}

fn writer(graph: &Graph) -> Result<Writer<'_>, Finding> {
    let (Some(npu), Some(part)) = (graph.npu, graph.parts().next()) else {
        return Err(unwritable(WriteError::Unloadable(npu1::Error::EmptyStream)));
    };
    let mut manifest = ManifestSpec::new(npu.config, npu.id);
    manifest.compiler.clone_from(&graph.compiler);
    let kinds = [Kind::Input, Kind::Output, Kind::State];
    for (kind, list) in kinds.into_iter().zip([&graph.inputs, &graph.outputs, &graph.states]) {
        for &index in list {
            manifest.tensors.push(tensor_spec(kind, &graph.tensors[index])?);
        }
    }
    let writer = Writer::new(&part.stream).accel(npu.macs()).manifest(manifest);
    graph.regions.iter().try_fold(writer, |writer, Region { role, bytes, data }| {
        let size = u32::try_from(*bytes).map_err(|_| unwritable(WriteError::TooLarge))?;
        Ok(match data {
            Some(data) => writer.baked(role_code(*role), data),
            None => writer.runtime(role_code(*role), size),
        })
    })
}

fn tensor_spec(kind: Kind, tensor: &Tensor) -> Result<TensorSpec, Finding> {
    let (name, dtype) = (&tensor.name, tensor.dtype.name());
    let data_type = DataType::from_name(dtype).ok_or_else(|| {
        code::VELA_DAMAGED
            .found(format!("tensor {name} has type {dtype}, which no Ethos-U handles"))
    })?;
    let mut spec = TensorSpec::new(kind, name, data_type, &tensor.shape);
    spec.quantization = (tensor.quantization)
        .map(|Quantization { scale, zero_point }| npu1::Quantization { scale, zero_point });
    spec.location =
        tensor.location.map(|Location { region, offset }| npu1::Location { region, offset });
    Ok(spec)
}

fn unwritable(error: WriteError) -> Finding {
    code::VELA_DAMAGED.found(error.to_string())
}
