use std::fmt;

/// The chip generation that a NEFF is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// Inferentia1.
    Inf1,
    /// NeuronCore v2: Trn1 and Inf2.
    Sunda,
    /// NeuronCore v3: Trn2.
    Cayman,
    /// NeuronCore v4: Trn3.
    Mariana,
    /// `*`: whichever device loads it.
    Any,
}

impl Target {
    /// Reads a kelf file's `target` as the runtime does. Inf1 files have no such key.
    pub fn from_kelf(target: Option<&str>) -> Option<Self> {
        match target {
            None => Some(Self::Inf1),
            Some("" | "sunda" | "v2") => Some(Self::Sunda),
            Some("cayman" | "v3") => Some(Self::Cayman),
            Some("mariana" | "v4") => Some(Self::Mariana),
            Some("*") => Some(Self::Any),
            Some(_) => None,
        }
    }

    /// Reads a device as people name it: `cayman`, `v3`, `Trn2` or `ml.trn2.48xlarge`.
    pub fn from_device(name: &str) -> Option<Self> {
        let name = name.trim().to_ascii_lowercase();
        match name.strip_prefix("ml.").unwrap_or(&name).split('.').next()? {
            "inf1" | "inferentia" | "inferentia1" | "tonga" | "v1" => Some(Self::Inf1),
            "sunda" | "v2" | "inf2" | "inferentia2" | "trn1" | "trn1n" | "trainium"
            | "trainium1" => Some(Self::Sunda),
            "cayman" | "v3" | "trn2" | "trn2n" | "trn2u" | "trainium2" => Some(Self::Cayman),
            "mariana" | "v4" | "trn3" | "trn3u" | "trn3pre" | "trainium3" => Some(Self::Mariana),
            _ => None,
        }
    }

    /// `inf1`, `sunda`, `cayman`, `mariana` or `*`.
    pub fn name(self) -> &'static str {
        let (name, _) = self.names();
        name
    }

    /// The instance families that have this chip.
    pub fn instances(self) -> &'static str {
        let (_, instances) = self.names();
        instances
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Inf1 => ("inf1", "Inf1"),
            Self::Sunda => ("sunda", "Trn1, Inf2"),
            Self::Cayman => ("cayman", "Trn2"),
            Self::Mariana => ("mariana", "Trn3"),
            Self::Any => ("*", "any device"),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name(), self.instances())
    }
}
