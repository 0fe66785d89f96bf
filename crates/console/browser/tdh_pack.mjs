// Usage: tdh_pack.mjs NAME VERSION DESCRIPTION ITEM_DESCRIPTION ICON_FILE
// A vendor's pack, with its own icon and its Chinese texts, from the catalogue to the wizard.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { browse, speak } from "./harness.mjs";
import { follow, press } from "./steps.mjs";

const [name, version, description, itemDescription, iconFile] = process.argv.slice(2);

await browse(async (page) => {
  await speak(page, "zh");
  await page.goto(`/console/catalogue?q=${name}`);
  const tile = page.locator(`a[href="/console/catalogue/${name}/${version}"]`);
  assert.ok((await tile.textContent())?.includes(description));
  const icon = tile.locator("img");
  await icon.evaluate((/** @type {HTMLImageElement} */ image) => image.decode());
  const served = await page.request.get((await icon.getAttribute("src")) ?? "");
  assert.deepEqual(await served.body(), readFileSync(iconFile));

  await tile.click();
  await page.getByRole("cell", { name: itemDescription }).first().waitFor();
  await follow(page, "添加此服务");
  await press(page, "下一步");
  await press(page, "下一步");
  assert.equal(await page.getByLabel("版本").first().inputValue(), version);
});
