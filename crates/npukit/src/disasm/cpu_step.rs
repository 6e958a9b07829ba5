//! A CPU step in a listing.

use std::io::{self, Write};

use ethosu::graph::{Graph, Operator, Work};
use primitives::{LOOPS, Operand, Primitive};
use serde::Serialize;

use crate::disasm::Grouping;
use crate::text::clean;

#[derive(Serialize)]
pub struct CpuStepJson<'a> {
    position: usize,
    operator: &'a str,
    /// `None` if it has none of its own.
    primitives: Option<Vec<PrimitiveJson>>,
}

#[derive(Serialize)]
struct PrimitiveJson {
    operation: &'static str,
    counts: [u32; LOOPS],
    inner: u8,
    operands: Vec<OperandJson>,
    parameters: [i32; 9],
}

#[derive(Serialize)]
struct OperandJson {
    operand: &'static str,
    dtype: &'static str,
    region: u8,
    offset: u32,
    zero_point: i32,
    strides: [i32; LOOPS],
    start: i64,
    end: i64,
}

/// Such as `PAD int8[1, 4], int32[2, 2] -> int8[1, 6]`.
pub fn summary(graph: &Graph, operator: &Operator) -> String {
    let list = |indices: &mut dyn Iterator<Item = &usize>| {
        let tensors = indices.map(|&index| graph.tensors[index].brief());
        Vec::from_iter(tensors.map(|it| format!("{}{:?}", it.dtype.name(), it.shape))).join(", ")
    };
    let (inputs, outputs) =
        (list(&mut operator.inputs.iter().flatten()), list(&mut operator.outputs.iter()));
    format!("{} {inputs} -> {outputs}", clean(&operator.name))
}

/// Its operation and its loops, with those that reduce last.
fn title(primitive: &Primitive) -> String {
    let (outer, inner) = primitive.counts.split_at(LOOPS.saturating_sub(primitive.inner.into()));
    let loops = |counts: &[u32]| {
        let counts = counts.iter().filter(|&&count| count != 1).map(u32::to_string);
        counts.reduce(|all, count| format!("{all}x{count}")).unwrap_or("1".into())
    };
    let detail = match inner {
        _ if primitive.operation.copies_runs() => {
            format!(" of {} bytes", primitive.parameters.extra())
        }
        [] => String::new(),
        _ => format!(" over {}", loops(inner)),
    };
    format!("{} {}{detail}", primitive.operation.name(), loops(outer))
}

/// Its title, each operand, and its parameters.
pub fn lines(primitive: &Primitive) -> impl Iterator<Item = String> {
    let unused = primitive.counts.iter().take_while(|&&count| count == 1).count();
    let operands = primitive.reaches().zip(&primitive.operands).map(move |((name, region, reach), operand)| {
        let Operand { element, offset, zero_point, strides, .. } = operand;
        format!(
            "{name} {} region {region} {:#x}..{:#x}: {} from {offset:#x} by {:?}, zero point {zero_point}",
            if name == "out" { "writes" } else { "reads" },
            reach.start,
            reach.end,
            element.name(),
            &strides[unused..],
        )
    });
    [title(primitive)]
        .into_iter()
        .chain(operands)
        .chain([format!("parameters {:?}", primitive.parameters.0)])
}

pub fn write_text(
    graph: &Graph,
    position: usize,
    operator: &Operator,
    grouping: Grouping,
    out: &mut dyn Write,
) -> io::Result<()> {
    writeln!(out, "; step {position}, on the CPU: {}", summary(graph, operator))?;
    if let Work::Application { reason, .. } = &operator.work {
        writeln!(out, ";   left to the application: {}", clean(reason))?;
    }
    for (index, primitive) in operator.primitives().iter().enumerate() {
        let mut lines = lines(primitive);
        writeln!(out, "\n; {index}: {}", lines.next().unwrap_or_default())?;
        if grouping != Grouping::Operations {
            lines.try_for_each(|line| writeln!(out, ";   {line}"))?;
        }
    }
    Ok(())
}

impl<'a> CpuStepJson<'a> {
    pub fn new(position: usize, operator: &'a Operator) -> Self {
        let primitive = |primitive: &Primitive| {
            let operands =
                primitive.reaches().zip(&primitive.operands).map(|((name, region, reach), it)| {
                    OperandJson {
                        operand: name,
                        dtype: it.element.name(),
                        region,
                        offset: it.offset,
                        zero_point: it.zero_point,
                        strides: it.strides,
                        start: reach.start,
                        end: reach.end,
                    }
                });
            let Primitive { operation, counts, inner, parameters, .. } = *primitive;
            PrimitiveJson {
                operation: operation.name(),
                counts,
                inner,
                operands: operands.collect(),
                parameters: parameters.0,
            }
        };
        let is_lowered = matches!(operator.work, Work::Primitives(_));
        let primitives = is_lowered.then(|| operator.primitives().iter().map(primitive).collect());
        Self { position, operator: &operator.name, primitives }
    }
}
