// An OpenID provider with one client. Whoever types an address is that person.
// The pages are ours, since the library's own fetch a font from elsewhere.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const { port } = server.address();

const page = (body) => `<!doctype html><title>Provider</title><link rel="icon" href="data:,">${body}`;

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "switchboard", client_secret: process.env.CLIENT_SECRET, redirect_uris: [process.env.REDIRECT_URI] }],
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  pkce: { required: () => true },
  claims: { email: ["email", "email_verified"], profile: ["preferred_username"] },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, email: sub, email_verified: true }) }),
  features: { devInteractions: { enabled: false }, rpInitiatedLogout: { enabled: false } },
  renderError: (ctx, out) => void Object.assign(ctx, { type: "text", body: JSON.stringify(out) }),
  ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
});

provider.use(async (ctx, next) => {
  // It remembers nobody, so that a test chooses who logs in each time.
  ctx.req.headers.cookie &&= ctx.req.headers.cookie.replace(/(^|; )_session[^;]*/g, "");
  if (!ctx.path.startsWith("/interaction/")) {
    await next();
    // The browser resolves only names under .lan, and the server none of those.
    if (ctx.oidc?.route === "discovery") ctx.body.authorization_endpoint = `http://provider.lan:${port}/auth`;
    return;
  }
  if (ctx.method === "GET") {
    ctx.body = page(`<form method="post"><label>Address <input name="address"></label><button>Log in</button><button name="cancel">Cancel</button></form>`);
    return;
  }
  const form = new URLSearchParams(await text(ctx.req));
  let result = { error: "access_denied" };
  if (!form.has("cancel")) {
    const accountId = form.get("address");
    const grant = new provider.Grant({ accountId, clientId: "switchboard" });
    grant.addOIDCScope("openid email profile");
    result = { login: { accountId }, consent: { grantId: await grant.save() } };
  }
  ctx.status = 303;
  ctx.redirect(await provider.interactionResult(ctx.req, ctx.res, result));
});

server.on("request", provider.callback());
console.log(`issuer ${provider.issuer}`);
