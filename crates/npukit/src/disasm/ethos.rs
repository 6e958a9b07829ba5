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

    /// Returns a command's name and operands, which depend on the product.
    pub fn text(&self, command: Command) -> String {
        command.on(self.npu).to_string()
    }

    pub fn write_text(&self, grouping: Grouping, out: &mut dyn Write) -> io::Result<()> {
        let mut parts_written = 0;
        for (position, step) in self.graph.steps.iter().enumerate() {
            if position > 0 {
                writeln!(out)?;
            }
            match step {
                Step::Cpu(operator) => {
                    cpu_step::write_text(&self.graph, position, operator, grouping, out)?
                }
                Step::Npu(part) => {
                    write!(out, "; {}", self.target().unwrap_or_default())?;
                    if self.graph.steps.len() > 1 {
                        write!(out, ", NPU operator {parts_written}, step {position}")?;
                    }
                    writeln!(out, ", {} bytes of commands", part.stream.len())?;
                    self.write_part(part, grouping, out)?;
                    parts_written += 1;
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
        if grouping != Grouping::Commands {
            for (index, operation) in self.operations(part).enumerate() {
                write_operation(index, &operation, out)?;
                let belongs_to_it = |next: &Result<Command, CutShort>| {
                    next.is_ok_and(|next| next.offset <= operation.offset())
                };
                while let Some(command) = commands.next_if(belongs_to_it) {
                    if grouping == Grouping::Both {
                        self.write_command(command, out)?;
                    }
                }
            }
        }
        if grouping != Grouping::Operations {
            writeln!(out)?;
            for command in commands {
                self.write_command(command, out)?;
            }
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

    fn command_json(&self, command: Command) -> CommandJson {
        let (name, operands) = command.operands(self.npu);
        let operands = operands.map(|(name, value)| match value {
            Operand::Number(number) => (name, number.into()),
            Operand::Flag(is_set) => (name, is_set.into()),
            Operand::Name(choice) => (name, choice.into()),
        });
        CommandJson {
            offset: command.offset,
            words: words(command).collect(),
            text: self.text(command),
            name,
            operands: operands.collect(),
        }
    }

    pub fn write_json(
        &self,
        model: &EthosModel,
        findings: &[Finding],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let stream = |part: &Part| StreamJson {
            commands: command::commands(&part.stream)
                .flatten()
                .map(|command| self.command_json(command))
                .collect(),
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

fn write_operation(index: usize, operation: &Operation, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "\n; {index}: {operation}")?;
    for access in operation.accesses() {
        if access.operand != "buffers" {
            writeln!(out, ";   {access}")?;
        }
    }
    Ok(())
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
        let kind = operation.kind();
        let offset = operation.offset();
        let text = operation.to_string();
        Self { accesses: accesses.collect(), kind, offset, text }
    }
}
