//! Runs a job on a U55 or U65. It has been run against the simulator's registers only, never on
//! silicon.

mod error;
pub(crate) mod register;

pub use error::{Error, Fault};
use register::*;

use crate::{Accelerator, Product};

const ALIGNMENT: u64 = 16;
const MAX_STREAM_BYTES: u32 = 1 << 24;
/// A reset takes a few cycles; this only keeps a dead NPU from hanging the firmware.
const RESET_POLLS: u32 = 100_000;

/// The NPU's registers, and the board around them.
pub trait Hardware {
    /// Reads the register at a byte offset from the NPU's base.
    fn read(&mut self, offset: u32) -> u32;
    /// Writes a register.
    fn write(&mut self, offset: u32, value: u32);
    /// Writes back the data cache for memory that the NPU is about to use.
    fn clean_cache(&mut self, _memory: Memory) {}
    /// Invalidates the data cache for memory that the NPU may have written.
    fn invalidate_cache(&mut self, _memory: Memory) {}
    /// Called between polls: wait for the interrupt, or for one tick of the timeout.
    fn idle(&mut self) {}
}

/// Memory, at its address as the NPU sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// Its first byte.
    pub address: u64,
    /// Its length.
    pub bytes: u32,
    /// Whether the NPU writes to it.
    pub writable: bool,
}

impl Memory {
    /// For a system in which the CPU and the NPU see the same addresses.
    pub fn of(bytes: &[u8], writable: bool) -> Self {
        Self {
            address: bytes.as_ptr().expose_provenance() as u64,
            bytes: bytes.len() as u32,
            writable,
        }
    }
}

/// What the NPU is to run. The memory must stay untouched until the job has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Job {
    /// The raw command stream.
    pub stream: Memory,
    /// By base pointer. Unused ones are empty.
    pub regions: [Memory; 8],
    /// From the blob's manifest. With `None` the chip is not checked.
    pub compiled_for: Option<Accelerator>,
}

impl Job {
    /// Takes up to eight regions.
    pub fn new(
        stream: Memory,
        regions: impl IntoIterator<Item = Memory>,
        compiled_for: Option<Accelerator>,
    ) -> Self {
        let mut job = Self { stream, regions: [Memory::default(); 8], compiled_for };
        job.regions.iter_mut().zip(regions).for_each(|(slot, region)| *slot = region);
        job
    }

    fn memories(&self) -> impl Iterator<Item = Memory> {
        self.regions.iter().chain([&self.stream]).copied().filter(|memory| memory.bytes > 0)
    }
}

/// How the NPU is wired into the system. The defaults are Arm's for a U55; check them for your chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// QCONFIG: 0 or 1 reads the stream through AXI0, 2 or 3 through AXI1.
    pub queue_config: u32,
    /// REGIONCFG: two such bits for each region.
    pub region_config: u32,
    /// AXI_LIMIT0 to 3: bits 16-20 outstanding reads less one, 24-27 writes less one.
    pub axi_limits: [u32; 4],
    /// Whether the NPU's accesses are privileged.
    pub privileged: bool,
    /// Whether they are secure.
    pub secure: bool,
}

impl Default for Settings {
    /// The stream and the weights come through AXI1 (flash), and all else through AXI0 (SRAM).
    fn default() -> Self {
        Self {
            queue_config: 2,
            region_config: 0x5553,
            axi_limits: [0x0F1F_0000; 4],
            privileged: true,
            secure: true,
        }
    }
}

impl Accelerator {
    /// Whether this chip runs a stream compiled for `model`: the same product, MACs, stream
    /// version and major architecture, and a minor that is not older.
    pub fn runs(self, model: Self) -> bool {
        let (identity, minor) =
            (|npu: Self| (npu.config & 0xF000_00FF, npu.id >> 28), |npu: Self| npu.id >> 20 & 0xFF);
        identity(self) == identity(model) && minor(self) >= minor(model)
    }
}

/// One NPU. Everything that it remembers is in the registers.
#[derive(Debug)]
pub struct Driver<H> {
    /// The registers and hooks.
    pub hardware: H,
    settings: Settings,
}

impl<H: Hardware> Driver<H> {
    /// Touches no register.
    pub fn new(hardware: H, settings: Settings) -> Self {
        Self { hardware, settings }
    }

