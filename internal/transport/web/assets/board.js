// Pages and forms work without this script. It keeps pages live, keeps a form's
// input when it is refused, and adds dialogs, copying and keys. Pages ask for
// it with data attributes, and it only ever inserts HTML that the server made.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) handle(target, event);
  });
}

let toastTimer;
function toast(message) {
  const box = document.querySelector(".toast");
  box.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.textContent = ""), 2500 + 50 * message.length);
}

// refresh does what depends on the reader, or on what is selected or chosen.
function refresh() {
  for (const time of all("time[data-exact]:not([title])")) {
    const at = new Date(time.dateTime);
    const year = at.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
    time.textContent = at.toLocaleString([], { year, month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
  }
  for (const time of all("time:not([title])")) time.title = new Date(time.dateTime).toLocaleString();
  for (const label of all("[data-selected]")) label.textContent = `${all(".rows input:checked", label.closest("form")).length} selected`;
  for (const input of all("[data-zone]")) {
    input.value = input.value.replace("TZ=UTC", `TZ=${Intl.DateTimeFormat().resolvedOptions().timeZone}`);
    delete input.dataset.zone;
  }
  // <fieldset data-when="kind=a b"> counts only while the field kind is a or b.
  for (const group of all("[data-when]")) {
    const [name, values] = group.dataset.when.split("=");
    group.hidden = group.disabled = !values.split(" ").includes(group.form.elements[name].value);
  }
}
document.addEventListener("change", refresh);

// Live parts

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
    const checked = new Set(all(".rows input:checked", part).map(identity));
    const opened = new Set(all("details[open] > summary", part).map(identity));
    lastSent.set(part, fresh.innerHTML);
    part.replaceChildren(...fresh.cloneNode(true).childNodes);
    for (const control of controls()) {
      if (checked.has(identity(control))) control.checked = true;
      if (opened.has(identity(control))) control.parentElement.open = true;
    }
    controls().find((control) => identity(control) === focused)?.focus({ preventScroll: true });
  }
  refresh();
}

let stream, latest, retryTimer;
function connect() {
  stream?.close();
  clearTimeout(retryTimer);
  // Browsers allow six connections to a host, so only a tab that is seen has one.
  if (document.hidden) return;
  const offline = document.querySelector(".offline");
  stream = new EventSource(location.pathname + location.search);
  stream.addEventListener("page", (event) => {
    offline.hidden = true;
    update((latest = parse(JSON.parse(event.data))));
  });
  stream.addEventListener("gone", () => location.reload());
  stream.onerror = () => {
    offline.hidden = false;
    if (stream.readyState === EventSource.CLOSED) retryTimer = setTimeout(connect, 10000);
  };
}
if ("stream" in document.body.dataset) {
  for (const part of all("[data-live]")) lastSent.set(part, part.innerHTML);
  document.addEventListener("visibilitychange", connect);
  addEventListener("pagehide", () => stream?.close());
  setInterval(() => latest && update(latest), 1000); // for parts that were in use
  connect();
}

// Forms

function refuse(form, message) {
  // The server names a field as the API does, and the reader knows it by its label.
  const [, name, rest] = message.match(/^([\w.]+): (.*)/s) ?? [];
  const field = all("input, select, textarea", form).find((e) => !e.matches(":disabled") && (e.name === name || e.name.endsWith(`.${name}`)));
  const label = field?.closest("label.field")?.firstChild?.textContent.trim();
  if (label) {
    message = `${label}: ${rest}`;
    field.closest("details")?.setAttribute("open", "");
    field.focus();
  }
  if (!form.matches(".stack, .card")) return toast(message);
  const note = Object.assign(document.createElement("p"), { className: "notice bad refusal sentence", role: "alert", textContent: message });
  const actions = form.querySelector(":scope > .actions");
  actions ? actions.before(note) : form.append(note);
  note.scrollIntoView({ block: "nearest" });
}

