//! An Ethos-U model: an NPU1 blob, or a compiler's output that one is made from.

mod blob;
mod checksum;
mod payload;
mod ptd;
mod pte;
mod read;
mod vela;
pub mod write;

pub use blob::{BlobModel, role_code};
pub use checksum::checksum;
use ethosu::graph::{Bytes, Graph};
use ethosu::import::pte::Program;
use ethosu::{Accelerator, Target, stream};
pub use ptd::DataFile;

use crate::finding::code;
use crate::open::format::{self, Content};
use crate::open::setting::Setting;
use crate::open::source::Opened;
use crate::{Error, Finding, Format, Severity, Verdict};

/// Enough of a file to tell one Ethos-U format from another.
const MAGIC_BYTES: usize = 16;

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
    /// For a `.pte`, of which `graph` is one method.
    pub program: Option<Program>,
    /// The `.ptd` files that hold the rest of it.
    pub data_files: Vec<DataFile>,
}

impl EthosModel {
    fn new(
        path: &str,
        format: Format,
        file: Bytes,
        graph: Graph,
        blob: Option<BlobModel>,
        findings: Vec<Finding>,
    ) -> Self {
        let (path, planned_arena_bytes) = (path.into(), graph.arena_bytes());
        Self {
            path,
            format,
            file,
            graph,
            blob,
            planned_arena_bytes,
            is_damaged: false,
            findings,
            program: None,
            data_files: Vec::new(),
        }
    }

    pub fn read(file: &mut Opened<'_>) -> Result<Self, Error> {
        Self::parse_in(file.bytes()?, &file.path, &file.setting)
    }

    pub fn parse(file: Bytes, path: &str) -> Result<Self, Error> {
        Self::parse_in(file, path, &Setting::default())
    }

    fn parse_in(file: Bytes, path: &str, setting: &Setting) -> Result<Self, Error> {
        let (format, model) = match format::detect(&file[..file.len().min(MAGIC_BYTES)]) {
            Content::Model(format @ Format::Npu1) => (format, blob::parse(file, path)),
            Content::Model(format @ Format::Pte) => (format, pte::parse(file, path, setting)),
            Content::Model(format @ Format::Payload) => {
                (format, payload::parse(file, path, setting))
            }
            _ => (Format::Vela, vela::parse(file, path)),
        };
        model.map_err(|error| error.about(path, format))
    }

    /// For work that a damaged file must not pass through.
    pub fn sound(self) -> Result<Self, Error> {
        if self.is_damaged { Err(self.refusal()) } else { Ok(self) }
    }

    /// The graph that the device would run: a blob's if there can be one.
    pub fn device_graph(&self) -> &Graph {
        self.blob.as_ref().map_or(&self.graph, |blob| &blob.graph)
    }

    /// For a blob with no manifest: of the NPUs with the header's MAC count, the first that can
    /// decode its commands, or else just the first. With no such NPU, a U55-256.
    pub fn likely_npu(&self) -> Option<Accelerator> {
        if self.graph.npu.is_some() {
            return self.graph.npu;
        }
        let macs = self.blob.as_ref().filter(|blob| !blob.has_manifest())?.accel;
        let fitting = Target::ALL.into_iter().filter(|target| target.macs == macs);
        let fitting = Vec::from_iter(fitting.filter_map(Target::accelerator));
        let decodes = |npu: &&Accelerator| {
            let mut operations =
                self.graph.parts().flat_map(|part| stream::operations(&part.stream, **npu));
            operations.all(|operation| operation.is_ok())
        };
        let likely = fitting.iter().find(decodes).or(fitting.first());
        likely.copied().or(Target::U55_256.accelerator())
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
    /// For a `.pte`, in ExecuTorch's runtime.
    pub fn ram_bytes(&self) -> (u64, u64) {
        if let Some(memory) = self.program.as_ref().map(crate::ask::info::program::runner_memory) {
            let fast = self.graph.fast_scratch_bytes().map(|_| memory.fast_scratch_bytes);
            return fast.map_or((memory.total_bytes, 0), |fast| (fast, memory.total_bytes - fast));
        }
        match (self.device_graph().fast_scratch_bytes(), &self.blob) {
            (None, _) => (self.arena_bytes(), 0),
            (Some(fast), Some(_)) => (fast, self.arena_bytes() - fast),
            // An interpreter is given the fast scratch apart from its arena.
            (Some(fast), None) => (fast, self.arena_bytes()),
        }
    }

    /// The model as a sound blob, with a manifest that can be read or with none.
    pub fn require_blob(&self) -> Result<&BlobModel, Error> {
        let is_usable = !self.is_damaged && !self.findings.iter().any(is_obstacle);
        let blob = self.blob.as_ref().filter(|_| is_usable).ok_or_else(|| self.refusal())?;
        match blob.manifest_fault {
            Some(fault) => Err(Error::from(fault).about(&self.path, self.format)),
            None => Ok(blob),
        }
    }

    pub fn verdict(&self, findings: Vec<Finding>) -> Verdict {
        let cpu_operators = Some(self.graph.cpu_operators())
            .filter(|it| matches!(self.format, Format::Vela | Format::Pte) || !it.is_empty());
        Verdict { cpu_operators, ..Verdict::new(&self.path, self.format, findings) }
    }

    pub fn refusal(&self) -> Error {
        let mut findings = self.findings.clone();
        findings
            .iter_mut()
            .filter(|it| is_obstacle(it))
            .for_each(|it| it.severity = Severity::Error);
        self.verdict(findings).into()
    }
}

/// Whether it is no fault of the file, and yet keeps it from being run or packed.
fn is_obstacle(finding: &Finding) -> bool {
    let obstacles = [code::PAYLOAD_ALONE, code::PTE_CONTROL_FLOW, code::PTE_STATE];
    obstacles.into_iter().any(|obstacle| finding.is(obstacle))
}
