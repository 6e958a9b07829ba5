//! The rows on files that the benchmark makes.

use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

use super::{ANALYSES, Bench, workload};

/// The unpacked size of W and of J.
const MEGABYTES: u64 = 256;
/// What the runtime does, with the libraries that it uses.
const HASH_AND_LIST: &str = "md5sum X.neff && tail -c +1025 X.neff | bsdtar t";
/// `X.gz` is the NEFF without its header, since rapidgzip must seek.
const FASTEST_VERIFY: &str = "md5sum X.neff & rapidgzip -d -c --verify X.gz | tar t && wait";
const FASTEST_UNPACK: &str = "mkdir out && rapidgzip -d -c --verify X.gz | tar x -C out";
const FASTEST_PACK: &str = "tar c -C X . | igzip -1 -T $(nproc) > out.tgz && md5sum out.tgz";
/// Each job's name, npukit's arguments and the peer's shell line. `X` stands for the workload.
const NEFF_JOBS: [(&str, &str, &str); 11] = [
    ("verify --hash-only", "verify --hash-only X.neff", "md5sum X.neff"),
    ("verify --container-only", "verify --container-only X.neff", HASH_AND_LIST),
    ("verify --load-only", "verify --load-only X.neff", HASH_AND_LIST),
    // J's instructions are random, so it would hang.
    (
        "verify, with the proof",
        "verify --allow neff.deadlock X.neff",
        "npukit verify --load-only X.neff",
    ),
    ("unpack", "unpack X.neff -o out", "mkdir out && tail -c +1025 X.neff | tar xz -C out"),
    ("pack", "pack X -o out.neff", "tar c -C X . | pigz -1 > out.tgz && md5sum out.tgz"),
    ("verify --load-only, fastest peer", "verify --load-only X.neff", FASTEST_VERIFY),
    ("unpack, fastest peer", "unpack X.neff -o out", FASTEST_UNPACK),
    ("pack, fastest peer", "pack X -o out.neff", FASTEST_PACK),
    ("strip", "strip X.neff -o out.neff", ""),
    ("extract", "extract X.neff -o out", ""),
];

/// Fills a folder with about so many bytes of members.
type Make = fn(&Shell, &Path, u64) -> Result<()>;

impl Bench<'_> {
    /// Makes a workload's folder and NEFF unless they are there, and returns the folder's name.
    fn workload(&self, folder: &Path, name: &str, make: Make, megabytes: u64) -> Result<String> {
        let name = format!("{name}{megabytes}");
        if folder.join(format!("{name}.neff")).exists() {
            return Ok(name);
        }
        make(self.shell, &folder.join(&name), megabytes * 1_000_000)?;
        // Compressed as the compiler does it, by zlib at level 1, and not by npukit.
        self.time(folder, &format!("tar c --sort=name -C {name} . | pigz -1 > body"))?;
        let body = folder.join("body");
        let mut header = [0; 1024];
        let lengths = [2, 1024, body.metadata()?.len(), 1];
        header[..32].copy_from_slice(lengths.map(u64::to_le_bytes).as_flattened());
        let digest = cmd!(self.shell, "md5sum {body}").read()?;
        header[172..188].copy_from_slice(&u128::from_str_radix(&digest[..32], 16)?.to_be_bytes());
        self.shell.write_file(folder.join("header"), header)?;
        self.time(
            folder,
            &format!(
                "cat header body > all && rm header && mv body {name}.gz && mv all {name}.neff"
            ),
        )?;
        Ok(name)
    }

    pub fn neff(&self, folder: &Path, name: &str, make: Make) -> Result<()> {
        let jobs = NEFF_JOBS.into_iter().filter(|job| self.wants(&format!("{} {name}", job.0)));
        if jobs.clone().next().is_none() {
            return Ok(());
        }
        let small = self.workload(folder, name, make, MEGABYTES)?;
        for (job, ours, peer) in jobs {
            let (ours, peer) = match self.options.growth {
                true => {
                    let large = self.workload(folder, name, make, 10 * MEGABYTES)?;
                    (ours.replace('X', &large), format!("npukit {ours}"))
                }
                false => (ours.replace('X', &small), peer.into()),
            };
            self.row(folder, &format!("{job} {name}"), &ours, &peer.replace('X', &small))?;
        }
        if self.wants(&format!("pack {name}")) && !self.options.growth {
            self.time(folder, &format!("npukit pack {small} -o out.neff"))?;
            let size = |name| folder.join(format!("{name}.neff")).metadata().map(|file| file.len());
            println!(
                "| pack {name}, size | {:.2} | | | |",
                size("out")? as f64 / size(&small)? as f64
            );
        }
        Ok(())
    }

    pub fn analyses(&self, folder: &Path) -> Result<()> {
        const ROUNDS: u32 = 10_000;
        let file = |rounds| {
            let name = format!("S{rounds}.neff");
            if !folder.join(&name).exists() {
                workload::softmaxes(self.shell, &folder.join("S"), rounds)?;
                self.time(folder, &format!("npukit pack S -o {name}"))?;
            }
            anyhow::Ok(name)
        };
        for job in ANALYSES.into_iter().filter(|job| self.wants(&format!("{job} S"))) {
            let usual = file(ROUNDS)?;
            let (ours, peer) = match self.options.growth {
                true => (file(10 * ROUNDS)?, format!("npukit {job} {usual}")),
                false => (usual.clone(), format!("npukit disasm {usual} > /dev/null")),
            };
            self.row(folder, &format!("{job} S"), &format!("{job} {ours}"), &peer)?;
        }
        Ok(())
    }

    /// A C file of 64 MB: the example, with enough after it in its array.
    pub fn source_code(&self, folder: &Path) -> Result<()> {
        const NAME: &str = "info, C source";
        if !self.wants(NAME) {
            return Ok(());
        }
        let mut model = self.shell.read_binary_file("examples/shapes/shapes_vela.tflite")?;
        let mut random = fastrand::Rng::with_seed(5);
        // `xxd -i` spends 74 characters on 12 bytes.
        model.resize_with(64_000_000 / 74 * 12, || random.u8(..));
        self.shell.write_file(folder.join("model"), model)?;
        self.time(folder, "xxd -i model model.c")?;
        self.row(folder, NAME, "info model.c", "xxd -r -p model.c > /dev/null")
    }
}
