// Whatever the user does, and in whatever order, the page shows nothing stale and does not get stuck.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { setTimeout } from "node:timers/promises";
import { copy, longSoftmax, npukit, path, read, write } from "./command.js";
import { inPage } from "./page.js";

const SHAPES = "shapes/shapes_vela.tflite";
/** Counts the workers that the page starts from now on. */
const countWorkers = (user) =>
  user.page.evaluate(() => {
    window.workers = 0;
    const construct = (type, args) => {
      window.workers += 1;
      return new type(...args);
    };
    window.Worker = new Proxy(Worker, { construct });
  });

inPage("a run or a comparison never shows under the next model", async (user) => {
  await user.drop("softmax.neff", "after.neff");
  for (const [kind, start] of [
    ["run", () => user.startClick("Random input")],
    ["diff", () => user.startSetting("#other", "after.neff")],
  ]) {
    // The answer comes late, or not at all.
    for (const isAnswered of [true, false]) {
      await user.hold(kind);
      await user.startClick("softmax.neff");
      await start();
      await user.untilHeld();
      await user.startClick("after.neff");
      if (isAnswered) await user.release();
      await user.idle();
      await user.release();
      assert.equal(await user.text("#title"), "after.neff");
      assert.deepEqual(await user.texts("#outputs, #differences"), ["", ""]);
      await user.assertFindings(npukit("verify after.neff")[0]);
    }
  }
});

inPage("two files of one name are told apart, and each can be closed", async (user) => {
  copy("before.neff", "a/model.neff");
  copy("after.neff", "b/model.neff");
  const names = ["model.neff", "copy 2/model.neff"];
  for (const drops of [[["a"], ["b"], ["a"]], [["a", "b"]]]) {
    for (const folders of drops) await user.drop(...folders.map((it) => `${it}/model.neff`));
    assert.deepEqual(await user.texts("[data-model] b"), names);
    assert.equal(await user.text("#title"), names[0]);
    await user.set("#other", names[1]);
    assert.match(await user.text("#differences"), /^model.neff -> copy 2\/model.neff: different/);

    await user.click("×");
    assert.equal(await user.text("#title"), names[1]);
    assert.deepEqual(await user.texts(".fingerprint"), [npukit("info after.neff")[0].fingerprint]);
    assert.equal(await user.text("#differences"), "");
    await user.click("×");
    assert.ok(await user.isOnScreen("#welcome"));
  }
});

inPage("a file that changes on disk stays as it was, and a cancel stops all", async (user) => {
  copy("softmax.neff", "changing.neff");
  await user.pick("#pick", "changing.neff");
  write("changing.neff", "something else");
  await countWorkers(user);
  await user.hold("run");
  await user.startClick("Random input");
  await user.untilHeld();
  await user.page.keyboard.press("Escape");
  await user.release();
  await user.idle();
  assert.match(await user.text("#outputs"), /^Cancelled/);
  await setTimeout(1000);
  assert.equal(await user.page.evaluate(() => window.workers), 1);

  await user.click("Random input");
  assert.match(await user.text("#outputs"), /made up from seed 0/);
  assert.doesNotMatch(await user.text("body"), /Cancelled/);
});

inPage("what was cancelled can be tried again", async (user) => {
  for (const [kind, part] of [
    ["open", "#models"],
    ["verify", "#findings"],
  ]) {
    await user.hold(kind);
    await user.startPicking("#pick", "softmax.neff");
    await user.untilHeld();
    await user.click("Cancel");
    assert.match(await user.text(part), /^Cancelled/);
    await user.release();
    await user.click("Try again");
    assert.match(await user.text("#state"), /^ok, and proved/);
    assert.doesNotMatch(await user.text("body"), /Cancelled/);
    await user.click("Close all");
  }
});

inPage("a long program scrolls, and is searched", async (user) => {
  await user.pick("#pick", longSoftmax(400_000));
  const total = read("long/sg00/dve.bin").length / 64;
  const program = (await user.texts("#programs option")).indexOf("sg00 dve");
  await user.set("#engine", String(program));
  await user.page.$eval("#listing", (it) => it.scrollTo(0, it.scrollHeight));
  await user.idle();
  assert.equal(await user.text("#position"), `${total - 19}–${total} of ${total}`);
  await user.set("#search", "reciprocal $s");
  assert.match(
    await user.text("#rows"),
    /^sg00 dve\s+40000\d\s+RECIPROCAL [^\n]*\s+after act 1\s*$/,
  );
  await user.set("#search", "DVE slot 250000");
  assert.match(await user.text("#rows [aria-current=true]"), /^sg00 dve\s+250000\s/);
});

