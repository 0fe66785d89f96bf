// What several scenarios do.

import assert from "node:assert/strict";

import { flawsOf } from "./harness.mjs";

/** @typedef {import("./harness.mjs").Page} Page */

/**
 * Presses a button that leads to another page, and checks that page. No link leads to these.
 * @param {Page} page
 * @param {string} name
 */
export async function press(page, name) {
  await Promise.all([page.waitForEvent("load"), page.getByRole("button", { name }).first().click()]);
  assert.deepEqual(await flawsOf(page), []);
}

/**
 * @param {Page} page
 * @param {string} name
 */
export async function follow(page, name) {
  await page.locator("main").getByRole("link", { name, exact: true }).first().click();
  await page.waitForLoadState();
}

/**
 * Carries out the plan that is open, and waits for its job.
 * @param {Page} page
 */
export async function apply(page, button = "Apply") {
  await page.getByRole("button", { name: button, exact: true }).click();
  await page.waitForURL("/console/jobs/*");
  const end = page.locator("#heading").getByText(/Successful|Warning|Failed/);
  assert.equal(await end.innerText(), "Successful");
}

/**
 * The command that the open plan offers.
 * @param {Page} page
 */
export const commandOf = (page) => page.locator(".command code").innerText();
