// Runs a task against one cloud's scripted gateway, with dummy credentials and with none, and prints what came of it.
// access.test.js starts it in a network namespace.
import { createHash, createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { networkInterfaces } from "node:os";
import { bash, say } from "../support/gateway.js";
import { createWorld } from "../support/world.js";

if (Object.keys(networkInterfaces()).join() !== "lo") throw new Error("This needs a network with only loopback.");

const cloud = process.argv[2];
const secret = "dummy-cloud-secret";

/** Stands in for Google's metadata server and for Azure's managed identity endpoint. */
const issuer = createServer((_, response) => {
  const token = { access_token: secret, token_type: "Bearer", expires_in: 3600 };
  response.writeHead(200, { "content-type": "application/json", "metadata-flavor": "Google" });
  response.end(JSON.stringify({ ...token, expires_on: String(Math.round(Date.now() / 1000) + 3600) }));
});
await once(issuer.listen(0, "127.0.0.1"), "listening");
const host = `127.0.0.1:${issuer.address().port}`;

const credentials = {
  bedrock: { AWS_ACCESS_KEY_ID: "DUMMYID", AWS_SECRET_ACCESS_KEY: secret },
  vertex: { GCE_METADATA_HOST: host, METADATA_SERVER_DETECTION: "assume-present" },
  azure: { IDENTITY_ENDPOINT: `http://${host}/token`, IDENTITY_HEADER: "dummy" },
};
const sealed = {
  AWS_EC2_METADATA_DISABLED: "true",
  METADATA_SERVER_DETECTION: "none",
  AZURE_TOKEN_CREDENTIALS: "EnvironmentCredential",
};

/** Signature Version 4, worked out from the request as it arrived. */
function signatureOf({ url, headers, raw }) {
  const sha256 = (text) => createHash("sha256").update(text).digest("hex");
  const names = /SignedHeaders=([^,]+)/.exec(headers.authorization)[1];
  const lines = names.split(";").map((name) => `${name}:${headers[name]}\n`);
  const canonical = ["POST", url, "", lines.join(""), names, sha256(raw)].join("\n");
  const scope = [headers["x-amz-date"].slice(0, 8), "us-east-1", "bedrock-mantle", "aws4_request"];
  const text = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope.join("/"), sha256(canonical)].join("\n");
  const signature = [...scope, text].reduce(
    (key, part) => createHmac("sha256", key).update(part).digest(),
    `AWS4${secret}`,
  );
  return `AWS4-HMAC-SHA256 Credential=DUMMYID/${scope.join("/")}, SignedHeaders=${names}, Signature=${signature.toString("hex")}`;
}

const world = await createWorld({ gateway: { profile: cloud }, env: sealed });
try {
  world.useProvider({ apiKey: undefined });
  const env = { ...credentials[cloud], AZURE_TOKEN_CREDENTIALS: "ManagedIdentityCredential" };
  const { status, stdout, stderr, requests } = await world.run([bash("true"), say(`It is ${secret}`)], { env });
  const proofs = requests.map(({ headers }) => headers.authorization);
  const expected = requests.map((request) => (cloud === "bedrock" ? signatureOf(request) : `Bearer ${secret}`));
  const unsigned = await world.proffer(["models"]);
  console.log(JSON.stringify({ signed: { status, stdout, stderr }, unsigned, proofs, expected }));
} finally {
  await world.close();
  issuer.close().closeAllConnections();
}
