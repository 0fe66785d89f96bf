// Usage: first_install.mjs TITLE SERVICE
// From an empty server to a quorum of three that has had a setting rolled out and a member killed.

import assert from "node:assert/strict";

import { browse, howdah } from "./harness.mjs";
import { apply, commandOf, follow, press } from "./steps.mjs";

const [title, service] = process.argv.slice(2);

/** @returns {number[]} */
const pids = () => howdah("status").services[0].roles.map((/** @type {any} */ role) => role.pid);

await browse(async (page) => {
  await follow(page, "Install a cluster");
  await page.getByRole("group", { name: "Hadoop" }).getByRole("checkbox", { name: title }).check();
  await press(page, "Next");
  await page.getByLabel("Name of the cluster").fill("demo");
  await press(page, "Next");
  assert.equal(await page.getByLabel("Name", { exact: true }).inputValue(), service);
  await press(page, "Next");

  // The pack advises three, suggests an odd number and needs one.
  const members = page.getByRole("checkbox");
  assert.equal(await page.getByRole("checkbox", { checked: true }).count(), 3);
  await members.first().uncheck();
  await press(page, "Check");
  await page.locator(".notice.warn").getByText("an odd number").waitFor();
  for (const member of await members.all()) await member.uncheck();
  await press(page, "Next");
  await page.locator(".notice.bad").getByText("needs at least 1").waitFor();
  for (const member of await members.all()) await member.check();
  await press(page, "Next");

  const port = page.getByLabel("clientPort");
  assert.equal(await port.getAttribute("placeholder"), "2181");
  await port.fill("no port");
  await press(page, "Show the plan");
  await page.getByRole("alert").getByText("clientPort").first().waitFor();
  await port.fill("2182");
  await press(page, "Show the plan");
  assert.match(await commandOf(page), /^howdah service add .* --cluster demo .* --set clientPort=2182$/);
  assert.deepEqual(howdah("status").services, []);
  await apply(page);
  const installed = pids();
  assert.equal(installed.length, 3);

  await page.goto(`/console/services/${service}`);
  await page.locator("#heading").getByText("Healthy").waitFor();
  await follow(page, "Configuration");
  await page.getByRole("textbox", { name: "maxClientCnxns" }).fill("200");
  await press(page, "Review the changes");
  assert.equal(await commandOf(page), `howdah config set ${service} maxClientCnxns=200 --cluster demo`);
  // The three hosts get the same change, so it is shown once.
  assert.deepEqual(await page.locator(".diff del").allInnerTexts(), ["-maxClientCnxns=60"]);
  assert.deepEqual(await page.locator(".diff ins").allInnerTexts(), ["+maxClientCnxns=200"]);
  await page.getByLabel("Note").fill("More clients");
  await apply(page);
  const rolled = pids();
  assert.ok(rolled.every((pid) => pid && !installed.includes(pid)));

  await page.goto(`/console/services/${service}/history`);
  await page.locator("#version-2").getByText("More clients").waitFor();

  await page.goto("/console/alerts");
  const alert = page.locator("main [data-live]").getByText("role-down");
  assert.equal(await alert.count(), 0);
  process.kill(rolled[0], "SIGKILL");
  await alert.first().waitFor();
  await alert.first().waitFor({ state: "detached" });
  const [closed] = howdah("alert", "list", "--closed");
  assert.equal(closed.rule, "role-down");
});
