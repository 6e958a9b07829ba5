use super::names::Spellings;
use super::operand::{Encoding, bare_name};
use super::{Instruction, Isa, events};

/// Why a line does not assemble.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct SyntaxError {
    /// From 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    /// What was found and what was expected.
    pub message: String,
}

/// The token at fault, and why.
type BadToken<'a> = (&'a str, String);

impl Isa {
    /// The line that switches a text to [`Isa::ShortSp`].
    pub const SHORT_SP_DIRECTIVE: &str = ".sp8";

    /// Assembles a program, and returns it with the instruction set that the text ended in.
    ///
    /// Case does not matter, so a name that is one of `names` but for its case becomes that one.
    pub fn assemble(mut self, text: &str, names: &[&str]) -> Result<(Self, Vec<u8>), SyntaxError> {
        let mut program = Vec::new();
        let names = &Spellings::new(names);
        let text = text.trim_start_matches('\u{FEFF}');
        let lines = text.lines().flat_map(|line| line.split('\r'));
        for (number, line) in (1..).zip(lines) {
            let code = line
                .split([';', '#'])
                .next()
                .and_then(|code| code.split("//").next())
                .unwrap_or_default();
            let mut tokens = code.split_whitespace().peekable();
            // A listing's slot number.
            tokens.next_if(|token| {
                token.strip_suffix(':').is_some_and(|number| number.parse::<u64>().is_ok())
            });
            let Some(first) = tokens.next() else { continue };
            if first.eq_ignore_ascii_case(Self::SHORT_SP_DIRECTIVE) && program.is_empty() {
                self = Self::ShortSp;
                continue;
            }
            let slot = if first.eq_ignore_ascii_case(".slot") {
                self.literal(first, tokens)
            } else {
                self.encode(first, tokens, self.last_opcode(&program), names)
            };
            let slot = slot.map_err(|(token, message)| {
                let column =
                    line[..token.as_ptr().addr() - line.as_ptr().addr()].chars().count() + 1;
                SyntaxError { line: number, column, message }
            })?;
            program.extend(&slot[..self.slot_bytes()]);
        }
        Ok((self, program))
    }

    /// The whole slots of a program, as lines that [`Isa::assemble`] turns back into them when given
    /// the same `names`. A name that it would respell is shown in hexadecimal.
    pub fn disassemble<'a>(
        self,
        program: &'a [u8],
        names: &[&'a str],
    ) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        let names = Spellings::new(names);
        self.instructions(program).map(move |instruction| Instruction {
            hex_names: instruction.bare_names().any(|name| names.of(name) != name),
            ..instruction
        })
    }

    fn literal<'a>(
        self,
        directive: &'a str,
        digits: impl Iterator<Item = &'a str>,
    ) -> Result<[u8; 64], BadToken<'a>> {
        let mut slot = [0; 64];
        hex::decode_to_slice(digits.collect::<String>(), &mut slot[..self.slot_bytes()]).map_err(
            |_| (directive, format!("expected {} bytes in hexadecimal", self.slot_bytes())),
        )?;
        Ok(slot)
    }

    fn encode<'a>(
        self,
        mnemonic: &'a str,
        operands: impl Iterator<Item = &'a str>,
        previous: Option<u8>,
        names: &Spellings<'_>,
    ) -> Result<[u8; 64], BadToken<'a>> {
        let opcode = self
            .opcode(mnemonic)
            .ok_or_else(|| (mnemonic, format!("unknown instruction {mnemonic}")))?;
        let mut slot = self.blank(opcode);
        let layout = self.layout(opcode, previous);
        let mut has_value = false;
        let mut given = Vec::new();
        let mut raw = Vec::new();
        for token in operands {
            if token.starts_with(['$', '!']) {
                events::parse(self, token, &mut slot, &mut has_value)
                    .map_err(|why| (token, why.into()))?;
                continue;
            }
            let (field, value) = match token.split_once('=') {
                Some((key, value)) if key.eq_ignore_ascii_case("raw") => {
                    raw.push(value);
                    continue;
                }
                Some((key, value)) => {
                    (layout.iter().find(|field| field.name.eq_ignore_ascii_case(key)), value)
                }
                None => {
                    (layout.iter().find(|field| matches!(field.encoding, Encoding::Name(_))), token)
                }
            };
            let field = field.ok_or_else(|| {
                let known: String =
                    layout.iter().map(|field| format!("{}, ", field.name)).collect();
                (
                    token,
                    format!(
                        "unknown operand {token}; {mnemonic} takes {known}raw, each as key=value"
                    ),
                )
            })?;
            if given.contains(&field.offset) {
                return Err((token, format!("{} is given twice", field.name)));
            }
            given.push(field.offset);
            let bytes = &mut slot[field.range()];
            let is_name = matches!(field.encoding, Encoding::Name(_));
            let parsed = if is_name && let Some(name) = bare_name(value.as_bytes()) {
                let place = bytes.get_mut(..name.len());
                place.map(|bytes| bytes.copy_from_slice(names.of(name).as_bytes()))
            } else {
                field.encoding.parse(&value.to_ascii_lowercase(), bytes)
            };
            parsed.ok_or_else(|| {
                (
                    value,
                    format!(
                        "{} cannot be {value}; expected {}",
                        field.name,
                        field.encoding.expectation()
                    ),
                )
            })?;
        }
        for value in raw {
            let mut overlay = || {
                let (offset, digits) = value.split_once(':')?;
                let bytes = slot[..self.slot_bytes()]
                    .get_mut(offset.parse().ok()?..)?
                    .get_mut(..digits.len() / 2)?;
                hex::decode_to_slice(digits, bytes).ok()
            };
            overlay().ok_or_else(|| {
                (value, "expected an offset and bytes inside the slot, such as raw=12:0aff".into())
            })?;
        }
        Ok(slot)
    }
}
