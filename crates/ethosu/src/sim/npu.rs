//! The simulator behind the NPU's registers, for a driver to program.

use std::collections::HashMap;

use super::{Limits, Program, Regions};
use crate::Accelerator;
use crate::command::{self, Opcode};
use crate::driver::Hardware;
use crate::driver::register::*;
use crate::stream::{Cause, Fault};

/// An NPU on a bus with one flash and one RAM, each at its real address on the host.
///
/// A job runs while the driver idles, or when [`Npu::finish`] is called.
pub struct Npu<'a> {
    chip: Accelerator,
    flash: &'a [u8],
    ram: &'a mut [u8],
    registers: HashMap<u32, u32>,
    fault: Option<Fault>,
}

impl<'a> Npu<'a> {
    /// Any address outside `flash` and `ram` gives a bus fault.
    pub fn new(chip: Accelerator, flash: &'a [u8], ram: &'a mut [u8]) -> Self {
        Self { chip, flash, ram, registers: HashMap::new(), fault: None }
    }

    /// Why the last job stopped, in more detail than the registers hold.
    pub fn fault(&self) -> Option<&Fault> {
        self.fault.as_ref()
    }

    /// Runs the started job, if there is one, and raises the interrupt.
    pub fn finish(&mut self) {
        if self.get(STATUS) & STATUS_RUNNING == 0 {
            return;
        }
        let size = self.get(QSIZE);
        let stream = self
            .memory(self.address(QBASE))
            .and_then(|rest| rest.get(..size as usize))
            .map(<[u8]>::to_vec);
        self.fault = stream.as_ref().and_then(|stream| self.execute(stream).err());
        let (status, offset) = match &self.fault {
            None if stream.is_none() => (STATUS_BUS_FAULT, 0),
            None => (STATUS_END_REACHED, size),
            Some(Fault { cause: Cause::OutOfBounds(..) | Cause::ReadOnly(_), offset }) => {
                (STATUS_BUS_FAULT, *offset as u32)
            }
            Some(Fault { cause: Cause::Weights(_), offset }) => {
                (STATUS_WEIGHT_FAULT, *offset as u32)
            }
            Some(Fault { offset, .. }) => (STATUS_PARSE_ERROR, *offset as u32),
        };
        self.registers.extend([(STATUS, status | STATUS_IRQ), (QREAD, offset)]);
    }

    fn execute(&mut self, stream: &[u8]) -> Result<(), Fault> {
        Program::new(stream, self.chip, &Limits::default())?.run(self)?;
        let stops =
            command::commands(stream).flatten().any(|command| command.code == Opcode::Stop.code());
        if stops { Ok(()) } else { Err(Cause::NoStop.at(stream.len())) }
    }

    fn get(&self, register: u32) -> u32 {
        self.registers.get(&register).copied().unwrap_or(0)
    }

    fn address(&self, register: u32) -> u64 {
        u64::from(self.get(register + 4)) << 32 | u64::from(self.get(register))
    }

    /// Everything from `address` to the end of the memory that it is in.
    fn memory(&self, address: u64) -> Option<&[u8]> {
        [self.flash, &*self.ram]
            .into_iter()
            .find_map(|memory| memory.get(offset_in(memory, address)?..))
    }
}

fn offset_in(memory: &[u8], address: u64) -> Option<usize> {
    usize::try_from(address)
        .ok()?
        .checked_sub(memory.as_ptr().addr())
        .filter(|&offset| offset < memory.len())
}

impl Regions for Npu<'_> {
    fn region(&self, index: u8) -> Option<&[u8]> {
        self.memory(self.address(BASEP + 8 * u32::from(index)))
    }

    fn region_mut(&mut self, index: u8) -> Option<&mut [u8]> {
        let offset = offset_in(self.ram, self.address(BASEP + 8 * u32::from(index)))?;
        self.ram.get_mut(offset..)
    }
}

impl Hardware for Npu<'_> {
    fn read(&mut self, offset: u32) -> u32 {
        match offset {
            ID => self.chip.id,
            CONFIG => self.chip.config,
            _ => self.get(offset),
        }
    }

    fn write(&mut self, offset: u32, value: u32) {
        match offset {
            RESET => self.registers = HashMap::from([(PROT, value), (CMD, CMD_GATING)]),
            CMD => {
                let status =
                    self.get(STATUS) & !if value & CMD_CLEAR_IRQ == 0 { 0 } else { STATUS_IRQ };
                let status = if value & CMD_RUN == 0 { status } else { STATUS_RUNNING };
                self.registers.extend([(CMD, value & CMD_GATING), (STATUS, status)]);
            }
            STATUS | QREAD | PROT => {}
            _ => _ = self.registers.insert(offset, value),
        }
    }

    fn idle(&mut self) {
        self.finish();
    }
}
