//! The disassembly of an Ethos-U model.

use std::io::{self, Write};

use ethosu::Accelerator;
use ethosu::command::{self, Command, CutShort};
use ethosu::stream::{self, Cause, Memory, Operation};
use serde_json::{Value, json};

use crate::finding::code;
use crate::open::ethos::{BlobModel, EthosModel};
use crate::{Error, Grouping};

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

    pub fn to_json(&self) -> Value {
        let command = |command: Command| json!({"offset": command.offset, "words": words(command).collect::<Vec<_>>(), "text": command.to_string()});
        let streams = self.streams.iter().map(|stream| json!({
            "operations": Value::from_iter(stream::operations(stream, self.npu).flatten().map(operation_json)),
            "commands": Value::from_iter(command::commands(stream).flatten().map(command)),
        }));
        json!({"target": self.npu.to_string(), "streams": Value::from_iter(streams)})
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

fn operation_json(operation: Operation) -> Value {
    let accesses = operation.accesses().into_iter().map(|access| {
        let region = match access.span.memory {
            Memory::Region(index) => json!(index),
            Memory::Shram => json!("shram"),
        };
        json!({"operand": access.operand, "writes": access.writes, "region": region, "start": access.span.start, "end": access.span.end})
    });
    json!({"offset": operation.offset(), "kind": operation.kind(), "text": operation.to_string(), "accesses": Value::from_iter(accesses)})
}
