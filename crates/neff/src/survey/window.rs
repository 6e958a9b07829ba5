//! A sliding window over JSON too large to hold, from which `serde_json` takes one value at a time.

use std::io::{self, Read};

const STEP_BYTES: usize = 128 << 10;
pub const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Why a JSON member could not be read to its end.
#[derive(Debug)]
pub enum JsonFault {
    Syntax {
        message: String,
        offset: u64,
    },
    /// One value is larger than the window may grow.
    TooLarge,
    /// One value would take too much once parsed.
    OutOfMemory,
    Io(io::Error),
}

impl From<io::Error> for JsonFault {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

pub struct Window<R> {
    source: R,
    buffer: Vec<u8>,
    start: usize,
    /// The offset in the member of the buffer's first byte.
    base: u64,
    ended: bool,
}

impl<R: Read> Window<R> {
    pub fn new(source: R) -> io::Result<Self> {
        let mut window = Self { source, buffer: Vec::new(), start: 0, base: 0, ended: false };
        window.extend(STEP_BYTES)?;
        if window.buffer.starts_with(BYTE_ORDER_MARK) {
            window.start = BYTE_ORDER_MARK.len();
        }
        Ok(window)
    }

    fn extend(&mut self, bytes: usize) -> io::Result<()> {
        self.buffer.drain(..self.start);
        self.base += std::mem::take(&mut self.start) as u64;
        self.ended = self.source.by_ref().take(bytes as u64).read_to_end(&mut self.buffer)? < bytes;
        Ok(())
    }

    /// The next byte that is not white space.
    pub fn peek(&mut self) -> io::Result<Option<u8>> {
        loop {
            let rest = self.buffer[self.start..].trim_ascii_start();
            self.start = self.buffer.len() - rest.len();
            if !rest.is_empty() || self.ended {
                return Ok(rest.first().copied());
            }
            self.extend(STEP_BYTES)?;
        }
    }

    /// Passes over `token` if it is next.
    pub fn eat(&mut self, token: u8) -> io::Result<bool> {
        let found = self.peek()? == Some(token);
        self.start += usize::from(found);
        Ok(found)
    }

    pub fn expect(&mut self, token: u8) -> Result<(), JsonFault> {
        if self.eat(token)? {
            Ok(())
        } else {
            Err(self.syntax(format!("expected `{}`", token as char), 0))
        }
    }

    pub fn expect_end(&mut self) -> Result<(), JsonFault> {
        self.peek()?.map_or(Ok(()), |_| Err(self.syntax("trailing characters".into(), 0)))
    }

    /// Calls `item` for each item of a list whose opening bracket has been passed.
    pub fn items(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<(), JsonFault>,
    ) -> Result<(), JsonFault> {
        if self.eat(close)? {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.eat(b',')? {
                return self.expect(close);
            }
        }
    }

    /// Has `parse` take one value from the front of the text and return its length. `parse` is
    /// called again with more text, up to `max_bytes`, for as long as it runs into the end.
    pub fn parse(
        &mut self,
        max_bytes: usize,
        mut parse: impl FnMut(&[u8]) -> serde_json::Result<usize>,
    ) -> Result<&[u8], JsonFault> {
        self.peek()?;
        loop {
            let text = &self.buffer[self.start..];
            let available = text.len();
            match parse(text) {
                Ok(length) if length > max_bytes => return Err(JsonFault::TooLarge),
                // Only a number can seem whole at the end of the window and yet go on.
                Ok(length)
                    if length < available || self.ended || !text[length - 1].is_ascii_digit() =>
                {
                    self.start += length;
                    return Ok(&self.buffer[self.start - length..self.start]);
                }
                Ok(_) => {}
                Err(error) => {
                    let offset = if error.is_eof() { available } else { offset_of(&error, text) };
                    if offset + 1 < available || self.ended {
                        return Err(self.syntax(without_position(&error), offset));
                    }
                }
            }
            if available > max_bytes {
                return Err(JsonFault::TooLarge);
            }
            self.extend(available.min(max_bytes - available).max(STEP_BYTES))?;
        }
    }

    /// The text of the next value, checked for syntax.
    pub fn raw(&mut self, max_bytes: usize) -> Result<&[u8], JsonFault> {
        self.parse(max_bytes, front_length)
    }

    fn syntax(&self, message: String, ahead: usize) -> JsonFault {
        JsonFault::Syntax { message, offset: self.base + (self.start + ahead) as u64 }
    }
}

/// The value at the front of `text`, and its length.
pub fn front<'a, T: serde::Deserialize<'a>>(text: &'a [u8]) -> serde_json::Result<(T, usize)> {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter();
    let value = values.next().unwrap_or_else(|| serde_json::from_slice(text))?;
    Ok((value, values.byte_offset()))
}

/// The length of the value at the front of `text`.
pub fn front_length(text: &[u8]) -> serde_json::Result<usize> {
    let (serde::de::IgnoredAny, length) = front(text)?;
    Ok(length)
}

/// The items of a list that `parse` can take from the front of their text, one at a time.
pub fn items<'a, T>(
    list: &'a serde_json::value::RawValue,
    parse: impl Fn(&'a [u8]) -> serde_json::Result<(T, usize)>,
) -> impl Iterator<Item = T> {
    let mut rest = list.get().as_bytes();
    let items = std::iter::from_fn(move || {
        let [b'[' | b',', text @ ..] = rest.trim_ascii_start() else { return None };
        let text = text.trim_ascii_start();
        let (item, length) = match parse(text) {
            Ok((item, length)) => (Some(item), length),
            Err(_) => (None, front_length(text).ok()?),
        };
        rest = &text[length..];
        Some(item)
    });
    items.flatten()
}

fn offset_of(error: &serde_json::Error, text: &[u8]) -> usize {
    let lines = text.split_inclusive(|&byte| byte == b'\n').take(error.line().saturating_sub(1));
    lines.map(<[u8]>::len).sum::<usize>() + error.column().saturating_sub(1)
}

/// The message alone: its line and column count from the window, not from the member.
pub fn without_position(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(front, _)| front).into()
}

#[test]
fn items_that_do_not_parse_are_passed_over() {
    let numbers = |text| Vec::from_iter(items(serde_json::from_str(text).unwrap(), front::<u8>));
    assert_eq!(numbers(r#"[1, [2, 3], "4,", 500 ,6]"#), [1, 6]);
    assert!(["[]", "7", r#"{"a": 1, "b": 2}"#].into_iter().all(|text| numbers(text).is_empty()));
}
