// Usage: alerts.mjs MARKUP
// Service talk1 logs the file `said` on hosts a and b, and has logged MARKUP as an error.

import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";

import { browse, flawsOf, howdah } from "./harness.mjs";

const [markup] = process.argv.slice(2);

await browse(async (page) => {
  /** @param {string} name */
  const follow = (name) => page.locator("main").getByRole("link", { name, exact: true }).first().click();
  /** @param {string} name */
  const press = (name) => page.getByRole("button", { name, exact: true }).click();
  /** @param {string | RegExp} text */
  const expectFlawless = async (text) => {
    await page.locator("main").getByText(text).first().waitFor();
    assert.deepEqual(await flawsOf(page), []);
  };

  await page.goto("/console/alerts/rules");
  await follow("host-down");
  await page.getByLabel("For at least").fill("0s");
  await page.getByLabel("Advice").fill(markup);
  await press("Review");
  await expectFlawless("howdah alert rule set host-down --cluster demo --for 0s");
  await press("Set the rule");
  await expectFlawless(markup);

  await follow("Open");
  await page.getByText("No alert is open").waitFor();
  process.kill(howdah("status").hosts[1].agentPid, "SIGKILL");
  await expectFlawless(`host b is not connected; nothing is known of TALKER of talk1. ${markup}`);

  await follow("Silence");
  await page.getByLabel("Note").fill(markup);
  await press("Review");
  await expectFlawless("howdah alert silence add --cluster demo --host b --rule host-down --for 2h");
  assert.deepEqual(howdah("alert", "silence", "list"), []);
  await press("Add the silence");
  await expectFlawless("host b, rule host-down");
  assert.equal(howdah("alert", "list")[0].muted, "silence");
  await follow("End");
  await press("End the silence");
  await page.getByText("Nothing is silenced").waitFor();

  await page.goto("/console/alerts/silences/add?cluster=demo&service=talk2&for=2h");
  await expectFlawless("there is no service talk2");
  await page.goto("/console/alerts/silences/add?cluster=demo&for=soon");
  await expectFlawless("such as 30m");
  await page.goto("/console/alerts");

  await follow("Diagnosis");
  await press("Run the checks");
  await expectFlawless("starts its agent again");

  await page.goto("/console/logs?service=talk1");
  await expectFlawless("The log of TALKER on b cannot be read");
  appendFileSync("said", "a later line\n");
  await page.locator("#lines").getByText("a later line").waitFor();
  await page.locator("main").getByRole("searchbox").fill("<IMG");
  await press("Show");
  await page.locator("#lines .bad mark").getByText("<img").waitFor();
  assert.deepEqual(await page.locator("#lines > div").allTextContents(), [`a TALKER ERROR ${markup}`]);
  await expectFlawless("howdah logs talk1 --grep '<IMG'");

  await page.goto("/console");
  await page.locator("#open-alerts").waitFor();
  howdah("plan", "demo.yaml");
  await page.locator("#open-alerts").waitFor({ state: "detached" });
  await page.goto("/console/alerts/history");
  await expectFlawless("host b is not connected");

  await follow("Receivers");
  await follow("Add a webhook");
  await page.getByLabel("Name").fill("chat");
  await page.getByLabel("URL").fill(`${howdah("env").url}/walrus`);
  await press("Save the receiver");
  await expectFlawless("webhook http://127.");
  assert.ok(!(await page.content()).includes("walrus"));
  await follow("Test");
  await press("Send a test alert");
  await expectFlawless("it answered with status 401");
  await page.goto("/console/alerts/receivers");
  await follow("Remove");
  await press("Remove the receiver");
  await page.getByText("Nobody is told of alerts").waitFor();
});
