//! An NPU's registers, the memory behind them, and a log of all that happens.

use std::collections::{HashMap, VecDeque};
use std::{ptr, slice};

use ethosu::driver::{Hardware, Memory};
use ethosu::{Accelerator, sim};

pub const STATUS: u32 = 0x04;
pub const CMD: u32 = 0x08;
pub const RESET: u32 = 0x0C;
pub const QREAD: u32 = 0x18;
pub const ENDED: u32 = 0x22;
/// The NPU sees all memory this much higher than the CPU does.
const ALIAS: u64 = 1 << 56;

#[derive(Clone, Copy, Debug)]
pub enum Behaviour {
    Simulates,
    /// With this STATUS, and nothing computed.
    Ends(u32),
    Hangs,
}

pub type Note = (String, u64, u64);

pub struct Board {
    pub notes: Vec<Note>,
    pub inputs: VecDeque<Vec<u8>>,
    pub outputs: Vec<Vec<u8>>,
    /// Whether the registers outlast the end of a job, as they do unless the power is gated.
    pub keeps_power: bool,
    chip: Accelerator,
    behaviour: Behaviour,
    flash: *const [u8],
    ram: *mut [u8],
    registers: HashMap<u32, u32>,
    /// How often STATUS has been read since the job started.
    polls: Option<u32>,
    jobs: u32,
}

impl Board {
    pub fn new(
        chip: Accelerator,
        behaviour: Behaviour,
        flash: *const [u8],
        ram: *mut [u8],
    ) -> Self {
        let (notes, inputs, outputs, registers) = Default::default();
        Self {
            notes,
            inputs,
            outputs,
            keeps_power: false,
            chip,
            behaviour,
            flash,
            ram,
            registers,
            polls: None,
            jobs: 0,
        }
    }

    pub fn note(&mut self, what: &str, first: u64, second: u64) {
        let data = ptr::with_exposed_provenance_mut(first as usize);
        let bytes = second as usize;
        match what {
            "input" => {
                if let Some(input) = self.inputs.pop_front()
                    && first != 0
                {
                    unsafe { slice::from_raw_parts_mut(data, bytes) }.copy_from_slice(&input);
                }
            }
            "output" if first != 0 => {
                self.outputs.push(unsafe { slice::from_raw_parts(data, bytes) }.into());
            }
            _ => {}
        }
        self.notes.push((what.into(), first, second));
    }

    fn finish(&mut self) {
        let (status, offset) = match self.behaviour {
            Behaviour::Simulates => self.simulate(),
            Behaviour::Ends(status) => (status, 40),
            Behaviour::Hangs => (1, 24),
        };
        self.registers.extend([(STATUS, status), (QREAD, offset)]);
        let page = if self.chip.config >> 28 == 2 { 0x1000 } else { 0 };
        if self.registers.contains_key(&(page + 0x180)) {
            self.jobs += 1;
            self.registers.extend([
                (page + 0x1A0, self.jobs),
                (page + 0x1A4, 1),
                (page + 0x30C, 9),
            ]);
        }
    }

    fn simulate(&mut self) -> (u32, u32) {
        let mut npu = unsafe { sim::Npu::new(self.chip, &*self.flash, &mut *self.ram) };
        for (&offset, &value) in self.registers.iter().filter(|&(&offset, _)| offset > RESET) {
            let is_high_word = offset == 0x14 || (0x84..0xC0).contains(&offset) && offset % 8 == 4;
            npu.write(offset, if is_high_word { value ^ (ALIAS >> 32) as u32 } else { value });
        }
        npu.write(CMD, 1);
        npu.finish();
        (npu.read(STATUS), npu.read(QREAD))
    }
}

impl Hardware for &mut Board {
    /// A job is still running at the first look, and has ended at the second.
    fn read(&mut self, offset: u32) -> u32 {
        if offset == STATUS {
            self.polls = self.polls.map(|polls| polls + 1);
            if self.polls == Some(2) {
                self.finish();
            }
        }
        match offset {
            0x00 => self.chip.id,
            0x28 => self.chip.config,
            _ => self.registers.get(&offset).copied().unwrap_or(0),
        }
    }

    fn write(&mut self, offset: u32, value: u32) {
        self.note("write", offset.into(), value.into());
        match (offset, value) {
            (RESET, _) => {
                self.registers = HashMap::from([(0x24, value), (CMD, 0xC)]);
                self.polls = None;
            }
            (CMD, 1) => {
                self.registers.extend([(STATUS, 1), (CMD, 0)]);
                self.polls = Some(0);
            }
            // The power goes, and the registers with it.
            (CMD, 0xC) if !self.keeps_power => {
                self.registers.retain(|&offset, _| offset == 0x24);
                self.registers.insert(CMD, 0xC);
            }
            _ => _ = self.registers.insert(offset, value),
        }
    }

    fn clean_cache(&mut self, memory: Memory) {
        self.note("clean", memory.address, memory.bytes.into());
    }

    fn invalidate_cache(&mut self, memory: Memory) {
        self.note("invalidate", memory.address, memory.bytes.into());
    }

    fn idle(&mut self) {
        self.note("idle", 0, 0);
    }

    fn remap(&mut self, address: u64, region: Option<u8>) -> u64 {
        self.note("remap", address, region.map_or(u64::MAX, u64::from));
        address + ALIAS
    }
}
