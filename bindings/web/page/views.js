// Keeps each part of the page the answer to the question that the state asks of it.
//
// A part is emptied as soon as its question changes, and an answer is shown only if its question
// still stands. So nothing can appear under the wrong model, in whatever order things happen.

import { byId } from "./dom.js";
import { Library } from "./library.js";
import { state, update } from "./state.js";

/** For so long, a question that nobody waits for may finish. Stopping it costs a new worker. */
const PATIENCE_MILLISECONDS = 700;

/** The earlier ones are answered first. @type {LiveView[]} */
const views = [];
/** The markup that each element has. The library has escaped it. @type {Map<string, string>} */
const painted = new Map();
let library = new Library();
/** The question in hand. @type {{ view: LiveView, asked: string, scoped: string } | null} */
let current = null;

/** @param {View} view */
export const addView = (view) => views.push({ ...view, asked: "null", scoped: "", phase: "done" });

/**
 * @param {string} id
 * @param {string} markup
 */
function paint(id, markup) {
  // Writing it again would close what the user has opened.
  if ((painted.get(id) ?? "") !== markup) byId(id).innerHTML = markup;
  painted.set(id, markup);
}

/**
 * Fills a view's elements, and empties those for which there is no markup.
 * @param {LiveView} view
 * @param {Record<string, string>} html
 */
function fill(view, html) {
  for (const id of view.into) paint(id, html[id] ?? "");
}

/** Brings the views in line with the state. */
export function refresh() {
  for (const view of views) {
    const asked = JSON.stringify(view.question());
    if (asked === view.asked) continue;
    const scoped = asked === "null" ? asked : (view.scope?.() ?? asked);
    if (scoped !== view.scoped || view.phase === "stopped") fill(view, {});
    Object.assign(view, { asked, scoped, phase: asked === "null" ? "done" : "due" });
  }
  const due = views.find((view) => view.phase === "due");
  document.body.ariaBusy = String(Boolean(due) || state.reading > 0);
  if (due && current) stopIfUnwanted(current);
  else if (due) answer(due);
}

/** @param {NonNullable<typeof current>} question */
function stopIfUnwanted(question) {
  const isUnwanted = () => current === question && question.view.asked !== question.asked;
  // What a view with a scope was doing, its next question needs as well.
  const isOfUse = question.view.scope && question.view.phase === "due";
  if (!isUnwanted() || (isOfUse && question.scoped === question.view.scoped)) return;
  setTimeout(() => isUnwanted() && update(replaceLibrary), PATIENCE_MILLISECONDS);
}

function replaceLibrary() {
  current = null;
  library.stop();
  library = new Library();
}

/** @param {LiveView} view */
async function answer(view) {
  const question = { view, asked: view.asked, scoped: view.scoped };
  const bar = /** @type {HTMLProgressElement} */ (byId("progress"));
  current = question;
  bar.removeAttribute("value");
  const outcome = await library
    .ask(JSON.parse(view.asked), state.files, (share) => bar.setAttribute("value", String(share)))
    .catch((/** @type {Error} */ error) => error);
  if (current !== question) return;
  update(() => {
    current = null;
    if (outcome instanceof Error) replaceLibrary();
    if (view.asked !== question.asked) return;
    if (outcome instanceof Error) return stop(view, "crashed", outcome.message);
    view.phase = "done";
    fill(view, outcome.failure ? { [view.into[0]]: outcome.failure } : outcome.html);
    view.onReply?.(outcome);
  });
}

/**
 * Leaves a view with the reason, and a button to try again. Nothing is asked again unbidden.
 * @param {LiveView} view
 * @param {string} template
 */
function stop(view, template, detail = "") {
  const message = /** @type {HTMLElement} */ (byId(template).cloneNode(true));
  message.querySelector("code")?.append(detail);
  view.phase = "stopped";
  fill(view, view.isQuiet ? {} : { [view.into[0]]: message.innerHTML });
  view.onStop?.();
}

/** A change for `update`. */
export function cancel() {
  replaceLibrary();
  for (const view of views) if (view.phase === "due") stop(view, "cancelled");
}

/** Likewise. */
export function tryAgain() {
  for (const view of views) if (view.phase === "stopped") view.asked = "";
}
