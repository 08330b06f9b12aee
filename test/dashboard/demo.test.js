import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { projectRoot, until, world } from "../support/index.js";
import { openPage } from "./support.js";

test("the demo has sessions and proposals that can be worked with, and leaves nothing behind", async () => {
  const { env } = await world();
  const args = [`${projectRoot}/test/demo/main.js`, "--dashboard", "--no-open"];
  const demo = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "inherit"] });
  const ended = once(demo, "exit");
  onTestFinished(() => demo.kill() && ended);
  let said = "";
  demo.stdout.on("data", (text) => {
    said += text;
  });
  const [, url, folder] = await until(() => /SCRIPTED.*\n(http\S+).* are in (\S+)\. /s.exec(said), 150_000);

  const page = await openPage({ url, origin: new URL(url).origin });
  const main = page.getByRole("main");
  for (const title of ["Add discount codes to the cart", "Move the feed to Atom", "Check every post for broken links"])
    await main.getByText(title).first().waitFor();
  await main.getByRole("link", { name: "Make shipping free for large orders" }).first().click();
  await main.getByRole("button", { name: "$100", exact: true }).click();
  await main.getByText("from the amount that you chose").first().waitFor();
  await main.getByRole("textbox").fill("Mention it on the 'front' page");
  await main.getByRole("button", { name: "Send", exact: true }).click();
  await main.getByText("it only wrote your words down").first().waitFor();

  demo.kill("SIGINT");
  expect(await ended).toEqual([0, null]);
  expect(existsSync(folder)).toBe(false);
});
