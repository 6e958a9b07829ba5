//! The benchmark's NEFFs, as folders of members.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use fastrand::Rng;
use serde_json::{Value, json};
use xshell::{Shell, cmd};

const CONSTANT_BYTES: u64 = 16 << 20;
const VARIABLES: u64 = 500;

/// The example's folder, with `change` made to its `def.json`.
fn example(
    shell: &Shell,
    folder: &Path,
    change: impl FnOnce(&mut Value) -> Result<()>,
) -> Result<()> {
    shell.remove_path(folder)?;
    cmd!(shell, "cp -r crates/npukit-cli/tests/frozen/v1/allreduce {folder}").quiet().run()?;
    shell.remove_path(folder.join("neff-header.json"))?;
    let path = folder.join("sg00/def.json");
    let mut definition = serde_json::from_slice(&fs::read(&path)?)?;
    change(&mut definition)?;
    Ok(fs::write(path, definition.to_string())?)
}

/// W: bfloat16 weights, normally distributed.
pub fn weights(shell: &Shell, folder: &Path, bytes: u64) -> Result<()> {
    let mut random = Rng::with_seed(1);
    // A sum of four uniform values is close enough to normal for a compressor.
    let mut weight = || {
        (random
            .u64(..)
            .to_le_bytes()
            .chunks(2)
            .map(|part| f32::from(i16::from_le_bytes([part[0], part[1]])))
            .sum::<f32>()
            * 5e-7)
            .to_bits()
    };
    example(shell, folder, |definition| {
        for index in 0..bytes.div_ceil(CONSTANT_BYTES) {
            let mut file = BufWriter::new(File::create(folder.join(format!("sg00/w{index}.npy")))?);
            file.write_all(&npy::header_bytes("|V2", &[CONSTANT_BYTES / 2]))?;
            (0..CONSTANT_BYTES / 2)
                .try_for_each(|_| file.write_all(&weight().to_le_bytes()[2..]))?;
            file.flush()?;
            definition["var"][format!("w{index}")] = json!({"type": "file", "var_id": 5 + index, "size": CONSTANT_BYTES, "file_name": format!("w{index}.npy")});
        }
        Ok(())
    })
}

/// J: half instructions and half DMA JSON, as compact as the compiler's. Both come before `def.json`.
pub fn instructions(shell: &Shell, folder: &Path, bytes: u64) -> Result<()> {
    example(shell, folder, |definition| {
        (0..VARIABLES).for_each(|index| {
            definition["var"][format!("spill_{index}")] =
                json!({"type": "tmp-buf", "var_id": 5 + index, "size": 1 << 24})
        });
        definition["dma_queue"]["qActSpillReload0"] = json!({"type": "data", "owner": "act"});
        Ok(())
    })?;
    let mut random = Rng::with_seed(2);
    let mut manifest = BufWriter::new(File::create(folder.join("sg00/act.json"))?);
    let mut program = BufWriter::new(File::create(folder.join("sg00/act.bin"))?);
    write!(manifest, r#"{{"instr":"act.bin","dma":["#)?;
    // Each block has about 320 bytes of JSON, and five slots.
    for id in 0..(bytes / 640) as u32 {
        let run = 16 << random.u32(..8);
        let rows = 1 << random.u32(..8);
        let variable = random.u64(..VARIABLES);
        let from = 64 * random.u32(..1 << 16);
        let to = 32 * random.u32(..4096);
        let comma = if id == 0 { "" } else { "," };
        let dtype = ["bfloat16", "float32", "uint8"][random.usize(..3)];
        let name = random.u32(..99_999);
        write!(
            manifest,
            r##"{comma}{{"#comment":"I-{name}-0-block-{id}","desc":[{{"from":"spill_{variable}","from_dtype":"{dtype}","from_off":{from},"##
        )?;
        write!(
            manifest,
            r#""from_sizes":[{run},{rows}],"from_steps":[1,{run}],"op":"copy","to":"SB","to_dtype":"{dtype}","to_off":{to},"#
        )?;
        write!(
            manifest,
            r#""to_sizes":[{run},{rows}],"to_steps":[1,262144]}}],"id":{id},"queue":"qActSpillReload0","semaphore":{}}}"#,
            8 + id % 16
        )?;

        let mut slots = [[0; 64]; 5];
        for (slot, opcode) in slots.iter_mut().zip([0xC1, 0x21, 0x46, 0x21, 0x47]) {
            slot[..8].copy_from_slice(&[opcode, 16, 0, 0, 5, random.u8(3..24), 19, 4]);
            slot[8..12].copy_from_slice(&(id + random.u32(..8)).to_le_bytes());
            if opcode == 0xC1 {
                slot[12..28].copy_from_slice(b"qActSpillReload0");
                slot[48..52].copy_from_slice(&id.to_le_bytes());
                continue;
            }
            for pattern in [16, 48] {
                slot[pattern..][..4].copy_from_slice(&(32 * random.u32(..4096)).to_le_bytes());
                (slot[pattern + 4], slot[pattern + 10]) = (1, 1 << random.u8(3..8));
            }
            slot[32..35].copy_from_slice(&[6, [6, 10][random.usize(..2)], 128]);
        }
        program.write_all(slots.as_flattened())?;
    }
    write!(manifest, "]}}")?;
    Ok(manifest.flush().and(program.flush())?)
}

/// S: the softmax example over and over, with eight instructions and two transfers in a round.
pub fn softmaxes(shell: &Shell, folder: &Path, rounds: u32) -> Result<()> {
    /// What a round adds to each semaphore.
    const COUNTS: [(u8, u32); 4] = [(4, 2), (5, 3), (10, 1), (11, 1)];
    shell.remove_path(folder)?;
    cmd!(shell, "cp -r examples/softmax {folder}").quiet().run()?;
    for engine in ["act", "dve", "sp"] {
        let path = folder.join(format!("sg00/{engine}.bin.asm"));
        let first = fs::read_to_string(&path)?;
        let in_round = |round: u32| {
            let mut text = first.replace("block_id=0", &format!("block_id={round}"));
            for (semaphore, step) in COUNTS {
                for count in 1..=step {
                    // `>` in place of `>=`, so that no wait is moved twice.
                    let moved = format!("$S[{semaphore}]>{}", round * step + count - 1);
                    text = text.replace(&format!("$S[{semaphore}]>={count}"), &moved);
                }
            }
            text
        };
        fs::write(path, String::from_iter((0..rounds).map(in_round)))?;
    }
    let path = folder.join("sg00/sp.json");
    let mut manifest: Value = serde_json::from_slice(&fs::read(&path)?)?;
    let blocks: Vec<Value> = serde_json::from_value(manifest["dma"].take())?;
    let numbered = |id| {
        blocks
            .iter()
            .map(move |block| json!({"id": id, "queue": block["queue"], "desc": block["desc"]}))
    };
    manifest["dma"] = (0..rounds).flat_map(numbered).collect();
    Ok(fs::write(path, manifest.to_string())?)
}
