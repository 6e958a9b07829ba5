// What each part of the page asks of the library.

import { byId, download } from "./dom.js";
import { choose, setModels, shown, state } from "./state.js";
import { addView } from "./views.js";

/**
 * Puts a question to the model on the page. There is none unless that has programs, or `isForAny`.
 * @param {Question | false | null} question
 */
export function about(question, isForAny = false) {
  const model = shown();
  if (!question || !model || (model.family === "other" && !isForAny)) return null;
  return { ask: "about", model: model.path, basis: model.basis, question };
}

/** For a view that may keep its last answer until the next, as long as the model is the same. */
export const ofModel = () => shown()?.basis ?? "";

function demands() {
  const { pixels, ...own } = state.settings;
  return { ...own, ...state.hardware };
}

/** The section to scroll to once it has its answer, since that is what the user has asked for. */
let awaited = "";

/** @param {string} id */
export function reveal(id) {
  awaited = id;
}

/** @param {string} id */
function scrollIfAwaited(id) {
  if (awaited !== id) return;
  awaited = "";
  byId(id).scrollIntoView({ block: "nearest" });
}

/**
 * Shows the first model that a drop has brought, or what it has brought for the one on the page.
 * @param {Listed[]} models
 */
function list(models) {
  const last = shown();
  const same = models.find((model) => model.path === state.path);
  const fresh = models.filter((model) => model.drop > state.listedDrops);
  const next = fresh.find((model) => model !== same) ?? same ?? models[0];
  if (next !== same) scrollTo(0, 0);
  else if (next?.inputs && next.inputs !== last?.inputs) reveal("run");
  else if (next?.has_source && next.basis !== last?.basis) reveal("check");
  else if (fresh.length) scrollTo(0, 0);
  setModels(models);
  choose(next?.path ?? null);
}

/** What the run on the page has given. @type {File[]} */
export let outputs = [];

addView({
  into: ["models", "others"],
  question: () =>
    state.files.length ? { ask: "list", ids: state.files.map(({ id, drop }) => [id, drop]) } : null,
  scope: () => "list",
  onReply: (reply) => list(reply.models),
  onStop: () => {
    state.models = [];
  },
});
addView({
  into: ["cards", "target", "tensors", "program", "sizes"],
  question: () => about({ ask: "show" }, true),
});
addView({
  into: ["findings", "state"],
  question: () => about({ ask: "verify", demands: demands() }, true),
});
addView({
  into: ["board", "memories"],
  question: () =>
    shown() && state.hardware.target
      ? { ask: "board", hardware: { target: state.hardware.target } }
      : null,
  isQuiet: true,
});
addView({
  into: ["packed"],
  question: () =>
    about(state.page.download && { ask: "pack", ...state.page.download, demands: demands() }),
  onReply: (reply) => {
    reply.files.forEach(download);
    byId("packed").scrollIntoView({ block: "nearest" });
  },
});
addView({
  into: ["time", "shares"],
  question: () => about({ ask: "time", hardware: state.hardware }),
});

/** Adds the views that may take minutes, so that the others come first. */
export function addSlowViews() {
  addView({
    into: ["outputs"],
    question: () => {
      const inputs = shown()?.inputs;
      const random = state.random.get(state.path ?? "");
      const isWanted = Boolean(inputs) || random !== undefined;
      return about(isWanted && { ask: "run", inputs, random, pixels: state.settings.pixels });
    },
    onReply: (reply) => {
      outputs = reply.files;
      scrollIfAwaited("run");
    },
  });
  addView({
    into: ["differences"],
    question: () => {
      const other = state.models.find((model) => model.path === state.page.other);
      const { hardware } = state;
      return about(other ? { ask: "diff", other: other.path, basis: other.basis, hardware } : null);
    },
    onReply: () => scrollIfAwaited("compare"),
  });
  addView({
    into: ["agreement"],
    question: () => about((shown()?.has_source || state.page.isCheckWanted) && { ask: "check" }),
    onReply: () => scrollIfAwaited("check"),
  });
}
