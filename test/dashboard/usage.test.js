import { join } from "node:path";
import { expect, test } from "vitest";
import { world } from "../support/index.js";
import { expectAccessible, openPage, startDashboard } from "./support.js";

/** A stored session with a reply for each of `requests`, which is how many days ago, the model and the cost. */
function storeSession(w, project, requests, tail = "") {
  const usage = { input: 250, cache_read: 750, cache_write: 0, output: 100 };
  const header = { type: "session", id: "0", time: "2020-01-01T00:00:00.000Z" };
  const replies = requests.map(([daysAgo, model, cost], at) => ({
    ...{ type: "message", id: `${project}${at}`, time: new Date(Date.now() - daysAgo * 86_400_000).toISOString() },
    message: { role: "assistant", model, usage, cost },
  }));
  const text = [header, ...replies].map((record) => `${JSON.stringify(record)}\n`).join("");
  w.write({ [join(w.data, "agent-sessions", project, `${project}.jsonl`)]: text + tail });
}

const cellsOf = (page, name) =>
  page
    .getByRole("table", { name })
    .locator("tbody tr")
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

test("usage adds up by day, model and project, agrees with the command, and can be read without seeing it", async () => {
  const w = await world();
  storeSession(w, "shop", [
    [2, "large", 1.5],
    [2, "small", 0.25],
    [60, "large", 10],
  ]);
  storeSession(
    w,
    "blog",
    [
      [5, "<b>local</b>"],
      [5, "small", 0.5],
    ],
    "{torn",
  );
  const page = await openPage(await startDashboard(w), "/usage");
  const chart = page.getByRole("slider", { name: "Cost by day" });
  await chart.waitFor();

  expect(await cellsOf(page, "By model")).toEqual([
    ["large", "1", "1.1K", "$1.50"],
    ["small", "2", "2.2K", "$0.75"],
    ["<b>local</b>", "1", "1.1K", "no price"],
  ]);
  expect(await cellsOf(page, "By project")).toEqual([
    ["shop", "2", "2.2K", "$1.75"],
    ["blog", "2", "2.2K", "$0.50"],
  ]);
  const text = await page.locator("main").textContent();
  for (const part of ["75% from the cache", "leave out 1 request", "1 stored session could not be read"])
    expect(text).toContain(part);

  const days = [];
  for (let at = 0; at < 7; at++) {
    await chart.press("ArrowLeft");
    days.push((await chart.getAttribute("aria-valuetext")).replace(/^.*?: /, ""));
  }
  expect(days.filter((day) => day !== "$0.00")).toEqual(["$1.75, small $0.25, large $1.50", "$0.50, small $0.50"]);
  await page.getByText("Show as a table").click();
  expect((await cellsOf(page, "By day")).map((cells) => cells.at(-1))).toEqual(["$1.75", "$0.50"]);
  await expectAccessible(page);

  await page.getByRole("radio", { name: "All" }).check();
  await page.getByRole("radio", { name: "Tokens" }).check();
  await page.setViewportSize({ width: 390, height: 844 });
  await page.emulateMedia({ colorScheme: "dark" });
  await page.reload();
  await page.getByRole("slider", { name: "Tokens by day" }).waitFor();
  const { total } = JSON.parse((await w.proffer(["usage", "--json"])).stdout);
  expect([await page.locator(".usage-figure").first().textContent(), total.cost]).toEqual(["$12.25", 12.25]);
  expect(await page.locator("main").evaluate((main) => main.scrollWidth <= main.clientWidth)).toBe(true);
  await expectAccessible(page);
});
