//! What can be said of each slot of a program.

use std::collections::HashMap;
use std::fmt::{self, Write as _};
use std::io::{self, Write};

use neff::debug::{SourceMap, Transfer};
use neff::isa::{Instruction, Reference};
use neff::manifest::Variable;
use neff::{Program, Transfers};

use crate::ask::statistics::short_source;
use crate::text::clean;

/// A program with what explains it. The memory limit allows for one at a time.
pub struct Annotated<'a> {
    pub program: Program<'a>,
    pub sources: SourceMap,
    transfers: Transfers,
    variables: HashMap<Reference, (&'a String, &'a Variable)>,
}

impl<'a> Annotated<'a> {
    pub fn new(program: Program<'a>) -> Self {
        Self {
            program,
            sources: program.source_map(),
            transfers: program.transfers(),
            variables: program.subgraph.variables_by_reference(),
        }
    }

    /// Variables' names, the transfer, the IR name and the source line. It quotes the file.
    pub fn comment(&self, index: usize) -> String {
        let (instruction, origin) = (self.program.instruction(index), self.sources.origin(index));
        let mut comment = String::new();
        let mut add = |part: fmt::Arguments<'_>| {
            _ = write!(comment, "{}{part}", if comment.is_empty() { "" } else { ", " })
        };
        for (operand, reference) in instruction.references() {
            if let Some((name, _)) = self.variables.get(&reference) {
                add(format_args!("{operand} is {name}"));
            }
        }
        if let Some(Transfer { from, to, bytes, .. }) = self.transfers.triggered_by(instruction) {
            add(format_args!("{from} -> {to}, {bytes} bytes"));
        }
        if let Some(bytes) = instruction.transfer_bytes() {
            add(format_args!("{bytes} bytes"));
        }
        if let Some(name) = origin.name {
            add(format_args!("{name}"));
        }
        if let Some(source) = origin.source {
            add(format_args!("{}", short_source(source)));
        }
        comment
    }

    /// One line of assembly: `instruction`, and the comment of slot `index`.
    pub fn write_line(
        &self,
        index: usize,
        instruction: Instruction<'_>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        match self.comment(index).as_str() {
            "" => writeln!(out, "{instruction}"),
            comment => writeln!(out, "{instruction}  ; {}", clean(comment)),
        }
    }

    /// A slot as a listing shows it.
    pub fn write_numbered(
        &self,
        index: usize,
        raw_bytes: bool,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let instruction = self.program.instruction(index);
        write!(out, "{index:6}: ")?;
        self.write_line(index, instruction, out)?;
        if raw_bytes {
            let words: Vec<_> = instruction.bytes().chunks(4).map(hex::encode).collect();
            writeln!(out, "        ; {}", words.join(" "))?;
        }
        Ok(())
    }
}
