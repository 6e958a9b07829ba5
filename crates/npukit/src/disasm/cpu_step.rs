//! A CPU step in a listing.

use std::io::{self, Write};
use std::ops::Range;

use ethosu::graph::{Graph, Operator, Work};
use primitives::{LOOPS, Operand, Primitive};
use serde::Serialize;

use crate::disasm::Grouping;
use crate::text::clean;

#[derive(Serialize)]
pub struct CpuStepJson<'a> {
    position: usize,
    operator: &'a str,
    /// `None` for an operator that is not lowered to primitives.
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
    let describe = |&index: &usize| {
        let tensor = graph.tensors[index].brief();
        format!("{}{:?}", tensor.dtype.name(), tensor.shape)
    };
    let inputs = Vec::from_iter(operator.inputs.iter().flatten().map(describe)).join(", ");
    let outputs = Vec::from_iter(operator.outputs.iter().map(describe)).join(", ");
    format!("{} {inputs} -> {outputs}", clean(&operator.name))
}

/// Names a primitive's operation and its loops. The loops that reduce come last.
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

/// Describes a primitive: its title, a line for each operand, and its parameters.
pub fn lines(primitive: &Primitive) -> impl Iterator<Item = String> {
    let unused_loops = primitive.counts.iter().take_while(|&&count| count == 1).count();
    let mut lines = vec![title(primitive)];
    for ((name, region, reach), operand) in primitive.reaches().zip(&primitive.operands) {
        let Operand { element, offset, zero_point, strides, .. } = operand;
        let verb = if name == "out" { "writes" } else { "reads" };
        let Range { start, end } = reach;
        let dtype = element.name();
        let strides = &strides[unused_loops..];
        lines.push(format!(
            "{name} {verb} region {region} {start:#x}..{end:#x}: {dtype} from {offset:#x} by \
             {strides:?}, zero point {zero_point}"
        ));
    }
    lines.push(format!("parameters {:?}", primitive.parameters.0));
    lines.into_iter()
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
            for line in lines {
                writeln!(out, ";   {line}")?;
            }
        }
    }
    Ok(())
}

impl<'a> CpuStepJson<'a> {
    pub fn new(position: usize, operator: &'a Operator) -> Self {
        let is_lowered = matches!(operator.work, Work::Primitives(_));
        let primitives =
            is_lowered.then(|| operator.primitives().iter().map(PrimitiveJson::new).collect());
        Self { position, operator: &operator.name, primitives }
    }
}

impl PrimitiveJson {
    fn new(primitive: &Primitive) -> Self {
        let mut operands = Vec::new();
        for ((name, region, reach), operand) in primitive.reaches().zip(&primitive.operands) {
            operands.push(OperandJson {
                operand: name,
                dtype: operand.element.name(),
                region,
                offset: operand.offset,
                zero_point: operand.zero_point,
                strides: operand.strides,
                start: reach.start,
                end: reach.end,
            });
        }
        let Primitive { operation, counts, inner, parameters, .. } = *primitive;
        Self { operation: operation.name(), counts, inner, operands, parameters: parameters.0 }
    }
}
