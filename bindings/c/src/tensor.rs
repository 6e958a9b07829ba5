use core::ffi::{CStr, c_char, c_void};
use core::mem::MaybeUninit;

use npu1::Kind;

use crate::job::{Job, Loaded};
use crate::status::{self, *};

/// Written before a run, which may overwrite it.
pub const NPUKIT_INPUT: u32 = 0;
/// Read after a run.
pub const NPUKIT_OUTPUT: u32 = 1;
/// Carried from run to run.
pub const NPUKIT_STATE: u32 = 2;

/// An input, output or state. Its elements are dense, last dimension fastest.
#[repr(C)]
pub struct Tensor {
    /// Its first byte. Null for an input that the NPU never reads.
    pub data: *mut c_void,
    /// Its length.
    pub bytes: u32,
    /// The model's name for it.
    pub name: *const c_char,
    /// `NPUKIT_INPUT`, `NPUKIT_OUTPUT` or `NPUKIT_STATE`.
    pub kind: u32,
    /// The manifest's code: 0 int8, 1 uint8, 2 int16, 4 int32; 10 to 12 if only the width is known.
    pub data_type: u32,
    /// The number of dimensions.
    pub rank: u32,
    /// The first eight of them, outermost first.
    pub shape: [u32; 8],
    /// real = scale * (stored - zero_point). 0 if it is unknown.
    pub scale: f32,
    /// See `scale`.
    pub zero_point: i32,
}

fn answer(
    loaded: &Loaded<'_>,
    found: Option<npu1::Tensor<'_>>,
    answer: Option<&mut MaybeUninit<Tensor>>,
) -> Result<(), Status> {
    let tensor = found.ok_or(NPUKIT_NO_TENSOR)?;
    let mut shape = [0; 8];
    shape.iter_mut().zip(tensor.shape()).for_each(|(slot, size)| *slot = size);
    let (scale, zero_point) = tensor.quantization.map_or((0.0, 0), |q| (q.scale, q.zero_point));
    answer.ok_or(NPUKIT_NULL)?.write(Tensor {
        data: loaded.address(&tensor).cast(),
        bytes: tensor.size,
        name: tensor.name.as_ptr().cast(),
        kind: match tensor.kind {
            Kind::Input => NPUKIT_INPUT,
            Kind::Output => NPUKIT_OUTPUT,
            _ => NPUKIT_STATE,
        },
        data_type: tensor.data_type as u32,
        rank: tensor.shape().len() as u32,
        shape,
        scale,
        zero_point,
    });
    Ok(())
}

/// Finds the tensor of a kind at `index` in the model's order. Past the last one the result is
/// `NPUKIT_NO_TENSOR`.
///
/// # Safety
///
/// `job` has been through `npukit_load`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn npukit_tensor_at(
    job: Option<&Job>,
    kind: u32,
    index: u32,
    tensor: Option<&mut MaybeUninit<Tensor>>,
) -> Status {
    status::of(|| {
        // SAFETY: the caller's promise.
        let loaded = unsafe { Loaded::new(job) }?;
        let found = loaded
            .manifest()?
            .tensors()
            .filter(|tensor| tensor.kind as u32 == kind)
            .nth(index as usize);
        answer(&loaded, found, tensor)
    })
}

/// Finds the first tensor with a name.
///
/// # Safety
///
/// `job` has been through `npukit_load`, and `name` ends in a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn npukit_tensor_named(
    job: Option<&Job>,
    name: *const c_char,
    tensor: Option<&mut MaybeUninit<Tensor>>,
) -> Status {
    status::of(|| {
        if name.is_null() {
            return Err(NPUKIT_NULL);
        }
        // SAFETY: the caller's promises.
        let (loaded, name) = unsafe { (Loaded::new(job)?, CStr::from_ptr(name)) };
        answer(
            &loaded,
            loaded.manifest()?.tensors().find(|tensor| tensor.name.as_bytes() == name.to_bytes()),
            tensor,
        )
    })
}

/// Fills each state tensor with its zero point. Call it before the first run of a sequence.
///
/// # Safety
///
/// `job` has been through `npukit_load`, and is not running.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn npukit_reset_state(job: Option<&Job>) -> Status {
    status::of(|| {
        // SAFETY: the caller's promise.
        let loaded = unsafe { Loaded::new(job) }?;
        for state in loaded.manifest()?.of_kind(Kind::State) {
            let is_in_arena =
                state.location.is_some_and(|at| loaded.blob.baked(at.region.into()).is_none());
            let address =
                Some(loaded.address(&state)).filter(|address| is_in_arena && !address.is_null());
            let address = address.ok_or(NPUKIT_BAD_MANIFEST)?;
            // SAFETY: the manifest's check put the tensor inside its region, and the load put
            // that region inside the caller's arena.
            state.fill_with_zero_point(unsafe {
                core::slice::from_raw_parts_mut(address, state.size as usize)
            });
        }
        Ok(())
    })
}
