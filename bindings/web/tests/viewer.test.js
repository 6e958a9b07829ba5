// The viewer against the command that `NPUKIT` names.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { idle, launch, pageUrl } from "./browser.js";

const root = fileURLToPath(new URL("../../..", import.meta.url));
const folder = fs.mkdtempSync(join(tmpdir(), "viewer-"));
const path = (name) => resolve(folder, name);
const read = (name) => fs.readFileSync(path(name));
for (const part of [
  "examples",
  "crates/npukit-cli/tests/models",
  "crates/npukit-cli/tests/golden/inputs",
]) {
  fs.cpSync(join(root, part), folder, { recursive: true });
}

/** What the command prints. */
function printed(line) {
  const { stdout, stderr, status } = spawnSync(process.env.NPUKIT, line.split(" "), {
    cwd: folder,
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  assert.ok(status < 2, stderr);
  return stdout.trim();
}

/** The same, as records. */
const npukit = (line) => printed(`--json ${line}`).split("\n").map(JSON.parse);

const browser = await launch();
after(async () => {
  await browser.close();
  fs.rmSync(folder, { recursive: true });
});
npukit("pack softmax -o softmax.neff");
npukit("pack shapes/shapes_vela.tflite -o array.h");

/** Each test also finds that the page asks for nothing and logs nothing. */
function inPage(name, steps, options = {}) {
  test(name, async () => {
    const context = await browser.newContext(options);
    const noise = [];
    context.on(
      "request",
      (it) => it.url() === pageUrl || it.url().startsWith("blob:") || noise.push(it.url()),
    );
    context.on("console", (message) => noise.push(message.text()));
    context.on("weberror", (event) => noise.push(event.error().stack));
    const page = await context.newPage();
    page.setDefaultTimeout(20_000);
    await page.goto(pageUrl);
    await steps(page);
    assert.deepEqual(noise, []);
    await context.close();
  });
}

async function drop(page, ...names) {
  const files = names.map((name) => [basename(name), read(name).toString("base64")]);
  await page.evaluate((files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, base64] of files) {
      dataTransfer.items.add(
        new File([Uint8Array.from(atob(base64), (it) => it.charCodeAt(0))], name),
      );
    }
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
  }, files);
  await idle(page);
}

async function click(page, text) {
  await page.getByRole("button", { name: text, exact: true }).first().click();
  await idle(page);
}

async function download(page, text) {
  const [file] = await Promise.all([page.waitForEvent("download"), click(page, text)]);
  return [file.suggestedFilename(), fs.readFileSync(await file.path())];
}

const text = (page, selector) => page.locator(selector).innerText();

async function assertSameFindings(page, verdict) {
  await idle(page);
  const shown = await page.locator("#findings li").allInnerTexts();
  assert.equal(shown.length, verdict.findings.length, shown.join());
  for (const { severity, code, message } of verdict.findings) {
    assert.ok(
      shown.some((line) => line.startsWith(`${severity} ${code} `) && line.includes(message)),
      `${code} in ${shown}`,
    );
  }
  assert.equal((await text(page, "#state")).startsWith("ok"), verdict.ok);
}

inPage("fingerprints and findings are the command's", async (page) => {
  fs.writeFileSync(path("cut.neff"), read("softmax.neff").subarray(0, 1500));
  fs.writeFileSync(path("notes.txt"), "no model is in this file");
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
    await drop(page, ...names);
    const [info] = npukit(`info ${names[0]}`);
    assert.equal(await page.locator("#models option").count(), 1);
    assert.equal(await text(page, "#title"), info.path);
    assert.deepEqual(
      await page.locator(".fingerprint").allInnerTexts(),
      info.fingerprint ? [info.fingerprint] : [],
    );
    await assertSameFindings(page, npukit(`verify ${names[0]}${flags}`)[0]);
    await click(page, "Close all");
  }
});

inPage("the verdict follows the target and the SRAM", async (page) => {
  await drop(page, "two_parts_vela.tflite");
  await page.selectOption("#target", "ethos-u65-256");
  await page.fill("#sram", "0.0625");
  await assertSameFindings(
    page,
    npukit("verify two_parts_vela.tflite --allow-cpu --target ethos-u65-256 --sram 64")[0],
  );
  assert.match(await text(page, "#state"), /^failed/);
  await page.uncheck("#allow-cpu");
  await click(page, "Download .npub");
  assert.match(await text(page, "#packed"), /--allow-cpu/);

  await drop(page, "softmax.neff");
  assert.match(await text(page, "#state"), /^ok, and proved/);
  await page.check("#prove");
  await page.selectOption("#target", "trn1.2xlarge");
  await assertSameFindings(page, npukit("verify softmax.neff --prove --target trn1.2xlarge")[0]);
});

