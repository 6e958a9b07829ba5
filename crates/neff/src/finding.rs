//! Everything that can be wrong with a NEFF.

use std::fmt;

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Worth knowing.
    Note,
    /// It may fail, depending on the runtime.
    Warning,
    /// It will not load, or will not run correctly.
    Error,
}

/// `NRT_INVALID`.
const INVALID: Option<u32> = Some(2);
/// `NRT_UNSUPPORTED_NEFF_VERSION`.
const UNSUPPORTED: Option<u32> = Some(10);

macro_rules! codes {
    ($($variant:ident $name:literal $severity:ident $status:ident $meaning:literal $advice:literal;)*) => {
        /// The kind of a finding.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = $meaning] $variant,)*
        }

        impl Code {
            /// Every code, in the order of the checks.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The stable name.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The severity, unless an option relaxes it.
            pub fn severity(self) -> Severity {
                match self { $(Self::$variant => Severity::$severity,)* }
            }

            /// The status that the Neuron runtime returns for it, where that is known.
            pub fn status(self) -> Option<u32> {
                match self { $(Self::$variant => $status,)* }
            }

            /// What it means, in a sentence.
            pub fn meaning(self) -> &'static str {
                match self { $(Self::$variant => $meaning,)* }
            }

            /// What to do about it.
            pub fn advice(self) -> &'static str {
                match self { $(Self::$variant => $advice,)* }
            }
        }
    };
}

codes! {
    HeaderTruncated "neff.header-truncated" Error None
        "The file ends before any payload."
        "Copy or download the file again.";
    HeaderSize "neff.header-size" Error None
        "The header does not give its own size as 1024."
        "The header is damaged; copy the file again.";
    HeaderField "neff.header-field" Error None
        "A value to be written does not fit its header field."
        "Shorten it.";
    Version "neff.version" Error UNSUPPORTED
        "The NEFF major version is above 2."
        "Use a newer runtime, or recompile with an older compiler.";
    FeatureUnknown "neff.feature-unknown" Warning None
        "A feature bit above 26 is set, which runtime 2.31 refuses and later ones may accept."
        "Check with --runtime-features and the mask from your runtime's log.";
    FeatureUnsupported "neff.feature-unsupported" Error UNSUPPORTED
        "The file uses a feature that the given runtime lacks."
        "Upgrade the runtime (aws-neuronx-runtime-lib), or recompile with the compiler of its release.";
    Truncated "neff.truncated" Error INVALID
        "The file is shorter than its header says."
        "Copy or download the file again; in a cache, delete the module so that it is recompiled.";
    PackageVersion "neff.package-version" Error UNSUPPORTED
        "The package version is neither 1 nor 2."
        "Use a newer runtime, or copy the file again if the header is damaged.";
    Hash "neff.hash" Error INVALID
        "The payload does not have the hash in the header."
        "The file changed after it was written: copy it again, or delete the cached module.";
    TrailingData "neff.trailing-data" Warning None
        "Bytes follow the payload or its gzip stream. The runtime ignores them."
        "Check that two files were not joined.";
    Archive "neff.archive" Error None
        "The payload is not a readable gzip or tar archive."
        "If the hash holds, the producer wrote a bad archive: build the file again.";
    MemberPath "neff.member-path" Error None
        "A member's name is not a plain relative path."
        "Do not unpack this file with other tools; build it again from a folder.";
    MemberLink "neff.member-link" Error None
        "A member is a link, a device or a sparse file."
        "Replace it with a regular file and pack again.";
    MemberDuplicate "neff.member-duplicate" Error None
        "Two members have one name."
        "Pack again with only the one that you mean.";
    LimitMembers "limit.members" Error None
        "An archive has more members than the limit."
        "If you trust the file, raise --max-members.";
    LimitManifest "limit.manifest-size" Error None
        "The JSON manifests are larger than the limit."
        "If you trust the file, raise --max-manifest-size.";
    LimitExpansion "limit.expansion" Error None
        "Compressed data expands by more than the limit."
        "If you trust the file, raise --max-expansion.";
    MemberMissing "neff.member-missing" Error None
        "A manifest names a member that the archive lacks."
        "Add the member or correct the name; names are relative to the subgraph's folder.";
    Json "neff.json" Error None
        "A manifest is not JSON, or a key has the wrong type."
        "Correct the manifest at the place given.";
    Graph "neff.graph" Error None
        "neff.json lacks a required key, or leads to no subgraph."
        "Recompile, or restore neff.json and the kelf file.";
}

/// Where a finding is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The archive member; `None` for the header or the payload as a whole.
    pub member: Option<String>,
    /// A path into the member's JSON, such as `var.x.size`.
    pub json_path: Option<String>,
    /// A byte offset in the member, or else in the file.
    pub offset: Option<u64>,
}

/// One thing that is wrong with a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind.
    pub code: Code,
    /// How much it matters.
    pub severity: Severity,
    /// Where it is.
    pub place: Place,
    /// What was found and what was expected. It quotes the file, so escape it for display.
    pub message: String,
}

impl Code {
    pub(crate) fn found(self, message: impl Into<String>) -> Finding {
        let (severity, place) = (self.severity(), Place::default());
        Finding { code: self, severity, place, message: message.into() }
    }
}

impl Finding {
    /// Whether it stops a load.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub(crate) fn in_member(mut self, member: &str) -> Self {
        self.place.member = Some(member.into());
        self
    }

    pub(crate) fn at_key(mut self, member: &str, json_path: impl Into<String>) -> Self {
        self.place.json_path = Some(json_path.into());
        self.in_member(member)
    }

    pub(crate) fn at_offset(mut self, offset: u64) -> Self {
        self.place.offset = Some(offset);
        self
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for part in self.place.member.iter().chain(&self.place.json_path) {
            write!(f, "{part}: ")?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Finding {}
