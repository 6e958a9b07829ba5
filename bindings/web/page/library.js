// Asks the worker, and puts its answers into the page. The library has escaped all their markup.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const control = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @param {string} base64 */
export function decode(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at += 1) bytes[at] = text.charCodeAt(at);
  return new Blob([bytes]);
}

const packed = decode(byId("wasm").textContent).stream();
const wasm = new Response(packed.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
const workerUrl = URL.createObjectURL(new Blob([byId("worker").textContent]));

/** What a new worker needs to take the place of the last. @type {File[]} */
let added = [];
/** @type {Promise<Worker>} */
let worker = start();
/** Settles when the last question has been answered. @type {Promise<unknown>} */
let queue = Promise.resolve();
/** Ends the question in hand. @type {(reply: null) => void} */
let abandon = () => {};
/** How often the worker has been replaced. A question for an earlier one is dropped. */
let generation = 0;
let waiting = 0;

async function start() {
  const fresh = new Worker(workerUrl);
  fresh.postMessage({ wasm: await wasm });
  return fresh;
}

/**
 * Stops all work.
 * @param {boolean} keepFiles
 */
export function restart(keepFiles) {
  generation += 1;
  worker.then((old) => old.terminate());
  abandon(null);
  worker = start();
  added = keepFiles ? added : [];
  if (added.length) enqueue({ ask: "add" }, added);
}

/**
 * @param {Question} question
 * @param {File[]} files
 * @returns {Promise<Reply | null>}
 */
async function enqueue(question, files) {
  const own = generation;
  const answered = queue.then(async () => {
    const current = await worker;
    return own === generation ? exchange(current, question, files) : null;
  });
  queue = answered;
  waiting += 1;
  document.body.ariaBusy = "true";
  const reply = await answered;
  waiting -= 1;
  document.body.ariaBusy = String(waiting > 0);
  return reply;
}

/**
 * @param {Worker} current
 * @param {Question} question
 * @param {File[]} files
 * @returns {Promise<Reply | null>}
 */
function exchange(current, question, files) {
  const bar = /** @type {HTMLProgressElement} */ (byId("progress"));
  const total = [...added, ...files].reduce((sum, file) => sum + file.size, 0);
  bar.removeAttribute("value");
  return new Promise((resolve) => {
    abandon = resolve;
    /** @param {MessageEvent<FromWorker>} event */
    current.onmessage = ({ data }) => {
      if ("reply" in data) return resolve(data.reply);
      if ("crash" in data) {
        byId("failure").textContent =
          `The work stopped, perhaps for lack of memory (${data.crash}). The npukit command needs less.`;
        return restart(true);
      }
      const [bytes, done, planned] = data.progress;
      // A file is read several times over.
      bar.value = planned ? done / planned : (bytes % (total + 1)) / (total + 1);
    };
    current.postMessage({ question, files });
  });
}

/**
 * Null if it failed, which the element `failureId` then shows, or was cancelled.
 * @param {Question} question
 * @param {string} failureId
 * @param {File[]} files
 */
export async function ask(question, failureId = "failure", files = []) {
  const reply = await enqueue(question, files);
  if (reply?.failure) byId(failureId).innerHTML = reply.failure;
  if (!reply || reply.failure) return null;
  for (const [id, markup] of Object.entries(reply.html)) {
    // A list that is written again would lose its choice.
    const element = byId(id);
    if (element.dataset.markup !== markup) element.innerHTML = markup;
    if ("stable" in element.dataset) element.dataset.markup = markup;
  }
  return reply;
}

/**
 * Gives the library those of `files` that it has room for.
 * @param {File[]} files
 */
export async function add(files) {
  const admitted = [];
  for (const file of files) {
    const bytes = admitted.reduce((sum, it) => sum + it.size, file.size);
    if (await ask({ ask: "admit", name: file.name, bytes })) admitted.push(file);
  }
  const reply = admitted.length ? await ask({ ask: "add" }, "failure", admitted) : null;
  // A file of the same name keeps its place in the list.
  if (reply) added = [...new Map([...added, ...admitted].map((it) => [it.name, it])).values()];
  return reply;
}

/**
 * Makes of `work` a function that is never under way twice. Calls that come meanwhile cause one more.
 * @param {() => Promise<void>} work
 */
export function coalesced(work) {
  let calls = 0;
  return async () => {
    calls += 1;
    if (calls > 1) return;
    while (calls > 0) {
      calls = 1;
      await work();
      calls -= 1;
    }
  };
}

/** The position of the model on the page. */
export const model = () => Number(control("models").value);
