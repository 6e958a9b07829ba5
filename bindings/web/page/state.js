// All that the user has chosen. The page shows a function of this, and of nothing else.

/** @returns {State} */
const blank = () => ({
  files: [],
  drops: 0,
  reading: 0,
  notice: "",
  models: [],
  listedDrops: 0,
  path: null,
  settings: { sram: "", flash: "", time: "", allow_cpu: true, prove: false, pixels: false },
  family: null,
  hardware: { target: "", weights_in: "" },
  random: new Map(),
  page: blankPage(),
});

/** @returns {ModelPage} */
const blankPage = () => ({
  other: "",
  isCheckWanted: false,
  download: null,
  window: { from: 0, width: 1 },
  point: null,
  listing: { program: "", search: "", first: null },
});

export const state = blank();

/** @type {(() => void)[]} */
const listeners = [];

/** @param {() => void} listener */
export const onChange = (listener) => listeners.push(listener);

/**
 * The one way to change the state.
 * @param {() => void} change
 */
export function update(change) {
  change();
  for (const listener of listeners) listener();
}

/** The model on the page. */
export const shown = () => state.models.find((model) => model.path === state.path);

/**
 * A change for `update`. What was chosen for the last model does not hold for the next.
 * @param {string | null} path
 */
export function choose(path) {
  if (path !== state.path) state.page = blankPage();
  state.path = path;
  const family = shown()?.family ?? null;
  if (family !== state.family) Object.assign(state, { family, hardware: blank().hardware });
}

/**
 * Likewise. A click that is still on the page must not be carried out again on other files.
 * @param {Listed[]} models
 */
export function setModels(models) {
  const isOpen = (/** @type {string} */ path) => models.some((model) => model.path === path);
  state.models = models;
  state.listedDrops = state.drops;
  state.random = new Map([...state.random].filter(([path]) => isOpen(path)));
  const other = isOpen(state.page.other) ? state.page.other : "";
  state.page = { ...state.page, other, download: null, point: null };
}

/** Likewise. Only what is being read goes on, and it is dropped when it arrives. */
export function closeAll() {
  const { drops, reading } = state;
  Object.assign(state, blank(), { drops, reading, listedDrops: drops });
}
