// Usage: screenshots.mjs FOLDER [URL]...
// Pictures of each kind of page: light, dark, and in Chinese on a phone. It changes no cluster.

import { join } from "node:path";

import { BEHIND_FORMS, crawl, somePlan } from "./crawl.mjs";
import { DESKTOP, PHONE, browse, howdah, speak } from "./harness.mjs";

const [folder, ...seeds] = process.argv.slice(2);

await browse(async (page) => {
  /** @param {string} name */
  const shoot = (name) =>
    page.screenshot({ path: join(folder, `${name}.png`), fullPage: true, caret: "initial" });

  const [host] = howdah("status").hosts;
  const plans = host ? [await somePlan(page, host.name)] : [];
  for await (const kind of crawl(page, [...seeds, ...plans, ...BEHIND_FORMS])) {
    for (const colorScheme of /** @type {const} */ (["dark", "light"])) {
      await page.emulateMedia({ colorScheme });
      await shoot(`${kind}.${colorScheme}`);
    }
    await speak(page, "zh");
    await page.setViewportSize(PHONE);
    await page.reload();
    await shoot(`${kind}.phone`);
    await speak(page, "en");
    await page.setViewportSize(DESKTOP);
    console.log(kind);
  }
});
