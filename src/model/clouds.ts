/** Credentials from each cloud's own SDK, for when there is no key. An SDK is loaded by the first request that needs it. */
import { createHash, createHmac } from "node:crypto";
import { messageOf } from "../base/errors.ts";
import { obtainedSecrets } from "../base/secrets.ts";
import { GatewayError } from "./faults.ts";
import type { Credentials, Outgoing } from "./gateway.ts";
import type { Profile } from "./profiles.ts";

type Cloud = NonNullable<Profile["cloud"]>;
/** Returns the headers that authorise a request. The SDK behind it caches and renews its tokens. */
type Signer = (request: Outgoing) => Promise<Record<string, string>>;
type Bytes = string | ArrayBuffer | ArrayBufferView;

function secret(value: string): string {
  obtainedSecrets.add(value);
  return value;
}

const bufferOf = (data: Bytes): Uint8Array =>
  typeof data === "string"
    ? Buffer.from(data)
    : ArrayBuffer.isView(data)
      ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength)
      : new Uint8Array(data);

/** Node's SHA-256 in the form that AWS's signer takes. */
class Sha256 {
  readonly #hash: { update(data: Uint8Array): unknown; digest(): Uint8Array };

  constructor(key?: Bytes) {
    this.#hash = key ? createHmac("sha256", bufferOf(key)) : createHash("sha256");
  }

  update(data: Bytes): void {
    this.#hash.update(bufferOf(data));
  }

  async digest(): Promise<Uint8Array> {
    return this.#hash.digest();
  }
}

async function awsSigner(region: string): Promise<Signer> {
  const { defaultProvider } = await import("@aws-sdk/credential-provider-node");
  const { SignatureV4 } = await import("@smithy/signature-v4");
  const provide = defaultProvider({ parentClientConfig: { region } });
  return async ({ url, method, headers, body }) => {
    const credentials = await provide();
    for (const value of [credentials.secretAccessKey, credentials.sessionToken]) if (value) secret(value);
    const service = url.hostname.startsWith("bedrock-runtime.") ? "bedrock" : "bedrock-mantle";
    const signed = await new SignatureV4({ service, region, credentials, sha256: Sha256 }).sign({
      method,
      protocol: url.protocol,
      hostname: url.hostname,
      path: url.pathname,
      query: Object.fromEntries(url.searchParams),
      headers: { ...headers, host: url.host },
      body,
    });
    return signed.headers;
  };
}

async function googleSigner(): Promise<Signer> {
  const { GoogleAuth } = await import("google-auth-library");
  const client = await new GoogleAuth({ scopes: "https://www.googleapis.com/auth/cloud-platform" }).getClient();
  return async () => {
    const headers = Object.fromEntries(await client.getRequestHeaders());
    secret(headers.authorization?.replace("Bearer ", "") ?? "");
    return headers;
  };
}

async function azureSigner(): Promise<Signer> {
  const { DefaultAzureCredential, getBearerTokenProvider } = await import("@azure/identity");
  const token = getBearerTokenProvider(new DefaultAzureCredential(), "https://cognitiveservices.azure.com/.default");
  return async () => ({ authorization: `Bearer ${secret(await token())}` });
}

const clouds: Record<Cloud, { open(region: string): Promise<Signer>; advice: string }> = {
  bedrock: { open: awsSigner, advice: "run `aws sso login`, or set AWS_PROFILE or AWS_BEARER_TOKEN_BEDROCK" },
  vertex: { open: googleSigner, advice: "run `gcloud auth application-default login`" },
  azure: { open: azureSigner, advice: "run `az login`, or set AZURE_OPENAI_API_KEY" },
};

const signers = new Map<string, Promise<Signer>>();

/** Only AWS needs `region`, which is part of its signature. */
export function cloudCredentials(cloud: Cloud, region = ""): Credentials {
  const id = `${cloud} ${region}`;
  return {
    async obtain(request) {
      const signer = signers.get(id) ?? clouds[cloud].open(region);
      signers.set(id, signer);
      try {
        return await (await signer)(request);
      } catch (error) {
        signers.delete(id);
        throw new GatewayError("denied", `no credentials for ${cloud} (${clouds[cloud].advice}): ${messageOf(error)}`);
      }
    },
    forget: () => void signers.delete(id),
  };
}
