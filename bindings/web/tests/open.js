// Prints the seconds from choosing a file until every view of it is on the page.

import { idle, launch, pageUrl } from "./browser.js";

const browser = await launch("chrome");
const page = await browser.newPage();
await page.goto(pageUrl);
const start = performance.now();
await (await page.$("#pick")).uploadFile(process.argv[2]);
await page.waitForFunction(
  () => document.querySelector("#rows tr") && document.querySelector("#state *"),
);
await idle(page);
console.log((performance.now() - start) / 1000);
await browser.close();
