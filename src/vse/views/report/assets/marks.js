// The reviewer's marks: kept in the browser, saved as a table of labels, and read back from one.

const STORAGE_PREFIX = "vse-mark:";

class Marks extends EventTarget {
  // Marks that the browser refused to store, which last only as long as the page.
  unstored = new Map();

  // `keys` pairs the id of every answer in the run with its key, shown or not. `given` are the marks from --labels.
  constructor({ keys, part, given }) {
    super();
    this.keyOfId = new Map(keys);
    this.idOfKey = new Map(keys.map(([id, key]) => [key, id]));
    this.part = part;
    this.given = new Map(given);
    addEventListener("storage", () => this.announce());
  }

  // true, false, or null if the answer is not marked. What was done in this browser comes before what was given.
  get(key) {
    if (this.unstored.has(key)) return this.unstored.get(key);
    const stored = readStorage(() => localStorage.getItem(STORAGE_PREFIX + key));
    return stored === null ? (this.given.get(key) ?? null) : JSON.parse(stored);
  }

  set(key, correct) {
    this.store(key, correct);
    this.announce();
  }

  store(key, correct) {
    try {
      if (correct === null && !this.given.has(key)) localStorage.removeItem(STORAGE_PREFIX + key);
      else localStorage.setItem(STORAGE_PREFIX + key, correct);
      this.unstored.delete(key);
    } catch {
      this.unstored.set(key, correct);
    }
  }

  announce() {
    this.dispatchEvent(new Event("change"));
  }

  isComplete(entry) {
    return markables(entry).every(({ mark }) => this.get(mark) !== null);
  }

  labelsOf(entries) {
    return this.asLabels(entries.flatMap(markables).map(({ mark }) => mark));
  }

  // Those of the whole run: first of these entries, then of all that the report does not show.
  allLabels(entries) {
    const stored = (readStorage(() => Object.keys(localStorage)) ?? []).filter((key) => key.startsWith(STORAGE_PREFIX));
    const others = [...stored.map((key) => key.slice(STORAGE_PREFIX.length)), ...this.unstored.keys(), ...this.given.keys()];
    return this.asLabels(new Set([...entries.flatMap(markables).map(({ mark }) => mark), ...others.sort()]));
  }

  asLabels(keys) {
    const labels = [...keys].map((key) => {
      const [, answer, part] = key.match(/^([^:]*)(?::(.*))?$/s);
      const named = part === undefined ? {} : { [this.part]: part };
      return { id: this.idOfKey.get(answer), ...named, correct: this.get(key), judged: answer };
    });
    return labels.filter(({ id, correct }) => id !== undefined && correct !== null);
  }

  // Returns how many of the labels belong to this run.
  takeIn(labels) {
    const isOurs = ({ id, judged }) => this.keyOfId.has(String(id)) && [undefined, this.keyOfId.get(String(id))].includes(judged);
    const ours = labels.filter((label) => isOurs(label) && typeof label.correct === "boolean");
    for (const label of ours) {
      const [key, part] = [this.keyOfId.get(String(label.id)), label[this.part]];
      this.store(typeof part === "string" ? `${key}:${part}` : key, label.correct);
    }
    this.announce();
    return ours.length;
  }
}

function readStorage(read) {
  try {
    return read();
  } catch {
    return null;
  }
}

// What there is to mark on an item: each field or claim that its answer has, or the whole answer, or nothing if it failed.
function markables(entry) {
  return [entry, ...entry.view.units].filter(({ mark }) => mark !== null);
}

// JSON Lines keeps any id exactly, and no spreadsheet runs it as a formula.
function saveLabels(labels, name) {
  const file = new Blob(labels.map((label) => `${JSON.stringify(label)}\n`), { type: "application/jsonl" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: name }).click();
}

// Throws if the text is not what saveLabels writes, or a JSON list of the same.
function parseLabels(text) {
  const lines = text.trim().startsWith("[") ? [text] : text.split("\n").filter((line) => line.trim());
  const labels = lines.flatMap((line) => JSON.parse(line.trim()));
  // An export names the values that were judged, and only vse report --labels compares those.
  if (labels.some((label) => ["answer", "value", "text"].some((key) => key in label))) throw new TypeError("An export");
  return labels;
}
