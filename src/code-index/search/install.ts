/** Puts the embedding model and its runtime in the data folder. Only `proffer index --semantic` does this. */
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, ProfferError } from "../../base/errors.ts";
import { bytesOf } from "../../base/files.ts";
import { type Env, runProgram } from "../../base/programs.ts";

const runtime = ["onnxruntime-node@1.31.1", "@huggingface/tokenizers@0.2.0"];
const model = "Xenova/all-MiniLM-L6-v2";
/** The paths at which a copy of the model may have each file. The first path is the one on Hugging Face. */
const modelFiles = {
  "tokenizer.json": ["tokenizer.json"],
  "model.onnx": ["onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx"],
};

export interface InstallOptions {
  env: Env;
  /** A folder that holds the model, in place of the download. */
  from?: string;
  notify(message: string): void;
}

async function download(path: string, { env, notify }: InstallOptions): Promise<Buffer> {
  const url = `${(env.HF_ENDPOINT || "https://huggingface.co").replace(/\/$/, "")}/${model}/resolve/main/${path}`;
  notify(`Downloading ${url}`);
  try {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`status ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  } catch (cause) {
    const hint = `Try again, or download ${model} yourself and name its folder with --model-folder.`;
    throw new ProfferError("failed", `Cannot download ${url}: ${messageOf(cause)}`, hint, { cause });
  }
}

function localCopy(from: string, name: string, places: string[]): string {
  const path = places.map((place) => join(from, place)).find((one) => existsSync(one));
  if (path) return path;
  throw new ProfferError("usage", `${from} has no ${name}.`, `Name a folder that holds the ONNX form of ${model}.`);
}

export async function installEmbedder(folder: string, installation: InstallOptions): Promise<void> {
  const { env, from, notify } = installation;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const files = Object.entries(modelFiles).map(([name, places]) => ({
    name,
    places,
    copy: from && localCopy(from, name, places),
  }));
  for (const { name, places, copy } of files) {
    const [path, partial] = [join(folder, name), join(folder, `${name}.${process.pid}`)];
    if (!copy && existsSync(path)) continue;
    // An existing file is not downloaded again, so it must be whole after a power cut too.
    const bytes = copy ? readFileSync(copy) : await download(places[0] ?? name, installation);
    writeFileSync(partial, bytes, { flush: true });
    renameSync(partial, path);
  }

  // The marker is written last, so that an interrupted install is repeated.
  const marker = join(folder, "installed");
  if (bytesOf(marker).toString() === runtime.join(" ")) return;
  notify(`Installing ${runtime.join(" and ")} with npm into ${folder}`);
  writeFileSync(join(folder, "package.json"), '{ "private": true }\n');
  // The runtime's install script only downloads GPU libraries.
  const flags = ["--prefix", folder, "--global=false", "--ignore-scripts", "--no-audit", "--no-fund", "--save-exact"];
  const { status, stderr } = await runProgram("npm", ["install", ...flags, ...runtime], { cwd: folder, env });
  if (status !== 0) {
    throw new ProfferError(
      "failed",
      `npm could not install the runtime for embeddings: ${stderr}`,
      "Check npm's registry settings, then try again.",
    );
  }
  writeFileSync(marker, runtime.join(" "));
}

/** Makes the next `--semantic` run fetch the model and check the runtime again. */
export function forgetEmbedder(folder: string): void {
  for (const name of [...Object.keys(modelFiles), "installed"]) rmSync(join(folder, name), { force: true });
}
