//! Times each job in turn with its peer, and prints the median ratio.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::{tools, viewer, workload};

/// The unpacked size of W and of J.
const MEGABYTES: u64 = 256;
/// What the runtime does, with the libraries that it uses.
const HASH_AND_LIST: &str = "md5sum X.neff && tail -c +1025 X.neff | bsdtar t";
/// `X.gz` is the NEFF without its header, since rapidgzip must seek.
const FASTEST_VERIFY: &str = "md5sum X.neff & rapidgzip -d -c --verify X.gz | tar t && wait";
const FASTEST_UNPACK: &str = "mkdir out && rapidgzip -d -c --verify X.gz | tar x -C out";
const FASTEST_PACK: &str = "tar c -C X . | igzip -1 -T $(nproc) > out.tgz && md5sum out.tgz";
/// Each job's name, npukit's arguments and the peer's shell line. `X` stands for the workload.
const NEFF_JOBS: [(&str, &str, &str); 10] = [
    ("verify --hash-only", "verify --hash-only X.neff", "md5sum X.neff"),
    ("verify --container-only", "verify --container-only X.neff", HASH_AND_LIST),
    ("verify", "verify X.neff", HASH_AND_LIST),
    ("unpack", "unpack X.neff -o out", "mkdir out && tail -c +1025 X.neff | tar xz -C out"),
    ("pack", "pack X -o out.neff", "tar c -C X . | pigz -1 > out.tgz && md5sum out.tgz"),
    ("verify, fastest peer", "verify X.neff", FASTEST_VERIFY),
    ("unpack, fastest peer", "unpack X.neff -o out", FASTEST_UNPACK),
    ("pack, fastest peer", "pack X -o out.neff", FASTEST_PACK),
    ("strip", "strip X.neff -o out.neff", ""),
    ("extract", "extract X.neff -o out", ""),
];

/// The jobs whose peer is `disasm`.
const ANALYSES: [&str; 2] = ["verify --prove", "profile"];

/// Fills a folder with about so many bytes of members.
type Make = fn(&Shell, &Path, u64) -> Result<()>;

#[derive(clap::Args)]
pub struct Options {
    /// Timed runs of each job and of its peer
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// Only the rows whose names have this text
    #[arg(long, default_value = "")]
    only: String,
    /// Time each job on a NEFF ten times the size, with itself on the usual one as its peer
    #[arg(long)]
    growth: bool,
}

struct Bench<'a> {
    shell: &'a Shell,
    options: Options,
}

pub fn run(shell: &Shell, options: Options) -> Result<()> {
    let npukit = tools::npukit(shell)?;
    tools::enter_python(shell)?;
    // The environment may have an `npukit` of its own.
    tools::prepend_path(shell, npukit.parent().context("no folder")?.into())?;
    for (program, package) in [
        ("bsdtar", "libarchive-tools"),
        ("igzip", "isal"),
        ("pigz", "pigz"),
        ("time", "time"),
        ("xxd", "xxd"),
    ] {
        tools::require(shell, program, package)?;
    }
    let bench = Bench { shell, options };
    let folder = shell.create_dir(tools::target(shell, "bench")?)?;
    println!("| Job | Ratio | npukit, s | Peer, s | Peak, MiB |\n|---|---:|---:|---:|---:|");
    bench.neff(&folder, "W", workload::weights)?;
    bench.neff(&folder, "J", workload::instructions)?;
    bench.analyses(&folder)?;
    if bench.options.growth {
        return Ok(());
    }
    bench.source_code(&folder)?;
    if bench.wants("checksum") {
        let times =
            cmd!(shell, "cargo bench --quiet --package npukit-cli --bench checksum").read()?;
        let times = times.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
        println!(
            "| NPU1 checksum | {:.2} | {:.4} | {:.4} | |",
            times[0] / times[1],
            times[0],
            times[1]
        );
    }
    match shell.var_os("NPUKIT_CORPUS").map(PathBuf::from) {
        Some(corpus) => bench.real_files(&folder, &corpus.canonicalize()?),
        None => {
            println!("Set NPUKIT_CORPUS for the rows that need real files.");
            Ok(())
        }
    }
}

