//! The DMA blocks that a core can trigger. Each is lowered when it is first needed.

use std::sync::OnceLock;

use serde::Deserialize;
use serde::de::Error as _;
use smallvec::SmallVec;

use super::movement::{Base, Movement, Operation, Side, Term};
use super::step::{Lowered, Unsupported, unsupported};
use super::strided::Strided;
use super::variables::Variables;
use crate::dma::{Access, Block, Deferred, Descriptor, Text};
use crate::isa::enums::Dt;
use crate::survey::without_position;

/// Real descriptors have four.
const MAX_DIMENSIONS: usize = 8;

/// A block that keeps only its text until its movements are asked for.
pub struct LazyBlock<'a> {
    pub semaphore: Option<u32>,
    text: &'a [u8],
    movements: OnceLock<Lowered<Box<[Movement]>>>,
}

pub fn unreadable(error: serde_json::Error) -> Unsupported {
    Unsupported(format!("a DMA block that cannot be read: {}", without_position(&error)))
}

impl<'a> LazyBlock<'a> {
    pub fn new(block: &Block<'a>) -> Lowered<Self> {
        Ok(Self {
            semaphore: parse(block.semaphore)?,
            text: block.text,
            movements: OnceLock::new(),
        })
    }

    pub fn movements(&self, variables: &Variables<'_>) -> Lowered<&[Movement]> {
        self.movements.get_or_init(|| self.lower(variables)).as_deref().map_err(Clone::clone)
    }

    fn lower(&self, variables: &Variables<'_>) -> Lowered<Box<[Movement]>> {
        let block = Block::front(self.text).map_err(unreadable)?;
        // Collecting would take room for four, and most blocks have one.
        let mut movements = Vec::with_capacity(block.descriptors.len());
        for descriptor in &block.descriptors {
            movements.push(movement(descriptor, variables)?);
        }
        Ok(movements.into())
    }
}

fn parse<'a, T: Deserialize<'a>>(value: Deferred<'a>) -> Lowered<Option<T>> {
    value.parse().map_err(unreadable)
}

fn missing(key: &'static str) -> Unsupported {
    unreadable(serde_json::Error::missing_field(key))
}

fn movement(descriptor: &Descriptor<'_>, variables: &Variables<'_>) -> Lowered<Movement> {
    if let Some(key) = descriptor.missing_destination_key() {
        return Err(missing(key));
    }
    let destination = side(descriptor.destination(), variables)?;
    let source = || match descriptor.missing_source_key() {
        None => side(descriptor.source(), variables),
        Some(_) => unsupported!("a DMA descriptor with no source"),
    };

    let op = descriptor.op.as_ref().map(|Text(op)| &**op);
    match (op, parse(descriptor.transpose_op)?, destination.dtype) {
        (None | Some("copy"), None, _) => {
            Movement::new([source()?].into(), destination, Operation::Copy)
        }
        (Some("cast"), None, _) => Movement::between(source()?, destination),
        (Some("fma" | "add"), None, Some(dtype)) if !descriptor.from_arr.is_empty() => {
            sum(&descriptor.from_arr, destination, dtype, variables)
        }
        (None | Some("transpose"), Some(Text(order)), _) => {
            let operation = transpose(descriptor, &order)?;
            Movement::new([source()?].into(), destination, operation)
        }
        _ => unsupported!("this form of the DMA operation {}", op.unwrap_or("copy")),
    }
}

fn sum(
    entries: &[Descriptor<'_>],
    destination: Side,
    dtype: Dt,
    variables: &Variables<'_>,
) -> Lowered<Movement> {
    let mut sources = SmallVec::new();
    let mut terms = SmallVec::new();
    for entry in entries {
        if let Some(key) = entry.missing_source_key() {
            return Err(missing(key));
        }
        let source = side(entry.source(), variables)?;
        let source_dtype = source.dtype.ok_or_else(|| missing("from_dtype"))?;
        terms.push(Term { dtype: source_dtype, scale: parse(entry.scale)?.unwrap_or(1.0) });
        sources.push(source);
    }
    Movement::new(sources, destination, Operation::Sum { terms, dtype })
}

fn transpose(descriptor: &Descriptor<'_>, order: &str) -> Lowered<Operation> {
    let shape = parse::<[u64; 4]>(descriptor.transpose_shape)?;
    match (order, shape, parse(descriptor.transpose_element_size)?) {
        ("WZXY", Some([.., rows, columns]), Some(width)) => {
            Ok(Operation::Transpose { rows, columns, width })
        }
        _ => unsupported!("this form of the DMA transpose {order}"),
    }
}

fn side(access: Access<'_>, variables: &Variables<'_>) -> Lowered<Side> {
    let ([run, counts @ ..], [1, steps @ ..]) = (access.sizes, access.steps) else {
        return unsupported!("a DMA descriptor whose first step is not 1");
    };
    if counts.len() != steps.len() || access.sizes.len() > MAX_DIMENSIONS {
        return unsupported!("a DMA descriptor with {} sizes", access.sizes.len());
    }
    let dimensions = counts.iter().zip(steps).map(|(&count, &step)| (count, step).into());
    Ok(Side {
        base: Base::Variable(variables.named(access.variable)?),
        bytes: Strided::new(access.offset, *run, dimensions),
        dtype: parse(access.dtype)?.map(|Text(name)| Dt::from_name(&name)).transpose()?,
    })
}
