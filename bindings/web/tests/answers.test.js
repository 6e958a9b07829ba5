// The page says what the command says.

import assert from "node:assert/strict";
import { join } from "node:path";
import {
  copy,
  corpus,
  editedSoftmax,
  npukit,
  printed,
  read,
  softplus,
  spawned,
  write,
} from "./command.js";
import { inPage } from "./page.js";

const SHAPES = "shapes/shapes_vela.tflite";

npukit(`pack ${SHAPES} -o array.h`);
npukit("pack allreduce -o allreduce.neff");
npukit("extract model.pt -o extracted");
for (const [name, tile] of Object.entries({ slow: 16, fast: 2048 })) {
  softplus(`kernel.py ${name} --tile ${tile}`);
  npukit(`pack ${name} -o ${name}.neff`);
}

inPage("fingerprints and findings are the command's", async (user) => {
  write("cut.neff", read("softmax.neff").subarray(0, 1500));
  write("notes.txt", "no model is in this file");
  for (const [names, flags] of [
    [["application_vela.tflite"], " --allow-cpu"],
    [["jump.pte"], " --allow-cpu"],
    [["dense.pte", "dense.ptd"], " --allow-cpu"],
    [["array.h"], " --allow-cpu"],
    [["softmax.neff"], ""],
    [["model.pt"], ""],
    [["damaged.neff"], ""],
    [["cut.neff"], ""],
    [["notes.txt"], ""],
  ]) {
    await user.drop(...names);
    const [info] = npukit(`info ${names[0]}`);
    assert.equal((await user.texts("[data-model]")).length, 1);
    assert.equal(await user.text("#title"), info.path);
    assert.deepEqual(await user.texts(".fingerprint"), info.fingerprint ? [info.fingerprint] : []);
    await user.assertFindings(npukit(`verify ${names[0]}${flags}`)[0]);
    await user.click("Close all");
  }
});

inPage("the verdict follows the controls, and advice names them", async (user) => {
  const model = "two_parts_vela.tflite";
  await user.drop(model);
  const [{ cpu_operators }] = npukit(`verify ${model} --allow-cpu`);
  assert.equal(await user.text("#state"), `ok on the CPU: ${cpu_operators.join(", ")}`);
  await user.set("#target", "ethos-u65-256");
  await user.set("#sram", "0.0625K");
  await user.set("#time-limit", "1us");
  await user.set("#allow-cpu", false);
  await user.assertFindings(
    npukit(`verify ${model} --target ethos-u65-256 --sram 64 --time 1us`)[0],
  );
  assert.match(await user.text("#findings"), /tick “Allow CPU operators”/);
  assert.doesNotMatch(await user.text("#model"), /--(allow|target|sram)/);

  await user.drop("softmax.neff");
  await user.set("#time-limit", "");
  assert.match(await user.text("#state"), /^ok, and proved/);
  await user.set("#prove", true);
  await user.set("#target", "trn1.2xlarge");
  await user.assertFindings(npukit("verify softmax.neff --prove --target trn1.2xlarge")[0]);
});

inPage("a size or labels that the command refuses are refused", async (user) => {
  await user.drop(SHAPES, "shapes/images.npy", write("labels.txt", "one\ntwo\nthree\n"));
  const { stderr } = spawned(`run ${SHAPES} -i shapes/images.npy --labels labels.txt`);
  assert.equal(`error: ${await user.text("#outputs")}\n`, stderr);

  await user.set("#sram", "-5");
  const [, expected] = (await user.text("#findings")).split("SRAM: ");
  assert.ok(spawned(`verify ${SHAPES} --sram=-5`).stderr.includes(expected), expected);
  assert.equal(await user.text("#state"), "");
});

inPage("a race fails, and its slots are links", async (user) => {
  const racing = editedSoftmax("racing", "sg00/act.bin.asm", (asm) => asm.replace("$S[5]>=1", ""));
  await user.drop(racing, "softmax/logits.npy");
  assert.match(await user.text("#state"), /^failed/);
  assert.match(await user.text("#outputs"), /error neff\.race/);
  const [mention] = await user.texts("#findings a");
  const [, engine, slot] = mention.match(/(\w+) slot (\d+)/);
  await user.click(mention);
  const [program, number] = await user.texts("#rows [aria-current=true] td");
  assert.deepEqual([program, number], [`sg00 ${engine}`, slot]);
  assert.ok(await user.isOnScreen("#rows [aria-current=true]"));

  const odd = (asm) => asm.replace("]>=1", "]==1");
  await user.drop(editedSoftmax("unknown", "sg00/act.bin.asm", odd));
  assert.match(await user.text("#state"), /^ok\s+not proved: .* the wait mode/);
  await user.set("#prove", true);
  assert.match(await user.text("#state"), /^failed/);
});

inPage("a metaneff or a trace that is another's gives the command's findings", async (user) => {
  const metaneff = "extracted/model.metaneff";
  const [verdict] = npukit(`verify softmax.neff --metaneff ${metaneff}`);
  assert.equal(verdict.ok, false);
  await user.drop("softmax.neff", metaneff);
  await user.assertFindings(verdict);
  await user.page.click("[aria-label='Close model.metaneff']");
  await user.idle();
  await user.assertFindings(npukit("verify softmax.neff")[0]);

  await user.drop("allreduce.ntff");
  const [{ findings }] = npukit("profile softmax.neff --measured allreduce.ntff");
  await user.assertFindings({ findings, ok: false });
  await user.assertFindings({ findings }, "#time");
  assert.match(await user.text("#time"), /estimated/);

  await user.drop("allreduce.neff", "allreduce.ntff");
  const measured = printed("profile allreduce.neff --measured allreduce.ntff");
  assert.ok(measured.split("\n")[0].endsWith(await user.text("#time b")));
});

