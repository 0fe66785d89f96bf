// Changes to a running cluster: `vote1` of pack VOTE is on hosts a, b and c.

import assert from "node:assert/strict";

import { browse, howdah } from "./harness.mjs";
import { apply, commandOf, follow, press } from "./steps.mjs";

/** @returns {string[]} */
const roles = (service = "vote1") =>
  howdah("status")
    .services.find((/** @type {any} */ it) => it.name === service)
    .roles.map((/** @type {any} */ role) => `${role.host} ${role.state}`);

await browse(async (page) => {
  const open = (path = "") => page.goto(`/console/services/vote1${path}`);

  // One member may stop, but the second takes the user's word.
  await open("/roles");
  await page.locator("#role-1").getByRole("link", { name: "Stop" }).click();
  assert.equal(await commandOf(page), "howdah role stop vote1 VOTER a --cluster demo");
  await apply(page, "Stop");
  await open("/roles");
  await page.locator("#role-2").getByRole("link", { name: "Stop" }).click();
  await page.getByLabel("Allow an outage of vote1/VOTER").check();
  await press(page, "Show the plan");
  assert.match(await commandOf(page), /--allow-outage vote1\/VOTER$/);
  assert.deepEqual(roles(), ["a stopped", "b running", "c running"]);
  await open("/roles");
  await page.locator("#role-1").getByRole("link", { name: "Start" }).click();
  await apply(page, "Start");

  // So does the second host that is stopped for maintenance.
  howdah("host", "maintenance", "on", "--stop", "a", "--yes");
  await page.goto("/console/hosts/b");
  await press(page, "Stop roles for maintenance");
  await page.getByLabel("Allow an outage of vote1/VOTER").check();
  await press(page, "Show the plan");
  assert.equal(await commandOf(page), "howdah host maintenance on --stop b --allow-outage vote1/VOTER");
  howdah("host", "maintenance", "off", "a", "--yes");

  // A refused form keeps all but its secrets.
  await open("/config");
  const port = page.getByRole("textbox", { name: "clientPort" });
  await port.fill("99999");
  await page.getByLabel("password", { exact: true }).fill("hunter2");
  await press(page, "Review the changes");
  await page.getByText("Type it again").waitFor();
  await page.locator(".edited").getByText("Recommended: 2181").waitFor();
  assert.ok(!(await page.content()).includes("hunter2"));
  await port.fill("2182");
  await press(page, "Review the changes");
  await page.getByRole("button", { name: "Go back" }).click();
  await port.waitFor();

  // A host's own value and a password, which no page repeats until it is asked for.
  await open("/config?host=b");
  await page.getByRole("textbox", { name: "maxClientCnxns" }).fill("7");
  const asked = page.waitForEvent("dialog").then((question) => question.dismiss());
  await page.getByRole("button", { name: "Show", exact: true }).click({ noWaitAfter: true });
  await asked;
  assert.equal(await page.locator(".edited").getByRole("textbox").inputValue(), "7");
  await page.getByLabel("password", { exact: true }).fill("hunter2");
  await page.getByLabel("Put restarts off").check();
  await press(page, "Review the changes");
  assert.ok(!(await page.content()).includes("hunter2"));
  await apply(page);
  await open("/config?changed=on");
  assert.equal(await page.locator(".settings > li").count(), 2);
  assert.ok(!(await page.content()).includes("hunter2"));
  await follow(page, "password");
  await page.getByRole("row", { name: /^b / }).getByRole("button", { name: "Reveal" }).click();
  await page.getByText("hunter2").waitFor();
  await open();
  await page.getByRole("link", { name: "Restart them" }).waitFor();

  await open("/history");
  await press(page, "Compare");
  await page.locator("#comparison").getByText("maxClientCnxns").waitFor();
  await press(page, "Go back to this");
  assert.equal(await commandOf(page), "howdah config revert vote1 1 --cluster demo");
  await apply(page);

  await open("/client");
  const [download] = await Promise.all([page.waitForEvent("download"), follow(page, "Download")]);
  await download.saveAs("client.tar.gz");

  // A second service, whose optional dependency is declined and then chosen.
  await page.goto("/console/catalogue/APP/1");
  await follow(page, "Add this service");
  await press(page, "Next");
  await page.getByLabel("Keep its locks in").selectOption("");
  await press(page, "Next");
  await press(page, "Next");
  await press(page, "Show the plan");
  await apply(page);
  await page.goto("/console/services/app1/dependencies");
  await page.getByLabel("Keep its locks in").selectOption("vote1");
  await press(page, "Update dependencies");
  assert.equal(await commandOf(page), "howdah service dependencies app1 VOTE=vote1 --cluster demo");
  await press(page, "Apply");
  assert.equal(howdah("service", "dependencies", "app1")[0].chosen, "vote1");

  await page.goto("/console/add-host");
  await page.getByLabel("Name of the host").fill("d");
  await press(page, "Next");
  await press(page, "Show the plan");
  assert.equal(await commandOf(page), "howdah host attach d --cluster demo --role app1/APP");
  await apply(page);
  assert.deepEqual(roles("app1"), ["a running", "d running"]);

  await page.goto("/console/services/app1/roles/4");
  await page.getByLabel("To host").fill("b");
  await press(page, "Show the plan");
  assert.equal(await commandOf(page), "howdah role move app1 APP a b --cluster demo");

  // The file keeps what was typed when it is refused.
  await page.goto("/console/file");
  const file = page.getByRole("textbox", { name: "Cluster file" });
  const exported = await file.inputValue();
  await file.fill(`${exported}servces: {}\n`);
  await press(page, "Show the plan");
  await page.getByRole("alert").getByText("services").first().waitFor();
  assert.equal(await file.inputValue(), `${exported}servces: {}\n`);
  await file.fill(exported);
  await press(page, "Show the plan");
  await page.getByText("There is nothing to change").waitFor();

  // A service goes only once nothing depends on it, and leaves its data.
  await open("/operations");
  await page.getByRole("button", { name: "Remove service" }).click();
  await page.getByText("vote1 is a dependency of app1").first().waitFor();
  await page.goto("/console/services/app1/operations");
  await press(page, "Remove service");
  assert.equal(await commandOf(page), "howdah service remove app1 --cluster demo");
  assert.deepEqual(roles("app1"), ["a running", "d running"]);
  await page.getByLabel("I have read what this plan removes").check();
  await apply(page);
  assert.equal(howdah("status").services.length, 1);
  const kept = howdah("data", "list").map((/** @type {any} */ it) => `${it.service} ${it.host} ${it.state}`);
  assert.deepEqual(kept, ["app1 a kept", "app1 d kept"]);
});
