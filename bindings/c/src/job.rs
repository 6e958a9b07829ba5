use core::ffi::c_void;
use core::{ptr, slice};

use npu1::{Blob, Manifest, Place};

use crate::status::{self, *};

/// A loaded model. It points into the blob and the arena, which must outlive it.
#[repr(C)]
pub struct Job {
    /// The command stream, for QBASE. Null if the load failed.
    pub stream: *const u8,
    /// Its length, for QSIZE.
    pub stream_bytes: u32,
    /// How many of `bases` are set.
    pub region_count: u32,
    /// The address of each region, for BASEP0 and up.
    pub bases: [*mut u8; 8],
    /// The blob.
    pub blob: *const u8,
    /// Its length.
    pub blob_bytes: usize,
}

/// # Safety
///
/// `data` is null, or points to `length` readable bytes.
#[inline(always)]
unsafe fn bytes<'a>(data: *const c_void, length: usize) -> Result<&'a [u8], Status> {
    if data.is_null() {
        return Err(NPUKIT_NULL);
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { slice::from_raw_parts(data.cast(), length) })
}

/// Checks a blob, and fills `job` with its stream and the address of each region. Runtime regions
/// are carved from `arena` at multiples of 16. After a failure `job->stream` is null, and every
/// other function refuses the job.
///
/// # Safety
///
/// `blob` and `arena` point to that many bytes, and `job` to a job.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn npukit_load(
    blob: *const c_void,
    blob_bytes: usize,
    arena: *mut c_void,
    arena_bytes: usize,
    job: *mut Job,
) -> Status {
    // This function is written for size. `?` and `map_err` would keep the errors' values alive,
    // which more than doubles it.
    // SAFETY: the caller's promise.
    let Some(job) = (unsafe { job.as_mut() }) else { return NPUKIT_NULL };
    (job.stream, job.region_count, job.blob, job.blob_bytes) =
        (ptr::null(), 0, blob.cast(), blob_bytes);
    if blob.is_null() || arena.is_null() {
        return NPUKIT_NULL;
    }
    // SAFETY: the caller's promise.
    let bytes = unsafe { slice::from_raw_parts(blob.cast(), blob_bytes) };
    let locate = |place| match place {
        Place::Baked(data) => data.as_ptr().cast_mut(),
        Place::Arena(offset) => arena.cast::<u8>().wrapping_add(offset),
    };
    match Blob::parse_and_place(bytes, (arena.addr(), arena_bytes), &mut job.bases, locate) {
        Ok(blob) => {
            (job.stream, job.stream_bytes) = (blob.stream().as_ptr(), blob.stream().len() as u32);
            job.region_count = blob.regions().len() as u32;
            NPUKIT_OK
        }
        Err(error) => status::of_load(error),
    }
}

/// Checks the blob at the front of a buffer, such as a flash partition. Gives its length, and the
/// size of an arena for it that is aligned to 16. Either result may be null.
///
/// # Safety
///
/// `buffer` points to that many bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn npukit_measure(
    buffer: *const c_void,
    buffer_bytes: usize,
    blob_bytes: Option<&mut usize>,
    arena_bytes: Option<&mut usize>,
) -> Status {
    status::of(|| {
        // SAFETY: the caller's promise.
        let blob =
            Blob::parse_prefix(unsafe { bytes(buffer, buffer_bytes) }?).map_err(status::of_load)?;
        let needed = usize::try_from(blob.arena_bytes()).map_err(|_| NPUKIT_ARENA_TOO_SMALL)?;
        blob_bytes.into_iter().for_each(|result| *result = blob.as_bytes().len());
        arena_bytes.into_iter().for_each(|result| *result = needed);
        Ok(())
    })
}

/// A job that loaded, with its blob.
pub struct Loaded<'a> {
    pub job: &'a Job,
    pub blob: Blob<'a>,
}

impl<'a> Loaded<'a> {
    /// # Safety
    ///
    /// `job` is zeroed or has been through `npukit_load`, and its blob has not changed since.
    pub unsafe fn new(job: Option<&'a Job>) -> Result<Self, Status> {
        let job = Some(job.ok_or(NPUKIT_NULL)?)
            .filter(|job| !job.stream.is_null())
            .ok_or(NPUKIT_NOT_LOADED)?;
        // SAFETY: the caller's promise.
        let bytes = unsafe { bytes(job.blob.cast(), job.blob_bytes) }?;
        // The load has proved the checksum, which ends the header, so it is not computed again.
        let stored = bytes
            .get(..npu1::HEADER_BYTES)
            .and_then(<[u8]>::last_chunk)
            .map_or(0, |&sum| u32::from_le_bytes(sum));
        Ok(Self { job, blob: Blob::parse_with(bytes, |_| stored).map_err(status::of_load)? })
    }

    pub fn manifest(&self) -> Result<Manifest<'a>, Status> {
        self.blob.manifest().map_err(status::of_load)?.ok_or(NPUKIT_NO_MANIFEST)
    }

    /// Null for a tensor that takes no memory.
    pub fn address(&self, tensor: &npu1::Tensor<'_>) -> *mut u8 {
        let place = tensor.location.and_then(|at| {
            Some(self.job.bases.get(usize::from(at.region))?.wrapping_add(at.offset as usize))
        });
        place.unwrap_or(ptr::null_mut())
    }
}
