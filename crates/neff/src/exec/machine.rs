//! One core's state, and one step of it.

use std::collections::HashMap;

use base::{Crew, DType};

use super::activation::Activation;
use super::copier::Copier;
use super::memory::{Blank, Budget, Memory, View};
use super::operands::Operands;
use super::tensor::{self, TensorEngine};
use super::watch::Watch;
use super::{Error, Pass, Random, Written, alu, band, number};
use crate::executable::operand::{OnChip, Operand, PARTITIONS};
use crate::executable::step::{Action, Assignment, Compute, Kernel, Position, Source, Word};
use crate::executable::strided::Strided;
use crate::executable::variables::Content;
use crate::isa::enums::Dt;
use crate::{Core, Engine};

/// A device address is invented: a variable's number plus one from this bit up, and an offset below it.
pub const VARIABLE_BIT: u32 = 40;

pub struct Machine<'a> {
    pub core: &'a Core<'a>,
    /// For each of the core's buffers.
    pub memories: Vec<Memory<'a>>,
    pub budget: &'a Budget,
    /// Shares out the partitions of a large instruction.
    pub crew: &'a Crew,
    pub blank: Blank,
    pub rank: u32,
    /// The default, unless it is set before the first step.
    pub random: Random,
    pub tensor: TensorEngine,
    pub activation: Activation<'a>,
    pub engines: [EngineState; Engine::ALL.len()],
    /// While the first NaN or infinity is sought.
    pub watch: Option<Watch>,
}

/// Each list has as many values for each channel, and is empty until it is loaded.
#[derive(Default)]
pub struct EngineState {
    registers: HashMap<u8, u32>,
    pub sums: Vec<f32>,
    pub matches: Vec<[f32; 8]>,
    pub parameters: Vec<[f32; 5]>,
    pub table: Table,
    /// How many random numbers the engine has drawn.
    pub drawn: u64,
}

#[derive(Default)]
pub struct Table {
    pub first_index: u32,
    pub dtype: Option<Dt>,
    pub channels: usize,
    pub data: Vec<u8>,
}

impl<'a> Machine<'a> {
    /// Takes the core's inputs and outputs out of `shared`.
    pub fn new(
        core: &'a Core<'a>,
        shared: &mut HashMap<&str, Memory<'a>>,
        budget: &'a Budget,
        crew: &'a Crew,
        Pass { blank, sought, .. }: Pass<'_>,
    ) -> Result<Self, Error> {
        let memories = core.variables.buffers.iter().map(|buffer| match buffer.content {
            Content::Blank | Content::Remote(_) => Ok(Memory::new(&[], blank)),
            Content::Host => Ok(shared.remove(buffer.name).unwrap_or(Memory::new(&[], blank))),
            Content::Constant(data) => Ok(Memory::new(data.unwrap_or_default(), blank)),
            Content::AddressOf(variable) => {
                let mut memory = Memory::default();
                let address = (variable as u64 + 1) << VARIABLE_BIT;
                memory.scatter(&Strided::new(0, 8, []), &address.to_le_bytes(), budget)?;
                Ok(memory)
            }
        });
        let sums = || vec![blank.float(); PARTITIONS];
        Ok(Self {
            core,
            memories: memories.collect::<Result<_, Error>>()?,
            budget,
            crew,
            blank,
            rank: 0,
            random: Random::default(),
            tensor: TensorEngine::new(blank),
            activation: Activation::default(),
            engines: Engine::ALL.map(|_| EngineState { sums: sums(), ..EngineState::default() }),
            watch: sought.map(Watch::new),
        })
    }

