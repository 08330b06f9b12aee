import { expect, test } from "vitest";
import { say, world } from "../support/index.js";
import { expectAccessible, openPage, startDashboard } from "./support.js";

test("a model's Markdown is formatted, its HTML stays text, and its images and odd links load nothing", async () => {
  const w = await world();
  const dashboard = await startDashboard(w);
  // The page may load images from its own server, so the CSP would not hide a fault here.
  const image = `${dashboard.origin}/pixel.png`;
  const answer = [
    `**Bold**, \`a &amp; <b>\`, 1 &lt; 2, ![a chart](${image}) and <img src="${image}">.`,
    `[script](javascript:alert(1)) [local](/api/devices) [site](${dashboard.origin}/usage)`,
    "<details open><summary>raw</summary></details>",
    "- [x] done\n- [ ] open",
    "| Name | Count |\n|---|--:|\n| one | 1 |",
    "```html\n<script>alert(1)</script>\n```",
  ].join("\n\n");
  const { result } = await w.run([say(answer)]);
  const [project] = (await dashboard.api("/api/projects")).projects;
  const page = await openPage(dashboard, `/p/${project.id}/s/${result.session_id}`);
  const markdown = page.locator(".markdown", { hasText: "Bold" });
  await markdown.waitFor();

  expect(await markdown.locator("p").first().textContent()).toBe(
    `Bold, a &amp; <b>, 1 < 2,  a chart and <img src="${image}">.`,
  );
  expect(await markdown.locator("strong, td, pre").allTextContents()).toEqual([
    "Bold",
    "one",
    "1",
    "<script>alert(1)</script>",
  ]);
  expect(await markdown.locator("img, details, script, b").count()).toBe(0);
  expect(await markdown.locator("a").evaluateAll((links) => links.map(({ href, rel }) => [href, rel]))).toEqual([
    [image, "noreferrer"],
    [`${dashboard.origin}/usage`, "noreferrer"],
  ]);
  expect(await markdown.locator("li").allTextContents()).toEqual(["done", "open"]);
  expect(await markdown.locator("input").evaluateAll((boxes) => boxes.map(({ checked }) => checked))).toEqual([
    true,
    false,
  ]);
  expect(await page.evaluate((url) => performance.getEntriesByName(url).length, image)).toBe(0);
  await expectAccessible(page);
});
