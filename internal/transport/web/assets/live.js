// Keeps each element with data-live and an id up to date, and the page true to the reader's access.
"use strict";

const lastSent = new WeakMap();

// update brings in the parts that have changed, and keeps what the reader was doing there.
function update(page) {
  for (const part of all("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (!fresh || lastSent.get(part) === fresh.innerHTML) continue;
    const selection = getSelection();
    const inUse = part.querySelector("dialog[open], .menu[open], [aria-busy], .refusal, :is(input:not([type=checkbox]), textarea, select):focus");
    if (inUse || (!selection.isCollapsed && part.contains(selection.anchorNode))) continue;
    const controls = () => all("a, button, input, summary", part);
    const identity = (e) => [e.tagName, e.getAttribute("href"), e.value, e.form?.getAttribute("action"), e.form?.querySelector("input")?.value, e.textContent].join();
    const focused = part.contains(document.activeElement) && identity(document.activeElement);
    const opened = new Set(all("details[open] > summary", part).map(identity));
    lastSent.set(part, fresh.innerHTML);
    part.replaceChildren(...fresh.cloneNode(true).childNodes);
    for (const control of controls()) if (opened.has(identity(control))) control.parentElement.open = true;
    controls().find((control) => identity(control) === focused)?.focus({ preventScroll: true });
  }
  refresh();
}

// outdated is set once the reader has another role, or may no longer see the page.
let stream, latest, outdated, retryTimer, catchUpTimer;

function catchUp() {
  if (outdated) {
    // Loading it again shows what is left, or why nothing is. A form that has been sent may lead elsewhere.
    if (document.querySelector("[aria-busy]")) return;
    clearInterval(catchUpTimer);
    location.reload();
  } else if (latest && ticked().length === 0) {
    // With a row ticked all parts wait, since one above the list would move it too.
    update(latest);
  }
}

function outdate() {
  outdated = true;
  stream.close();
  catchUp();
}

// EventSource does not tell why it was turned away, so this asks for the page itself.
// Some proxies answer 404 while the server restarts, and that must not cost the reader the page.
async function askWhy() {
  retryTimer = setTimeout(connect, 10000);
  const answer = await fetch(location.href, { method: "HEAD" }).catch(() => null);
  if (answer?.headers.has("Board-Refused") && [401, 403, 404].includes(answer.status)) outdate();
}

function connect() {
  stream?.close();
  clearTimeout(retryTimer);
  // Browsers allow six connections to a host, so only a tab that is seen has one.
  if (document.hidden) return;
  const offline = document.querySelector(".offline");
  stream = new EventSource(location.pathname + location.search);
  stream.addEventListener("page", (event) => {
    offline.hidden = true;
    latest = parse(JSON.parse(event.data));
    const same = ["person", "role"].every((key) => latest.body.dataset[key] === document.body.dataset[key]);
    same ? catchUp() : outdate();
  });
  stream.addEventListener("gone", outdate);
  stream.onerror = () => {
    offline.hidden = false;
    if (stream.readyState === EventSource.CLOSED) askWhy();
  };
}
if ("stream" in document.body.dataset) {
  for (const part of all("[data-live]")) lastSent.set(part, part.innerHTML);
  document.addEventListener("visibilitychange", connect);
  addEventListener("pagehide", () => stream?.close());
  catchUpTimer = setInterval(catchUp, 1000); // for parts that were in use
  connect();
}
