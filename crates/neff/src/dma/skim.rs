//! Reads the plain JSON that compilers write. With `serde_json` alone, verifying a NEFF that is half
//! DMA lists takes 1.4 times the processor time.
//!
//! It gives up, with `None`, on anything else: an escape, text that is not ASCII, an exponent, a
//! repeated key, a fault. `serde_json` then reads that value, and so has the last word on errors.

use std::borrow::Cow;

use smallvec::SmallVec;

const MAX_DEPTH: u8 = 16;
/// So many always fit an `i64`.
const MAX_DIGITS: usize = 18;

pub struct Skimmer<'a> {
    rest: &'a [u8],
    length: usize,
    depth: u8,
    /// Where the value that was last skipped ends, counted from the end of the text.
    skipped_to: usize,
}

impl<'a> Skimmer<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { rest: text, length: text.len(), depth: 0, skipped_to: usize::MAX }
    }

    pub fn position(&self) -> usize {
        self.length - self.rest.len()
    }

    /// Has `value` read or skip the value of each key of an object.
    #[inline]
    pub fn fields(&mut self, mut value: impl FnMut(&mut Self, &[u8]) -> Option<()>) -> Option<()> {
        let mut keys_read = 0_u128;
        self.list(*b"{}", |json| {
            let key = json.string()?;
            json.eat(b':').then_some(())?;
            value(json, key)?;
            if json.skipped_to != json.rest.len() {
                // Two keys that share a bit pass for a repeat, which costs only time.
                let [before, last] = key.last_chunk().copied().unwrap_or_default().map(usize::from);
                let bit = 1 << ((3 * key.len() + before + last) % 128);
                (keys_read & bit == 0).then(|| keys_read |= bit)?;
            }
            Some(())
        })
    }

    #[inline]
    pub fn items(&mut self, item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.list(*b"[]", item)
    }

    #[inline(always)]
    pub fn text(&mut self, into: &mut Cow<'a, str>) -> Option<()> {
        *into = str::from_utf8(self.string()?).ok()?.into();
        Some(())
    }

    #[inline(always)]
    pub fn integer<T: TryFrom<i64>>(&mut self, into: &mut T) -> Option<()> {
        let is_negative = self.eat(b'-');
        let has_leading_zero = self.rest.starts_with(b"0");
        let (magnitude, digits) = self.digits()?;
        // To `serde_json`, -0 is a float.
        if has_leading_zero && (digits > 1 || is_negative) {
            return None;
        }
        *into = T::try_from(if is_negative { -magnitude } else { magnitude }).ok()?;
        Some(())
    }

    #[inline]
    pub fn integers<T: Default + TryFrom<i64>>(
        &mut self,
        into: &mut SmallVec<[T; 4]>,
    ) -> Option<()> {
        self.items(|json| {
            let mut number = T::default();
            json.integer(&mut number).map(|()| into.push(number))
        })
    }

    /// Keeps the text of any value.
    pub fn raw(&mut self, into: &mut Option<&'a [u8]>) -> Option<()> {
        self.peek()?;
        let start = self.rest;
        self.skip()?;
        let earlier = into.replace(&start[..start.len() - self.rest.len()]);
        // To `fields` the value looks skipped, so a repeated key is noticed here.
        earlier.is_none().then_some(())
    }

    /// Passes over any value.
    pub fn skip(&mut self) -> Option<()> {
        match self.peek()? {
            b'"' => _ = self.string()?,
            b'{' => self.fields(|json, _| json.skip())?,
            b'[' => self.items(Self::skip)?,
            b't' | b'f' | b'n' => {
                let words = [&b"true"[..], b"false", b"null"];
                self.rest = words.iter().find_map(|word| self.rest.strip_prefix(*word))?;
            }
            _ => {
                self.integer(&mut 0_i64)?;
                if let [b'.', fraction @ ..] = self.rest {
                    self.rest = fraction;
                    self.digits()?;
                }
            }
        }
        self.skipped_to = self.rest.len();
        Some(())
    }

    #[inline(always)]
    fn list(
        &mut self,
        [open, close]: [u8; 2],
        mut item: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        (self.depth < MAX_DEPTH && self.eat(open)).then(|| self.depth += 1)?;
        let mut has_more = self.peek()? != close;
        while has_more {
            item(self)?;
            has_more = self.eat(b',');
        }
        self.eat(close).then(|| self.depth -= 1)
    }

    /// Looks at eight bytes at a time, and so gives up on a string that ends with the text.
    #[inline(always)]
    fn string(&mut self) -> Option<&'a [u8]> {
        const ONES: u64 = u64::from_le_bytes([1; 8]);
        self.eat(b'"').then_some(())?;
        let (words, _) = self.rest.as_chunks();
        let length = words.iter().zip((0..).step_by(8)).find_map(|(word, offset)| {
            let word = u64::from_le_bytes(*word);
            // Subtracting sets the top bit of the first byte that is zero, or below a space.
            let equal = |byte: u8| (word ^ (ONES * u64::from(byte))).wrapping_sub(ONES);
            let special = word | word.wrapping_sub(ONES * 0x20) | equal(b'"') | equal(b'\\');
            let first = (special & ONES << 7).trailing_zeros() as usize / 8;
            (first < 8).then_some(offset + first)
        })?;
        let (text, rest) = self.rest.split_at(length);
        self.rest = rest.strip_prefix(b"\"")?;
        Some(text)
    }

    /// The value of one or more digits, and their count.
    #[inline(always)]
    fn digits(&mut self) -> Option<(i64, usize)> {
        let mut value = 0_i64;
        let mut count = 0;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest {
            value = value.wrapping_mul(10).wrapping_add((digit - b'0').into());
            self.rest = rest;
            count += 1;
        }
        (1..=MAX_DIGITS).contains(&count).then_some((value, count))
    }

    /// The next byte that is not white space.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        while let [b' ' | b'\n' | b'\r' | b'\t', rest @ ..] = self.rest {
            self.rest = rest;
        }
        self.rest.first().copied()
    }

    #[inline(always)]
    fn eat(&mut self, token: u8) -> bool {
        let found = self.rest.first() == Some(&token) || self.peek() == Some(token);
        if found {
            self.rest = &self.rest[1..];
        }
        found
    }
}
