//! Faults planted in Vela's streams, above all in their waits and BLOCKDEPs.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use ethosu::command::{self, Command, Opcode};
use ethosu::stream::hazard::{self, Hazard, Remedy};
use ethosu::stream::miscompiled::{self, Mistake};
use ethosu::{Accelerator, Target};

fn streams(path: &Path) -> Vec<(Vec<u8>, Accelerator)> {
    let graph = ethosu::import::tflite(&fs::read(path).unwrap().into()).unwrap().graph;
    graph.parts().map(|part| (part.stream.to_vec(), graph.npu.unwrap())).collect()
}

fn compiled_models(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let models = |path: PathBuf| match path.is_dir() {
        true => compiled_models(&path),
        false => Vec::from_iter(
            Some(path).filter(|path| path.to_string_lossy().ends_with("_vela.tflite")),
        ),
    };
    paths.flat_map(models).collect()
}

/// The hazards once each command of a kind in turn has `parameter`.
fn with_each(
    stream: &[u8],
    npu: Accelerator,
    opcodes: &[Opcode],
    parameter: u16,
) -> Vec<(Command, Vec<Hazard>)> {
    let commands = command::commands(stream).flatten();
    let chosen = commands.filter(|command| {
        opcodes.iter().any(|opcode| opcode.code() == command.code) && command.parameter != parameter
    });
    let patched = |command: Command| {
        let mut stream = stream.to_vec();
        stream[command.offset + 2..][..2].copy_from_slice(&parameter.to_le_bytes());
        (command, hazard::find(&stream, npu).hazards)
    };
    chosen.map(patched).collect()
}

/// A wait that leaves 15 unfinished is no wait.
fn without_each_wait(stream: &[u8], npu: Accelerator) -> Vec<(Command, Vec<Hazard>)> {
    with_each(stream, npu, &[Opcode::DmaWait, Opcode::KernelWait], 15)
}

/// Older Velas wait for a third kernel, which no queue holds, and repeat a wait for transfers.
fn waits_for_nothing(stream: &[u8], wait: Command) -> bool {
    let is = |command: &Command, opcode: Opcode| command.code == opcode.code();
    let before =
        command::commands(stream).flatten().take_while(|command| command.offset < wait.offset);
    let last = before
        .filter(|command| is(command, Opcode::DmaStart) || is(command, Opcode::DmaWait))
        .last();
    match is(&wait, Opcode::KernelWait) {
        true => wait.parameter >= 2,
        false => {
            last.is_some_and(|last| is(&last, Opcode::DmaWait) && last.parameter <= wait.parameter)
        }
    }
}

fn own_models() -> Vec<(Vec<u8>, Accelerator)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let folders = ["examples/shapes", "crates/npukit-cli/tests/models/u85"];
    folders
        .iter()
        .flat_map(|folder| compiled_models(&root.join(folder)))
        .flat_map(|model| streams(&model))
        .collect()
}

#[test]
fn a_finding_asks_for_the_wait_that_was_deleted() {
    let mut checked = 0;
    for (stream, npu) in own_models() {
        assert!(hazard::find(&stream, npu).hazards.is_empty());
        for (wait, hazards) in without_each_wait(&stream, npu) {
            let Some(first) = hazards.first() else { continue };
            let name = if wait.code == Opcode::DmaWait.code() { "DMA_WAIT" } else { "KERNEL_WAIT" };
            assert!(first.to_string().ends_with(&format!("{name} {} before it", wait.parameter)));
            assert!(first.earlier.offset < wait.offset && wait.offset < first.later.offset);
            checked += 1;
        }
    }
    assert!(checked > 5);
}

#[test]
fn a_blockdep_that_is_too_large_is_found_on_each_product() {
    for (is_u85, largest) in [(false, 3), (true, 7)] {
        let models =
            own_models().into_iter().filter(|(_, npu)| npu.to_string().contains("u85") == is_u85);
        let found =
            models.flat_map(|(stream, npu)| with_each(&stream, npu, &[Opcode::Blockdep], largest));
        let remedies =
            Vec::from_iter(found.flat_map(|(_, hazards)| hazards).map(|hazard| hazard.remedy));
        assert!(remedies.len() > 3);
        assert!(remedies.iter().all(
            |remedy| matches!(remedy, &Remedy::BlockDependency(most) if most < largest.into())
        ));
    }
}

