// Runs, and how files become their inputs.

import assert from "node:assert/strict";
import { join } from "node:path";
import { copy, corpus, editedSoftmax, npukit, path, read, write } from "./command.js";
import { inPage } from "./page.js";

const SHAPES = "shapes/shapes_vela.tflite";
write("labels.txt", "zero\r\none\r\ntwo\r\nthree\r\n");

/** The first output on the page has the bytes that `run` writes. */
async function assertOutput(user, line) {
  npukit(`run ${line} -o out --force`);
  const [name, bytes] = await user.download("Download .npy");
  assert.ok(bytes.equals(read(`out/${name.replace(/^(rank\d+)_/, "$1/")}`)), line);
}

/** A screenshot is a PNG that needs no fixture. */
async function picture(user, name) {
  await user.page.screenshot({ path: path(name) });
  return name;
}

const floats = (count, first) =>
  Buffer.from(Float32Array.from({ length: count }, (_, at) => first + at / 64).buffer);

inPage("a run has the command's bytes", async (user) => {
  for (const [model, input] of [
    ["softmax.neff", "softmax/logits.npy"],
    ["primitives_vela.tflite", "primitives_input.npy"],
    [SHAPES, "shapes/images.npy"],
    [SHAPES, await picture(user, "picture.png")],
  ]) {
    await user.drop(model, input);
    await assertOutput(user, `${model} -i ${input}`);
  }
  await user.click("Random input");
  assert.match(await user.text("#outputs"), /made up from seed 0/);
  await assertOutput(user, `${SHAPES} --random 0`);
  await user.drop("softmax/logits.npy");
  assert.match(await user.text("#outputs"), /error run\..*from logits\.npy/s);
  assert.ok(await user.isOnScreen("#outputs"));
});

inPage("labels add names to the last result, and are no input", async (user) => {
  const classes = async () => (await user.text("#outputs tr:last-child")).match(/\[\d+\] \w+/g);
  await user.drop(SHAPES);
  await user.pick("#pick-inputs", await picture(user, "picture.png"));
  await user.pick("#pick-inputs", "labels.txt");
  const [{ outputs, labels }] = npukit(`run ${SHAPES} -i picture.png --labels labels.txt`);
  const expected = outputs[0].top[0].map(([index]) => `[${index}] ${labels[index]}`);
  assert.deepEqual(await classes(), expected);
  assert.match(await user.text("#outputs"), /from picture\.png/);

  await user.click("Close all");
  await user.drop(SHAPES, "labels.txt");
  assert.equal(await user.text("#outputs"), "Now choose an input.");
  await user.click("Close all");
  await user.drop("picture.png", "labels.txt");
  assert.match(await user.text("#models"), /picture\.png waiting for a model/);
  await user.drop(SHAPES);
  assert.deepEqual(await classes(), expected);

  await user.drop("picture.png", await picture(user, "second.png"), "labels.txt");
  await assertOutput(user, `${SHAPES} -i picture.png -i second.png`);
});

inPage("the page says how it read an input, and takes pixel values", async (user) => {
  await user.drop(SHAPES, write("frame.bin", Buffer.alloc(256, 200)));
  for (const flag of ["", " --pixels"]) {
    await user.set("#pixels", flag !== "");
    const [{ inputs }] = npukit(`run ${SHAPES} -i frame.bin${flag}`);
    assert.ok((await user.text("#outputs")).includes(inputs[0].how), inputs[0].how);
  }
});

inPage("a model in C source runs on an input in C source", async (user) => {
  const array = (name, bytes) => `const int8_t ${name}[] = {${new Int8Array(bytes).join()}};\n`;
  write("model.h", array("model", read(SHAPES)));
  write("input.h", array("input", read("shapes/images.npy").subarray(-256)));
  await user.drop("model.h", "input.h");
  await assertOutput(user, "model.h -i input.h");
});

inPage(
  "a vendor's model.h runs on its input.h",
  async (user) => {
    const own = (name) => join(corpus, "ethos-u/as-shipped/alif_kws_u85", name);
    await user.drop(own("model.h"), own("input.h"));
    await assertOutput(user, `${own("model.h")} -i ${own("input.h")}`);
  },
  { skip: !corpus },
);

