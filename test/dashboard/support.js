import axe from "axe-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { launchBrowser, launchDashboard, quitSessions } from "../support/dashboard.js";

let browser;
afterAll(async () => (await browser)?.close());

/** A dashboard that ends with the test, as do the sessions that it started. */
export async function startDashboard(world, options) {
  const dashboard = await launchDashboard(world, options);
  onTestFinished(async () => {
    await dashboard.stop();
    await quitSessions(world);
  });
  return dashboard;
}

/**
 * Opens `path` in a browser of its own, which is signed in unless `signedIn` is false. The test fails if the page throws,
 * breaks its CSP or asks another server for anything.
 */
export async function openPage(dashboard, path = "/", options = {}) {
  const {
    width = 1440,
    height = width < 600 ? 844 : 900,
    signedIn = true,
    origin = dashboard.origin,
    ...more
  } = options;
  browser ??= launchBrowser();
  const context = await (await browser).newContext({ viewport: { width, height }, baseURL: origin, ...more });
  context.setDefaultTimeout(30_000);
  const faults = [];
  context.on("weberror", (fault) => faults.push(fault.error().stack));
  context.on("console", (message) => {
    // The browser logs each refusal and each lost connection, which tests cause on purpose.
    if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
      faults.push(message.text());
  });
  context.on("request", (request) => {
    if (/^http/.test(request.url()) && new URL(request.url()).origin !== origin) faults.push(request.url());
  });
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  const page = await context.newPage();
  const address = new URL(path, origin);
  if (signedIn) address.searchParams.set("token", new URL(dashboard.url).searchParams.get("token"));
  await page.goto(address.href);
  return Object.assign(page, { faults });
}

export async function expectAccessible(page) {
  await page.evaluate(axe.source);
  const violations = await page.evaluate(async () => {
    // Colours that are still fading in would be measured wrongly.
    const ending = document.getAnimations().filter(({ effect }) => effect.getComputedTiming().endTime < Infinity);
    await Promise.allSettled(ending.map(({ finished }) => finished));
    return (await window.axe.run({ preload: false })).violations;
  });
  const faults = violations.flatMap(({ id, nodes }) =>
    nodes.map(({ html, failureSummary }) => `${id}: ${html.slice(0, 200)}\n${failureSummary}`),
  );
  expect(faults).toEqual([]);
}
