// The disassembly. Only the rows that can be seen are in the document.

import { ask, byId, coalesced, control, model } from "./library.js";

const SCREEN_ROWS = 20;
/** As in the style sheet. */
const ROW_PIXELS = 22;
/** Browsers cut off an element not far above this. */
const MAX_PIXELS = 8e6;

let rowCount = 0;
/** @type {number | null} */
let chosenRow = null;

const lastFirstRow = () => Math.max(rowCount - SCREEN_ROWS, 0);
const scrollRange = () => Math.min(lastFirstRow() * ROW_PIXELS, MAX_PIXELS);

const drawRows = coalesced(async () => {
  const share = Math.min(byId("listing").scrollTop / (scrollRange() || 1), 1);
  const first = Math.round(share * lastFirstRow());
  const program = control("engine").value === "" ? null : Number(control("engine").value);
  const view = { program, words: control("search").value, first, count: SCREEN_ROWS };
  const reply = await ask({ ask: "rows", model: model(), chosen: chosenRow, ...view }, "chosen");
  rowCount = reply?.number ?? 0;
  byId("spacer").style.height = `${scrollRange()}px`;
  const end = Math.min(first + SCREEN_ROWS, rowCount);
  byId("position").textContent = rowCount ? `${first + 1}–${end} of ${rowCount}` : "No match";
});

function drawFromTop() {
  byId("listing").scrollTop = 0;
  return drawRows();
}

export function resetListing() {
  control("engine").value = "";
  control("search").value = "";
  chosenRow = null;
  return drawFromTop();
}

/** @param {number} row */
export async function showRow(row) {
  await resetListing();
  chosenRow = row;
  byId("listing").scrollTop = ((row - SCREEN_ROWS / 2) / (lastFirstRow() || 1)) * scrollRange();
  await drawRows();
}

byId("listing").addEventListener("scroll", drawRows);
byId("engine").addEventListener("change", drawFromTop);
byId("search").addEventListener("input", drawFromTop);