#[test]
fn mending_lowers_each_blockdep_just_far_enough() {
    let mut mended_streams = 0;
    for (mut stream, npu) in own_models() {
        let largest = if npu.to_string().contains("u85") { 7 } else { 3 };
        let is_setting = |command: &Command| command.code == Opcode::Blockdep.code();
        let settings = Vec::from_iter(command::commands(&stream).flatten().filter(is_setting));
        assert!(hazard::mend(&stream, npu).is_none());
        settings.iter().for_each(|setting| stream[setting.offset + 2] = largest);
        let Some(mended) = hazard::mend(&stream, npu) else { continue };
        assert!(hazard::find(&mended.stream, npu).hazards.is_empty());
        assert_eq!(mended.stream.len(), stream.len());
        for changed in (0..stream.len()).filter(|&at| stream[at] != mended.stream[at]) {
            assert!(settings.iter().any(|setting| setting.offset + 2 == changed));
            let mut one_more = mended.stream.clone();
            one_more[changed] += 1;
            assert!(!hazard::find(&one_more, npu).hazards.is_empty());
        }
        mended_streams += 1;
    }
    assert!(mended_streams > 1);
}

/// Each command is its name, its parameter and its payload.
fn assemble(target: &str, commands: &[&[(&str, u16, u32)]]) -> (Vec<u8>, Accelerator) {
    let words = commands.concat().into_iter().flat_map(|(name, parameter, payload)| {
        let code = Opcode::ALL.iter().find(|opcode| opcode.name().ends_with(name)).unwrap().code();
        [u32::from(parameter) << 16 | u32::from(code)]
            .into_iter()
            .chain((code & 0x4000 != 0).then_some(payload))
    });
    let npu = Target::from_name(target).unwrap().accelerator().unwrap();
    let stream = Vec::from_iter(words.flat_map(u32::to_le_bytes));
    assert!(ethosu::stream::operations(&stream, npu).all(|operation| operation.is_ok()));
    (stream, npu)
}

fn hazards(target: &str, commands: &[&[(&str, u16, u32)]]) -> Vec<String> {
    let (stream, npu) = assemble(target, commands);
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
fn transfers_that_overlap_on_a_u65_get_a_wait() {
    let copy = transfer(1, 64, 32);
    let (stream, npu) = assemble("u65-256", &[&copy, &copy, &copy]);
    let start_after_wait: &[_] = &[("OP_DMA_WAIT", 0, 0), copy[3]];
    let (waiting, _) =
        assemble("u65-256", &[&copy, &copy[..3], start_after_wait, &copy[..3], start_after_wait]);
    assert_eq!(hazard::mend(&stream, npu).unwrap().stream, waiting);
    assert!(hazard::find(&waiting, npu).hazards.is_empty());
}

#[test]
fn many_overlaps_do_not_hide_a_missing_wait() {
    let in_place: &[_] = &[("SET_IFM_REGION", 1, 0), ("SET_IFM_BASE0", 0, 64), ("BLOCKDEP", 3, 0)];
    let pools = [("OP_POOL", 0, 0); 200];
    let found = hazards("u55-256", &[STRIDED_POOL, in_place, &pools, &transfer(1, 64, 1)]);
    assert_eq!(found.len(), 201);
    assert!(found[200].contains("KERNEL_WAIT"));
}

#[test]
fn a_layer_is_miscompiled_only_if_it_is_padded_to_the_size_of_its_input() {
    // Rows of three pixels of one byte. It reads the first pixel of two rows.
    let column = |padded_rows: u16| {
        let layer: &[_] = &[
            ("SET_IFM_STRIDE_Y", 0, 3),
            ("SET_IFM_PAD_BOTTOM", padded_rows, 0),
            ("SET_OFM_HEIGHT_M1", 2 + padded_rows - 1, 0),
            ("OP_CONV", 0, 0),
        ];
        let (stream, npu) = assemble("u55-256", &[layer]);
        Vec::from_iter(miscompiled::find(&stream, npu).map(|operation| operation.mistake))
    };
    assert_eq!(column(4), [Mistake::UnreadBatch { unread_bytes: 4, input_bytes: 6 }]);
    assert_eq!(column(0), []);
    assert_eq!(column(1), []);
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
fn real_streams_have_no_hazard_and_need_every_wait_that_waits_for_anything() {
    let Some(corpus) = std::env::var_os("NPUKIT_CORPUS") else {
        // Written past the test harness's capture, so that CI can see it.
        return std::io::stderr()
            .write_all(b"corpus test skipped: NPUKIT_CORPUS is not set\n")
            .unwrap();
    };
    let mut waits = 0;
    let mut caught = 0;
    for path in compiled_models(&Path::new(&corpus).join("ethos-u")) {
        for (stream, npu) in streams(&path) {
            let report = hazard::find(&stream, npu);
            assert!(
                report.hazards.is_empty() && report.unchecked_from.is_none(),
                "{}",
                path.display()
            );
            for (wait, hazards) in without_each_wait(&stream, npu) {
                let is_caught = !hazards.is_empty();
                assert_ne!(is_caught, waits_for_nothing(&stream, wait), "{}", path.display());
                waits += 1;
                caught += usize::from(hazards.iter().any(|hazard| hazard.is_certain));
            }
        }
    }
    println!("{caught} of {waits} deleted waits were caught as errors");
    assert!(waits > 3000 && 100 * caught >= 95 * waits);
}
