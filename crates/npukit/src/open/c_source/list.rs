//! The values of one initialiser.

use std::io::Read;

use super::Form;
use super::declaration::{Element, is_cast};
use super::lexer::{Effect, Lexer, is_in_word};

/// How many bytes of an unwanted literal are held at a time.
const SKIPPED_AT_ONCE: usize = 4096;
/// The letters of the escapes `\a` to `\r`, which stand for consecutive codes.
const CONTROL_ESCAPES: &[u8] = b"abtnvfr";
/// The code of `\a`.
const BELL: u8 = 7;

pub struct List<'a, R> {
    lexer: &'a mut Lexer<R>,
    form: Form,
    /// The type of the elements. If the declaration does not say, the first value decides.
    element: Option<Element>,
    /// How many braces are open. For a literal it is 1 inside the quotes and 0 outside.
    depth: usize,
    has_ended: bool,
    /// The line of a directive that is at fault. It is kept because the lexer has moved past it.
    fault_line: Option<usize>,
}

impl<'a, R: Read> List<'a, R> {
    pub fn new(lexer: &'a mut Lexer<R>, form: Form, element: Option<Element>) -> Self {
        let element = if form == Form::Literal { Some(Element::Integer(1)) } else { element };
        Self {
            lexer,
            form,
            element,
            depth: usize::from(form != Form::Literal),
            has_ended: false,
            fault_line: None,
        }
    }

    pub fn element(&self) -> Element {
        self.element.unwrap_or(Element::Integer(1))
    }

    /// Reads values until `bytes` has `wanted` bytes, or the list ends.
    pub fn read(&mut self, bytes: &mut Vec<u8>, wanted: usize) -> Result<(), String> {
        while !self.has_ended && bytes.len() < wanted {
            let outcome = if self.form == Form::Literal {
                self.character(bytes)
            } else if self.element == Some(Element::Integer(1)) && self.plain_bytes(bytes) {
                Ok(())
            } else {
                self.value(bytes)
            };
            self.has_ended |= outcome.is_err();
            // Counting lines is slow, and most faults are in what was never an array.
            match outcome {
                Ok(()) => {}
                Err(fault) if bytes.is_empty() => return Err(fault),
                Err(fault) => {
                    let line = self.fault_line.unwrap_or_else(|| self.lexer.line());
                    return Err(format!("line {line}: {fault}"));
                }
            }
        }
        Ok(())
    }

    /// Leaves the lexer outside any quotes.
    pub fn abandon(mut self) {
        let mut bytes = Vec::new();
        while self.form == Form::Literal
            && !self.has_ended
            && self.read(&mut bytes, SKIPPED_AT_ONCE).is_ok()
        {
            bytes.clear();
        }
    }

    /// Nearly all of a model is spelt `0x1c,`. Reads as much of that as is buffered, if any.
    fn plain_bytes(&mut self, bytes: &mut Vec<u8>) -> bool {
        let ahead = self.lexer.ahead();
        let before = bytes.len();
        let mut rest = ahead;
        while let [b'0', b'x', high, low, b',', after @ ..] = rest.trim_ascii_start()
            && let [Some(high), Some(low)] =
                [high, low].map(|&digit| char::from(digit).to_digit(16))
        {
            bytes.push((high << 4 | low) as u8);
            rest = after;
        }
        self.lexer.advance_by(ahead.len() - rest.len());
        bytes.len() > before
    }

    /// Reads up to the next comma: one number, with any sign and casts.
    fn value(&mut self, bytes: &mut Vec<u8>) -> Result<(), String> {
        let before = bytes.len();
        let mut is_negative = false;
        loop {
            let Some(byte) = self.lexer.skip_blanks() else {
                self.has_ended = true;
                return if self.form == Form::Bare {
                    Ok(())
                } else {
                    Err("the file ends inside the array".into())
                };
            };
            let is_first = bytes.len() == before;
            match byte {
                b'\'' if is_first => {
                    self.lexer.advance();
                    match self.quoted()? {
                        Some(value) if self.lexer.take() == Some(b'\'') => {
                            self.integer(value.into(), is_negative, bytes)?
                        }
                        _ => return Err("a character is not closed".into()),
                    }
                }
                b'#' => self.directive()?,
                b'0'..=b'9' | b'.' if is_first => self.number(is_negative, bytes)?,
                _ if is_in_word(byte) => {
                    let word = self.lexer.word();
                    if !is_cast(word) {
                        return Err(format!("`{word}` takes a compiler to work out"));
                    }
                }
                b',' | b'{' | b'}' | b'(' | b')' | b'<' | b'>' | b':' | b'+' | b'-' => {
                    self.lexer.advance();
                    is_negative ^= byte == b'-';
                    self.depth = self.depth + usize::from(byte == b'{') - usize::from(byte == b'}');
                    self.has_ended = self.depth == 0;
                    if byte == b',' || self.has_ended {
                        return Ok(());
                    }
                }
                _ => return Err(format!("`{}` takes a compiler to work out", byte.escape_ascii())),
            }
        }
    }

