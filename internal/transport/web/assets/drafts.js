// Keeps what is typed into a form with data-draft until it is saved or discarded. Hidden
// fields are kept with it, so a draft still knows which version it began from.
"use strict";

// A tab's own draft comes first. The browser's latest is for a new tab, such as a sign-in link opens.
const draftStores = [sessionStorage, localStorage];
const draftKey = `draft ${document.body.dataset.person} ${location.pathname}`;
const typedInto = (form) => all("textarea, input:not([type=hidden])", form).some((field) => field.value !== field.defaultValue);

// dropDraft leaves one that another tab has stored since.
function dropDraft() {
  if (localStorage.getItem(draftKey) === sessionStorage.getItem(draftKey)) localStorage.removeItem(draftKey);
  sessionStorage.removeItem(draftKey);
}

function keepDraft(form) {
  if (!typedInto(form)) return dropDraft();
  const draft = JSON.stringify(Object.fromEntries(new FormData(form)));
  for (const store of draftStores) store.setItem(draftKey, draft);
}

on("input", "[data-draft]", keepDraft);
on("accepted", "[data-draft]", dropDraft);
on("click", "[data-drop-draft]", () => {
  dropDraft();
  location.reload();
});
on("accepted", "[data-drops-drafts]", () => {
  for (const store of draftStores) for (const key of Object.keys(store)) if (key.startsWith("draft ")) store.removeItem(key);
});

for (const form of all("[data-draft]")) {
  const draft = sessionStorage.getItem(draftKey) ?? localStorage.getItem(draftKey);
  if (!draft) continue;
  sessionStorage.setItem(draftKey, draft);
  const fields = Object.entries(JSON.parse(draft)).map(([name, value]) => [form.elements[name] ?? {}, value]);
  for (const [field, value] of fields) if (field.type !== "hidden") field.value = value;
  if (!typedInto(form)) {
    dropDraft(); // it has been saved elsewhere
    continue;
  }
  for (const [field, value] of fields) field.value = value;
  form.querySelector("[data-restored]").hidden = false;
}
