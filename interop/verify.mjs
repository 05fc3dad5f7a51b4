// Reads one delivery as JSON, and prints whether its sender's library accepts it.
import { json } from "node:stream/consumers";

const { source, secret, body, headers } = await json(process.stdin);
const request = new Request("http://localhost/", { method: "POST", headers });

const verifiers = {
  async linear() {
    const { LinearWebhookClient } = await import("@linear/sdk/webhooks");
    const client = new LinearWebhookClient(secret);
    try {
      return client.verify(Buffer.from(body), request.headers.get("linear-signature"));
    } catch {
      return false;
    }
  },
  async shopify() {
    await import("@shopify/shopify-api/adapters/web-api");
    const { shopifyApi, LogSeverity } = await import("@shopify/shopify-api");
    const shopify = shopifyApi({
      apiKey: "unused",
      apiSecretKey: secret,
      apiVersion: "2026-01",
      hostName: "localhost",
      isEmbeddedApp: false,
      logger: { level: LogSeverity.Error },
    });
    return (await shopify.webhooks.validate({ rawBody: body, rawRequest: request })).valid;
  },
};

console.log(await verifiers[source]());