    /// Moves past a line for the preprocessor. It fails if compilers could then see different
    /// values.
    fn directive(&mut self) -> Result<(), String> {
        let line = self.lexer.line();
        match self.lexer.directive() {
            Effect::Nothing => Ok(()),
            Effect::Condition if self.lexer.skip_blanks() == Some(b'}') => Ok(()),
            _ => {
                self.fault_line = Some(line);
                Err("`#` takes a compiler to work out".into())
            }
        }
    }

    fn number(&mut self, is_negative: bool, bytes: &mut Vec<u8>) -> Result<(), String> {
        let word = self.lexer.word();
        let unreadable = || format!("`{word}` is not a number of the array's type");
        if let Some(element @ (Element::Float | Element::Double)) = self.element {
            let digits = word.trim_end_matches(['f', 'F']);
            let sign = if is_negative { -1.0 } else { 1.0 };
            match element {
                Element::Float => bytes.extend(
                    (digits.parse::<f32>().map_err(|_| unreadable())? * sign).to_le_bytes(),
                ),
                _ => bytes.extend(
                    (digits.parse::<f64>().map_err(|_| unreadable())? * f64::from(sign))
                        .to_le_bytes(),
                ),
            }
            return Ok(());
        }
        let digits = word.trim_end_matches(['u', 'U', 'l', 'L']);
        let (radix, digits) = match digits.as_bytes() {
            [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
            [b'0', b'b' | b'B', ..] => (2, &digits[2..]),
            [b'0', ..] => (8, digits),
            _ => (10, digits),
        };
        let value = u64::from_str_radix(digits, radix).map_err(|_| unreadable())?;
        let spelt_width =
            if radix == 16 { (digits.len() / 2).next_power_of_two().min(8) } else { 1 };
        self.element.get_or_insert(Element::Integer(spelt_width));
        self.integer(value, is_negative, bytes)
    }

    fn integer(
        &mut self,
        magnitude: u64,
        is_negative: bool,
        bytes: &mut Vec<u8>,
    ) -> Result<(), String> {
        let width = self.element().width();
        let value = i128::from(magnitude) * if is_negative { -1 } else { 1 };
        if !(-1 << (8 * width - 1)..1 << (8 * width)).contains(&value) {
            return Err(format!("{value} does not fit an element of {} bits", 8 * width));
        }
        bytes.extend_from_slice(&value.to_le_bytes()[..width]);
        Ok(())
    }

    /// One step through a row of string literals.
    fn character(&mut self, bytes: &mut Vec<u8>) -> Result<(), String> {
        let next = if self.depth == 0 { self.lexer.skip_blanks() } else { self.lexer.peek() };
        match (next, self.depth) {
            (Some(b'"'), _) => {
                self.lexer.advance();
                self.depth ^= 1;
            }
            (_, 0) => self.has_ended = true,
            _ if self.lexer.skip_continuation() => {}
            _ => bytes.push(self.quoted()?.ok_or("a string is not closed")?),
        }
        Ok(())
    }

    /// Reads one character between quotes. Returns `None` at the end of the line.
    fn quoted(&mut self) -> Result<Option<u8>, String> {
        let (radix, most_digits) = match self.lexer.take() {
            None | Some(b'\n') => return Ok(None),
            Some(b'\\') => match self.lexer.peek() {
                Some(b'x') => {
                    self.lexer.advance();
                    (16, usize::MAX)
                }
                Some(b'0'..=b'7') => (8, 3),
                _ => return Ok(self.lexer.take().map(unescaped)),
            },
            plain => return Ok(plain),
        };
        let mut value = 0_u32;
        for _ in 0..most_digits {
            let Some(digit) = self.lexer.peek().and_then(|next| char::from(next).to_digit(radix))
            else {
                break;
            };
            self.lexer.advance();
            value = value.saturating_mul(radix).saturating_add(digit);
        }
        value.try_into().map(Some).map_err(|_| "an escape is larger than a byte".into())
    }
}

/// Returns the character that a backslash and `letter` stand for.
fn unescaped(letter: u8) -> u8 {
    match CONTROL_ESCAPES.iter().position(|&known| known == letter) {
        Some(index) => BELL + index as u8,
        None => letter,
    }
}
