//! Faults planted in the waits and BLOCKDEPs of Vela's streams.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use ethosu::command::{self, Opcode};
use ethosu::stream::hazard::{self, Hazard, Remedy};
use ethosu::{Accelerator, Target};

fn streams(path: &Path) -> Vec<(Vec<u8>, Accelerator)> {
    let graph = ethosu::import::tflite(&fs::read(path).unwrap().into()).unwrap().graph;
    graph.parts().map(|part| (part.stream.to_vec(), graph.npu.unwrap())).collect()
}

fn compiled_models(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let models = |path: PathBuf| match path.is_dir() {
        true => compiled_models(&path),
        false => {
            Vec::from_iter(Some(path).filter(|it| it.to_string_lossy().ends_with("_vela.tflite")))
        }
    };
    paths.flat_map(models).collect()
}

/// The hazards once each command of a kind in turn has `parameter`.
fn with_each(
    stream: &[u8],
    npu: Accelerator,
    opcodes: &[Opcode],
    parameter: u16,
) -> Vec<Vec<Hazard>> {
    let commands = command::commands(stream).flatten();
    let chosen = commands.filter(|it| {
        opcodes.iter().any(|opcode| opcode.code() == it.code) && it.parameter != parameter
    });
    let patched = |command: command::Command| {
        let mut stream = stream.to_vec();
        stream[command.offset + 2..][..2].copy_from_slice(&parameter.to_le_bytes());
        hazard::find(&stream, npu).hazards
    };
    chosen.map(patched).collect()
}

/// A wait that leaves 15 unfinished is no wait.
fn without_each_wait(stream: &[u8], npu: Accelerator) -> Vec<Vec<Hazard>> {
    with_each(stream, npu, &[Opcode::DmaWait, Opcode::KernelWait], 15)
}

fn own_models() -> Vec<(Vec<u8>, Accelerator)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let folders = ["examples/shapes", "crates/npukit-cli/tests/models/u85"];
    folders
        .iter()
        .flat_map(|it| compiled_models(&root.join(it)))
        .flat_map(|it| streams(&it))
        .collect()
}

#[test]
fn each_wait_of_the_example_is_needed_and_is_what_the_finding_asks_for() {
    let (stream, npu) = &own_models()[0];
    let commands = command::commands(stream).flatten();
    let waits =
        commands.filter(|it| matches!(it.opcode(), Some(Opcode::DmaWait | Opcode::KernelWait)));
    let found = without_each_wait(stream, *npu);
    assert!(hazard::find(stream, *npu).hazards.is_empty() && found.len() > 3);
    for (wait, hazards) in waits.zip(found) {
        let name = if wait.opcode() == Some(Opcode::DmaWait) { "DMA_WAIT" } else { "KERNEL_WAIT" };
        assert!(
            hazards[0].to_string().ends_with(&format!("needs {name} {} before it", wait.parameter))
        );
        assert!(hazards[0].earlier.offset < wait.offset && wait.offset < hazards[0].later.offset);
    }
}

#[test]
fn a_blockdep_that_is_too_large_is_found_on_each_product() {
    for (is_u85, largest) in [(false, 3), (true, 7)] {
        let models =
            own_models().into_iter().filter(|(_, npu)| npu.to_string().contains("u85") == is_u85);
        let found =
            models.flat_map(|(stream, npu)| with_each(&stream, npu, &[Opcode::Blockdep], largest));
        let remedies = Vec::from_iter(found.flatten().map(|hazard| hazard.remedy));
        assert!(remedies.len() > 3);
        assert!(
            remedies
                .iter()
                .all(|it| matches!(it, &Remedy::BlockDependency(most) if most < largest.into()))
        );
    }
}

