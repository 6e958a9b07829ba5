// Zooms the timeline, and follows a click to its instruction.

import { byId, onClick } from "./dom.js";
import { find } from "./listing.js";
import { about, ofModel } from "./questions.js";
import { state, update } from "./state.js";
import { addView } from "./views.js";

const MIN_WIDTH = 1e-7;

/** The lane that had the focus before it was drawn again. @type {string | null | undefined} */
let focusedLane = null;

addView({
  into: ["lanes"],
  question: () => {
    const { from, width } = state.page.window;
    return about({ ask: "lanes", hardware: state.hardware, window: [from, from + width] });
  },
  scope: () => ofModel() + JSON.stringify(state.hardware),
  isQuiet: true,
  onReply: () => {
    const lane = document.querySelector(`[data-lane="${focusedLane}"]`);
    if (lane instanceof SVGElement && document.activeElement === document.body) lane.focus();
    focusedLane = null;
  },
});
addView({
  into: ["chosen"],
  question: () =>
    about(state.page.point && { ask: "locate", hardware: state.hardware, ...state.page.point }),
  onReply: ({ search }) => search && find(search),
});

/**
 * Scales about a point and then moves, both in shares of what is drawn.
 * @param {number} factor
 */
function move(factor, shift = 0, centre = 0.5) {
  focusedLane = document.activeElement?.getAttribute("data-lane");
  update(() => {
    const last = state.page.window;
    const width = Math.min(Math.max(last.width * factor, MIN_WIDTH), 1);
    const from = last.from + (last.width - width) * centre + width * shift;
    state.page.window = { from: Math.min(Math.max(from, 0), 1 - width), width };
  });
}

/** By key, which is also a button's `data-move`. @type {Record<string, [factor: number, shift?: number]>} */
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
function locate(event) {
  const point = pointed(event);
  if (!point) return;
  update(() => {
    const { from, width } = state.page.window;
    state.page.point = { lane: point.lane, at: from + width * point.across, when: event.timeStamp };
  });
}

onClick("data-move", (key) => move(...MOVES[key]));
byId("lanes").addEventListener("click", locate);
byId("lanes").addEventListener("keydown", (event) => {
  if (!pointed(event) || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Enter") locate(event);
  if (event.key in MOVES) move(...MOVES[event.key]);
});
// A pinch arrives as a wheel with Ctrl.
byId("lanes").addEventListener("wheel", (event) => {
  const point = pointed(event);
  if (!point || !event.ctrlKey) return;
  event.preventDefault();
  move(2 ** (event.deltaY / 200), 0, point.across);
});
