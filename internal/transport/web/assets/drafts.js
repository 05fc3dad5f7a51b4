// Keeps the fields that a form's data-draft names until they are saved or discarded. With a
// hidden one, a draft knows which version it began from. A draft is on the reader's disk,
// so name no field that may hold a secret.
"use strict";

// A tab's own draft comes first. The browser's latest is for a new tab, such as a sign-in link opens.
const draftStores = [sessionStorage, localStorage];
// Servers under other paths of one host share its storage.
const boardDrafts = `draft ${new URL("..", document.currentScript.src).pathname} `;
const ownDrafts = `${boardDrafts}${document.body.dataset.person} `;
const draftKey = ownDrafts + location.pathname;
const draftFields = (form) => form.dataset.draft.split(" ").map((name) => form.elements[name]);
const typedInto = (form) => draftFields(form).some((field) => field.value !== field.defaultValue); // never true of a hidden one

function dropDrafts(which) {
  for (const store of draftStores) for (const key of Object.keys(store)) if (key.startsWith(boardDrafts) && which(key)) store.removeItem(key);
}

// dropDraft leaves one that another tab has stored since.
function dropDraft() {
  if (localStorage.getItem(draftKey) === sessionStorage.getItem(draftKey)) localStorage.removeItem(draftKey);
  sessionStorage.removeItem(draftKey);
}

function keepDraft(form) {
  if (!typedInto(form)) return dropDraft();
  const draft = JSON.stringify(Object.fromEntries(draftFields(form).map((field) => [field.name, field.value])));
  for (const store of draftStores) store.setItem(draftKey, draft);
}

on("input", "[data-draft]", keepDraft);
on("accepted", "[data-draft]", dropDraft);
on("click", "[data-drop-draft]", () => {
  dropDraft();
  location.reload();
});
on("accepted", "[data-drops-drafts]", () => dropDrafts(() => true));
// One whose session ran out never signed out, and must leave nothing for the next person.
if (document.body.dataset.person) dropDrafts((key) => !key.startsWith(ownDrafts));

for (const form of all("[data-draft]")) {
  const draft = sessionStorage.getItem(draftKey) ?? localStorage.getItem(draftKey);
  if (!draft) continue;
  sessionStorage.setItem(draftKey, draft);
  const values = JSON.parse(draft);
  for (const field of draftFields(form)) if (field.type !== "hidden") field.value = values[field.name];
  if (!typedInto(form)) {
    dropDraft(); // it has been saved elsewhere
    continue;
  }
  for (const field of draftFields(form)) field.value = values[field.name];
  form.querySelector("[data-restored]").hidden = false;
}
