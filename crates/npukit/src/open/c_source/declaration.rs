//! What the words before an initialiser say of its name, type and length.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    /// Of this many bytes.
    Integer(usize),
    Float,
    Double,
}

#[derive(Default)]
pub struct Declaration {
    pub name: String,
    /// The declared number of elements, if it is written as one plain number.
    pub length: Option<usize>,
    element: Option<Element>,
    /// Whether it has `int`, `long`, `signed` or `unsigned`. Any other word of a type overrides
    /// these.
    is_int: bool,
    parentheses: usize,
    brackets: usize,
    dimensions: usize,
    follows_word: bool,
}

impl Element {
    pub fn width(self) -> usize {
        match self {
            Self::Integer(bytes) => bytes,
            Self::Float => 4,
            Self::Double => 8,
        }
    }

    fn named(word: &str) -> Option<Self> {
        let word = word.to_ascii_lowercase();
        let word = word.strip_suffix("_t").or(word.strip_suffix("_c")).unwrap_or(&word);
        Some(match word {
            "char" | "uchar" | "byte" | "q7" => Self::Integer(1),
            "short" | "ushort" | "q15" => Self::Integer(2),
            "dword" | "q31" => Self::Integer(4),
            "float" | "float32" => Self::Float,
            "double" => Self::Double,
            _ => {
                let prefixes = ["uint_least", "uint", "int", "ai_u", "ai_i", "u", "s", "i"];
                let bits =
                    prefixes.into_iter().find_map(|prefix| word.strip_prefix(prefix)?.parse().ok());
                Self::Integer(bits.filter(|bits: &usize| [8, 16, 32, 64].contains(bits))? / 8)
            }
        })
    }
}

fn is_int(word: &str) -> bool {
    matches!(word, "int" | "long" | "signed" | "unsigned")
}

/// Whether a word may stand beside a value without changing it.
pub fn is_cast(word: &str) -> bool {
    is_int(word)
        || matches!(word, "const" | "static_cast" | "std")
        || Element::named(word).is_some()
}

impl Declaration {
    /// `None` for a type of the program's own.
    pub fn element(&self) -> Option<Element> {
        self.element.or(self.is_int.then_some(Element::Integer(4)))
    }

    /// Takes in the next word of the declaration.
    pub fn word(&mut self, word: &str) {
        self.follows_word = true;
        if self.brackets > 0 {
            let is_whole_length = self.dimensions == 1 && self.length.is_none();
            let digits = word.trim_end_matches(['u', 'U', 'l', 'L']);
            self.length = if is_whole_length { digits.parse().ok() } else { None };
            return;
        }
        let is_number = word.starts_with(|first: char| first.is_ascii_digit());
        if self.parentheses > 0 || self.dimensions > 0 || is_number {
            return;
        }
        if is_int(word) {
            self.is_int = true;
        } else if let Some(element) = Element::named(word) {
            self.element = Some(element);
        } else {
            word.clone_into(&mut self.name);
        }
    }

    /// Takes in the next punctuation mark of the declaration.
    pub fn mark(&mut self, mark: u8) {
        match mark {
            b';' | b'}' => *self = Self::default(),
            b'(' => self.parentheses += 1,
            b')' => self.parentheses = self.parentheses.saturating_sub(1),
            b'[' => {
                // A bracket that does not follow a name or another dimension opens an attribute.
                let is_dimension = self.follows_word && self.parentheses + self.brackets == 0
                    || self.dimensions > 0;
                self.dimensions = if self.brackets == 0 {
                    self.dimensions + usize::from(is_dimension)
                } else {
                    0
                };
                self.brackets += 1;
            }
            b']' => self.brackets = self.brackets.saturating_sub(1),
            _ if self.brackets > 0 => self.dimensions += usize::from(self.dimensions > 0),
            _ => {}
        }
        self.follows_word = false;
    }
}
