//! Faults planted in the waits of real programs, from the folder that `NPUKIT_CORPUS` names.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Cursor, Read, Write};
use std::path::Path;

use fastrand::Rng;
use neff::analysis::{Signals, prove};
use neff::{Code, Core, Executable, Header, Identity, Limits, Writer};

const WAITS_PER_FILE: usize = 6;
/// Offsets in a slot.
const WAIT_MODE: usize = 4;
const SEMAPHORE: usize = 5;
const UPDATE_MODE: usize = 6;
const VALUE: usize = 8;
const AT_LEAST: u8 = 5;
/// This update takes the same value as the wait.
const ADD: u8 = 21;

struct Wait {
    member: String,
    offset: usize,
    final_count: u32,
}

fn waits(executable: &Executable) -> Vec<Wait> {
    let mut waits = Vec::new();
    for program in executable.programs(false).unwrap() {
        let Some(core) = Core::of(executable, program.subgraph) else { continue };
        let signals = Signals::of(&core).unwrap();
        for (index, slot) in program.bytes.chunks(64).enumerate() {
            let is_extension = program.instruction(index).mnemonic() == "PSEUDO_EXTENSION";
            if slot[WAIT_MODE] == AT_LEAST && slot[UPDATE_MODE] != ADD && !is_extension {
                let final_count = signals.total(slot[SEMAPHORE]) as u32;
                waits.push(Wait { member: program.member.into(), offset: 64 * index, final_count });
            }
        }
    }
    waits
}

/// Without debug data, which only slows the test.
fn members(file: &[u8]) -> BTreeMap<String, Vec<u8>> {
    let mut members = BTreeMap::new();
    let keep = |member: &mut neff::read::Member<'_>| {
        let data = members.entry(member.name.clone()).or_default();
        Ok::<_, neff::Error>(_ = member.read_to_end(data)?)
    };
    neff::read::members(file, &Limits::default(), keep).unwrap();
    members.retain(|name, _| !name.ends_with(".dbg"));
    members
}

fn is_found(
    members: &BTreeMap<String, Vec<u8>>,
    wait: &Wait,
    patch: (usize, &[u8]),
    code: Code,
) -> bool {
    let mut program = members[&wait.member].clone();
    program[wait.offset + patch.0..][..patch.1.len()].copy_from_slice(patch.1);
    let mut writer = Writer::new(Cursor::new(Vec::new()), 2, false).unwrap();
    for (name, data) in members {
        writer.add_bytes(name, if *name == wait.member { &program } else { data }).unwrap();
    }
    let file = writer.finish(Header::default(), Identity::Keep).unwrap().into_inner();
    let executable = Executable::read(&file[..], &Limits::default()).unwrap();
    prove(&executable, None).findings.iter().any(|finding| finding.is(code))
}

#[test]
fn a_raised_threshold_is_always_found_and_a_dropped_wait_mostly() {
    let Some(corpus) = std::env::var_os("NPUKIT_CORPUS") else {
        // Written past the test harness's capture, so that CI can see it.
        return std::io::stderr()
            .write_all(b"corpus test skipped: NPUKIT_CORPUS is not set\n")
            .unwrap();
    };
    let entries = ["neff", "neff/xla"].map(|it| fs::read_dir(Path::new(&corpus).join(it)).unwrap());
    let mut paths =
        Vec::from_iter(entries.into_iter().flatten().map(|entry| entry.unwrap().path()));
    paths.retain(|path| path.extension() == Some("neff".as_ref()));
    paths.sort();

    let mut random = Rng::with_seed(1);
    let mut tried = 0;
    let mut races = 0;
    for path in paths {
        let file = fs::read(&path).unwrap();
        let Ok(executable) = Executable::read(&file[..], &Limits::default()) else { continue };
        let members = members(&file);
        for wait in random.choose_multiple(waits(&executable), WAITS_PER_FILE) {
            let too_high = (wait.final_count + 1).to_le_bytes();
            assert!(
                is_found(&members, &wait, (VALUE, &too_high), Code::Deadlock),
                "{}",
                path.display()
            );
            races += usize::from(is_found(&members, &wait, (WAIT_MODE, &[0]), Code::Race));
            tried += 1;
        }
    }
    println!("{races} of {tried} dropped waits were found");
    assert!(tried >= 250 && races * 100 >= tried * 80);
}