/** Packs the softmax example as `NAME.neff`, once `edit` has changed the text of one of its files. */
function editedSoftmax(name, file, edit) {
  fs.cpSync(path("softmax"), path(name), { recursive: true });
  fs.writeFileSync(path(`${name}/${file}`), edit(read(`${name}/${file}`).toString()));
  npukit(`pack ${name} -o ${name}.neff`);
  return `${name}.neff`;
}

inPage("a race fails, and what is not proved says why", async (page) => {
  const racing = editedSoftmax("racing", "sg00/act.bin.asm", (asm) => asm.replace("$S[5]>=1", ""));
  await drop(page, racing, "softmax/logits.npy");
  assert.match(await text(page, "#state"), /^failed/);
  assert.match(await text(page, "#outputs"), /error neff\.race/);

  await drop(
    page,
    editedSoftmax("unknown", "sg00/act.bin.asm", (asm) => asm.replace("]>=1", "]==1")),
  );
  assert.match(await text(page, "#state"), /^ok\s+not proved: .* the wait mode/);
  await page.check("#prove");
  await idle(page);
  assert.match(await text(page, "#state"), /^failed/);
});

inPage("a tensor that is larger than the page's memory changes no answer", async (page) => {
  const far = 5 * 2 ** 30;
  const large = editedSoftmax("large", "sg00/def.json", (json) => {
    const definition = JSON.parse(json);
    definition.var.spill = { type: "tmp-buf", var_id: 3, size: far + 512 };
    return JSON.stringify(definition);
  });
  // The result passes through the far end of it, and the logits then go to where that would wrap to.
  const engine = JSON.parse(read("large/sg00/sp.json"));
  const [store] = engine.dma[1].desc;
  const back = { from: "spill", from_off: far, from_steps: store.to_steps };
  engine.dma[1].desc = [
    { ...store, to: "spill", to_off: far },
    { ...store, from_off: 0, to: "spill", to_off: far % 2 ** 32 },
    { ...store, ...back },
  ];
  fs.writeFileSync(path("large/sg00/sp.json"), JSON.stringify(engine));
  npukit(`pack large -o ${large}`);

  await drop(page, large, "softmax/logits.npy");
  assert.match(await text(page, "#state"), /^ok, and proved/);
  const [{ microseconds }] = npukit(`profile ${large}`);
  assert.ok((await text(page, "#time")).includes(`${microseconds.toFixed(1)} µs`));
  npukit(`run ${large} -i softmax/logits.npy -o out --force`);
  const [name, bytes] = await download(page, "Download .npy");
  assert.ok(bytes.equals(read(`out/${name}`)), name);
});

inPage("the page says how it read an input, and takes pixel values", async (page) => {
  fs.writeFileSync(path("frame.bin"), Buffer.alloc(256, 200));
  await drop(page, "shapes/shapes_vela.tflite");
  for (const flag of ["", " --pixels"]) {
    await page.setChecked("#pixels", flag !== "");
    await page.setInputFiles("#pick-inputs", path("frame.bin"));
    await idle(page);
    const [{ inputs }] = npukit(`run shapes/shapes_vela.tflite -i frame.bin${flag}`);
    assert.ok((await text(page, "#outputs")).includes(inputs[0].how), inputs[0].how);
  }
});

inPage("a run and a blob have the command's bytes", async (page) => {
  // A screenshot is a PNG that needs no fixture.
  await page.screenshot({ path: path("picture.png") });
  for (const [model, input] of [
    ["softmax.neff", "softmax/logits.npy"],
    ["primitives_vela.tflite", "primitives_input.npy"],
    ["shapes/shapes_vela.tflite", "shapes/images.npy"],
    ["shapes/shapes_vela.tflite", "picture.png"],
  ]) {
    await drop(page, model, input);
    npukit(`run ${model} -i ${input} -o out --force`);
    const [name, bytes] = await download(page, "Download .npy");
    assert.ok(bytes.equals(read(`out/${name}`)), name);
  }
  fs.writeFileSync(path("labels.txt"), "zero\r\none\r\ntwo\r\nthree\r\n");
  await page.setInputFiles("#pick-inputs", ["picture.png", "labels.txt"].map(path));
  await idle(page);
  const [{ outputs, labels }] = npukit(
    "run shapes/shapes_vela.tflite -i picture.png --labels labels.txt",
  );
  assert.deepEqual(
    (await text(page, "#outputs tr:last-child")).match(/\[\d+\] \w+/g),
    outputs[0].top[0].map(([index]) => `[${index}] ${labels[index]}`),
  );
  await drop(page, "softmax/logits.npy");
  assert.match(await text(page, "#outputs"), /error run\./);

  for (const button of ["Download .npub", "Download C header"]) {
    const [name, bytes] = await download(page, button);
    npukit(`pack shapes/shapes_vela.tflite -o ${name}`);
    assert.ok(bytes.equals(read(name)), name);
  }
});

