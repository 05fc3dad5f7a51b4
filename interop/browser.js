// What the browser tests do inside a page. They find things as a person does: by role and name.
({
  roles: {
    button: "button, summary",
    link: "a[href]",
    checkbox: "input[type=checkbox]",
    field: "input:not([type=hidden], [type=checkbox], [type=radio]), textarea, select",
  },

  name(element) {
    const label = element.ariaLabel ?? (element.labels?.[0] ?? element).innerText;
    return label.replace(/\s+/g, " ").trim();
  },

  // An open dialog is all that can be used.
  scope: () => document.querySelector("dialog[open]") ?? document.body,

  // A label may go on with a hint, so a whole name wins, and else its beginning will do.
  find(role, name) {
    const seen = [...this.scope().querySelectorAll(this.roles[role])].filter((e) => e.checkVisibility({ visibilityProperty: true }));
    return seen.find((e) => this.name(e) === name) ?? seen.find((e) => this.name(e).startsWith(name));
  },

  // aim returns where to click, or null if the control is missing or covered.
  aim(role, name) {
    const element = this.find(role, name);
    if (!element) return null;
    element.scrollIntoView({ block: "center", behavior: "instant" });
    const box = element.getClientRects()[0];
    const point = [box.x + box.width / 2, box.y + box.height / 2];
    return element.contains(document.elementFromPoint(...point)) ? point : null;
  },

  // copyable is the text that a copy button stands beside.
  copyable(name) {
    let around = this.find("button", name);
    while (!around.querySelector("pre")) around = around.parentElement;
    return around.querySelector("pre").textContent;
  },

  async faults() {
    for (const animation of document.getAnimations()) animation.cancel(); // or a colour is measured on its way
    const dialog = document.querySelector("dialog[open]");
    const { violations } = await axe.run(dialog ?? document, { resultTypes: ["violations"], preload: false });
    const faults = violations
      .filter((v) => v.impact === "serious" || v.impact === "critical")
      .map((v) => `${v.id}: ${v.nodes[0].html.slice(0, 200)} ${v.nodes[0].failureSummary}`);
    for (const box of [document.documentElement, dialog]) {
      if (box && box.scrollWidth > box.clientWidth) faults.push(`${box.localName} overflows by ${box.scrollWidth - box.clientWidth} px`);
    }
    return faults;
  },
})