// A result goes into the element that data-into names, or else into a dialog.
// It may hold a secret, so it is in no URL and no history.
function showResult(page, into) {
  const content = page.querySelector("main").childNodes;
  if (into) {
    document.getElementById(into).replaceChildren(...content);
    return document.getElementById(into).scrollIntoView({ block: "nearest" });
  }
  for (const open of all("dialog[open]")) open.close();
  const dialog = Object.assign(document.createElement("dialog"), { className: "wide" });
  dialog.append(...content);
  dialog.ariaLabel = dialog.querySelector("h1, h2")?.textContent;
  dialog.addEventListener("close", () => location.assign(dialog.querySelector("a[data-then]")?.href ?? location.href.split("#")[0]));
  document.body.append(dialog);
  dialog.showModal();
}

on("submit", "form[method=post]:not([data-plain])", async (form, event) => {
  event.preventDefault();
  const { confirm: question, confirmIf, done, into } = { ...form.dataset, ...event.submitter?.dataset };
  if (form.ariaBusy || (question && (!confirmIf || form.querySelector(confirmIf)) && !confirm(question))) return;
  const action = event.submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  const body = new URLSearchParams(new FormData(form, event.submitter));
  // Only the browser knows the reader's zone.
  for (const input of all("input[type=datetime-local]", form)) if (input.value) body.set(input.name, new Date(input.value).toISOString());
  form.querySelector(".refusal")?.remove();
  form.ariaBusy = "true";
  try {
    const answer = await fetch(action, { method: "POST", body, headers: { "Board-Script": "1" } });
    const next = answer.headers.get("Board-Location");
    if (next) {
      if (done && !answer.headers.has("Board-Refused")) sessionStorage.toast = done;
      return next === location.pathname + location.search ? location.reload() : location.assign(next);
    }
    const page = parse(await answer.text());
    const problem = page.getElementById("problem");
    if (problem || !answer.ok) refuse(form, problem?.textContent ?? `The server answered ${answer.status}.`);
    else showResult(page, into);
    refresh();
  } catch {
    refuse(form, "The server did not answer. Look whether it was done before you try again.");
  } finally {
    form.ariaBusy = null;
  }
});

// Dialogs, menus and copying

on("click", "[data-open]", (button) => document.getElementById(button.dataset.open).showModal());
on("click", "[data-close]", (button) => button.closest("dialog")?.close());
on("click", "body", (_, event) => all(".menu[open]").forEach((menu) => (menu.open = menu.contains(event.target))));
on("click", "[data-select-all]", (button) => {
  const boxes = all(".rows input[type=checkbox]", button.form);
  const select = boxes.some((box) => !box.checked);
  for (const box of boxes) box.checked = select;
  refresh();
});

// Plain HTTP has no navigator.clipboard, and the older command works everywhere.
on("click", "[data-copy]", (button) => {
  getSelection().selectAllChildren(button.closest(".copy").querySelector("pre"));
  const copied = document.execCommand("copy");
  if (copied) getSelection().removeAllRanges();
  button.textContent = copied ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 1500);
});

// Keys: j and k move through a list, x selects, and / goes to the search.
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") for (const menu of all(".menu[open]")) menu.open = false;
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("dialog, textarea, select, input:not([type=checkbox])")) return;
  const rows = all(".rows > li:has(> a.title)");
  const at = rows.indexOf(event.target.closest(".rows > li"));
  const act = {
    j: () => rows[at + 1]?.querySelector("a.title").focus(),
    k: () => rows[at - 1]?.querySelector("a.title").focus(),
    x: () => rows[at]?.querySelector("input[type=checkbox]")?.click(),
    "/": () => document.querySelector("input[type=search]")?.focus(),
  }[event.key];
  if (act) {
    event.preventDefault();
    act();
  }
});

for (const tab of all(".tabs [aria-current]")) tab.parentElement.scrollLeft = tab.offsetLeft + tab.offsetWidth + 40 - innerWidth;
if (sessionStorage.toast) toast(sessionStorage.toast);
sessionStorage.removeItem("toast");
refresh();
