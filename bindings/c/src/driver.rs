use core::ffi::{CStr, c_char, c_void};
use core::mem::MaybeUninit;
use core::ptr;
use core::sync::atomic::{Ordering, fence};

use ethosu::driver::{self, Driver, Hardware, Memory, Settings};
use ethosu::{Accelerator, Target};

use crate::job::{Job, Loaded};
use crate::status::{self, *};

/// One NPU. Fill it with `npukit_npu_init`, then change what your board needs. Hooks may be null.
#[repr(C)]
pub struct Npu {
    /// The base of the register block: 0x40140000 on the RA8P1.
    pub registers: *mut u32,
    /// Passed to every hook.
    pub context: *mut c_void,
    /// Replaces the read of the register at a byte offset, as a test or a secure gateway needs.
    pub read: Option<unsafe extern "C" fn(context: *mut c_void, offset: u32) -> u32>,
    /// Replaces the write of a register.
    pub write: Option<unsafe extern "C" fn(context: *mut c_void, offset: u32, value: u32)>,
    /// Writes back the data cache, for memory that the NPU is about to use.
    pub clean_cache: Option<unsafe extern "C" fn(context: *mut c_void, address: usize, bytes: u32)>,
    /// Invalidates the data cache, for memory that the NPU may have written.
    pub invalidate_cache:
        Option<unsafe extern "C" fn(context: *mut c_void, address: usize, bytes: u32)>,
    /// Called between polls: wait for the interrupt, or for one tick of the timeout.
    pub idle: Option<unsafe extern "C" fn(context: *mut c_void)>,
    /// QCONFIG: 0 or 1 reads the stream through AXI0, 2 or 3 through AXI1.
    pub queue_config: u32,
    /// REGIONCFG: two such bits for each region.
    pub region_config: u32,
    /// AXI_LIMIT0 to 3.
    pub axi_limits: [u32; 4],
    /// Whether the NPU's accesses are privileged.
    pub privileged: bool,
    /// Whether they are secure.
    pub secure: bool,
    /// After `NPUKIT_WRONG_NPU`: the CONFIG word of the model. See `npukit_npu_name`.
    pub model_config: u32,
    /// After `NPUKIT_WRONG_NPU` or `NPUKIT_UNSUPPORTED_NPU`: that of the chip.
    pub chip_config: u32,
    /// After a fault or a timeout: how far the stream had been read, as in `npukit disasm`.
    pub stream_offset: u32,
}

/// Sets the register base, no hooks, and Arm's default bus settings for a U55.
#[unsafe(no_mangle)]
pub extern "C" fn npukit_npu_init(npu: Option<&mut MaybeUninit<Npu>>, registers: *mut u32) {
    let Some(npu) = npu else { return };
    let Settings { queue_config, region_config, axi_limits, privileged, secure, .. } =
        Settings::default();
    npu.write(Npu {
        registers,
        context: ptr::null_mut(),
        read: None,
        write: None,
        clean_cache: None,
        invalidate_cache: None,
        idle: None,
        queue_config,
        region_config,
        axi_limits,
        privileged,
        secure,
        model_config: 0,
        chip_config: 0,
        stream_offset: 0,
    });
}

/// Resets the NPU, checks it against the blob's manifest if there is one, and starts the job.
///
/// # Safety
///
/// `npu` describes real registers or has hooks for them. `job` has been through `npukit_load`, and
/// nothing touches its arena until it has ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn npukit_npu_start(npu: *mut Npu, job: Option<&Job>) -> Status {
    // SAFETY: the caller's promises.
    unsafe { drive(npu, job, |driver, job| driver.start(job).map(|()| NPUKIT_OK)) }
}

/// Returns `NPUKIT_RUNNING`, or how the job ended. After `NPUKIT_OK` the outputs can be read.
///
/// # Safety
///
/// As for `npukit_npu_start`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn npukit_npu_poll(npu: *mut Npu, job: Option<&Job>) -> Status {
    // SAFETY: the caller's promises.
    unsafe {
        drive(npu, job, |driver, job| {
            driver.poll(job).map(|ended| if ended { NPUKIT_OK } else { NPUKIT_RUNNING })
        })
    }
}

/// Polls until the job ends, calling the idle hook at most `timeout` times. A timeout resets the NPU.
///
/// # Safety
///
/// As for `npukit_npu_start`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn npukit_npu_wait(npu: *mut Npu, job: Option<&Job>, timeout: u32) -> Status {
    // SAFETY: the caller's promises.
    unsafe { drive(npu, job, |driver, job| driver.wait(job, timeout).map(|()| NPUKIT_OK)) }
}

/// Lowers the interrupt line. Call it from the NPU's interrupt handler.
///
/// # Safety
///
/// `npu` describes real registers or has hooks for them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn npukit_npu_acknowledge(npu: Option<&Npu>) {
    if let Ok(mut driver) = Board::driver(npu) {
        driver.acknowledge();
    }
}

