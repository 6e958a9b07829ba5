// Ties the controls to the state, in both directions.

import { byId, control, decode, download, onClick } from "./dom.js";
import { dropped, given, open, stopReading } from "./files.js";
import { addSlowViews, outputs, reveal } from "./questions.js";
import { choose, closeAll, onChange, shown, state, update } from "./state.js";
import { cancel, refresh, tryAgain } from "./views.js";

const TEXTS = /** @type {const} */ ({ sram: "sram", flash: "flash", time: "time-limit" });
const BOXES = /** @type {const} */ ({ allow_cpu: "allow-cpu", prove: "prove", pixels: "pixels" });

/**
 * @template {string} Key
 * @param {Record<Key, string>} ids
 */
const pairs = (ids) => /** @type {[Key, string][]} */ (Object.entries(ids));

/** Everything on the page that is no answer of the library's. */
function drawControls() {
  const model = shown();
  const { settings, hardware, page } = state;
  document.body.dataset.files = String(state.files.length);
  byId("failure").textContent = state.notice;
  byId("model").hidden = !model;
  byId("model").dataset.family = model?.family;
  byId("title").textContent = model?.path ?? "";
  byId("sourceless").hidden = Boolean(model?.has_source);
  for (const button of document.querySelectorAll("[data-model]")) {
    button.ariaCurrent = String(button.getAttribute("data-model") === state.path);
  }
  for (const [key, id] of pairs(BOXES)) control(id).checked = settings[key];
  for (const [id, value] of [
    ...pairs(TEXTS).map(([key, id]) => [id, settings[key]]),
    ["target", hardware.target],
    ["weights-in", hardware.weights_in],
    ["other", page.other],
    ["engine", page.listing.program],
    ["search", page.listing.search],
  ]) {
    if (control(id).value !== value) control(id).value = value;
  }
}

/**
 * @param {string} id
 * @param {string} type
 * @param {(control: HTMLInputElement) => void} change
 */
const on = (id, type, change) =>
  byId(id).addEventListener(type, () => update(() => change(control(id))));

/**
 * For a control that the verdict depends on. What a download said no longer holds.
 * @param {string} id
 * @param {(control: HTMLInputElement) => void} change
 */
const onDemand = (id, change) =>
  on(id, "input", (own) => {
    state.page.download = null;
    change(own);
  });

function stopAll() {
  stopReading();
  cancel();
}

/** @param {(file: OpenFile) => boolean} isMeant */
function close(isMeant) {
  state.files = state.files.filter((file) => !isMeant(file));
  if (!state.files.length) closeAll();
}

addSlowViews();
onChange(refresh);
onChange(drawControls);

for (const [key, id] of pairs(TEXTS)) {
  onDemand(id, ({ value }) => Object.assign(state.settings, { [key]: value }));
}
for (const [key, id] of pairs(BOXES)) {
  onDemand(id, ({ checked }) => Object.assign(state.settings, { [key]: checked }));
}
onDemand("target", ({ value }) => {
  state.hardware = { target: value, weights_in: "" };
  state.page.point = null;
});
onDemand("weights-in", ({ value }) => {
  state.hardware = { ...state.hardware, weights_in: value };
  state.page.point = null;
});
on("other", "input", ({ value }) => {
  state.page.other = value;
  reveal("compare");
});
on("random", "click", () => {
  state.random.set(state.path ?? "", state.drops);
  tryAgain();
  reveal("run");
});
on("check-alone", "click", () => {
  state.page.isCheckWanted = true;
  tryAgain();
  reveal("check");
});
on("cancel", "click", stopAll);
on("close", "click", () => {
  stopAll();
  closeAll();
  byId("browse").focus();
});
addEventListener("keydown", ({ key }) => {
  if (key === "Escape" && document.body.ariaBusy === "true") update(stopAll);
});
onClick("data-retry", () => update(tryAgain));
onClick("data-model", (path) => update(() => choose(path)));
onClick("data-close", (ids) => update(() => close(({ id }) => ids.split(" ").includes(`${id}`))));
onClick("data-close-new", () => update(() => close(({ drop }) => drop > state.listedDrops)));
onClick("data-output", (position) => download(outputs[Number(position)]));
onClick("data-pack", (extension, event) =>
  update(() => {
    state.page.download = { extension, when: event.timeStamp };
  }),
);

onClick("data-pick", (id) => byId(id).click());
for (const [origin, id] of pairs({ chosen: "pick", input: "pick-inputs" })) {
  byId(id).addEventListener("change", () => {
    open([...(control(id).files ?? [])].map((file) => given(file, origin)));
    // Or picking the same file again would do nothing.
    control(id).value = "";
  });
}
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  if (event.dataTransfer) open(dropped(event.dataTransfer));
});

/** @type {Example[]} */
const examples = JSON.parse(byId("example-files").textContent);
for (const { title, files } of examples) {
  const button = Object.assign(document.createElement("button"), { textContent: title });
  button.onclick = () => open(files.map(([name, bytes]) => given(new File([decode(bytes)], name))));
  byId("examples").append(button);
}
update(() => {});