    pub fn into_memories(self) -> Vec<Memory<'a>> {
        self.memories
    }

    pub fn step(
        &mut self,
        at: Position,
        action: Action<'_>,
        is_traced: bool,
    ) -> Result<Vec<Written>, Error> {
        let mut trace = Vec::new();
        let mut record = |dtype: Option<Dt>, channels: Option<usize>, data: Vec<u8>| {
            if is_traced {
                let dtype = dtype
                    .and_then(Dt::known)
                    .filter(|dtype| data.len().is_multiple_of(dtype.width()));
                let dtype = dtype.unwrap_or(DType::Uint8);
                let count = data.len() / dtype.width() / channels.unwrap_or(1);
                let shape = channels.into_iter().chain([count]).map(|size| size as u64).collect();
                trace.push(Written { dtype, shape, data });
            }
        };
        let is_unseen = !is_traced && self.watch.is_none();
        self.follow_tables(at)?;
        match self.core.in_own_float8(action) {
            // The scheduler carries a collective out, once all its members have started it.
            Action::Nothing | Action::Collective(_) | Action::Foreign(_) => {}
            Action::Registers(assignments) => self.assign(at.engine, &assignments)?,
            Action::Move(movements) => {
                for movement in movements.iter() {
                    if !(is_unseen && self.copy_directly(at.engine, movement)?) {
                        let stream = self.transfer(at.engine, movement)?;
                        record(movement.destination.dtype, None, stream);
                    }
                }
            }
            Action::Compute(Compute { sources, destination, kernel }) => {
                match (kernel?, destination) {
                    (kernel, None) => self.load(at.engine, &kernel, &sources),
                    (kernel, Some(destination)) if is_unseen => {
                        self.compute_unseen(at.engine, &kernel, &sources, &destination)?;
                    }
                    (kernel, Some(destination)) => {
                        let data = self.compute(at.engine, &kernel, &sources, &destination)?;
                        self.check_finite(&kernel, &sources, &destination, &data);
                        self.write(&destination, &data)?;
                        record(Some(destination.dtype), Some(destination.channels), data);
                    }
                }
            }
        }
        Ok(trace)
    }

    /// Where nobody looks at the result, it need never be in one piece.
    fn compute_unseen(
        &mut self,
        engine: Engine,
        kernel: &Kernel,
        sources: &[Source],
        destination: &Operand,
    ) -> Result<(), Error> {
        if let &Kernel::Matmul { tile, starts } = kernel
            && let [Source::Tensor(moving), ..] = sources
            && tensor::can_add_in_place(tile, moving, destination)
        {
            return self.matmul_in_place(tile, starts, moving, destination);
        }
        if band::keeps_channels_apart(kernel, sources, destination) {
            return self.compute_in_bands(kernel, sources, destination);
        }
        let data = self.compute(engine, kernel, sources, destination)?;
        self.write(destination, &data)
    }

    fn write(&mut self, operand: &Operand, data: &[u8]) -> Result<(), Error> {
        let buffer = operand.memory.buffer();
        let mut bytes = operand.bytes();
        if operand.live.count_ones() as usize == operand.channels {
            return self.scatter(buffer, &bytes, data);
        }
        bytes.dimensions.pop();
        for (channel, row) in data.chunks(data.len() / operand.channels).enumerate() {
            if operand.live >> channel & 1 == 1 {
                self.scatter(buffer, &bytes, row)?;
            }
            bytes.start += operand.memory.stride();
        }
        Ok(())
    }

    pub fn scatter(&mut self, buffer: usize, bytes: &Strided, data: &[u8]) -> Result<(), Error> {
        if let Some(watch) = &mut self.watch {
            watch.mark_written(buffer, bytes)?;
        }
        self.copier().scatter(data, &mut self.memories[buffer], bytes)
    }

    pub fn copier(&self) -> Copier<'a> {
        Copier { crew: self.crew, budget: self.budget }
    }

    pub fn register(&self, engine: Engine, register: u8) -> Result<u32, Error> {
        let value = self.engines[engine as usize].registers.get(&register).copied();
        value.ok_or_else(|| Error::Fault(format!("register {register} has never been set")))
    }

    /// As a list of one, since that is what the operators take.
    pub fn word(&self, engine: Engine, word: Word, dtype: Dt) -> Result<Vec<i64>, Error> {
        let bits = match word {
            Word::Immediate(bits) => bits.to_le_bytes().into(),
            Word::Register(register) => self.register(engine, register)?.to_le_bytes().into(),
            Word::Rank => self.rank.to_le_bytes().into(),
            Word::Memory { variable, offset } => self.read_word(variable, offset)?,
        };
        Ok(number::integers(dtype, &bits))
    }

    fn assign(&mut self, engine: Engine, assignments: &[Assignment]) -> Result<(), Error> {
        let value_of = |Assignment { register, left, right, dtype }: &Assignment| {
            let extended = |word| self.word(engine, word, *dtype);
            let mut value = extended(*left)?;
            if let Some((op, right)) = *right {
                (alu::on_integers(op)?.each)(&mut value, &extended(right)?);
            }
            Ok((*register, value[0] as u32))
        };
        let values = assignments.iter().map(value_of).collect::<Result<Vec<_>, Error>>()?;
        self.engines[engine as usize].registers.extend(values);
        Ok(())
    }
}

impl Operands for Machine<'_> {
    fn view(&self, operand: &Operand) -> View<'_> {
        self.memories[operand.memory.buffer()].view()
    }
}

/// A group of matrix products may start from a MEMSET.
pub fn starts_products(kernel: &Kernel, sources: &[Source], destination: &Operand) -> bool {
    matches!((kernel, sources), (Kernel::Copy, [Source::Constant { .. }, ..]))
        && destination.memory == OnChip::Psum
}
