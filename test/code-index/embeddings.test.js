// The runtime here is a stand-in that knows two topics. It tests what proffer does around a model, and not the model,
// which the benchmark measures.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, done, world } from "../support/index.js";

const tokenizers = `exports.Tokenizer = class {
  encode(text) { return { ids: [/cat|feline/.test(text) ? 1 : /dog|canine/.test(text) ? 2 : 0] }; }
};`;
const runtime = `if (process.env.ORT_DISABLE_TELEMETRY !== "1") throw new Error("telemetry is on");
exports.Tensor = class { constructor(type, data) { this.data = data; } };
exports.InferenceSession = { create: async (path) => {
  if (require("fs").readFileSync(path, "utf8") !== "weights") throw new Error("not a model");
  return { run: async ({ input_ids }) => ({
    last_hidden_state: { data: new Float32Array(384).fill(1, Number(input_ids.data[0]), Number(input_ids.data[0]) + 1) },
  }) };
} };`;

async function worldWithModel() {
  const w = await world({ files: { "a.py": "def cat(): pass\ndef bird(): pass\n" } });
  const stage = join(w.dir, "stage");
  w.write({
    [join(stage, "node_modules/onnxruntime-node/index.js")]: runtime,
    [join(stage, "node_modules/@huggingface/tokenizers/index.js")]: tokenizers,
    [join(stage, "bin/npm")]: `#!/bin/sh\necho "$@" >>${stage}/calls; cp -R ${stage}/node_modules .`,
    [join(stage, "model/tokenizer.json")]: "{}",
    [join(stage, "model/onnx/model.onnx")]: "weights",
  });
  w.sh(`chmod +x ${stage}/bin/npm`);
  const index = () =>
    w.proffer(["index", "--model-folder", join(stage, "model")], { env: { PATH: `${stage}/bin:${w.env.PATH}` } });
  return { w, stage, index };
}

test("embeddings find what words cannot, on the checkout and for a file that a run has just written", async () => {
  const { w, stage, index } = await worldWithModel();
  expect((await w.proffer(["semantic-search", "feline"])).stdout).toContain("No definition");
  await index();
  expect((await index()).stdout).toContain("Definitions with embeddings: 2.");
  expect(readFileSync(join(stage, "calls"), "utf8")).toMatch(/^install .*--ignore-scripts.*\n$/);
  expect((await w.proffer(["semantic-search", "feline"])).stdout).toMatch(/^cat a.py:1/);
  const { results } = await w.run([
    call("write", "b.py", "def dog(): pass\n"),
    call("semantic-search", "canine"),
    done(),
  ]);
  expect(results[1]).toMatch(/^dog b.py:1/);
});

test("with a damaged model, a search goes by words and says so, and `index` says how to fix it", async () => {
  const { w, index } = await worldWithModel();
  await index();
  w.write({ [join(w.data, "index/embedder/model.onnx")]: "torn" });
  expect((await w.proffer(["semantic-search", "bird"])).stdout).toMatch(
    /^bird a.py:2.*\n\[ranked by words alone.*not a model\]/,
  );
  expect(await w.proffer(["index"])).toMatchObject({
    status: 3,
    stderr: expect.stringContaining("proffer index --semantic"),
  });
  expect((await index()).status).toBe(0);
});