inPage("two models have a diff, and a trace times its NEFF", async (page) => {
  await drop(page, "before.neff", "after.neff");
  await page.selectOption("#other", "1");
  await idle(page);
  const [diff] = npukit("diff before.neff after.neff");
  const shown = await page.locator("#differences tr").allInnerTexts();
  const lines = printed("diff -v before.neff after.neff").split("\n\n")[0].split("\n").slice(1);
  const words = (line) => line.trim().split(/\s+/);
  assert.deepEqual(shown.map(words), lines.map(words));
  assert.deepEqual(
    await page.locator(".lines code").allTextContents(),
    diff.listings.flatMap((it) => it.lines),
  );

  await click(page, "Close all");
  npukit("pack allreduce -o allreduce.neff");
  await drop(page, "allreduce.ntff", "allreduce.neff");
  const [{ microseconds }] = npukit("profile allreduce.neff --measured allreduce.ntff");
  assert.ok((await text(page, "#time")).startsWith(`${microseconds.toFixed(1)} µs, measured`));
});

inPage(
  "the keyboard alone leads from an example to an instruction",
  async (page) => {
    const press = async (selector, ...keys) => {
      const isThere = () => page.evaluate((it) => document.activeElement.matches(it), selector);
      for (let tabs = 0; !(await isThere()); tabs += 1) {
        assert.ok(tabs < 80, `Tab never gets to ${selector}`);
        await page.keyboard.press("Tab");
      }
      for (const key of keys) {
        await page.keyboard.press(key);
        await idle(page);
      }
    };
    await press("#examples button", "Enter");
    assert.equal(await page.locator("#outputs table").count(), 1);
    const whole = await text(page, "#lanes .axis");
    await press("[data-lane]", "+", "ArrowRight", "Enter");
    assert.notEqual(await text(page, "#lanes .axis"), whole);
    const [, number, operation] = await page
      .locator("#rows [aria-current=true] td")
      .allInnerTexts();
    const listing = npukit("disasm shapes/shapes_vela.tflite")[0];
    assert.equal(operation, listing.streams[0].operations[number.split(" ")[1]].text);
    assert.ok((await text(page, "#chosen")).includes(operation));
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  },
  { viewport: { width: 360, height: 740 }, colorScheme: "dark" },
);

inPage(
  "a million instructions scroll and are searched, and work can be cancelled",
  async (page) => {
    npukit("unpack softmax.neff -o long");
    const program = read("long/sg00/dve.bin");
    const idleSlot = Buffer.from(program.subarray(0, 64)).fill(0, 4, 12);
    fs.writeFileSync(
      path("long/sg00/dve.bin"),
      Buffer.concat([Buffer.alloc(64e6, idleSlot), program]),
    );
    npukit("pack long -o long.neff");
    await page.setInputFiles("#pick", path("long.neff"));
    await click(page, "Cancel");
    assert.match(await text(page, "#failure"), /^Cancelled/);

    await drop(page, "long.neff");
    const slots = 1e6 + program.length / 64;
    await page.selectOption("#engine", { label: "sg00 dve" });
    await idle(page);
    await page.locator("#listing").evaluate((it) => it.scrollTo(0, it.scrollHeight));
    await idle(page);
    assert.equal(await text(page, "#position"), `${slots - 19}–${slots} of ${slots}`);
    await page.fill("#search", "reciprocal $s");
    await idle(page);
    assert.match(await text(page, "#rows"), /^sg00 dve\s+100000\d\s+RECIPROCAL [^\n]*\n?$/);
  },
);

inPage("names stay text, and a file that is too large is refused", async (page) => {
  const name = "<img src=x onerror=alert(1)>";
  for (const file of ["neff.json", "sg00/def.json", "sg00/sp.json"]) {
    fs.cpSync(path("softmax"), path("named"), { recursive: true, force: false });
    fs.writeFileSync(
      path(`named/${file}`),
      String(read(`softmax/${file}`)).replaceAll('"logits"', `"${name}"`),
    );
  }
  npukit("pack named -o named.neff");
  fs.renameSync(path("named.neff"), path(`${name}.neff`));
  await drop(page, `${name}.neff`, "softmax.neff");
  await page.selectOption("#other", "1");
  await idle(page);
  for (const part of ["#title", "#tensors", "#rows", "#differences", "#models"]) {
    assert.ok((await text(page, part)).includes(name), part);
  }
  assert.equal(await page.locator("img").count(), 0);

  fs.writeFileSync(path("huge.neff"), "");
  fs.truncateSync(path("huge.neff"), 3 * 2 ** 30);
  await page.setInputFiles("#pick", path("huge.neff"));
  await idle(page);
  assert.match(await text(page, "#failure"), /limit\.page the file has 3\.0 GiB/);
  await click(page, "Random input");
  assert.equal(await page.locator("#outputs button").count(), 1);
});
