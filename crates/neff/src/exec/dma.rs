//! Transfers.

use super::copier::Copier;
use super::machine::{Machine, VARIABLE_BIT};
use super::operands::Operands;
use super::{Error, number};
use crate::Engine;
use crate::executable::movement::{Base, Movement, Operation, Side, Term};
use crate::executable::strided::{Strided, walk};
use crate::executable::variables::Placed;

/// Bytes of one buffer, which are known to be inside it.
struct Located {
    buffer: usize,
    bytes: Strided,
}

impl Machine<'_> {
    /// Makes a plain copy between two buffers with no stream between, and says whether it was one.
    pub fn copy_directly(&mut self, engine: Engine, movement: &Movement) -> Result<bool, Error> {
        let Movement { sources, destination, operation: Operation::Copy } = movement else {
            return Ok(false);
        };
        let sides = [&sources[0], destination];
        let suits = |side: &&Side| {
            matches!(side.base, Base::Variable(_) | Base::Register { .. })
                && side.bytes.bytes() > 0
                && Copier::has_long_runs(&side.bytes)
        };
        if !sides.iter().all(suits) {
            return Ok(false);
        }
        let [from, to] = sides.map(|side| self.locate(engine, side));
        let (from, to) = (&from?[0], &to?[0]);
        let copier = self.copier();
        let Ok([source, memory]) = self.memories.get_disjoint_mut([from.buffer, to.buffer]) else {
            return Ok(false);
        };
        copier.copy((source.view(), &from.bytes), (memory, &to.bytes))?;
        Ok(true)
    }

    /// Gives the stream that was written.
    pub fn transfer(&mut self, engine: Engine, movement: &Movement) -> Result<Vec<u8>, Error> {
        let Movement { sources, destination, operation } = movement;
        if destination.bytes.bytes() == 0 {
            return Ok(Vec::new());
        }
        let stream = match operation {
            Operation::Copy => self.gather(engine, &sources[0])?,
            Operation::Transpose { rows, columns, width } => {
                let shape = [rows, columns, width].map(|size| *size as usize);
                transposed(&self.gather(engine, &sources[0])?, shape)
            }
            Operation::Sum { terms, dtype } => {
                let mut sums = Vec::<f32>::new();
                let mut are_sound = Vec::new();
                for (source, &Term { dtype, scale }) in sources.iter().zip(terms) {
                    let mut term = number::floats(dtype, &self.gather(engine, source)?);
                    if let Some(watch) = &self.watch {
                        are_sound.resize(term.len(), true);
                        for (all, &value) in are_sound.iter_mut().zip(&term) {
                            *all &= watch.is_sound(value);
                        }
                    }
                    term.iter_mut().for_each(|value| *value *= scale);
                    term.iter_mut().zip(sums).for_each(|(value, sum)| *value += sum);
                    sums = term;
                }
                let stream = number::from_floats(*dtype, &sums);
                if let Some(watch) = &mut self.watch {
                    watch.check_stream(*dtype, &stream, &are_sound);
                }
                stream
            }
        };
        self.write_side(engine, destination, &stream)?;
        Ok(stream)
    }

    /// The stream is as long as the side.
    pub fn write_side(
        &mut self,
        engine: Engine,
        side: &Side,
        mut stream: &[u8],
    ) -> Result<(), Error> {
        for Located { buffer, bytes } in self.locate(engine, side)? {
            let (data, later) = stream.split_at(bytes.bytes() as usize);
            self.scatter(buffer, &bytes, data)?;
            stream = later;
        }
        Ok(())
    }

    pub fn gather(&self, engine: Engine, side: &Side) -> Result<Vec<u8>, Error> {
        let mut stream = Vec::new();
        for Located { buffer, bytes } in self.locate(engine, side)? {
            self.copier().gather(self.memories[buffer].view(), &bytes, &mut stream);
        }
        Ok(stream)
    }

    pub fn read_word(&self, variable: usize, offset: u32) -> Result<Vec<u8>, Error> {
        let placed = self.core.variables.placed(variable);
        let mut word = Vec::new();
        let Located { buffer, bytes } = within(placed, Strided::new(offset.into(), 4, []), "")?;
        self.memories[buffer].view().gather(&bytes, &mut word);
        Ok(word)
    }

    /// In the order of the stream.
    fn locate(
        &self,
        engine: Engine,
        Side { base, bytes, .. }: &Side,
    ) -> Result<Vec<Located>, Error> {
        let variables = &self.core.variables;
        let offset_by = |register: Option<u8>| {
            let offset = register.map_or(Ok(0), |register| self.register(engine, register))?;
            Ok::<_, Error>(bytes.start + i64::from(offset))
        };
        match base {
            Base::Variable(variable) => {
                Ok(vec![within(variables.placed(*variable), bytes.clone(), "")?])
            }
            Base::Register { variable, register } => {
                let bytes = Strided { start: offset_by(Some(*register))?, ..bytes.clone() };
                let cause = format!("with register {register}, ");
                Ok(vec![within(variables.placed(*variable), bytes, &cause)?])
            }
            Base::Indices { variable, register, indices } => {
                let placed = variables.placed(*variable);
                let step = bytes.dimensions[0].step;
                let indices = number::integers(indices.dtype, &self.read(indices));
                let mut starts = Vec::new();
                walk(offset_by(*register)?, &bytes.dimensions[1..], &mut |start| {
                    starts.push(start)
                });
                let mut rows = Vec::new();
                for start in starts {
                    for (row, index) in indices.iter().enumerate() {
                        let bytes = Strided::new(start.saturating_add(index * step), bytes.run, []);
                        let cause = format_args!("index {index} of row {row} is out of range: ");
                        rows.push(within(placed, bytes, cause)?);
                    }
                }
                Ok(rows)
            }
            Base::Addresses(addresses) => {
                let addresses = number::integers(addresses.dtype, &self.read(addresses));
                let row = |(row, address): (usize, i64)| {
                    let variable = (address.cast_unsigned() >> VARIABLE_BIT).checked_sub(1);
                    let placed = variable.and_then(|number| variables.get(number.try_into().ok()?));
                    let cause = format!("the index of row {row} is out of range: ");
                    let placed = placed.ok_or_else(|| {
                        Error::OutOfRange(format!("{cause}its address is in no variable"))
                    })?;
                    within(
                        placed,
                        Strided::new(address % (1 << VARIABLE_BIT), bytes.run, []),
                        cause,
                    )
                };
                addresses.into_iter().enumerate().map(row).collect()
            }
        }
    }
}

fn within(
    placed: Placed<'_>,
    mut bytes: Strided,
    cause: impl std::fmt::Display,
) -> Result<Located, Error> {
    if !placed.holds(&bytes) {
        let Placed { name, bytes: size, .. } = placed;
        let hull = bytes.hull();
        return Err(Error::OutOfRange(format!(
            "{cause}it reaches bytes {} to {} of {name}, which has {size}",
            hull.start, hull.end
        )));
    }
    bytes.start += placed.offset.cast_signed();
    Ok(Located { buffer: placed.buffer, bytes })
}

fn transposed(stream: &[u8], [rows, columns, width]: [usize; 3]) -> Vec<u8> {
    let mut result = Vec::with_capacity(stream.len());
    for block in stream.chunks(rows * columns * width) {
        for column in 0..columns {
            for row in block.chunks(columns * width) {
                result.extend_from_slice(&row[column * width..][..width]);
            }
        }
    }
    result
}
