// The one form in which things are typed: a value, the cells of a row, an item's id or the server's key.

const byId = (id) => document.getElementById(id);
let submit = null;

export const isEditing = () => submit !== null;

// `cells` are pairs of a label and its text. `onSave` gets the texts, and the form stays until it is closed.
export function edit({ title, cells, hint = "", isSecret = false, chooser = null }, onSave) {
  const fields = cells.map(([, text], at) => {
    const attributes = { id: `cell-${at}`, dir: "auto", autocomplete: "off", spellcheck: false };
    const field = isSecret ? element("input", { ...attributes, type: "password" }) : element("textarea", { ...attributes, rows: 1 });
    return Object.assign(field, { value: text });
  });
  const labelled = fields.flatMap((field, at) => [element("label", { for: field.id, dir: "auto" }, cells[at][0]), field]);
  byId("editor-title").textContent = title;
  byId("editor-hint").textContent = hint;
  byId("cells").replaceChildren(...(chooser ? [element("label", { for: chooser.id }, "List"), chooser] : []), ...labelled);
  submit = () => onSave(fields.map(({ value }) => value));
  show(true);
  fields[0].focus();
  byId("editor").scrollIntoView({ block: "nearest" });
}

export function closeEditor() {
  if (!isEditing()) return;
  submit = null;
  document.activeElement.blur();
  show(false);
}

function show(isOpen) {
  byId("editor").hidden = !isOpen;
  byId("actions").hidden = isOpen;
  byId("error").textContent = "";
}

byId("editor").addEventListener("submit", (event) => {
  event.preventDefault();
  submit();
});
// What is typed replaces the text, and an arrow key keeps it.
byId("cells").addEventListener("focusin", ({ target }) => target.select?.());
byId("cells").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.target.tagName === "SELECT") return;
  event.preventDefault();
  if (!event.repeat) submit();
});
byId("cancel").addEventListener("click", closeEditor);
