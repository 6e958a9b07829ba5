//! An Ethos-U model: an NPU1 blob, or the compiler's output that one is made from.

mod blob;
mod checksum;
mod read;
mod vela;
pub mod write;

pub use blob::{BlobModel, role_code};
pub use checksum::checksum;
use ethosu::graph::{Bytes, Graph};
use ethosu::{Accelerator, Target};

use crate::finding::code;
use crate::open::source::Opened;
use crate::{Error, Finding, Format, Verdict};

pub struct EthosModel {
    pub path: String,
    pub format: Format,
    /// The streams and the weights of the graphs are slices of this, except in an `.npz`.
    pub file: Bytes,
    /// Every step of the model.
    pub graph: Graph,
    /// The model as a blob holds it, or would. If none can, `findings` say why.
    pub blob: Option<BlobModel>,
    /// The arena that the compiler planned for an interpreter.
    pub planned_arena_bytes: u64,
    /// Whether a loader would refuse the file. If so, its graph is only what the file claims.
    pub is_damaged: bool,
    pub findings: Vec<Finding>,
}

impl EthosModel {
    pub fn read(file: &mut Opened<'_>) -> Result<Self, Error> {
        Self::parse(file.read_all()?.into(), &file.path)
    }

    pub fn parse(file: Bytes, path: &str) -> Result<Self, Error> {
        let (format, parse): (_, fn(_, _) -> _) = match file.starts_with(&npu1::MAGIC) {
            true => (Format::Npu1, blob::parse),
            false => (Format::Vela, vela::parse),
        };
        parse(file, path).map_err(|error: Error| error.about(path, format))
    }

    /// For work that a damaged file must not pass through.
    pub fn sound(self) -> Result<Self, Error> {
        if self.is_damaged { Err(self.refusal()) } else { Ok(self) }
    }

    /// The graph that the device would run: a blob's if there can be one.
    pub fn device_graph(&self) -> &Graph {
        self.blob.as_ref().map_or(&self.graph, |blob| &blob.graph)
    }

    /// For a blob with no manifest, the U55 or U65 of the header's MAC count, or a U55-256.
    pub fn likely_npu(&self) -> Option<Accelerator> {
        self.graph.npu.or_else(|| {
            let macs = self.blob.as_ref().filter(|blob| !blob.has_manifest())?.accel;
            let fitting = Target::ALL.into_iter().filter(|target| target.macs == macs);
            fitting.chain([Target::U55_256]).find_map(Target::accelerator)
        })
    }

    /// Its findings, less the one that only asks for leave to use the CPU.
    pub fn findings_with_cpu(&self) -> Vec<Finding> {
        let matters = |finding: &&Finding| finding.code != code::VELA_CPU_OPERATORS.code;
        self.findings.iter().filter(matters).cloned().collect()
    }

    /// The RAM that it needs. If it cannot become a blob, the arena of an interpreter.
    pub fn arena_bytes(&self) -> u64 {
        self.blob.as_ref().map_or(self.planned_arena_bytes, |blob| blob.graph.arena_bytes())
    }

    /// The bytes of SRAM and of DRAM that it needs. With all of its arena in SRAM, no DRAM.
    pub fn ram_bytes(&self) -> (u64, u64) {
        match (self.device_graph().fast_scratch_bytes(), &self.blob) {
            (None, _) => (self.arena_bytes(), 0),
            (Some(fast), Some(_)) => (fast, self.arena_bytes() - fast),
            // An interpreter is given the fast scratch apart from its arena.
            (Some(fast), None) => (fast, self.arena_bytes()),
        }
    }

    /// The model as a sound blob, with a manifest that can be read or with none.
    pub fn require_blob(&self) -> Result<&BlobModel, Error> {
        let blob = self.blob.as_ref().filter(|_| !self.is_damaged).ok_or_else(|| self.refusal())?;
        match blob.manifest_fault {
            Some(fault) => Err(Error::from(fault).about(&self.path, self.format)),
            None => Ok(blob),
        }
    }

    pub fn verdict(&self, findings: Vec<Finding>) -> Verdict {
        let cpu_operators = Some(self.graph.cpu_operators())
            .filter(|it| self.format == Format::Vela || !it.is_empty());
        Verdict { cpu_operators, ..Verdict::new(&self.path, self.format, findings) }
    }

    pub fn refusal(&self) -> Error {
        self.verdict(self.findings.clone()).into()
    }
}
