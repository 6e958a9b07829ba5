// A folder of fixtures, and the command that `NPUKIT` names, which the viewer is held to.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../../..", import.meta.url));
export const folder = fs.mkdtempSync(join(tmpdir(), "viewer-"));
export const corpus = process.env.NPUKIT_CORPUS;
process.on("exit", () => fs.rmSync(folder, { recursive: true }));

export const path = (name) => resolve(folder, name);
export const read = (name) => fs.readFileSync(path(name));
export const copy = (from, to) => fs.cpSync(path(from), path(to), { recursive: true });

export function write(name, content) {
  fs.mkdirSync(path(join(name, "..")), { recursive: true });
  fs.writeFileSync(path(name), content);
  return name;
}

/** Its exit status and its output. */
export const spawned = (line) =>
  spawnSync(process.env.NPUKIT, line.split(" "), {
    cwd: folder,
    encoding: "utf8",
    maxBuffer: Infinity,
  });

/** What the command prints. */
export function printed(line) {
  const { stdout, stderr, status } = spawned(line);
  assert.ok(status < 2, stderr);
  return stdout.trim();
}

/** The same, as records. */
export const npukit = (line) => printed(`--json ${line}`).split("\n").map(JSON.parse);

/** Without the spaces that lay it out. */
export const squeezed = (text) => text.replaceAll(/\s+/g, "");

/** Packs the softmax example as `NAME.neff`, once `edit` has changed the text of one of its files. */
export function editedSoftmax(name, file, edit) {
  copy("softmax", name);
  write(`${name}/${file}`, edit(read(`${name}/${file}`).toString()));
  npukit(`pack ${name} -o ${name}.neff`);
  return `${name}.neff`;
}

/** The softmax example, after so many idle slots. */
export function longSoftmax(slots) {
  const name = "long";
  if (fs.existsSync(path(`${name}.neff`))) return `${name}.neff`;
  const once = editedSoftmax(`${name}-once`, "sg00/dve.bin.asm", (asm) => `NOP\n${asm}`);
  npukit(`unpack ${once} -o ${name}`);
  const program = read(`${name}/sg00/dve.bin`);
  const idleSlots = Buffer.alloc(64 * slots, program.subarray(0, 64));
  write(`${name}/sg00/dve.bin`, Buffer.concat([idleSlots, program.subarray(64)]));
  npukit(`pack ${name} -o ${name}.neff`);
  return `${name}.neff`;
}

/** Runs one of the scripts that stand in for AWS's compiler. */
export const softplus = (line) =>
  execFileSync("python3", `softplus/${line}`.split(" "), { cwd: folder });

for (const part of [
  "examples",
  "crates/npukit-cli/tests/models",
  "crates/npukit-cli/tests/golden/inputs",
]) {
  fs.cpSync(join(root, part), folder, { recursive: true });
}
npukit("pack softmax -o softmax.neff");
