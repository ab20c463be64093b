// The reviewer's marks: kept in the browser, and saved as a table of labels.

const STORAGE_PREFIX = "vse-mark:";

class Marks extends EventTarget {
  // Marks that the browser refused to store, which last only as long as the page.
  unstored = new Map();

  constructor() {
    super();
    addEventListener("storage", () => this.dispatchEvent(new Event("change")));
  }

  // true, false, or null if the answer is not marked.
  get(key) {
    if (this.unstored.has(key)) return this.unstored.get(key);
    try {
      return JSON.parse(localStorage.getItem(STORAGE_PREFIX + key));
    } catch {
      return null;
    }
  }

  set(key, correct) {
    try {
      if (correct === null) localStorage.removeItem(STORAGE_PREFIX + key);
      else localStorage.setItem(STORAGE_PREFIX + key, correct);
      this.unstored.delete(key);
    } catch {
      this.unstored.set(key, correct);
    }
    this.dispatchEvent(new Event("change"));
  }

  isComplete(entry) {
    return markables(entry).every(({ mark }) => this.get(mark) !== null);
  }

  labels(entries) {
    return entries
      .flatMap((entry) => markables(entry).map(({ path, mark }) => ({ id: entry.id, [partName(entry)]: path, correct: this.get(mark) })))
      .filter(({ correct }) => correct !== null);
  }
}

// What there is to mark on an item: each field or claim, or the whole answer, or nothing if it failed.
function markables(entry) {
  return entry.mark === null ? entry.fields : [entry];
}

const partName = (entry) => (entry.pieces ? "claim" : "field");

// JSON Lines keeps any id exactly, and no spreadsheet runs it as a formula.
function saveLabels(labels, name) {
  const file = new Blob(labels.map((label) => `${JSON.stringify(label)}\n`), { type: "application/jsonl" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: name }).click();
}
