/** all-MiniLM-L6-v2 on ONNX Runtime. Neither is part of proffer: `proffer index --semantic` puts them in the data folder. */
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

export const dimensions = 384;
const maxTokens = 128;

/** Returns a unit vector for the text. */
export type Embed = (text: string) => Promise<Float32Array>;

/** The parts of the two packages that are used here. */
interface Runtime {
  Tensor: new (type: "int64", data: BigInt64Array, shape: number[]) => object;
  InferenceSession: {
    create(
      path: string,
      options: object,
    ): Promise<{ run(inputs: object): Promise<{ last_hidden_state: { data: Float32Array } }> }>;
  };
}
interface Tokenizers {
  Tokenizer: new (model: object, config: object) => { encode(text: string): { ids: number[] } };
}

export async function loadEmbedder(folder: string): Promise<Embed> {
  const load = createRequire(join(folder, "package.json"));
  const { InferenceSession, Tensor }: Runtime = load("onnxruntime-node");
  const { Tokenizer }: Tokenizers = load("@huggingface/tokenizers");
  const tokenizer = new Tokenizer(JSON.parse(readFileSync(join(folder, "tokenizer.json"), "utf8")), {});
  // Threads that spin between texts would take CPU time from the agent's commands.
  const options = { extra: { session: { intra_op: { allow_spinning: "0" } } } };
  const session = await InferenceSession.create(join(folder, "model.onnx"), options);

  return async (text) => {
    const all = tokenizer.encode(text.slice(0, 8 * maxTokens)).ids;
    // The last token marks the end of the text, so truncation keeps it.
    const ids = all.length > maxTokens ? [...all.slice(0, maxTokens - 1), ...all.slice(-1)] : all;
    const tensor = (values: number[]): object =>
      new Tensor("int64", BigInt64Array.from(values, BigInt), [1, ids.length]);
    const inputs = {
      input_ids: tensor(ids),
      attention_mask: tensor(ids.map(() => 1)),
      token_type_ids: tensor(ids.map(() => 0)),
    };
    const { data } = (await session.run(inputs)).last_hidden_state;
    if (data.length !== ids.length * dimensions) throw new Error(`The model in ${folder} is not all-MiniLM-L6-v2.`);
    const sum = new Float32Array(dimensions);
    for (let at = 0; at < data.length; at++)
      sum[at % dimensions] = (sum[at % dimensions] as number) + (data[at] as number);
    const length = Math.hypot(...sum);
    return sum.map((value) => value / length);
  };
}
