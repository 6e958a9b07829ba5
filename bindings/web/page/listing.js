// The disassembly. Only the rows that can be seen are in the document.

import { byId, control, onClick } from "./dom.js";
import { about, ofModel } from "./questions.js";
import { state, update } from "./state.js";
import { addView } from "./views.js";

const SCREEN_ROWS = 20;
/** How far the listing scrolls for each row. */
const ROW_PIXELS = 22;
/** Browsers cut off an element not far above this. */
const MAX_PIXELS = 8e6;

/** Where the rows in the document are. @type {Screenful} */
let drawn = { first: 0, total: 0 };
/** The last position that the page itself has scrolled to. */
let ownTop = 0;

const lastFirstRow = () => Math.max(drawn.total - SCREEN_ROWS, 0);
const scrollRange = () => Math.min(lastFirstRow() * ROW_PIXELS, MAX_PIXELS);

/**
 * A change for `update`. It searches all programs.
 * @param {string} search
 */
export function find(search) {
  state.page.listing = { program: "", search, first: null };
  byId("disassembly").scrollIntoView({ block: "start" });
}

addView({
  into: ["unlisted", "rows", "programs"],
  question: () => {
    const { program, search, first } = state.page.listing;
    const view = { program: program ? Number(program) : null, search, first, count: SCREEN_ROWS };
    return about({ ask: "rows", view });
  },
  scope: ofModel,
  onReply: ({ screen }) => {
    drawn = screen ?? { first: 0, total: 0 };
    const { first, total } = drawn;
    const end = Math.min(first + SCREEN_ROWS, total);
    byId("position").textContent = total ? `${first + 1}–${end} of ${total}` : "No match";
    byId("spacer").style.height = `${scrollRange()}px`;
    if (state.page.listing.first !== null) return;
    byId("listing").scrollTop = (first / (lastFirstRow() || 1)) * scrollRange();
    ownTop = byId("listing").scrollTop;
  },
});

byId("listing").addEventListener("scroll", () => {
  const { scrollTop } = byId("listing");
  // An empty listing scrolls back by itself.
  if (scrollTop === ownTop || !byId("rows").firstChild) return;
  ownTop = -1;
  update(() => {
    const share = Math.min(scrollTop / (scrollRange() || 1), 1);
    state.page.listing.first = Math.round(share * lastFirstRow());
  });
});
byId("filter").addEventListener("input", () =>
  update(() => {
    state.page.point = null;
    const [program, search] = [control("engine").value, control("search").value];
    state.page.listing = { program, search, first: null };
  }),
);
onClick("data-find", (search, event) => {
  event.preventDefault();
  update(() => {
    state.page.point = null;
    find(search);
  });
  byId("listing").focus({ preventScroll: true });
});