/// Each command is its name, its parameter and its payload.
fn hazards(target: &str, commands: &[&[(&str, u16, u32)]]) -> Vec<String> {
    let words = commands.concat().into_iter().flat_map(|(name, parameter, payload)| {
        let code = Opcode::ALL.iter().find(|it| it.name().ends_with(name)).unwrap().code();
        [u32::from(parameter) << 16 | u32::from(code)]
            .into_iter()
            .chain((code & 0x4000 != 0).then_some(payload))
    });
    let npu = Target::from_name(target).unwrap().accelerator().unwrap();
    let stream = Vec::from_iter(words.flat_map(u32::to_le_bytes));
    assert!(ethosu::stream::operations(&stream, npu).all(|it| it.is_ok()));
    hazard::find(&stream, npu).hazards.iter().map(Hazard::to_string).collect()
}

/// Writes byte 64 of region 1 and byte 128, and none between them.
const STRIDED_POOL: &[(&str, u16, u32)] = &[
    ("SET_IFM_REGION", 2, 0),
    ("SET_OFM_REGION", 1, 0),
    ("SET_OFM_BASE0", 0, 64),
    ("SET_OFM_HEIGHT_M1", 1, 0),
    ("SET_OFM_HEIGHT0_M1", 1, 0),
    ("SET_OFM_STRIDE_Y", 0, 64),
    ("OP_POOL", 0, 0),
];

fn transfer(region: u16, start: u32, bytes: u32) -> [(&'static str, u16, u32); 4] {
    [("DST_REGION", region, 0), ("_DST", 0, start), ("_LEN", 0, bytes), ("OP_DMA_START", 0, 0)]
}

#[test]
fn bytes_are_compared_and_not_hulls() {
    assert!(hazards("u55-256", &[STRIDED_POOL, &transfer(1, 80, 48)]).is_empty());
    assert_eq!(
        hazards("u55-256", &[STRIDED_POOL, &transfer(1, 80, 49)]),
        ["operation 0 (pool_max at 0x20) writes as ofm and operation 1 (dma at 0x38) writes \
          region 1 [128..129); the second needs KERNEL_WAIT 0 before it"]
    );
}

#[test]
fn the_third_newest_kernel_is_done_with_no_wait() {
    let elsewhere: &[_] = &[("SET_OFM_BASE0", 0, 1024), ("OP_POOL", 0, 0)];
    assert!(
        hazards("u55-256", &[STRIDED_POOL, elsewhere, &transfer(1, 64, 1)])[0]
            .contains("KERNEL_WAIT 1")
    );
    assert!(
        hazards("u55-256", &[STRIDED_POOL, elsewhere, elsewhere, &transfer(1, 64, 1)]).is_empty()
    );
}

#[test]
fn a_small_u55_loses_its_tables_to_any_kernel_without_one() {
    let with_table: &[_] = &[("SET_ACTIVATION", 16, 0), ("OP_POOL", 0, 0)];
    let run = |target, table| {
        hazards(
            target,
            &[&transfer(0x103, table, 256), &[("OP_DMA_WAIT", 0, 0)], STRIDED_POOL, with_table],
        )
    };
    assert!(run("u55-64", 14 << 10)[0].ends_with("needs its table loaded again"));
    assert!(run("u55-128", 22 << 10).is_empty());
}

#[test]
fn real_streams_have_no_hazard_and_need_nearly_every_wait() {
    let Some(corpus) = std::env::var_os("NPUKIT_CORPUS") else {
        // Written past the test harness's capture, so that CI can see it.
        return std::io::stderr()
            .write_all(b"corpus test skipped: NPUKIT_CORPUS is not set\n")
            .unwrap();
    };
    let (mut waits, mut caught) = (0, 0);
    for path in compiled_models(&Path::new(&corpus).join("ethos-u")) {
        for (stream, npu) in streams(&path) {
            let report = hazard::find(&stream, npu);
            assert!(
                report.hazards.is_empty() && report.unchecked_from.is_none(),
                "{}",
                path.display()
            );
            // The time is the square of the length.
            let found =
                if stream.len() < 64 << 10 { without_each_wait(&stream, npu) } else { Vec::new() };
            waits += found.len();
            caught += found.iter().filter(|hazards| !hazards.is_empty()).count();
        }
    }
    println!("{caught} of {waits} deleted waits were caught");
    assert!(waits > 1000 && caught * 100 >= waits * 98);
}
