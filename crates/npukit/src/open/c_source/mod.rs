//! The arrays of numbers in C or C++ source. It is read as a stream, and nothing is preprocessed.

mod declaration;
mod lexer;
mod list;

use std::io::{self, Read};

use declaration::Declaration;
pub use declaration::Element;
use encoding_rs_io::DecodeReaderBytesBuilder;
use lexer::{Effect, Lexer};

/// How much zero padding a declared length may add. C fills the rest of an array with zeros.
const MAX_PADDING: usize = 1 << 20;

pub struct Arrays<R> {
    lexer: Lexer<R>,
    declaration: Declaration,
    is_at_start: bool,
}

pub struct Array {
    /// Empty if it has none.
    pub name: String,
    pub element: Element,
    /// Its data, as a little-endian processor stores it.
    pub bytes: Vec<u8>,
    /// Why its end could not be read.
    pub fault: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Braces,
    /// A file of numbers alone, as `xxd -i` makes of its standard input.
    Bare,
    Literal,
}

/// Text as UTF-8, whichever encoding its byte order mark names.
pub fn decoded(text: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(text)
}

pub fn is_utf16(start: &[u8]) -> bool {
    matches!(start, [0xFF, 0xFE, 1..=0xFF, 0, ..] | [0xFE, 0xFF, 0, 1..=0xFF, ..])
}

impl<R: Read> Arrays<R> {
    pub fn new(text: R) -> Self {
        Self { lexer: Lexer::new(text), declaration: Declaration::default(), is_at_start: true }
    }

    /// Returns the next array whose first `probe` bytes satisfy `is_wanted`. The others are not
    /// held in memory.
    pub fn next(
        &mut self,
        probe: usize,
        is_wanted: impl Fn(&[u8]) -> bool,
    ) -> io::Result<Option<Array>> {
        let mut bytes = Vec::new();
        while let Some(form) = self.find() {
            bytes.clear();
            let mut list = list::List::new(&mut self.lexer, form, self.declaration.element());
            let outcome = list.read(&mut bytes, probe);
            if bytes.is_empty() || !is_wanted(&bytes) {
                list.abandon();
                self.declaration = Declaration::default();
                continue;
            }
            let fault = outcome.and_then(|()| list.read(&mut bytes, usize::MAX)).err();
            let element = list.element();
            let Declaration { name, length, .. } = std::mem::take(&mut self.declaration);
            let declared = match length {
                Some(length) if form == Form::Braces => length.saturating_mul(element.width()),
                _ => 0,
            };
            if (1..=MAX_PADDING).contains(&declared.saturating_sub(bytes.len())) {
                bytes.resize(declared, 0);
            }
            self.lexer.finish()?;
            return Ok(Some(Array { name, element, bytes, fault }));
        }
        self.lexer.finish().map(|()| None)
    }

    /// Moves to the first value of the next initialiser.
    fn find(&mut self) -> Option<Form> {
        let Self { lexer, declaration, is_at_start } = self;
        let is_value = |byte: u8| byte.is_ascii_digit() || matches!(byte, b'-' | b'\'');
        let mut follows_equals = false;
        loop {
            let byte = lexer.skip_blanks()?;
            if std::mem::take(is_at_start) && is_value(byte) {
                return Some(Form::Bare);
            } else if lexer.has_left_directive() {
                *declaration = Declaration::default();
            }
            match byte {
                b'"' if follows_equals => return Some(Form::Literal),
                b'"' | b'\'' => lexer.skip_quoted(),
                b'#' => {
                    let effect = lexer.directive();
                    follows_equals &= matches!(effect, Effect::Nothing | Effect::Condition);
                    continue;
                }
                b'{' => {
                    lexer.advance();
                    match after_directives(lexer) {
                        // Each compiler may have a declaration of its own, before the same values.
                        None => *declaration = Declaration::default(),
                        Some(b'"')
                            if follows_equals
                                && declaration.element() == Some(Element::Integer(1)) =>
                        {
                            return Some(Form::Literal);
                        }
                        Some(first) if follows_equals || is_value(first) => {
                            return Some(Form::Braces);
                        }
                        Some(b'{') => {}
                        Some(_) => *declaration = Declaration::default(),
                    }
                }
                _ if lexer::is_in_word(byte) => declaration.word(lexer.word()),
                _ => {
                    lexer.advance();
                    declaration.mark(byte);
                }
            }
            follows_equals = byte == b'=';
        }
    }
}

