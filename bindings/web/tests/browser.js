// The page that `PAGE` names, in the browsers on the PATH.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

export const pageUrl = pathToFileURL(process.env.PAGE).href;

const PROGRAMS = { chrome: ["chromium"], firefox: ["firefox", "firefox-esr"] };
export const BROWSERS = Object.keys(PROGRAMS);

export function launch(browser) {
  const folders = process.env.PATH.split(delimiter);
  const paths = PROGRAMS[browser].flatMap((name) => folders.map((folder) => join(folder, name)));
  const executablePath = paths.find(existsSync);
  if (!executablePath) throw new Error(`${PROGRAMS[browser][0]} is not on the PATH`);
  // As root, Chromium starts only without its sandbox.
  const args = ["--disable-quic", ...(process.getuid?.() === 0 ? ["--no-sandbox"] : [])];
  return puppeteer.launch({ browser, executablePath, args: browser === "chrome" ? args : [] });
}

/** Waits until the page has done all that it was asked, scrolling included. */
export async function idle(page) {
  const isIdle = async () => {
    for (let frame = 0; frame < 2; frame += 1) {
      await new Promise(requestAnimationFrame);
      if (document.body.ariaBusy === "true") return false;
    }
    return true;
  };
  const deadline = Date.now() + 120_000;
  while (!(await page.evaluate(isIdle))) {
    if (Date.now() > deadline) throw new Error("the page stays busy");
  }
}
