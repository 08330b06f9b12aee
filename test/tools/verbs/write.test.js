import { chmodSync } from "node:fs";
import { expect, test } from "vitest";
import { tools } from "../harness.js";

test("it writes exactly TEXT, whatever that looks like, and makes the folders", async () => {
  const t = await tools();
  for (const text of ["--help", "", "é\u2028😀\r\n$HOME"]) {
    expect((await t.call("write", "a/b/-c", text)).failed).toBe(false);
    expect(t.read("a/b/-c")).toBe(text);
  }
  expect([...t.tool.written]).toEqual(["a/b/-c"]);
});

test("it keeps the mode, and says when the line ends or the BOM changed", async () => {
  const t = await tools({ f: "\ufeffa\r\n" });
  chmodSync(t.path("f"), 0o750);
  expect(await t.text("write", "f", "b\n")).toContain("Its line ends were CRLF and are now LF. Its BOM is gone.");
  expect(await t.text("write", "f", "c\n")).toBe("Overwrote f (2 B).");
  expect([t.mode("f"), t.names()]).toEqual([0o750, ["f"]]);
});

test("a wrong call writes nothing", async () => {
  const t = await tools({ "src/a": "" });
  for (const args of [["f"], ["f", "two", "texts"], ["src", "x"], ["new/", "x"], ["src/a/b", "x"], ["", "x"]]) {
    expect((await t.call("write", ...args)).failed, args.join(" ")).toBe(true);
  }
  expect(t.names()).toEqual(["src"]);
});

test("a placeholder that stands for deleted code gets a warning, and ordinary text does not", async () => {
  const code = Array.from({ length: 100 }, (_, at) => `function f${at}() {}\n`).join("");
  const t = await tools();
  const warnsOf = async (line) => {
    t.write("a.js", code);
    return (await t.text("write", "a.js", `function f0() {}\n${line}\n`)).includes("\nWarning: a.js shrank");
  };
  for (const line of ["… rest unchanged …", "// ... existing code ...", "/* the rest of the file stays the same */"]) {
    expect(await warnsOf(line), line).toBe(true);
  }
  for (const line of ["f({\n...rest,\n});", "// The other functions moved to b.js.", "// Loading..."]) {
    expect(await warnsOf(line), line).toBe(false);
  }
});
