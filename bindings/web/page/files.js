// Takes the files that the user picks or drops.

import { state, update } from "./state.js";

/** As in the library, which refuses a file that has not been read. */
const MAX_BYTES = 2 ** 30;
/** In one drop. */
const MAX_FILES = 20_000;

let lastId = 0;
/** Ends the reading that is under way. */
let reading = new AbortController();
/** Settles when the last drop has been read. */
let queue = Promise.resolve();

export function stopReading() {
  reading.abort();
  reading = new AbortController();
}

/**
 * Reads files into memory, so that what later happens to them on disk changes nothing.
 * @param {AsyncIterable<Given> | Given[]} given
 */
export function open(given) {
  const { signal } = reading;
  const beside = state.path;
  update(() => {
    state.reading += 1;
    state.notice = "";
  });
  queue = queue.then(async () => {
    const { files, notice } = await read(given, signal);
    update(() => {
      state.reading -= 1;
      if (signal.aborted) return;
      state.notice = notice;
      if (files.length) add(files, beside);
    });
  });
}

/**
 * @param {AsyncIterable<Given> | Given[]} given
 * @param {AbortSignal} signal
 */
async function read(given, signal) {
  /** @type {Read[]} */
  const files = [];
  const unread = [];
  let room = state.files.reduce((left, { bytes }) => left - (bytes?.size ?? 0), MAX_BYTES);
  for await (const { name, origin, get } of given) {
    if (signal.aborted) break;
    if (files.length === MAX_FILES) {
      return { files: [], notice: `The viewer takes at most ${MAX_FILES} files at a time.` };
    }
    try {
      const file = await get();
      const content = file.size <= room ? await file.arrayBuffer() : null;
      const namesake = state.files.find((other) => other.name === name);
      const isOpen = Boolean(content && namesake && (await holds(namesake, content)));
      room -= content?.byteLength ?? 0;
      files.push({ name, origin, size: file.size, bytes: content && new Blob([content]), isOpen });
    } catch {
      unread.push(name);
    }
  }
  const more = unread.length > 1 ? ` and ${unread.length - 1} more` : "";
  return { files, notice: unread.length ? `The browser cannot read ${unread[0]}${more}.` : "" };
}

/**
 * @param {OpenFile} file
 * @param {ArrayBuffer} content
 */
async function holds({ bytes }, content) {
  if (bytes?.size !== content.byteLength) return false;
  const [own, other] = [await bytes.arrayBuffer(), content].map((it) => new Uint8Array(it));
  return own.every((byte, at) => byte === other[at]);
}

/**
 * A browser does not say which folder a file comes from. So if a name is taken by other content, the
 * drop gets a folder of its own, in which its files still lie beside each other.
 * @param {Read[]} files
 * @param {string | null} beside
 */
function add(files, beside) {
  state.drops += 1;
  const all = new Map(state.files.map((file) => [file.name, file]));
  /** @type {(copy: number, name: string) => string} */
  const inCopy = (copy, name) => (copy > 1 ? `copy ${copy}/${name}` : name);
  let first = 1;
  const isTaken = (/** @type {Read} */ { name, isOpen }) =>
    all.has(inCopy(first, name)) && !(isOpen && first === 1);
  while (files.some(isTaken)) first += 1;

  for (const { isOpen, ...file } of files) {
    let copy = first;
    while (all.get(inCopy(copy, file.name))?.drop === state.drops) copy += 1;
    const name = inCopy(copy, file.name);
    lastId += 1;
    all.set(name, { ...file, name, id: all.get(name)?.id ?? lastId, drop: state.drops, beside });
  }
  state.files = [...all.values()];
}

/**
 * @param {File} file
 * @param {FileOrigin} origin
 * @returns {Given}
 */
export const given = (file, origin = "chosen") => ({
  name: file.name,
  origin,
  get: async () => file,
});

/**
 * The files of a drop, and of its folders at any depth.
 * @param {DataTransfer} transfer
 */
export function dropped(transfer) {
  // The items are gone once the event has been handled. Chromium lets a page from disk list a
  // folder only by its handle, and Firefox has no handles.
  const items = [...transfer.items].map((item) => {
    const entry = item.webkitGetAsEntry();
    const handle = entry?.isDirectory ? item.getAsFileSystemHandle?.() : null;
    return { entry, handle, file: item.getAsFile() };
  });
  return (async function* () {
    for (const { entry, handle, file } of items) {
      const folder = /** @type {Item} */ ((await handle) ?? entry);
      if (entry?.isDirectory) yield* inside(folder, entry.name);
      else if (file) yield given(file);
    }
  })();
}

/**
 * @param {Item} item
 * @param {string} name
 * @returns {AsyncGenerator<Given>}
 */
async function* inside(item, name) {
  if ("kind" in item && item.kind === "file") {
    return yield { name, origin: "folder", get: () => item.getFile() };
  }
  if ("file" in item) {
    return yield { name, origin: "folder", get: () => new Promise(item.file.bind(item)) };
  }
  try {
    const visible = (await childrenOf(item)).filter((it) => !it.name.startsWith("."));
    visible.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
    for (const child of visible) yield* inside(child, `${name}/${child.name}`);
  } catch (error) {
    yield { name, origin: "folder", get: () => Promise.reject(error) };
  }
}

/** @param {FileSystemDirectoryHandle | FileSystemDirectoryEntry} folder */
async function childrenOf(folder) {
  const children = [];
  if ("values" in folder) {
    for await (const child of folder.values()) children.push(child);
  } else {
    const reader = folder.createReader();
    /** @type {() => Promise<FileSystemEntry[]>} */
    const next = () => new Promise(reader.readEntries.bind(reader));
    for (let some = await next(); some.length; some = await next()) children.push(...some);
  }
  return /** @type {Item[]} */ (children);
}