/// Returns the next byte that is not for the preprocessor. Returns `None` at the end of the text,
/// and at a directive such as `#else` that breaks with the text before it.
fn after_directives(lexer: &mut Lexer<impl Read>) -> Option<u8> {
    loop {
        match lexer.skip_blanks()? {
            b'#' => match lexer.directive() {
                Effect::Nothing | Effect::Condition => {}
                Effect::Alternative | Effect::Other => return None,
            },
            byte => return Some(byte),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all(text: &str) -> Vec<Array> {
        let mut arrays = Arrays::new(text.as_bytes());
        std::iter::from_fn(|| arrays.next(2, |_| true).unwrap()).collect()
    }

    #[test]
    fn every_spelling_gives_the_same_bytes() {
        for text in [
            "unsigned char m[] = {0x1c, 0X00, 0xFF, 0x41,};",
            "const int8_t m[4] ATTRIBUTE(aligned(32)) = { 28, 0, -1, +65 };",
            "/* u8 no[] = {1}; */ // = {2};\r\nBYTE m[] = {034, /* , */ 0b0, // }\r\n 255u, 'A'};",
            "__attribute__((section(\"a={1}\"))) static const uint32_t m[] = {0x41ff001cUL};",
            "namespace a { short unsigned int const m[2] = {0x001c, 0x41'ff}; }",
            "my_word m[] = {0x41FF001C};",
            "alignas(16) [[maybe_unused]] constexpr std::array<std::uint8_t, 4> m{{0x1c, 0, 0xff, \
             0x41}};",
            "char m[] = {(char)0x1c, (unsigned char)(0), static_cast<char>(0xff), '\\x41'};",
            "std::byte m[] = {std::byte{0x1c}, std::byte{0}, std::byte{0xff}, std::byte{0x41}};",
            "uint8_t m[2][2] = {{0x1c, 0}, {0xff, 0x41}};",
            "const char m[5] = \"\\x1c\\0\" /* more */\n \"\\377A\";",
            "const char *m = \"\\034\\000\\\n\\xff\" \"A\";",
            "#define T uint32_t\n#define m { \\\n 0x1c, 0x00, \\\r\n 0xff, 0x41 }\n",
            "#include <a'b.h>\n#if 0\n#if A\n#endif\nchar no[] = {1};\n#else\nchar m[] = {28, 0, \
             255, 65};\n#endif",
            "#ifdef A\n#pragma a=16\nchar m[] = {\n#elif B\nint m[9] = {\n#else\nchar m[] X(16) = \
             {\n#endif\n28, 0, 255, 65};",
            "#ifdef A\nchar m[] X\n#else\nchar m[]\n#endif\n= {28, 0,\n#if 0\n9,\n#endif\n#pragma \
             b\n255, 65};",
            "#ifdef A\nchar *m =\n#else\nconst char *m =\n#endif\n\"\\x1c\\0\\377A\";",
            "char m[] = {28, 0, 255, 65\n#ifdef A\n} X;\n#else\n};\n#endif",
            "int f(int a[]) { static const uint8_t m[] = {28, 0, 255, 65}; return m[0]; }",
        ] {
            let found = all(text).into_iter().map(|array| (array.name, array.bytes, array.fault));
            let expected = ("m".into(), vec![0x1c, 0, 0xff, 0x41], None);
            assert_eq!(Vec::from_iter(found), [expected], "{text}");
        }
        assert_eq!(all("  0x01, 0x02,\n  0x03\n")[0].bytes, [1, 2, 3]);
        assert_eq!(all("char m[4] = {1};")[0].bytes, [1, 0, 0, 0]);
        assert_eq!(
            all("float m[] = {1.5f, -2e-1};")[0].bytes,
            [1.5_f32, -0.2].map(f32::to_le_bytes).concat()
        );
    }

    #[test]
    fn what_only_a_compiler_could_read_is_a_fault() {
        for (values, cause) in [
            ("1 + 2};", "`2`"),
            ("SWAP(3)};", "`SWAP`"),
            ("256};", "does not fit"),
            ("09};", "`09`"),
            ("\n#ifdef A\n1};", "line 3"),
            ("#else\n1};", "`#`"),
            ("#include \"more.inc\"\n};", "`#`"),
            ("3, 4", "ends"),
        ] {
            let fault = all(&format!("char m[] = {{7,\n{values}")).remove(0).fault.unwrap();
            assert!(fault.contains(cause), "{fault}");
        }
    }
}
