// The page's library against the command, on every model in the corpus. It needs no browser.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import { corpus, spawned, squeezed } from "./command.js";

/** What else the corpus has: arrays, pictures, tables and scripts. */
const NO_MODEL = /\.(npy|json|tsv|png|webp|tif|bmp|jpg|py|md|txt)$/;
const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', "#39": "'" };

/** Runs the page's own worker in this thread, and returns how to ask it. */
function startWorker() {
  const page = fs.readFileSync(process.env.PAGE, "utf8");
  const script = (id) =>
    page.split(`<script id="${id}" type="text/plain">`)[1].split("</script>")[0];
  const self = {};
  let settle;
  const postMessage = (message) => message.progress || settle(message);
  new Function("self", "postMessage", script("worker"))(self, postMessage);
  self.onmessage({ data: { wasm: gunzipSync(Buffer.from(script("wasm"), "base64")) } });
  return async (question, files = []) => {
    const { reply, crash } = await new Promise((resolve) => {
      settle = resolve;
      self.onmessage({ data: { question, files } });
    });
    assert.equal(crash ?? reply.failure, null);
    return reply;
  };
}

const plain = (markup = "") =>
  squeezed(markup.replaceAll(/<[^>]*>/g, "").replaceAll(/&(#?\w+);/g, (_, it) => ENTITIES[it]));

let lastId = 0;

/** Opens a file as one of a folder, with those that it may read there. */
async function open(ask, file) {
  const others = fs.readdirSync(dirname(file)).filter((name) => /\.(ptd|c)$/.test(name));
  const paths = new Set([file, ...others.map((name) => join(dirname(file), name))]);
  const files = [...paths].map((name) => {
    lastId += 1;
    return { id: lastId, name, size: fs.statSync(name).size, drop: 1, origin: "folder" };
  });
  const contents = files.map(({ id, name }) => new File([fs.readFileSync(name)], String(id)));
  await ask({ ask: "open", files }, contents);
  const { models } = await ask({ ask: "list" });
  return models.filter((model) => model.path.startsWith(file));
}

function records(line) {
  const lines = spawned(`--json ${line}`).stdout.split("\n");
  return lines.filter(Boolean).map(JSON.parse);
}

test("each model has the command's verdict, time and bounds", { skip: !corpus }, async () => {
  const ask = startWorker();
  const names = fs.readdirSync(corpus, { recursive: true }).filter((name) => !NO_MODEL.test(name));
  const files = names.map((name) => join(corpus, name)).filter((it) => fs.statSync(it).isFile());
  let timed = 0;
  for (const file of files) {
    const models = await open(ask, file);
    const verdicts = records(`verify ${file}`);
    if (!models.length) {
      assert.ok(!verdicts.some((verdict) => verdict.ok), `${basename(file)} has a model`);
      continue;
    }
    assert.deepEqual(
      models.map((model) => model.path.replace(/ \(\d\)$/, "")),
      verdicts.map((verdict) => verdict.path),
    );
    for (const [position, { ok, findings }] of verdicts.entries()) {
      const { path } = models[position];
      const about = async (question) => (await ask({ ask: "about", model: path, question })).html;
      const verdict = await about({ ask: "verify", demands: {} });
      assert.equal(verdict.state.includes("badge error"), !ok, path);
      assert.equal(verdict.findings.split("<li>").length - 1, findings.length, path);
      for (const { code, message } of findings) {
        assert.ok(plain(verdict.findings).includes(squeezed(message)), `${path}: ${code}`);
      }

      // The command cannot name one of two members that have the same name.
      if (verdicts.filter((it) => it.path === verdicts[position].path).length > 1) continue;
      const { time, shares } = await about({ ask: "time", hardware: {} });
      const { status, stdout } = spawned(`profile ${path}`);
      assert.equal(time.includes("Not available"), status !== 0, path);
      if (status !== 0) continue;
      const [title, ...rows] = stdout.trim().split("\n");
      for (const line of [title.slice(path.length + 2), ...rows]) {
        const own = line.replace(/; (-v|give --).*/, "");
        const isShown = own.includes("... ") || plain(time + shares).includes(squeezed(own));
        assert.ok(isShown, `${path}: ${line}`);
      }
      timed += 1;
    }
  }
  assert.ok(timed > 200, `${timed}`);
});