inPage(
  "traces keep their warnings, and a comparison uses them",
  async (user) => {
    const second = "cayman_cc2.23_nki_moe_extension_slots";
    const names = ["profiles/moe_slow.neff", `${second}.neff`];
    const traces = ["profiles/moe_slow.ntff", `profiles/${second}.ntff`];
    const [neffs, ntffs] = [names, traces].map((it) => it.map((own) => join(corpus, "neff", own)));
    await user.pick("#pick", ...neffs, ...ntffs);
    assert.match(await user.text("#findings"), /warning trace\.lost-records/);
    assert.match(await user.text("#time"), /warning trace\.lost-records/);
    await user.set("#other", `${second}.neff`);
    const lines = printed(`diff ${neffs.join(" ")} --measured ${ntffs.join(" ")}`).split("\n");
    assert.match(lines[1], /measured: the second is [\d.]+ times as fast/);
    await user.assertLines("#differences", lines.slice(0, 2).join("\n"));
  },
  { skip: !corpus },
);

inPage("the time, the listing and a comparison have the terminal's rows", async (user) => {
  await user.drop("slow.neff", "fast.neff");
  await user.assertLines("#timeline", printed("profile slow.neff"));
  await user.set("#other", "fast.neff");
  assert.match(await user.text("#differences"), /the second is [\d.]+ times as fast/);
  const [figures] = printed("diff -v slow.neff fast.neff").split("\n\n");
  await user.assertLines("#differences", figures);

  await user.click("fast.neff");
  const lines = printed("disasm fast.neff").split("\n");
  const slots = lines.filter((line) => /^ *\d+: /.test(line)).slice(0, 20);
  assert.ok(slots.some((line) => line.includes(", after ")));
  const cells = (line) => line.replace(": ", " ").replace("  ; ", " ");
  await user.assertLines("#rows", ["", ...slots.map(cells)].join("\n"));

  const [line] = await user.texts("#shares a");
  await user.click(line);
  assert.match(line, /^kernel\.py:\d+$/);
  assert.deepEqual(await user.texts("#rows mark"), (await user.texts("#rows tr")).fill(line));
  await user.set("#search", line.slice(0, -1));
  assert.equal(await user.text("#position"), "No match");
});

inPage("a board gives its memories and its time, and layers are links", async (user) => {
  const model = "two_parts_vela.tflite";
  await user.drop(model);
  await user.assertLines("#timeline", printed(`profile ${model}`));
  await user.set("#target", "ra8p1");
  await user.click("The memories and the figures of ra8p1");
  await user.assertLines("#board", printed("boards ra8p1"));
  await user.set("#weights-in", "SRAM");
  const flags = "--target ra8p1 --weights-in SRAM";
  const profile = printed(`profile ${model} ${flags}`);
  assert.ok(profile.split("\n")[0].endsWith(await user.text("#time b")));
  await user.assertLines("#timeline", profile);
  await user.assertFindings(npukit(`verify ${model} --allow-cpu ${flags}`)[0]);

  const layer = npukit(`profile ${model} ${flags}`)[0].layers.at(-1);
  await user.click(`${layer.step}.${layer.operation}`);
  const [step, number, text] = await user.texts("#rows [aria-current=true] td");
  assert.deepEqual([step, number], [`step ${layer.step}`, `operation ${layer.operation}`]);
  assert.ok(text.startsWith(layer.kind));
});

inPage("a source or a graph beside its model is checked", async (user) => {
  softplus("model.py module");
  npukit("pack module/model -o module/model.neff");
  copy("pairs/sum.tflite", "other.tflite");
  for (const [model, source] of [
    [SHAPES, "shapes/shapes.tflite"],
    ["module/model.neff", "module/model.hlo_module.pb"],
    ["pairs/one_step_vela.tflite", "pairs/one_step.tflite"],
    [SHAPES, "other.tflite"],
  ]) {
    await user.drop(model);
    await user.drop(source);
    const [{ result, findings }] = npukit(`check ${model} ${source}`);
    assert.equal(await user.text("#agreement .badge"), result);
    assert.equal((await user.texts("#agreement li")).length, findings.length);
    assert.ok(await user.isOnScreen("#agreement"));
    await user.click("Close all");
  }
  await user.drop("subtract.bpte");
  await user.click("Check it against");
  assert.match(await user.text("#agreement"), /^agrees with its own cases/);
});

inPage("a blob has the command's bytes, and each model of an image its own name", async (user) => {
  await user.drop(SHAPES);
  for (const button of ["Download .npub", "Download C header"]) {
    const [name, bytes] = await user.download(button);
    npukit(`pack ${SHAPES} -o ${name}`);
    assert.ok(bytes.equals(read(name)), name);
  }
  const padded = (name) => [read(name), Buffer.alloc(4096 - (read(name).length % 4096))];
  await user.drop(write("image.bin", Buffer.concat([SHAPES, "u65_vela.tflite"].flatMap(padded))));
  const [first] = await user.download("Download .npub");
  await user.click("image.bin#1");
  const [second] = await user.download("Download .npub");
  assert.deepEqual([first, second], ["image_0.npub", "image_1.npub"]);
});
