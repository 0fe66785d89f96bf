// From a new definition to a role that is placed by it. Cluster `demo` has hosts a, b and c and the
// service `idle1`. Pack PICKY requires `acme:shelves>=2`.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { browse, flawsOf, howdah } from "./harness.mjs";
import { apply, commandOf, follow, press } from "./steps.mjs";

const NAMESPACE = "Acme::Storage / 存储 #1";

/** @param {string} resource */
const tagsOf = (resource) => howdah("tag", "show", resource).tags;

await browse(async (page) => {
  const field = (/** @type {string} */ label) => page.locator("main").getByLabel(label, { exact: true });
  const errorAt = (/** @type {string} */ name) => page.locator(`.field:has([name="${name}"]) .error`).innerText();
  /**
   * Fills in the form behind a link.
   * @param {string} link
   * @param {Record<string, string>} values
   */
  async function author(link, values) {
    await follow(page, link);
    for (const [label, value] of Object.entries(values)) {
      const isSelect = await field(label).evaluate((it) => it instanceof HTMLSelectElement);
      await (isSelect ? field(label).selectOption(value) : field(label).fill(value));
    }
  }
  /** @type {typeof author} */
  async function add(link, values) {
    await author(link, values);
    await Promise.all([page.waitForEvent("load"), page.getByRole("button", { name: "Save" }).click()]);
  }

  // A refused definition keeps what was typed.
  await page.goto("/console/dictionary");
  await add("New namespace", { Name: NAMESPACE });
  await add("Add a type", { "Type of resource": "Howdah::Host", Prefix: "acme:" });
  await add("Add a type", { "Type of resource": "Howdah::Service" });
  await add("Add a property", { Key: "shelves", Title: "Shelves", Type: "integer", Minimum: "one", Maximum: "8", Default: "3" });
  assert.match(await errorAt("minimum"), /must be a number/);
  await field("Minimum").fill("1");
  await press(page, "Save");
  await add("Add a property", { Key: "buses", Title: "Buses", Type: "array", "Allowed items": "sas\nsata" });
  await add("Add a tag", { Name: "leased" });
  await add("Add an object", { Name: "RAID" });
  await add("Add a property to it", { Key: "cache", Title: "Cache", Type: "boolean" });
  await author("Add a property to it", { Key: "level", Title: "Level", "Allowed values": "1\n5" });
  await field("Its object requires it").check();
  await press(page, "Save");

  const [download] = await Promise.all([page.waitForEvent("download"), follow(page, "Export")]);
  const exported = readFileSync(await download.path(), "utf8");
  const { properties, objects } = JSON.parse(exported);
  assert.deepEqual(properties.shelves, { title: "Shelves", type: "integer", minimum: 1, maximum: 8, default: 3 });
  assert.deepEqual(objects[0].required, ["level"]);

  // It is deleted, and comes back from a file in UTF-16.
  await follow(page, "Edit");
  await page.getByText("Delete it…").click();
  await press(page, "Delete");
  await follow(page, "Import");
  const buffer = Buffer.from(`\uFEFF${exported}`, "utf16le");
  await field("Choose files").setInputFiles({ name: "acme.json", mimeType: "application/json", buffer });
  await field("acme.json").waitFor();
  await press(page, "Import");
  await page.getByRole("listitem").filter({ hasText: NAMESPACE }).getByText("Created").waitFor();

  // A host. A bad value and a missing one are shown at their fields.
  await page.goto("/console/hosts/a");
  await follow(page, "Edit tags");
  await field("Filter the definitions").fill("acme");
  assert.equal(await page.locator("#shelves > details:visible").count(), 1);
  assert.equal(await field("acme:shelves").getAttribute("max"), "8");
  await field("acme:shelves").fill("9");
  await field("acme:cache").selectOption("true");
  await field("sata").check();
  await field("leased").check();
  await press(page, "Save");
  assert.match(await errorAt("text.acme:shelves"), /1 to 8/);
  await field("acme:shelves").fill("4");
  await press(page, "Save");
  assert.match(await errorAt("text.acme:level"), /is missing/);
  assert.deepEqual(tagsOf("host/a"), {});
  await field("acme:level").selectOption("5");
  await press(page, "Save");
  const raid = { "acme:cache": true, "acme:level": "5" };
  assert.deepEqual(tagsOf("host/a"), { "acme:buses": ["sata"], "acme:shelves": 4, leased: null, ...raid });

  // Another's edit outlasts a form that was open before it.
  await follow(page, "Edit tags");
  howdah("tag", "set", "host/a", "acme:shelves=6", "acme:buses=sas");
  await field("Remove leased").check();
  await press(page, "Save");
  assert.equal(await commandOf(page), "howdah tag unset host/a leased");
  assert.deepEqual(tagsOf("host/a"), { "acme:buses": ["sas"], "acme:shelves": 6, ...raid });

  // A service. What is being typed outlasts a refresh, and no default is written.
  await page.goto("/console/services/idle1");
  await field("Key").fill("owner");
  howdah("tag", "set", "service/demo/idle1", "team=data");
  await page.locator("#capabilities").getByRole("link", { name: "data" }).waitFor();
  await field("Value").fill("王芳");
  await press(page, "Set the tag");
  await follow(page, "Edit tags");
  await page.locator("summary").filter({ hasText: NAMESPACE }).click();
  await field("level").selectOption("5");
  await press(page, "Save");
  assert.deepEqual(tagsOf("service/demo/idle1"), { level: "5", owner: "王芳", team: "data" });

  // Search.
  howdah("tag", "set", "host/b", "acme:shelves=2");
  howdah("tag", "set", "host/c", "acme:shelves=1");
  const hits = () => page.locator("#hits th a").allInnerTexts();
  const enter = () => Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
  await page.keyboard.type("/type:host (cores>=1");
  await enter();
  assert.equal(await page.locator("mark").innerText(), "(");
  await field("Query").last().fill("acme:shelves>=2");
  await enter();
  await Promise.all([page.waitForEvent("load"), field("Order").selectOption("acme:shelves")]);
  assert.deepEqual(await hits(), ["b", "a"]);
  await page.getByRole("group", { name: "acme:shelves" }).getByRole("link", { name: "6" }).click();
  await page.waitForURL(/%3D6/);
  assert.deepEqual(await hits(), ["a"]);
  assert.deepEqual(await flawsOf(page), []);
  await page.getByRole("link", { name: /^Remove .*=6/ }).click();
  await follow(page, "b");
  await page.waitForURL("/console/hosts/b");
  await page.goto("/console/hosts?q=acme:shelves<2");
  assert.deepEqual(await page.locator("#hosts tbody strong").allInnerTexts(), ["c"]);

  // The wizard says why a host is out, and gives a role those that a query finds.
  await page.goto("/console/install?cluster=demo&pack=PICKY&step=placement");
  assert.match(await page.locator("#demands").innerText(), /c: needs acme:shelves>=2, has acme:shelves=1/);
  assert.ok(await field("PICKY c").isDisabled());
  await press(page, "acme:shelves=2");
  await page.getByText("1 of 3 match").waitFor();
  await press(page, "Give it just these hosts");
  await press(page, "Next");
  await press(page, "Show the plan");
  assert.match(await commandOf(page), /--role PICKY=b$/);
  await apply(page);
  await page.goto("/console/add-host/roles?cluster=demo&host=d");
  assert.ok(!(await field("picky1 · PICKY").isChecked()));
});
