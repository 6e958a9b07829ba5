// Drives the page as a user does.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { basename, join } from "node:path";
import { after, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { BROWSERS, idle, launch, pageUrl } from "./browser.js";
import { path, read, squeezed } from "./command.js";

const browsers = {};
after(() => Promise.all(Object.values(browsers).map((browser) => browser.close())));

/** A test in each browser. It also finds that the page asks for nothing and logs nothing. */
export function inPage(name, steps, { width = 1280, skip = false } = {}) {
  for (const kind of BROWSERS) {
    test(`${name} (${kind})`, { skip }, async () => {
      browsers[kind] ??= await launch(kind);
      const downloadPath = fs.mkdtempSync(path("downloads-"));
      const downloadBehavior = { policy: "allow", downloadPath };
      const context = await browsers[kind].createBrowserContext({ downloadBehavior });
      try {
        const page = await context.newPage();
        const noise = [];
        page.on("request", (it) => /^(blob|data):/.test(it.url()) || noise.push(it.url()));
        page.on("console", (message) => noise.push(message.text()));
        page.on("pageerror", (error) => noise.push(error.stack));
        await page.setViewport({ width, height: 800 });
        await page.goto(pageUrl);
        await steps(new User(page, kind, downloadPath));
        assert.deepEqual(
          noise.filter((it) => it !== pageUrl),
          [],
        );
      } finally {
        await context.close();
      }
    });
  }
}

/** Each step waits for the page to finish, unless its name starts with `start`. */
class User {
  constructor(page, browser, downloads) {
    Object.assign(this, { page, browser, downloads });
  }

  idle = () => idle(this.page);
  text = (selector) => this.page.$eval(selector, (it) => it.innerText);
  texts = (selector) => this.page.$$eval(selector, (all) => all.map((it) => it.innerText));
  value = (selector) => this.page.$eval(selector, (it) => it.value);

  isOnScreen = (selector) =>
    this.page.$eval(selector, (it) => {
      const { top, bottom } = it.getBoundingClientRect();
      return bottom > top && bottom > 0 && top < innerHeight;
    });

  /** Each file comes with no folder, as it does from a file manager. */
  async drop(...names) {
    const files = names.map((name) => [basename(name), read(name).toString("base64")]);
    await this.page.evaluate((files) => {
      const dataTransfer = new DataTransfer();
      for (const [name, base64] of files) {
        const bytes = Uint8Array.from(atob(base64), (it) => it.charCodeAt(0));
        dataTransfer.items.add(new File([bytes], name));
      }
      document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }, files);
    await this.idle();
  }

  /** Folders and files from disk. Firefox cannot be made to drag those, and gets look-alikes. */
  async dropFromDisk(...names) {
    if (this.browser === "chrome") {
      const session = await this.page.createCDPSession();
      const data = { items: [], files: names.map(path), dragOperationsMask: 1 };
      for (const type of ["dragEnter", "dragOver", "drop"]) {
        await session.send("Input.dispatchDragEvent", { type, x: 200, y: 200, data });
      }
      return this.idle();
    }
    const tree = (own) =>
      fs.statSync(own).isDirectory()
        ? [basename(own), fs.readdirSync(own).map((name) => tree(join(own, name)))]
        : [basename(own), fs.readFileSync(own, "base64")];
    await this.page.evaluate((trees) => {
      const entry = ([name, content]) => {
        const unread = Array.isArray(content) && content.map(entry);
        const bytes = () => Uint8Array.from(atob(content), (it) => it.charCodeAt(0));
        const getAsFile = () => (unread ? null : new File([bytes()], name));
        const readEntries = (take) => take(unread.splice(0, 2));
        const reading = unread
          ? { createReader: () => ({ readEntries }), getFile() {} }
          : { file: (take) => take(getAsFile()) };
        const own = { name, isDirectory: Boolean(unread), ...reading };
        return { ...own, getAsFile, webkitGetAsEntry: () => own };
      };
      dispatchEvent(
        Object.assign(new Event("drop"), { dataTransfer: { items: trees.map(entry) } }),
      );
    }, names.map(path).map(tree));
    await this.idle();
  }

  async startPicking(selector, ...names) {
    await (await this.page.$(selector)).uploadFile(...names.map(path));
    await this.page.waitForFunction((it) => !document.querySelector(it).value, {}, selector);
  }

  async pick(selector, ...names) {
    await this.startPicking(selector, ...names);
    await this.idle();
  }

  /** Clicks the first button or link whose text starts so, once it can be seen. */
  async startClick(text) {
    const target = await this.page.waitForFunction(
      (text) => {
        const isIt = (it) =>
          it.innerText.startsWith(text) && it.checkVisibility({ visibilityProperty: true });
        return [...document.querySelectorAll("button, a, summary")].find(isIt);
      },
      {},
      text,
    );
    await target.evaluate((it) => it.scrollIntoView({ block: "center" }));
    await target.click();
  }

  async click(text) {
    await this.startClick(text);
    await this.idle();
  }

  startSetting = (selector, value) =>
    this.page.$eval(
      selector,
      (it, value) => {
        it[typeof value === "boolean" ? "checked" : "value"] = value;
        it.dispatchEvent(new Event("input", { bubbles: true }));
      },
      value,
    );

  async set(selector, value) {
    await this.startSetting(selector, value);
    await this.idle();
  }

  /** Makes the library's answers to a kind of question take for ever, or until `release`. */
  hold = (kind) =>
    this.page.evaluate((kind) => {
      const post = Worker.prototype.postMessage;
      const held = [];
      Worker.prototype.postMessage = function (message) {
        const { ask, question } = message.question ?? {};
        if ((question?.ask ?? ask) !== kind) return post.call(this, message);
        held.push(() => post.call(this, message));
        window.isHeld = true;
      };
      window.release = () => {
        Worker.prototype.postMessage = post;
        window.isHeld = false;
        for (const send of held) send();
      };
    }, kind);

  untilHeld = () => this.page.waitForFunction(() => window.isHeld);
  release = () => this.page.evaluate(() => window.release());

  /** The name and the bytes of what a button saves. */
  async download(text) {
    await this.click(text);
    for (let tries = 0; tries < 200; tries += 1) {
      const [name, ...unfinished] = fs.readdirSync(this.downloads);
      const isWhole = name && !unfinished.length && !/\.(crdownload|part)$|^\./.test(name);
      const bytes = isWhole && fs.readFileSync(join(this.downloads, name));
      if (bytes?.length) {
        fs.rmSync(join(this.downloads, name));
        return [name, bytes];
      }
      await setTimeout(50);
    }
    assert.fail(`${text} saves nothing`);
  }

  async assertFindings({ findings, ok }, selector = "#findings") {
    const shown = await this.texts(`${selector} li`);
    assert.equal(shown.length, findings.length, shown.join());
    for (const { severity, code, message } of findings) {
      const isIt = (line) => line.startsWith(`${severity} ${code} `) && line.includes(message);
      assert.ok(shown.some(isIt), `${code} in ${shown}`);
    }
    if (ok !== undefined) assert.equal((await this.text("#state")).startsWith("ok"), ok);
  }

  /** Each line of what the command printed after its first is in an element, but for its flags. */
  async assertLines(selector, printed) {
    const shown = squeezed(await this.text(selector));
    for (const line of printed.split("\n").slice(1)) {
      const own = line.replace(/; (-v|give --|--).*/, "");
      assert.ok(own.includes("...") || shown.includes(squeezed(own)), line);
    }
  }
}
