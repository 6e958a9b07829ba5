use std::fmt;

/// One of a NeuronCore's five engines, each with its own program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Engine {
    /// The matrix unit.
    Pe,
    /// Activation functions.
    Act,
    /// Pooling and custom operators.
    Pool,
    /// The vector unit.
    Dve,
    /// The synchronisation sequencer.
    Sp,
}

impl Engine {
    /// In the order in which the runtime loads them.
    pub const ALL: [Self; 5] = [Self::Pe, Self::Act, Self::Pool, Self::Dve, Self::Sp];

    /// Its key in `def.json`.
    pub fn key(self) -> &'static str {
        ["pe", "act", "pool", "dve", "sp"][self as usize]
    }

    /// The stem that the compiler gives its files.
    pub fn file_stem(self) -> &'static str {
        ["PE", "Activation", "Pool", "DVE", "SP"][self as usize]
    }

    /// Reads a key or a file stem, in any case.
    pub fn from_name(name: &str) -> Option<Self> {
        let is = |known: &str| known.eq_ignore_ascii_case(name);
        Self::ALL.into_iter().find(|engine| is(engine.key()) || is(engine.file_stem()))
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.key())
    }
}