inPage("two inputs may come one after the other", async (user) => {
  const [{ inputs }] = npukit("info swapped_vela.tflite");
  const [first, second] = ["z.bin", "a.bin"].map((name, at) =>
    write(name, Buffer.alloc(inputs[at].bytes, 9 + 30 * at)),
  );
  await user.drop("swapped_vela.tflite");
  await user.drop(first);
  assert.match(await user.text("#outputs"), new RegExp(`there is none for ${inputs[1].name}`));
  await user.drop(second);
  await assertOutput(user, `swapped_vela.tflite -i ${first} -i ${second}`);
});

inPage("ranks take their own folders, and weights their own file", async (user) => {
  npukit("pack allreduce -o allreduce.neff");
  const header = read("softmax/logits.npy").subarray(0, 128).toString("latin1");
  const npy = (data) => {
    const fitted = header.replace(/\(.*\)/, (shape) => "(32,)".padEnd(shape.length));
    return Buffer.concat([Buffer.from(fitted, "latin1"), data]);
  };
  for (const rank of [0, 1]) write(`ranks/rank${rank}/input.npy`, npy(floats(32, rank)));
  await user.drop("allreduce.neff");
  await user.dropFromDisk("ranks");
  assert.equal((await user.texts("#outputs button")).length, 2);
  await assertOutput(user, "allreduce.neff -i ranks");

  const [{ inputs }] = npukit("info softmax.neff");
  const [{ shape, bytes }] = inputs;
  const index = JSON.stringify({ logits: { dtype: "F32", shape, data_offsets: [0, bytes] } });
  const length = Buffer.from(BigUint64Array.of(BigInt(index.length)).buffer);
  write("w.safetensors", Buffer.concat([length, Buffer.from(index), floats(bytes / 4, 0)]));
  await user.drop("softmax.neff", "w.safetensors");
  assert.match(await user.text("#outputs"), /weights\s+1 tensor from w\.safetensors/);
  await assertOutput(user, "softmax.neff --weights w.safetensors --random 0");
});

inPage(
  "a traced model runs on the weights in its own file",
  async (user) => {
    const model = join(corpus, "llm/distilbert_weights_as_inputs.tar.gz");
    await user.pick("#pick", model);
    await user.click("Random input");
    assert.match(await user.text("#outputs"), /weights\s+87 tensors from /);
    const [{ outputs }] = npukit(`run ${model} --random 0`);
    const [, ...range] = (await user.text("#outputs")).match(/, from (\S+) to (\S+)/);
    // WebAssembly has no fused multiply-add.
    for (const [at, value] of outputs[0].range.entries()) {
      assert.ok(Math.abs(range[at] / value - 1) < 1e-4, `${range}`);
    }
  },
  { skip: !corpus },
);

inPage("a tensor that is larger than the page's memory changes no answer", async (user) => {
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
  write("large/sg00/sp.json", JSON.stringify(engine));
  npukit(`pack large -o ${large}`);

  await user.drop(large, "softmax/logits.npy");
  assert.match(await user.text("#state"), /^ok, and proved/);
  const [{ microseconds }] = npukit(`profile ${large}`);
  assert.ok((await user.text("#time")).includes(`${microseconds.toFixed(1)} µs`));
  await assertOutput(user, `${large} -i softmax/logits.npy`);
});

inPage("a folder gives its files, and so do those beside it", async (user) => {
  copy("before.neff", "cache/a/model.neff");
  copy("after.neff", "cache/b/model.neff");
  write("cache/a/model.log", "compiled");
  write("cache/.hidden/model.neff", "no model");
  await user.dropFromDisk("cache", "softmax.neff");
  assert.deepEqual(await user.texts("[data-model] b"), [
    "cache/a/model.neff",
    "cache/b/model.neff",
    "softmax.neff",
  ]);
  assert.match(await user.text("#models"), /Passed over: 1 other file/);
});
