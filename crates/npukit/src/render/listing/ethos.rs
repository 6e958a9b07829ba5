//! The disassembly of an Ethos-U model.

use std::io::{self, Write};

use ethosu::Accelerator;
use ethosu::command::{self, Command, CutShort};
use ethosu::stream::{self, Access, Cause, Memory, Operation};
use serde::Serialize;
use serde_json::Value;

use crate::finding::code;
use crate::open::ethos::{BlobModel, EthosModel};
use crate::{Error, Finding, Format, Grouping};

/// The raw stream of each NPU part.
pub struct Streams<'a> {
    pub npu: Accelerator,
    pub streams: Vec<&'a [u8]>,
}

impl<'a> Streams<'a> {
    pub fn of(model: &'a EthosModel) -> Result<Self, Error> {
        let npu = model.blob.as_ref().map(BlobModel::likely_npu).or(model.graph.npu);
        let npu = npu.ok_or_else(|| model.refusal())?;
        match stream::operations(&[], npu).next() {
            Some(Err(stream::Fault { cause: cause @ Cause::Unsupported(_), .. })) => {
                Err(code::STREAM_UNSUPPORTED.found(cause.to_string()).into())
            }
            _ => Ok(Self { npu, streams: model.graph.parts().map(|it| &*it.stream).collect() }),
        }
    }

    pub fn write_text(&self, grouping: Grouping, out: &mut dyn Write) -> io::Result<()> {
        for (number, stream) in self.streams.iter().enumerate() {
            let part = if self.streams.len() > 1 {
                format!(", NPU operator {number}")
            } else {
                String::new()
            };
            writeln!(out, "; {}{part}, {} bytes of commands", self.npu, stream.len())?;
            let mut commands = command::commands(stream).peekable();
            let operations = stream::operations(stream, self.npu)
                .flatten()
                .filter(|_| grouping != Grouping::Commands);
            for (index, operation) in operations.enumerate() {
                writeln!(out, "\n; {index}: {operation}")?;
                let accesses =
                    operation.accesses().into_iter().filter(|access| access.operand != "buffers");
                accesses.into_iter().try_for_each(|access| writeln!(out, ";   {access}"))?;
                while let Some(command) = commands
                    .next_if(|next| next.is_ok_and(|next| next.offset <= operation.offset()))
                {
                    if grouping == Grouping::Both {
                        write_command(command, out)?;
                    }
                }
            }
            if grouping != Grouping::Operations {
                writeln!(out)?;
                commands.try_for_each(|command| write_command(command, out))?;
            }
        }
        Ok(())
    }

    pub fn write_json(
        &self,
        model: &EthosModel,
        findings: &[Finding],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let stream = |stream: &&[u8]| StreamJson {
            commands: command::commands(stream).flatten().map(CommandJson::from).collect(),
            operations: stream::operations(stream, self.npu).flatten().map(Into::into).collect(),
        };
        let listing = ListingJson {
            findings,
            format: model.format,
            path: &model.path,
            schema: crate::SCHEMA,
            streams: self.streams.iter().map(stream).collect(),
            target: self.npu.to_string(),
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

fn write_command(command: Result<Command, CutShort>, out: &mut dyn Write) -> io::Result<()> {
    match command {
        Ok(command) => {
            let words: String = words(command).map(|word| format!("{word:08x} ")).collect();
            writeln!(out, "{:06x}  {words:18} {command}", command.offset)
        }
        Err(CutShort(offset)) => {
            writeln!(out, "{offset:06x}  (the stream ends inside this command)")
        }
    }
}

#[derive(Serialize)]
struct ListingJson<'a> {
    target: String,
    streams: Vec<StreamJson>,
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

impl From<Command> for CommandJson {
    fn from(command: Command) -> Self {
        Self { offset: command.offset, text: command.to_string(), words: words(command).collect() }
    }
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
