// Sends each form once, keeps its input when it is refused, and opens and closes dialogs.
"use strict";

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
  if (!form.matches(".stack, .card") || form.closest("dialog:not([open])")) return toast(message);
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

// A form stays busy until the next page is there, or a second click would send it again.
on("submit", "form[data-plain]", (form, event) => {
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
});

on("submit", "form[method=post]:not([data-plain])", async (form, event) => {
  event.preventDefault();
  const { confirm: question, confirmIf, done, into } = { ...form.dataset, ...event.submitter?.dataset };
  if (form.ariaBusy || (question && (!confirmIf || form.querySelector(confirmIf)) && !confirm(question))) return;
  const action = event.submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  const body = new URLSearchParams(new FormData(form, event.submitter));
  // Only the browser knows the reader's zone.
  body.set("_zone", zone());
  for (const input of all("input[type=datetime-local]", form)) if (input.value) body.set(input.name, new Date(input.value).toISOString());
  form.querySelector(".refusal")?.remove();
  form.ariaBusy = "true";
  try {
    const answer = await fetch(action, { method: "POST", body, headers: { "Board-Script": "1" } });
    const next = answer.headers.get("Board-Location");
    if (next) {
      if (!answer.headers.has("Board-Refused")) {
        if (done) sessionStorage.toast = done;
        form.dispatchEvent(new Event("accepted", { bubbles: true }));
      }
      return next === location.pathname + location.search ? location.reload() : location.assign(next);
    }
    const page = parse(await answer.text());
    const problem = page.getElementById("problem");
    if (problem || !answer.ok) refuse(form, problem?.textContent ?? `The server answered ${answer.status}.`);
    else showResult(page, into);
    refresh();
  } catch {
    refuse(form, "The server did not answer. Look whether it was done before you try again.");
  }
  form.ariaBusy = null;
});

on("click", "[data-open]", (button) => document.getElementById(button.dataset.open).showModal());
on("click", "[data-close]", (button) => button.closest("dialog")?.close());
// However a dialog is closed, what was entered goes, and it opens next on what is saved.
on("close", "dialog", (dialog) => {
  for (const form of all("form", dialog)) form.reset();
  for (const note of all(".refusal", dialog)) note.remove();
  refresh();
  catchUp();
});

if (sessionStorage.toast) toast(sessionStorage.toast);
sessionStorage.removeItem("toast");
