// Asks the library, which runs in a worker, one question at a time.

import { byId, decode } from "./dom.js";

const packed = decode(byId("wasm").textContent).stream();
const wasm = new Response(packed.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
const workerUrl = URL.createObjectURL(new Blob([byId("worker").textContent]));

/** One worker. Once it has been stopped, only a new one can answer. */
export class Library {
  #worker = new Worker(workerUrl);
  #started = wasm.then((bytes) => this.#worker.postMessage({ wasm: bytes }));
  /** What the worker has open. @type {OpenFile[]} */
  #files = [];
  /** @type {(reason: Error) => void} */
  #stop = () => {};
  /** @type {Promise<never>} */
  #stopped = new Promise((_, reject) => {
    this.#stop = reject;
  });

  /**
   * Rejects if the worker crashes or is stopped.
   * @param {Question} question
   * @param {OpenFile[]} files
   * @param {(share: number) => void} showProgress
   * @returns {Promise<Reply>}
   */
  async ask(question, files, showProgress) {
    const total = files.reduce((sum, file) => sum + file.size, 1);
    /** @type {(counts: Progress) => void} */
    const progress = ([bytes, done, planned]) =>
      // A file is read several times over.
      showProgress(planned ? done / planned : (bytes % total) / total);
    if (files !== this.#files) {
      const known = new Set(this.#files.map((file) => file.id));
      const fresh = files.flatMap(({ id, bytes }) =>
        bytes && !known.has(id) ? [new File([bytes], String(id))] : [],
      );
      this.#files = files;
      const entries = files.map(({ bytes, ...entry }) => entry);
      const opened = await this.#exchange({ ask: "open", files: entries }, fresh, progress);
      if (opened.failure) return opened;
    }
    return this.#exchange(question, [], progress);
  }

  stop() {
    this.#worker.terminate();
    this.#stopped.catch(() => {});
    this.#stop(new Error("stopped"));
  }

  /**
   * @param {Question} question
   * @param {File[]} files
   * @param {(counts: Progress) => void} progress
   * @returns {Promise<Reply>}
   */
  #exchange(question, files, progress) {
    const answered = new Promise((resolve, reject) => {
      this.#worker.onerror = ({ message }) => reject(new Error(message));
      /** @param {MessageEvent<FromWorker>} event */
      this.#worker.onmessage = ({ data }) => {
        if ("reply" in data) resolve(data.reply);
        else if ("crash" in data) reject(new Error(data.crash));
        else progress(data.progress);
      };
      this.#started.then(() => this.#worker.postMessage({ question, files }), reject);
    });
    return Promise.race([answered, this.#stopped]);
  }
}
