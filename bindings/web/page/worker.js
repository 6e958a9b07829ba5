// Holds the library, and answers one question at a time.

const PROGRESS_MILLISECONDS = 100;

/** @type {Promise<Exports>} */
let loading;
let lastProgress = 0;

/** @param {FromWorker} message */
const send = (message) => postMessage(message);

/** @param {Progress} counts */
function progress(...counts) {
  if (performance.now() < lastProgress + PROGRESS_MILLISECONDS) return;
  lastProgress = performance.now();
  send({ progress: counts });
}

/** @param {ArrayBuffer} wasm */
async function load(wasm) {
  const module = await WebAssembly.compile(wasm);
  /** @type {Record<string, WebAssembly.ModuleImports>} */
  const imports = { worker: { progress } };
  // The `zip` crate brings in wasm-bindgen, whose hooks only its own tool ever calls.
  for (const { module: group, name } of WebAssembly.Module.imports(module)) {
    imports[group] ??= {};
    imports[group][name] ??= () => {
      throw new Error(`${name} was called`);
    };
  }
  const instance = await WebAssembly.instantiate(module, imports);
  return /** @type {Exports} */ (/** @type {unknown} */ (instance.exports));
}

/**
 * @param {Question} question
 * @param {File[]} files
 * @returns {Promise<Reply>}
 */
async function answer(question, files) {
  const library = await loading;
  // An address is unsigned, and memory moves when it grows.
  /** @type {(address: number, length: number) => Uint8Array<ArrayBuffer>} */
  const view = (address, length) => new Uint8Array(library.memory.buffer, address >>> 0, length);
  for (const part of [JSON.stringify(question), ...files.flatMap((file) => [file.name, file])]) {
    const bytes = new Uint8Array(
      typeof part === "string" ? new TextEncoder().encode(part) : await part.arrayBuffer(),
    );
    view(library.reserve(bytes.length), bytes.length).set(bytes);
  }
  lastProgress = performance.now();
  const count = library.answer();
  /** @param {number} index */
  const buffer = (index) => view(library.address(index), library.length(index));
  /** @param {number} index */
  const text = (index) => new TextDecoder().decode(buffer(index));
  const reply = { ...JSON.parse(text(0)), files: [] };
  for (let index = 1; index < count; index += 2) {
    reply.files.push(new File([buffer(index + 1)], text(index)));
  }
  library.clear();
  return reply;
}

/** @param {MessageEvent<ToWorker>} event */
self.onmessage = ({ data }) => {
  if ("wasm" in data) {
    loading = load(data.wasm);
  } else {
    answer(data.question, data.files).then(
      (reply) => send({ reply }),
      (error) => send({ crash: String(error) }),
    );
  }
};
