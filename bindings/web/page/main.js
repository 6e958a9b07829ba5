// Takes files, and wires the controls to the library's questions.

import { add, ask, byId, coalesced, control, decode, model, restart } from "./library.js";
import { resetListing } from "./listing.js";
import { resetTimeline } from "./timeline.js";

/** With a model on the page, a file so named is input for it. */
const INPUT_NAME = /\.(png|jpe?g|bmp|webp|tiff?|npy)$/i;
const MAX_LISTED_MODELS = 6;

/** What the last run gave. @type {File[]} */
let outputs = [];

function demands() {
  const sram = control("sram").valueAsNumber;
  return {
    model: model(),
    target: control("target").value,
    sram: sram >= 0 ? Math.min(Math.round(sram * 1024), Number.MAX_SAFE_INTEGER) : null,
    allow_cpu: control("allow-cpu").checked,
    prove: control("prove").checked,
  };
}

const verify = coalesced(async () => {
  // What has not been checked must not show the last verdict.
  byId("state").replaceChildren();
  await ask({ ask: "verify", ...demands() }, "findings");
  byId("findings").classList.toggle("stale", !byId("state").firstChild);
});

const show = coalesced(async () => {
  byId("model").hidden = true;
  for (const id of ["state", "findings", "packed", "chosen", "rows", "outputs", "differences"]) {
    byId(id).replaceChildren();
  }
  const reply = await ask({ ask: "show", model: model() });
  if (!reply) return;
  byId("model").dataset.family = reply.family ?? "";
  byId("model").hidden = false;
  control("other").value = "";
  resetTimeline();
  await Promise.all([verify(), resetListing()]);
});

/** @param {File[]} files */
async function open(files) {
  byId("failure").replaceChildren();
  const before = Math.max(model(), 0);
  const isInput = (/** @type {File} */ file) => INPUT_NAME.test(file.name);
  const hasModel = !byId("model").hidden || !files.every(isInput);
  const inputs = hasModel ? files.filter(isInput) : [];
  const reply = await add(files.filter((file) => !inputs.includes(file)));
  if (reply) {
    const list = /** @type {HTMLSelectElement} */ (byId("models"));
    list.size = Math.max(Math.min(list.length, MAX_LISTED_MODELS), 2);
    list.selectedIndex = reply.number ?? Math.min(before, list.length - 1);
    byId("others").innerHTML = reply.html.models;
    document.body.dataset.models = String(list.length);
    await show();
  }
  if (inputs.length) await run(inputs);
}

/** @param {File[]} files */
async function run(files) {
  byId("outputs").replaceChildren();
  const request = { ask: "run", model: model(), pixels: control("pixels").checked };
  outputs = (await ask(request, "outputs", files))?.files ?? [];
  byId("run").scrollIntoView({ block: "nearest" });
}

/** @param {File} file */
function download(file) {
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(file),
    download: file.name,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/**
 * @param {string} id
 * @param {(files: File[]) => unknown} take
 */
function onPick(id, take) {
  byId(id).addEventListener("change", () => {
    const files = [...(control(id).files ?? [])];
    // Or picking the same file again would do nothing.
    control(id).value = "";
    if (files.length) take(files);
  });
}

/**
 * @param {string} id
 * @param {(value: string) => unknown} act
 */
function onButton(id, act) {
  byId(id).addEventListener("click", ({ target }) => {
    if (target instanceof HTMLButtonElement) act(target.value);
  });
}

onPick("pick", open);
onPick("pick-inputs", run);
onButton("browse", () => byId("pick").click());
onButton("browse-inputs", () => byId("pick-inputs").click());
onButton("random", () => run([]));
onButton("outputs", (position) => download(outputs[Number(position)]));
onButton("pack", async (extension) => {
  (await ask({ ask: "pack", extension, ...demands() }, "packed"))?.files.forEach(download);
});
onButton("cancel", () => {
  restart(true);
  byId("failure").textContent = "Cancelled. What was not finished is not shown.";
});
onButton("close", () => {
  restart(false);
  document.body.dataset.models = "0";
  byId("model").hidden = true;
  byId("failure").replaceChildren();
  byId("browse").focus();
});
byId("models").addEventListener("change", show);
byId("demands").addEventListener("input", verify);
byId("other").addEventListener("change", () => {
  const other = control("other").value;
  byId("differences").replaceChildren();
  if (other) ask({ ask: "diff", model: model(), other: Number(other) }, "differences");
});
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  open([...(event.dataTransfer?.files ?? [])]);
});

/** @type {Example[]} */
const examples = JSON.parse(byId("example-files").textContent);
for (const [position, { title }] of examples.entries()) {
  byId("examples").append(
    Object.assign(document.createElement("button"), { textContent: title, value: position }),
  );
}
onButton("examples", async (position) => {
  const { model: own, input } = examples[Number(position)];
  await open([own, input].map(([name, bytes]) => new File([decode(bytes)], name)));
  scrollTo(0, 0);
});
