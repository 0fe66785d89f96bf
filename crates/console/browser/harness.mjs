// Chromium, logged in to the server that `howdah` uses. HOWDAH_BINARY names that program.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import axe from "axe-core";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

export const DESKTOP = { width: 1360, height: 860 };
export const PHONE = { width: 375, height: 740 };

const PATIENCE = 180_000;
const OFFLINE = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-quic",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.*",
  "--no-first-run",
  "--no-proxy-server",
];

/**
 * The JSON that a command prints.
 * @param {...string} words
 */
export function howdah(...words) {
  const program = process.env.HOWDAH_BINARY ?? "howdah";
  return JSON.parse(execFileSync(program, ["--output", "json", ...words], { encoding: "utf8" }));
}

function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const found = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  return process.env.HOWDAH_CHROMIUM ?? found ?? assert.fail("install chromium, or set HOWDAH_CHROMIUM");
}

/**
 * Runs a scenario from the overview. It also fails if any page has thrown an error, broken the
 * content security policy or asked for something from elsewhere.
 * @param {(page: Page) => Promise<void>} scenario
 */
export async function browse(scenario) {
  const browser = await chromium.launch({
    executablePath: findChromium(),
    args: [...OFFLINE, "--disable-gpu"],
    timeout: PATIENCE,
  });
  try {
    // This also starts the server, if none runs.
    const login = new URL(howdah("console").url);
    const { origin } = login;
    const context = await browser.newContext({ baseURL: origin, viewport: DESKTOP, locale: "en-GB" });
    context.setDefaultTimeout(PATIENCE);
    const page = await context.newPage();
    /** @type {string[]} */
    const faults = [];
    page.on("pageerror", (error) => faults.push(`${page.url()}: ${error}`));
    page.on("console", (message) => {
      // Scenarios ask for refusals, which Chromium logs too.
      if (message.type() === "error" && !message.text().startsWith("Failed to load resource")) {
        faults.push(`${page.url()}: ${message.text()}`);
      }
    });
    page.on("request", (request) => {
      if (new URL(request.url()).origin !== origin) faults.push(`${page.url()} loads ${request.url()}`);
    });

    await page.goto(login.href);
    await page.waitForURL("/console");
    await scenario(page).catch(async (error) => {
      const text = await page.locator("main").innerText({ timeout: 5000 }).catch(String);
      console.error(`At ${page.url()}:\n${text}\n${faults.join("\n")}`);
      throw error;
    });
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
}

/**
 * @param {Page} page
 * @param {"en" | "zh"} language
 */
export async function speak(page, language) {
  const cookie = { name: "howdah-language", value: language, path: "/console" };
  await page.context().addCookies([{ ...cookie, domain: new URL(page.url()).hostname }]);
}

/**
 * What is wrong with a page as it stands: serious findings of axe-core, markup that a test has
 * slipped in as `data-injected`, and anything wider than the window.
 * @param {Page} page
 * @returns {Promise<string[]>}
 */
export async function flawsOf(page) {
  await page.evaluate(axe.source);
  const flaws = await page.evaluate(async () => {
    const checker = /** @type {typeof axe} */ (Reflect.get(window, "axe"));
    const { violations } = await checker.run({ resultTypes: ["violations"], preload: false });
    const { scrollWidth, clientWidth } = document.documentElement;
    return [
      ...violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .map(({ id, nodes: [first] }) => `${id}: ${first.html}\n${first.failureSummary}`),
      ...[...document.querySelectorAll("[data-injected]")].map((it) => `injected: ${it.outerHTML}`),
      ...(scrollWidth > clientWidth ? [`${scrollWidth} pixels wide in a window of ${clientWidth}`] : []),
    ];
  });
  return flaws.map((flaw) => `${page.url()}: ${flaw}`);
}