inPage("files that take too long to open can be closed alone", async (user) => {
  await user.drop("softmax.neff");
  await user.hold("open");
  await user.startPicking("#pick", "after.neff");
  await user.untilHeld();
  await user.page.keyboard.press("Escape");
  await user.release();
  await user.click("Close the new files");
  assert.deepEqual(await user.texts("[data-model] b"), ["softmax.neff"]);
  assert.match(await user.text("#state"), /^ok/);
});

inPage("no message and no target outlives its cause", async (user) => {
  await user.drop(SHAPES);
  await user.set("#target", "ethos-u65-256");
  await user.click("Download .npub");
  assert.match(await user.text("#packed"), /error /);
  assert.ok(await user.isOnScreen("#packed"));
  await user.set("#target", "ra8p1");
  assert.equal(await user.text("#packed"), "");
  assert.deepEqual(fs.readdirSync(user.downloads), []);

  await user.set("#sram", "1");
  await user.click("Close all");
  await user.drop(SHAPES);
  assert.deepEqual([await user.value("#target"), await user.value("#sram")], ["", ""]);
  assert.equal(await user.text("#state"), "ok");
});

inPage("names stay text, and a file that is too large is refused", async (user) => {
  const name = "<img src=x onerror=alert(1)>";
  copy("softmax", "named");
  for (const file of ["neff.json", "sg00/def.json", "sg00/sp.json"]) {
    write(`named/${file}`, String(read(`softmax/${file}`)).replaceAll('"logits"', `"${name}"`));
  }
  npukit("pack named -o named.neff");
  copy("named.neff", `${name}.neff`);
  await user.drop(`${name}.neff`, "softmax.neff");
  await user.set("#other", "softmax.neff");
  for (const part of ["#title", "#tensors", "#rows", "#differences", "#models"]) {
    assert.ok((await user.text(part)).includes(name), part);
  }
  assert.deepEqual(await user.texts("img"), []);

  fs.truncateSync(path(write("huge.neff", "")), 3 * 2 ** 30);
  await user.pick("#pick", "huge.neff");
  assert.match(await user.text("#findings"), /limit\.page the file has 3\.0 GiB/);
  await user.click("softmax.neff");
  await user.click("Random input");
  assert.equal((await user.texts("#outputs button")).length, 1);
});

inPage("the keyboard alone leads from an example to an instruction", async (user) => {
  const press = async (selector, ...keys) => {
    const isThere = () => user.page.evaluate((it) => document.activeElement.matches(it), selector);
    for (let tabs = 0; !(await isThere()); tabs += 1) {
      assert.ok(tabs < 80, `Tab never gets to ${selector}`);
      await user.page.keyboard.press("Tab");
    }
    for (const key of keys) {
      await user.page.keyboard.press(key);
      await user.idle();
    }
  };
  await press("#examples button", "Enter");
  assert.equal((await user.texts("#outputs table")).length, 1);
  const whole = await user.text("#lanes .axis");
  await press("[data-lane]", "+", "ArrowRight", "Enter");
  assert.notEqual(await user.text("#lanes .axis"), whole);
  const [, number, operation] = await user.texts("#rows [aria-current=true] td");
  const [{ streams }] = npukit(`disasm ${SHAPES}`);
  assert.equal(operation, streams[0].operations[number.split(" ")[1]].text);
  assert.ok((await user.text("#chosen")).startsWith(`${number}, at `));
});

inPage(
  "a phone's width has room for every text, and the header stays still",
  async (user) => {
    const header = () => user.page.$eval("header", (it) => it.offsetHeight);
    const height = await header();
    await user.hold("open");
    await user.startPicking("#pick", "softmax.neff");
    await user.page.waitForSelector("#cancel", { visible: true });
    assert.equal(await header(), height);
    await user.click("Close all");
    await user.release();

    const name = "a_model_whose_name_is_far_too_long_for_a_phone_vela.tflite";
    copy("two_parts_vela.tflite", name);
    for (const files of [["softmax.neff", "softmax/logits.npy"], [name]]) {
      await user.drop(...files);
      const faults = await user.page.evaluate(() => {
        const all = (selector) => [...document.querySelectorAll(selector)];
        const cutOff = all("html, #models, .parts .scroll, .facts").filter(
          (it) => it.scrollWidth > it.clientWidth || it.getBoundingClientRect().right > innerWidth,
        );
        const squeezed = all("td").filter(
          (it) => it.checkVisibility() && it.innerText.length > 30 && it.offsetWidth < 150,
        );
        return [...cutOff, ...squeezed].map((it) => it.innerText.slice(0, 80));
      });
      assert.deepEqual(faults, []);
    }
  },
  { width: 390 },
);