/// The name of the NPU with a CONFIG word, such as "ethos-u55-256". It is never null.
#[unsafe(no_mangle)]
pub extern "C" fn npukit_npu_name(config: u32) -> *const c_char {
    const NAMES: [&CStr; Target::ALL.len()] = [
        c"ethos-u55-32",
        c"ethos-u55-64",
        c"ethos-u55-128",
        c"ethos-u55-256",
        c"ethos-u65-256",
        c"ethos-u65-512",
        c"ethos-u85-128",
        c"ethos-u85-256",
        c"ethos-u85-512",
        c"ethos-u85-1024",
        c"ethos-u85-2048",
    ];
    let target = Accelerator { config, id: 0 }.target();
    Target::ALL
        .iter()
        .zip(NAMES)
        .find(|row| Some(*row.0) == target)
        .map_or(c"unknown", |row| row.1)
        .as_ptr()
}

/// `npu` stays a raw pointer, since an interrupt handler may read it while this runs.
///
/// # Safety
///
/// As for `npukit_npu_start`.
unsafe fn drive(
    npu: *mut Npu,
    job: Option<&Job>,
    work: impl FnOnce(&mut Driver<Board<'_>>, &driver::Job) -> Result<Status, driver::Error>,
) -> Status {
    // SAFETY: the caller's promises.
    let parts = unsafe {
        Loaded::new(job).and_then(|loaded| Ok((Board::driver(npu.as_ref())?, describe(&loaded)?)))
    };
    let error = match parts.map(|(mut driver, job)| work(&mut driver, &job)) {
        Ok(Ok(status)) | Err(status) => return status,
        Ok(Err(error)) => error,
    };
    // SAFETY: `npu` was found not to be null, and the reference to it has ended.
    let npu = unsafe { &mut *npu };
    match error {
        driver::Error::WrongNpu { model, chip } => {
            (npu.model_config, npu.chip_config) = (model.config, chip.config)
        }
        driver::Error::UnsupportedNpu(chip) => npu.chip_config = chip.config,
        driver::Error::Stopped(_, offset) => npu.stream_offset = offset,
        _ => {}
    }
    status::of_driver(error)
}

fn describe(loaded: &Loaded<'_>) -> Result<driver::Job, Status> {
    let compiled_for = match loaded.manifest() {
        Err(NPUKIT_NO_MANIFEST) => None,
        manifest => manifest
            .map(|manifest| Some(Accelerator { config: manifest.config(), id: manifest.id() }))?,
    };
    let regions = loaded.blob.regions().zip(&loaded.job.bases).map(|(region, base)| Memory {
        address: base.expose_provenance() as u64,
        bytes: region.size,
        writable: region.baked_at.is_none(),
    });
    let stream = Memory {
        address: loaded.job.stream.expose_provenance() as u64,
        bytes: loaded.job.stream_bytes,
        writable: false,
    };
    Ok(driver::Job::new(stream, regions, compiled_for))
}

/// Made only from an `Npu` whose registers and hooks a C caller has vouched for.
struct Board<'a>(&'a Npu);

impl<'a> Board<'a> {
    fn driver(npu: Option<&'a Npu>) -> Result<Driver<Self>, Status> {
        let has_registers =
            |npu: &&Npu| !npu.registers.is_null() || (npu.read.is_some() && npu.write.is_some());
        let npu = npu.filter(has_registers).ok_or(NPUKIT_NULL)?;
        let mut settings = Settings::default();
        (settings.queue_config, settings.region_config) = (npu.queue_config, npu.region_config);
        (settings.axi_limits, settings.privileged, settings.secure) =
            (npu.axi_limits, npu.privileged, npu.secure);
        Ok(Driver::new(Self(npu), settings))
    }
}

// The fences order register accesses against those to the arena, which is ordinary memory.
impl Hardware for Board<'_> {
    fn read(&mut self, offset: u32) -> u32 {
        // SAFETY: see `Board`.
        let value = unsafe {
            match self.0.read {
                Some(read) => read(self.0.context, offset),
                None => self.0.registers.byte_add(offset as usize).read_volatile(),
            }
        };
        fence(Ordering::SeqCst);
        value
    }

    fn write(&mut self, offset: u32, value: u32) {
        fence(Ordering::SeqCst);
        // SAFETY: see `Board`.
        unsafe {
            match self.0.write {
                Some(write) => write(self.0.context, offset, value),
                None => self.0.registers.byte_add(offset as usize).write_volatile(value),
            }
        }
    }

    fn clean_cache(&mut self, memory: Memory) {
        if let Some(clean) = self.0.clean_cache {
            // SAFETY: see `Board`.
            unsafe { clean(self.0.context, memory.address as usize, memory.bytes) }
        }
    }

    fn invalidate_cache(&mut self, memory: Memory) {
        if let Some(invalidate) = self.0.invalidate_cache {
            // SAFETY: see `Board`.
            unsafe { invalidate(self.0.context, memory.address as usize, memory.bytes) }
        }
    }

    fn idle(&mut self) {
        if let Some(idle) = self.0.idle {
            // SAFETY: see `Board`.
            unsafe { idle(self.0.context) }
        }
    }
}
