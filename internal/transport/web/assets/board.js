// Pages and forms work without the scripts. Pages ask for them with data attributes,
// and they only ever insert HTML that the server made. This one has what the
// others share, and menus, selecting, copying and keys.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const zone = () => Intl.DateTimeFormat().resolvedOptions().timeZone;
const ticked = () => all(".selectable .rows input:checked");

function on(type, selector, handle) {
  const listen = (event) => {
    const target = event.target.closest?.(selector);
    if (target) handle(target, event);
  };
  document.addEventListener(type, listen, { capture: type === "close" }); // which does not bubble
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
  for (const label of all("[data-selected]")) {
    const text = `${ticked().length} selected`;
    if (label.textContent !== text) Object.assign(label, { role: "status", textContent: text });
  }
  for (const input of all("[data-zone]")) {
    input.defaultValue = input.defaultValue.replace("TZ=UTC", `TZ=${zone()}`);
    delete input.dataset.zone;
  }
  // <fieldset data-when="kind=a b"> counts only while the field kind is a or b, and kind!=a while it is not a.
  for (const group of all("[data-when]")) {
    const [, name, not, values] = group.dataset.when.match(/^(.*?)(!?)=(.*)/);
    group.hidden = group.disabled = values.split(" ").includes(group.form.elements[name].value) === Boolean(not);
  }
}
document.addEventListener("change", refresh);

// Menus, selecting and copying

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

// Keys: j and k move through a list, x selects, and / goes to the search. From a
// selection, a or Enter goes to its buttons, and Escape comes back.
let cameFrom;
function toBulk() {
  if (!document.activeElement.closest(".bulk")) cameFrom = document.activeElement;
  document.querySelector(".bulk button")?.focus();
}
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") for (const menu of all(".menu[open]")) menu.open = false;
  if (event.key === "Escape" && event.target.closest(".bulk")) cameFrom?.focus();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("dialog, textarea, select, input:not([type=checkbox])")) return;
  const rows = all(".rows > li:has(> a.title)");
  const at = rows.indexOf(event.target.closest(".rows > li"));
  const act = {
    j: () => rows[at + 1]?.querySelector("a.title").focus(),
    k: () => rows[at - 1]?.querySelector("a.title").focus(),
    x: () => rows[at]?.querySelector("input[type=checkbox]")?.click(),
    a: ticked().length > 0 && toBulk,
    // The browser would press the form's first button, and so release or retry.
    Enter: event.target.matches(".selectable .rows input") && toBulk,
    "/": () => document.querySelector("input[type=search]")?.focus(),
  }[event.key];
  if (act) {
    event.preventDefault();
    act();
  }
});

for (const tab of all(".tabs [aria-current]")) tab.parentElement.scrollLeft = tab.offsetLeft + tab.offsetWidth + 40 - innerWidth;
// A page that the browser kept whole may show what has changed, or is no longer the reader's to see.
addEventListener("pageshow", (event) => event.persisted && location.reload());
document.addEventListener("DOMContentLoaded", refresh); // after live.js has noted the parts as they came
