// A client on the official TypeScript SDK that is given an MCP URL and no token.
// It prints one line of JSON for each step, and makes a call for each line of input.
import { createInterface } from "node:readline";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const print = (value) => console.log(JSON.stringify(value));
const input = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const redirectUrl = "http://localhost:49152/callback";

const kept = {};
const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: "TypeScript client", redirect_uris: [redirectUrl], grant_types: ["authorization_code", "refresh_token"] },
  state: () => "some state",
  clientInformation: () => kept.client,
  saveClientInformation: (client) => void (kept.client = client),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => void (kept.tokens = tokens),
  invalidateCredentials: () => void (kept.tokens = undefined),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
  redirectToAuthorization: (url) => void (kept.consent = url.href),
};
const transport = () => new StreamableHTTPClientTransport(new URL(process.env.MCP_URL), { authProvider });

async function step(act) {
  try {
    print({ result: await act(), token: kept.tokens?.access_token });
  } catch (error) {
    print(error instanceof UnauthorizedError ? { consent: kept.consent } : { error: String(error) });
  }
}

const first = transport();
await step(() => new Client({ name: "interop", version: "1" }).connect(first));
await first.finishAuth((await input.next()).value);

const client = new Client({ name: "interop", version: "1" });
await client.connect(transport());
for await (const name of input) {
  await step(async () => (await client.callTool({ name, arguments: {} })).structuredContent);
}
