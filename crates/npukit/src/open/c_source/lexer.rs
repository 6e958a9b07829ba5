//! The characters of C source, less its blanks and comments.

use std::io::{self, Read};

const BUFFER_BYTES: usize = 64 << 10;
/// A longer word is cut to this.
const MAX_WORD_BYTES: usize = 255;

pub struct Lexer<R> {
    source: R,
    buffer: Vec<u8>,
    at: usize,
    /// The line breaks in earlier buffers.
    earlier_lines: usize,
    /// A read error. It ends the text, and [`Lexer::finish`] returns it.
    error: Option<io::Error>,
    word: String,
    directive: Directive,
}

#[derive(PartialEq)]
enum Directive {
    None,
    Open,
    Ended,
}

/// What a line for the preprocessor means for the text after it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// It follows on from the text before.
    Nothing,
    /// Only a compiler knows whether it counts.
    Condition,
    /// It takes the place of the text before.
    Alternative,
    /// Such as `#include`.
    Other,
}

pub fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

impl<R: Read> Lexer<R> {
    pub fn new(source: R) -> Self {
        let buffer = Vec::new();
        let word = String::new();
        let directive = Directive::None;
        Self { source, buffer, at: 0, earlier_lines: 0, error: None, word, directive }
    }

    pub fn finish(&mut self) -> io::Result<()> {
        self.error.take().map_or(Ok(()), Err)
    }

    /// Returns the number of the current line, counted from 1.
    pub fn line(&self) -> usize {
        1 + self.earlier_lines + memchr::memchr_iter(b'\n', &self.buffer[..self.at]).count()
    }

    /// What is buffered. It may be empty before the text has ended.
    pub fn ahead(&self) -> &[u8] {
        &self.buffer[self.at..]
    }

    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        self.peek_at(0)
    }

    #[inline]
    fn peek_at(&mut self, distance: usize) -> Option<u8> {
        if self.at + distance >= self.buffer.len() {
            self.refill();
        }
        self.buffer.get(self.at + distance).copied()
    }

    #[cold]
    fn refill(&mut self) {
        self.earlier_lines = self.line() - 1;
        self.buffer.drain(..std::mem::take(&mut self.at));
        if self.error.is_none() {
            self.error =
                self.source.by_ref().take(BUFFER_BYTES as u64).read_to_end(&mut self.buffer).err();
        }
    }

    /// Moves past a byte that has been looked at.
    pub fn advance(&mut self) {
        self.at += 1;
    }

    /// Moves past some of [`Lexer::ahead`].
    pub fn advance_by(&mut self, bytes: usize) {
        self.at += bytes;
    }

    pub fn take(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.advance())
    }

    /// Moves to the next byte that means something.
    pub fn skip_blanks(&mut self) -> Option<u8> {
        loop {
            match self.peek()? {
                b'\n' | b'\r' if self.directive == Directive::Open => {
                    self.directive = Directive::Ended
                }
                // 0x1A ends a file from DOS, and the other two are a no-break space in UTF-8.
                0 | b' ' | b'\t'..=b'\r' | 0x1A | 0xC2 | 0xA0 => self.advance(),
                b'\\' if self.skip_continuation() => {}
                b'/' if self.peek_at(1) == Some(b'/') => self.skip_line(),
                b'/' if self.peek_at(1) == Some(b'*') => {
                    self.advance_by(2);
                    while !(self.take()? == b'*' && self.peek() == Some(b'/')) {}
                    self.advance();
                }
                byte => return Some(byte),
            }
        }
    }

    /// Moves past a backslash that ends its line, and says whether there was one.
    pub fn skip_continuation(&mut self) -> bool {
        let bytes = match (self.peek(), self.peek_at(1), self.peek_at(2)) {
            (Some(b'\\'), Some(b'\r'), Some(b'\n')) => 3,
            (Some(b'\\'), Some(b'\r' | b'\n'), _) => 2,
            _ => 0,
        };
        self.advance_by(bytes);
        bytes > 0
    }

    fn skip_line(&mut self) {
        while let Some(byte) = self.peek().filter(|byte| !matches!(byte, b'\n' | b'\r')) {
            if byte != b'\\' || !self.skip_continuation() {
                self.advance();
            }
        }
    }

    /// Moves past a string or a character. One that is not closed ends with its line, since prose
    /// may have a lone quote.
    pub fn skip_quoted(&mut self) {
        let quote = self.take();
        while let Some(byte) = self.take().filter(|&byte| Some(byte) != quote && byte != b'\n') {
            if byte == b'\\' {
                self.take();
            }
        }
    }

    /// Reads a name, or a number with its point, exponent, separators and suffix.
    pub fn word(&mut self) -> &str {
        self.word.clear();
        let is_number = self.peek().is_some_and(|first| first.is_ascii_digit() || first == b'.');
        while let Some(byte) = self.peek() {
            let is_exponent = || self.word.ends_with(['e', 'E']) && !self.word.contains(['x', 'X']);
            match byte {
                _ if is_in_word(byte) => {}
                b'.' | b'\'' if is_number => {}
                b'-' | b'+' if is_number && is_exponent() => {}
                _ => break,
            }
            if byte != b'\'' && self.word.len() < MAX_WORD_BYTES {
                self.word.push(byte.into());
            }
            self.advance();
        }
        &self.word
    }

    /// Moves past a line for the preprocessor, or past all that `#if 0` turns off. A macro's body
    /// is left to be read.
    pub fn directive(&mut self) -> Effect {
        let mut depth = 0_usize;
        let mut effect = Effect::Other;
        loop {
            self.advance();
            self.skip_spaces();
            match (self.word(), depth) {
                ("define", 0) => {
                    self.directive = Directive::Open;
                    return Effect::Other;
                }
                ("if", 0) => {
                    self.skip_spaces();
                    let is_zero = self.word() == "0";
                    self.skip_spaces();
                    depth = usize::from(is_zero && self.peek() != Some(b'|'));
                    effect = if depth > 0 { Effect::Nothing } else { Effect::Condition };
                }
                ("ifdef" | "ifndef", 0) => effect = Effect::Condition,
                ("else" | "elif", 0) => effect = Effect::Alternative,
                ("endif" | "pragma" | "line", 0) => effect = Effect::Nothing,
                ("if" | "ifdef" | "ifndef", 1..) => depth += 1,
                ("endif", 1..) | ("else", 1) => depth -= 1,
                ("elif", 1) => {
                    depth = 0;
                    effect = Effect::Condition;
                }
                _ => {}
            }
            loop {
                self.skip_line();
                if depth == 0 {
                    return effect;
                }
                match self.skip_blanks() {
                    None => return effect,
                    Some(b'#') => break,
                    Some(_) => {}
                }
            }
        }
    }

    /// Whether a `#define` has ended since the last call.
    pub fn has_left_directive(&mut self) -> bool {
        let has_ended = self.directive == Directive::Ended;
        if has_ended {
            self.directive = Directive::None;
        }
        has_ended
    }

    fn skip_spaces(&mut self) {
        while let Some(b' ' | b'\t') = self.peek() {
            self.advance();
        }
    }
}
