// Zooms the timeline, and follows a click to its instruction.

import { ask, byId, coalesced, model } from "./library.js";
import { showRow } from "./listing.js";

const MIN_WIDTH = 1e-7;

/** What is drawn, in shares of the run. */
let drawn = { from: 0, width: 1 };

const drawLanes = coalesced(async () => {
  const focused = document.activeElement?.getAttribute("data-lane");
  await ask(
    { ask: "lanes", model: model(), window: [drawn.from, drawn.from + drawn.width] },
    "chosen",
  );
  if (focused)
    /** @type {SVGElement} */ (document.querySelector(`[data-lane="${focused}"]`)).focus();
});

export function resetTimeline() {
  drawn = { from: 0, width: 1 };
}

/**
 * Scales about a point and then moves, both in shares of what is drawn.
 * @param {number} factor
 */
function move(factor, shift = 0, about = 0.5) {
  const width = Math.min(Math.max(drawn.width * factor, MIN_WIDTH), 1);
  const from = drawn.from + (drawn.width - width) * about + width * shift;
  drawn = { from: Math.min(Math.max(from, 0), 1 - width), width };
  drawLanes();
}

/** By key, which is also a button's value. @type {Record<string, [factor: number, shift?: number]>} */
const MOVES = {
  "+": [0.5],
  "=": [0.5],
  "-": [2],
  0: [Infinity],
  ArrowLeft: [1, -0.25],
  ArrowRight: [1, 0.25],
};

/**
 * The lane of an event, and how far across it the pointer is. A key is at the middle.
 * @param {Event} event
 */
function pointed(event) {
  const lane = /** @type {Element} */ (event.target).closest("[data-lane]");
  if (!lane) return null;
  const { left, width } = lane.getBoundingClientRect();
  const across = event instanceof MouseEvent ? (event.clientX - left) / width : 0.5;
  return { lane: Number(lane.getAttribute("data-lane")), across };
}

/** @param {Event} event */
async function locate(event) {
  const point = pointed(event);
  if (!point) return;
  const at = drawn.from + drawn.width * point.across;
  const reply = await ask({ ask: "locate", model: model(), lane: point.lane, at }, "chosen");
  if (reply) await showRow(reply.number ?? 0);
  byId("chosen").scrollIntoView({ block: "nearest" });
}

byId("zoom").addEventListener("click", ({ target }) => {
  if (target instanceof HTMLButtonElement) move(...MOVES[target.value]);
});
byId("time").addEventListener("click", locate);
byId("time").addEventListener("keydown", (event) => {
  if (!pointed(event) || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Enter") locate(event);
  if (event.key in MOVES) move(...MOVES[event.key]);
});
// A pinch arrives as a wheel with Ctrl.
byId("time").addEventListener("wheel", (event) => {
  const point = pointed(event);
  if (!point || !event.ctrlKey) return;
  event.preventDefault();
  move(2 ** (event.deltaY / 200), 0, point.across);
});
