use serde::Serialize;

/// An input, output or state, as the device sees it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Tensor {
    /// The model's name for it.
    pub name: String,
    /// Such as `int8` or `bfloat16`; `bits8` and so on if only the width is known.
    pub dtype: String,
    /// Dimensions, outermost first.
    pub shape: Vec<u64>,
    /// Length in bytes.
    pub bytes: u64,
    /// Ethos-U: the real value of one step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale: Option<f32>,
    /// Ethos-U: the stored value that means zero.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zero_point: Option<i32>,
    /// Ethos-U: the region that holds it; `None` for an input that the NPU never reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<u8>,
    /// Ethos-U: its byte offset in that region.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u32>,
    /// From a metaneff: who supplies it: `user`, `state` or `weight`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<&'static str>,
    /// From a metaneff: its name in the checkpoint or in the Python call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Whether that is a checkpoint's, so that it is a weight or a state.
    #[serde(skip)]
    pub(crate) is_checkpointed: bool,
}

impl From<npu1::Tensor<'_>> for Tensor {
    fn from(tensor: npu1::Tensor<'_>) -> Self {
        Self {
            name: tensor.name.into(),
            dtype: tensor.data_type.name().into(),
            shape: tensor.shape().map(u64::from).collect(),
            bytes: tensor.size.into(),
            scale: tensor.quantization.map(|quantization| quantization.scale),
            zero_point: tensor.quantization.map(|quantization| quantization.zero_point),
            region: tensor.location.map(|location| location.region),
            offset: tensor.location.map(|location| location.offset),
            ..Self::default()
        }
    }
}

impl From<&ethosu::vela::Tensor> for Tensor {
    fn from(tensor: &ethosu::vela::Tensor) -> Self {
        let ((scale, zero_point), (region, offset)) =
            (tensor.quantization.unzip(), tensor.location.unzip());
        let (name, dtype) = (tensor.name.clone(), tensor.dtype.into());
        let shape = tensor.shape.iter().copied().map(u64::from).collect();
        Self {
            name,
            dtype,
            shape,
            bytes: tensor.bytes,
            scale,
            zero_point,
            region,
            offset,
            ..Self::default()
        }
    }
}

impl Tensor {
    pub(crate) fn of_graph(tensor: &ethosu::graph::Tensor) -> Self {
        let (scale, zero_point) = tensor.quantization.map(|it| (it.scale, it.zero_point)).unzip();
        let (region, offset) = tensor.location.map(|it| (it.region, it.offset)).unzip();
        let (name, dtype, bytes) =
            (tensor.name.clone(), tensor.dtype.name().into(), tensor.bytes());
        let shape = tensor.shape.iter().copied().map(u64::from).collect();
        Self { name, dtype, shape, bytes, scale, zero_point, region, offset, ..Self::default() }
    }
}

impl From<neff::Tensor> for Tensor {
    fn from(tensor: neff::Tensor) -> Self {
        let (dtype, shape) = tensor.layout.unwrap_or(("unknown".into(), Vec::new()));
        Self { name: tensor.name, dtype, shape, bytes: tensor.bytes, ..Self::default() }
    }
}