impl Bench<'_> {
    fn wants(&self, name: &str) -> bool {
        name.contains(&self.options.only)
    }

    /// Makes a workload's folder and NEFF unless they are there, and returns the folder's name.
    fn workload(&self, folder: &Path, name: &str, make: Make, megabytes: u64) -> Result<String> {
        let name = format!("{name}{megabytes}");
        if folder.join(format!("{name}.neff")).exists() {
            return Ok(name);
        }
        make(self.shell, &folder.join(&name), megabytes * 1_000_000)?;
        // Compressed as the compiler does it, by zlib at level 1, and not by npukit.
        self.time(folder, &format!("tar c --sort=name -C {name} . | pigz -1 > body"))?;
        let (body, mut header) = (folder.join("body"), [0; 1024]);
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

    fn neff(&self, folder: &Path, name: &str, make: Make) -> Result<()> {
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

    fn analyses(&self, folder: &Path) -> Result<()> {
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

    /// Two whole YOLOX networks, against the corpus's NumPy evaluator of their graphs.
    fn real_networks(&self, folder: &Path, corpus: &Path) -> Result<()> {
        let evaluator = corpus.join("../tools/hlo_reference.py").display().to_string();
        for (case, flag) in [("36", ""), ("37", "--bf16-convolutions")] {
            let stem = corpus.join("neff/xla").join(case).display().to_string();
            let (name, neff) = (format!("run xla/{case}"), format!("'{stem}.neff'"));
            let peer = format!("python '{evaluator}' {neff} '{stem}.hlo.pb' arrays{case} {flag}");
            if self.wants(&name) {
                self.time(folder, &peer)?;
            }
            let ours = format!("run {neff} -i arrays{case} --expect arrays{case} --tolerance 0.05");
            self.row(folder, &name, &ours, &peer)?;
            for job in ANALYSES {
                let listing = format!("npukit disasm {neff} > /dev/null");
                self.row(folder, &format!("{job} xla/{case}"), &format!("{job} {neff}"), &listing)?;
            }
        }
        Ok(())
    }

    /// From choosing the largest NEFF in a page that has just loaded, until every view is there.
    fn viewer(&self, folder: &Path, corpus: &Path) -> Result<()> {
        const NAME: &str = "viewer";
        if !self.wants(NAME) {
            return Ok(());
        }
        let (shell, page) = (self.shell, viewer::build(self.shell)?);
        viewer::install_packages(shell)?;
        let neffs = shell.read_dir(corpus.join("neff"))?.into_iter();
        let neffs = neffs.filter(|path| path.extension() == Some("neff".as_ref()));
        let neff = neffs.max_by_key(|path| path.metadata().map_or(0, |file| file.len()));
        let (neff, script) =
            (&neff.context("no NEFF")?, format!("{}/tests/open.js", viewer::FOLDER));
        let round = |_| {
            let own = cmd!(shell, "node {script} {neff}").env("PAGE", &page).read()?.parse()?;
            Ok((
                own,
                self.time(folder, &format!("npukit report '{}' -o out.html", neff.display()))?,
            ))
        };
        let (own, peer) = median((0..self.options.rounds).map(round).collect::<Result<_>>()?)?;
        println!("| {NAME} | {:.2} | {own:.2} | {peer:.2} | |", own / peer);
        Ok(())
    }

    /// A C file of 64 MB: the example, with enough after it in its array.
    fn source_code(&self, folder: &Path) -> Result<()> {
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

    fn real_files(&self, folder: &Path, corpus: &Path) -> Result<()> {
        const U85_ROW: &str = "run for a U85";
        self.real_networks(folder, corpus)?;
        self.viewer(folder, corpus)?;
        let peers =
            format!("python '{}'", self.shell.current_dir().join("tools/bench_peers.py").display());
        let files = self.shell.read_dir(corpus.join("neff"))?.into_iter();
        let neffs: Vec<_> = files
            .filter(|path| {
                path.extension() == Some("neff".as_ref())
                    && path.metadata().is_ok_and(|file| file.len() > 1024)
            })
            .collect();
        let copies = self.shell.create_dir(folder.join("copies"))?;
        for (index, neff) in neffs.iter().cycle().take(1000).enumerate() {
            self.shell.write_file(
                copies.join(format!("{index}.neff")),
                self.shell.read_binary_file(neff)?,
            )?;
        }
        self.row(folder, "verify 1,000 files", "verify copies", &format!("{peers} verify copies"))?;

        self.images(folder, "images.npy", [200, 1, 96, 96, 3])?;
        let models = corpus.join("ethos-u").display().to_string();
        let (ours, peer) = (
            format!("run '{models}/compiled/u55-256/vww_vela.tflite' -i images.npy"),
            format!("{peers} run '{models}/models/vww.tflite' images.npy scores.npy"),
        );
        self.row(folder, "run 200 images", &format!("{ours} -o out"), &peer)?;
        if self.wants("run 200 images") {
            self.time(folder, &format!("npukit {ours} --expect scores.npy"))?;
        }
        if self.wants(U85_ROW) {
            let flags = "--accelerator-config ethos-u85-256 --output-dir u85";
            self.time(folder, &format!("vela '{models}/models/vww.tflite' {flags}"))?;
        }
        let yolo = format!("'{models}/mixed/himax_yolo11n_matmul_vela.tflite'");
        self.row(
            folder,
            "profile YOLO11n",
            &format!("profile {yolo}"),
            &format!("npukit disasm {yolo} > /dev/null"),
        )?;
        let u85 = "run u85/vww_vela.tflite -i images.npy -o out";
        self.row(folder, U85_ROW, u85, &format!("npukit {ours} -o out"))?;
        self.inference(folder, &models, &peers)
    }

    /// The simulator on a compiled model, against an inference engine on its source.
    fn inference(&self, folder: &Path, models: &str, peers: &str) -> Result<()> {
        let maker = self.shell.current_dir().join("tools/make_detector.py").display().to_string();
        let jobs = [
            ("vww", [1000, 1, 96, 96, 3], format!("cp -f '{models}/models/vww.tflite'")),
            ("detector", [40, 1, 256, 480, 3], format!("python '{maker}'")),
        ];
        for (model, shape, make) in jobs {
            let name = format!("run {model}, fastest peer");
            if !self.wants(&name) {
                continue;
            }
            self.images(folder, "batch.npy", shape)?;
            let flags = "--accelerator-config ethos-u55-256 --output-dir .";
            self.time(folder, &format!("{make} ./{model}.tflite && vela {model}.tflite {flags}"))?;
            let ours = format!("run {model}_vela.tflite -i batch.npy -o out");
            self.row(
                folder,
                &name,
                &ours,
                &format!("{peers} infer {model}.tflite batch.npy out.npz"),
            )?;
        }
        Ok(())
    }

    fn images(&self, folder: &Path, name: &str, shape: [u64; 5]) -> Result<()> {
        let mut images = vec![0; shape.iter().product::<u64>() as usize];
        fastrand::Rng::with_seed(3).fill(&mut images);
        let file = [npy::header_bytes("|i1", &shape), images].concat();
        Ok(self.shell.write_file(folder.join(name), file)?)
    }

    fn row(&self, folder: &Path, name: &str, ours: &str, peer: &str) -> Result<()> {
        if !self.wants(name) {
            return Ok(());
        }
        let has_peer = !peer.is_empty();
        let (mut rounds, mut peak) = (Vec::new(), 0.0_f64);
        for _ in 0..if has_peer { self.options.rounds } else { 1 } {
            let own = self.time(folder, &format!("env time -f %M -o peak npukit {ours}"))?;
            peak = peak
                .max(self.shell.read_file(folder.join("peak"))?.trim().parse::<f64>()? / 1024.0);
            rounds.push((own, if has_peer { self.time(folder, peer)? } else { 1.0 }));
        }
        let (own, other) = median(rounds)?;
        let [ratio, other] = [own / other, other]
            .map(|value| if has_peer { format!("{value:.2}") } else { String::new() });
        println!("| {name} | {ratio} | {own:.2} | {other} | {peak:.0} |");
        Ok(())
    }

    /// The seconds that a shell line takes, once earlier output has been removed.
    fn time(&self, folder: &Path, line: &str) -> Result<f64> {
        let _inside = self.shell.push_dir(folder);
        ["out", "out.neff", "out.npz", "out.tgz"]
            .iter()
            .try_for_each(|name| self.shell.remove_path(name))?;
        // Or this line would pay for writing back what the one before it wrote.
        cmd!(self.shell, "sync").quiet().run()?;
        let start = Instant::now();
        let output = cmd!(self.shell, "sh -c {line}").ignore_status().output()?;
        ensure!(
            output.status.success(),
            "`{line}` failed: {}",
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
        );
        Ok(start.elapsed().as_secs_f64())
    }
}

/// Of pairs of times, the one with the middle ratio.
fn median(mut rounds: Vec<(f64, f64)>) -> Result<(f64, f64)> {
    rounds.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
    rounds.get(rounds.len() / 2).copied().context("no rounds")
}