    /// Stops whatever runs, restores the AXI settings, and says which NPU this is.
    pub fn reset(&mut self) -> Result<Accelerator, Error> {
        let (npu, settings) = (&mut self.hardware, &self.settings);
        let level = if settings.privileged { PRIVILEGED } else { 0 }
            | if settings.secure { 0 } else { NON_SECURE };
        npu.write(RESET, level);
        if (0..RESET_POLLS).all(|_| npu.read(STATUS) & STATUS_RESETTING != 0) {
            return Err(Error::ResetTimeout);
        }
        let protection = npu.read(PROT);
        if protection & (PRIVILEGED | NON_SECURE) != level {
            return Err(Error::Protection(protection));
        }
        let chip = Accelerator { config: npu.read(CONFIG), id: npu.read(ID) };
        if chip.target().is_none_or(|target| target.product == Product::U85) {
            return Err(Error::UnsupportedNpu(chip));
        }
        (0..)
            .zip(settings.axi_limits)
            .for_each(|(index, limit)| npu.write(AXI_LIMIT + 4 * index, limit));
        Ok(chip)
    }

    /// Checks the job and starts it. It resets first, since the bounds proof assumes that no
    /// register keeps a value from another job.
    pub fn start(&mut self, job: &Job) -> Result<(), Error> {
        if let Some(memory) =
            job.memories().find(|memory| !memory.address.is_multiple_of(ALIGNMENT))
        {
            return Err(Error::Misaligned(memory.address));
        }
        if !(1..=MAX_STREAM_BYTES).contains(&job.stream.bytes)
            || !job.stream.bytes.is_multiple_of(4)
        {
            return Err(Error::StreamLength(job.stream.bytes));
        }
        let chip = self.reset()?;
        if let Some(model) = job.compiled_for.filter(|&model| !chip.runs(model)) {
            return Err(Error::WrongNpu { model, chip });
        }

        job.memories().for_each(|memory| self.hardware.clean_cache(memory));
        self.write_address(QBASE, job.stream.address);
        self.hardware.write(QSIZE, job.stream.bytes);
        self.hardware.write(QCONFIG, self.settings.queue_config);
        (0..)
            .zip(&job.regions)
            .for_each(|(index, region)| self.write_address(BASEP + 8 * index, region.address));
        self.hardware.write(REGIONCFG, self.settings.region_config);
        self.command(CMD_RUN);
        Ok(())
    }

    /// Lowers the interrupt line. Call it from the handler, then [`Driver::poll`] from anywhere.
    pub fn acknowledge(&mut self) {
        self.command(CMD_CLEAR_IRQ);
    }

    /// Whether the job has ended. Once it has, its outputs can be read.
    pub fn poll(&mut self, job: &Job) -> Result<bool, Error> {
        const FAULTS: [(u32, Fault); 4] = [
            (STATUS_BUS_FAULT, Fault::Bus),
            (STATUS_PARSE_ERROR, Fault::Parse),
            (STATUS_WEIGHT_FAULT, Fault::WeightDecoder),
            (STATUS_ECC_FAULT, Fault::Ecc),
        ];
        let status = self.hardware.read(STATUS);
        let fault = FAULTS.iter().find(|(bit, _)| status & bit != 0).map(|&(_, fault)| fault);
        if fault.is_none() && status & STATUS_RUNNING != 0 {
            return Ok(false);
        }
        if status & STATUS_IRQ != 0 {
            self.acknowledge();
        }
        self.invalidate(job);
        match fault.or((status & STATUS_END_REACHED == 0).then_some(Fault::Early)) {
            Some(fault) => Err(Error::Stopped(fault, self.hardware.read(QREAD))),
            None => Ok(true),
        }
    }

    /// Polls until the job ends, calling [`Hardware::idle`] at most `timeout` times.
    pub fn wait(&mut self, job: &Job, mut timeout: u32) -> Result<(), Error> {
        while !self.poll(job)? {
            let Some(left) = timeout.checked_sub(1) else {
                let offset = self.hardware.read(QREAD);
                self.reset()?;
                self.invalidate(job);
                return Err(Error::Stopped(Fault::Timeout, offset));
            };
            timeout = left;
            self.hardware.idle();
        }
        Ok(())
    }

    fn invalidate(&mut self, job: &Job) {
        job.memories()
            .filter(|memory| memory.writable)
            .for_each(|memory| self.hardware.invalidate_cache(memory));
    }

    fn command(&mut self, command: u32) {
        let gating = self.hardware.read(CMD) & CMD_GATING;
        self.hardware.write(CMD, gating | command);
    }

    fn write_address(&mut self, register: u32, address: u64) {
        self.hardware.write(register, address as u32);
        self.hardware.write(register + 4, (address >> 32) as u32);
    }
}
