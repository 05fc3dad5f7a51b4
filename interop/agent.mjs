// An agent on the official TypeScript client. It works off each doorbell, and
// prints one line of JSON for it. With CHANNEL_PROGRAM it goes over stdio.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const { CHANNEL_PROGRAM, SWITCHBOARD_MCP_URL, SWITCHBOARD_TOKEN } = process.env;
const transport = CHANNEL_PROGRAM
  ? new StdioClientTransport({ command: CHANNEL_PROGRAM, args: ["channel"], env: { SWITCHBOARD_MCP_URL, SWITCHBOARD_TOKEN } })
  : new StreamableHTTPClientTransport(new URL(SWITCHBOARD_MCP_URL), {
      requestInit: { headers: { Authorization: `Bearer ${SWITCHBOARD_TOKEN}` } },
    });

const client = new Client({ name: "interop", version: "1" });
const print = (value) => console.log(JSON.stringify(value));
client.onerror = (error) => print({ error: String(error) });

async function call(name, args) {
  const result = await client.callTool({ name, arguments: args });
  if (result.isError) throw new Error(result.content[0].text);
  return result.structuredContent;
}

client.fallbackNotificationHandler = async ({ method, params }) => {
  if (method !== "notifications/claude/channel") return;
  const { id, lease_token, payload } = await call("claim", { id: params.meta.todo_id });
  const { state } = await call("complete", { id, lease_token });
  print({ meta: params.meta, payload, state });
};

await client.connect(transport);
// From here on the client checks each result against its tool's schema.
const { tools } = await client.listTools();
print({ capabilities: client.getServerCapabilities(), tools: tools.map((tool) => tool.name) });
