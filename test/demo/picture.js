// Takes the README's picture of the dashboard from the demo. Run `node build.js` first.
import { join } from "node:path";
import { launchBrowser } from "../support/dashboard.js";
import { projectRoot } from "../support/world.js";
import { stage } from "./stage.js";

const { dashboard, close } = await stage();
const browser = await launchBrowser();
try {
  const page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
  await page.goto(dashboard.url);
  await page.getByRole("main").getByRole("link", { name: "Add discount codes to the cart" }).first().click();
  await page.locator(".hljs-keyword").first().waitFor();
  await page.mouse.move(0, 0);
  await page.screenshot({ path: join(projectRoot, "docs/dashboard.png"), animations: "disabled" });
} finally {
  await browser.close();
  await close();
}
