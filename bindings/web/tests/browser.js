// The page that `PAGE` names, in the Chromium on the PATH.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const pageUrl = pathToFileURL(process.env.PAGE).href;

export function launch() {
  const places = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  return chromium.launch({ executablePath: places.find(existsSync), args: ["--disable-quic"] });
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
  while (!(await page.evaluate(isIdle)));
}
