//! The disassembly of an Ethos-U model.

use std::borrow::Cow;
use std::io::{self, Write};

use ethosu::Accelerator;
use ethosu::command::{self, Command, CutShort, Operand};
use ethosu::graph::{Graph, Part, Step};
use ethosu::stream::{self, Access, Cause, Memory, Operation};
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use super::cpu_step::{self, CpuStepJson};
use crate::disasm::Grouping;
use crate::finding::code;
use crate::open::ethos::EthosModel;
use crate::{Error, Finding, Format};

/// A model whose steps can be listed.
pub struct Steps<'a> {
    pub graph: Cow<'a, Graph>,
    /// `None` if no step is for the NPU.
    pub npu: Option<Accelerator>,
}

impl<'a> Steps<'a> {
    pub fn of(model: &'a EthosModel) -> Result<Self, Error> {
        let npu = model.likely_npu();
        if npu.is_none() && model.layout.is_none() {
            return Err(model.refusal());
        }
        match npu.and_then(|npu| stream::operations(&[], npu).next()) {
            Some(Err(stream::Fault { cause: cause @ Cause::Unsupported(_), .. })) => {
                Err(code::STREAM_UNSUPPORTED.found(cause.to_string()).into())
            }
            _ => Ok(Self { graph: model.device_graph(), npu }),
        }
    }

    pub fn operations<'p>(&self, part: &'p Part) -> impl Iterator<Item = Operation> + use<'p> {
        self.npu.into_iter().flat_map(|npu| stream::operations(&part.stream, npu)).flatten()
    }

    /// Its name and operands, which depend on the product.
    pub fn text(&self, command: Command) -> String {
        self.npu.map_or_else(String::new, |npu| command.on(npu).to_string())
    }

    pub fn write_text(&self, grouping: Grouping, out: &mut dyn Write) -> io::Result<()> {
        let mut numbers = 0..;
        for (position, step) in self.graph.steps.iter().enumerate() {
            if position > 0 {
                writeln!(out)?;
            }
            match step {
                Step::Cpu(operator) => {
                    cpu_step::write_text(&self.graph, position, operator, grouping, out)?
                }
                Step::Npu(part) => {
                    let number = numbers.next().filter(|_| self.graph.steps.len() > 1);
                    let place = number.map(|it| format!(", NPU operator {it}, step {position}"));
                    let (npu, bytes) = (self.target().unwrap_or_default(), part.stream.len());
                    writeln!(
                        out,
                        "; {npu}{}, {bytes} bytes of commands",
                        place.unwrap_or_default()
                    )?;
                    self.write_part(part, grouping, out)?;
                }
            }
        }
        Ok(())
    }

    fn target(&self) -> Option<String> {
        self.npu.map(|npu| npu.to_string())
    }

    fn write_part(&self, part: &Part, grouping: Grouping, out: &mut dyn Write) -> io::Result<()> {
        let mut commands = command::commands(&part.stream).peekable();
        let operations = self.operations(part).filter(|_| grouping != Grouping::Commands);
        for (index, operation) in operations.enumerate() {
            writeln!(out, "\n; {index}: {operation}")?;
            let accesses =
                operation.accesses().into_iter().filter(|access| access.operand != "buffers");
            accesses.into_iter().try_for_each(|access| writeln!(out, ";   {access}"))?;
            while let Some(command) =
                commands.next_if(|next| next.is_ok_and(|next| next.offset <= operation.offset()))
            {
                if grouping == Grouping::Both {
                    self.write_command(command, out)?;
                }
            }
        }
        if grouping != Grouping::Operations {
            writeln!(out)?;
            commands.try_for_each(|command| self.write_command(command, out))?;
        }
        Ok(())
    }

    fn write_command(
        &self,
        command: Result<Command, CutShort>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        match command {
            Ok(command) => {
                let words: String = words(command).map(|word| format!("{word:08x} ")).collect();
                writeln!(out, "{:06x}  {words:18} {}", command.offset, self.text(command))
            }
            Err(CutShort(offset)) => {
                writeln!(out, "{offset:06x}  (the stream ends inside this command)")
            }
        }
    }

    pub fn write_json(
        &self,
        model: &EthosModel,
        findings: &[Finding],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let command = |it: Command| {
            let (name, operands) = it.operands(self.npu);
            let operands = operands.map(|(name, value)| match value {
                Operand::Number(number) => (name, number.into()),
                Operand::Flag(is_set) => (name, is_set.into()),
                Operand::Name(choice) => (name, choice.into()),
            });
            let (offset, words, text) = (it.offset, words(it).collect(), self.text(it));
            CommandJson { offset, words, text, name, operands: operands.collect() }
        };
        let stream = |part: &Part| StreamJson {
            commands: command::commands(&part.stream).flatten().map(command).collect(),
            operations: self.operations(part).map(Into::into).collect(),
        };
        let cpu_steps =
            self.graph.steps.iter().enumerate().filter_map(|(position, step)| match step {
                Step::Cpu(operator) => Some(CpuStepJson::new(position, operator)),
                Step::Npu(_) => None,
            });
        let listing = ListingJson {
            findings,
            format: model.format,
            path: &model.path,
            schema: crate::SCHEMA,
            streams: self.graph.parts().map(stream).collect(),
            cpu_steps: cpu_steps.collect(),
            target: self.target(),
        };
        serde_json::to_writer(&mut *out, &listing)?;
        writeln!(out)
    }
}

fn words(command: Command) -> impl Iterator<Item = u32> {
    [u32::from(command.parameter) << 16 | u32::from(command.code)]
        .into_iter()
        .chain(command.payload)
}

#[derive(Serialize)]
struct ListingJson<'a> {
    target: Option<String>,
    streams: Vec<StreamJson>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    cpu_steps: Vec<CpuStepJson<'a>>,
    schema: u32,
    path: &'a str,
    format: Format,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    findings: &'a [Finding],
}

#[derive(Serialize)]
struct StreamJson {
    operations: Vec<OperationJson>,
    commands: Vec<CommandJson>,
}

#[derive(Serialize)]
struct CommandJson {
    offset: usize,
    words: Vec<u32>,
    text: String,
    name: Option<&'static str>,
    operands: IndexMap<&'static str, Value>,
}

#[derive(Serialize)]
struct OperationJson {
    offset: usize,
    kind: String,
    text: String,
    accesses: Vec<AccessJson>,
}

#[derive(Serialize)]
struct AccessJson {
    operand: &'static str,
    writes: bool,
    /// Its number, or `shram`.
    region: Value,
    start: i64,
    end: i64,
}

impl From<Operation> for OperationJson {
    fn from(operation: Operation) -> Self {
        let accesses =
            operation.accesses().into_iter().map(|Access { operand, writes, span, .. }| {
                let region = match span.memory {
                    Memory::Region(index) => index.into(),
                    Memory::Shram => "shram".into(),
                };
                AccessJson { end: span.end, operand, region, start: span.start, writes }
            });
        let (kind, offset, text) = (operation.kind(), operation.offset(), operation.to_string());
        Self { accesses: accesses.collect(), kind, offset, text }
    }
}
