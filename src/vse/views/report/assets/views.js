// The page's views, with their search, paging and marking.

const PAGE_SIZE = 40;
const MARK_KEYS = new Map([["r", true], ["w", false]]);

const find = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const grouped = (count) => count.toLocaleString("en");

const { entries, pictures, marking, ...orders } = JSON.parse(find("#data").textContent);
const sample = orders.sample.map((number) => entries[number]);
const marks = new Marks(marking);

// Cards are made a page at a time, so that the time to open does not grow with the selection.
class CardList {
  constructor(view, makeCard) {
    this.list = find(`[data-view=${view}] .cards`);
    this.moreButton = find(`[data-view=${view}] .more`);
    this.makeCard = makeCard;
    this.moreButton.addEventListener("click", () => {
      const shown = this.list.children.length;
      this.extendTo(shown + PAGE_SIZE);
      focusOn(this.list.children[shown]);
    });
  }

  show(chosen) {
    this.entries = chosen;
    this.list.replaceChildren();
    this.extendTo(PAGE_SIZE);
  }

  extendTo(count) {
    for (let at = this.list.children.length; at < Math.min(count, this.entries.length); at++) {
      this.list.append(this.makeCard(this.entries[at], at));
    }
    this.moreButton.hidden = this.list.children.length === this.entries.length;
    paintMarks();
  }
}

const itemList = new CardList("items", (entry) => card(entry, pictures));
const sampleList = new CardList("sample", (entry, at) => card(entry, pictures, { blind: true, place: at + 1 }));

const hasMark = (entry, correct) => markables(entry).some(({ mark }) => marks.get(mark) === correct);
const hasGrade = (entry, correct) => markables(entry).some((each) => each.correct === correct);
const MARK_FILTERS = {
  "All": () => true,
  "Not marked": (entry) => hasMark(entry, null),
  "Marked right": (entry) => hasMark(entry, true),
  "Marked wrong": (entry) => hasMark(entry, false),
};
const RUN_FILTERS = {
  "Doubted": (entry) => entry.verdict === "doubted",
  "Graded right": (entry) => entry.correct === true,
  "Graded wrong": (entry) => hasGrade(entry, false),
  "Abstains": (entry) => entry.abstain === true,
  "With a warning": (entry) => entry.warnings.length > 0,
  "No score": (entry) => entry.error === null && entry.uncertainty === null,
  "Failed": (entry) => entry.error !== null,
};
const filters = new Map([
  ...Object.entries(MARK_FILTERS),
  ...Object.entries(RUN_FILTERS).filter(([, passes]) => entries.some(passes)),
]);

// macOS writes an accent in a file's name as a character of its own.
const searchable = (text) => text.normalize("NFC").toLowerCase();

function searchText(entry) {
  const parts = [
    [entry.id, entry.question, entry.answer, entry.reference, entry.error],
    entry.pictures.map((number) => pictures[number].name),
    entry.folders.map((folder, at) => `${folder}/${pictures[entry.pictures[at]].name}`),
    entry.meanings.map(({ text, also }) => [text, also]),
    entry.view.units.map(({ name, value }) => [name, value]),
    entry.extra.map(([, value]) => value),
  ];
  return searchable(parts.flat(Infinity).join("\n"));
}

function showItems() {
  const words = searchable(find("#search").value).split(/\s+/);
  const matches = (entry) => words.every((word) => (entry.searchText ??= searchText(entry)).includes(word));
  const found = entries.filter(filters.get(find("#filter").value)).filter(matches);
  find("#found").textContent = `${grouped(found.length)} of ${grouped(entries.length)} items`;
  itemList.show(found);
}

function showView() {
  const links = all("nav a");
  const current = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) {
    link.ariaCurrent = link === current ? "page" : null;
    find(`[data-view=${link.hash.slice(1)}]`).hidden = link !== current;
  }
}

function unbrokenStart() {
  const gap = sample.findIndex((entry) => !marks.isComplete(entry));
  return gap < 0 ? sample : sample.slice(0, gap);
}

function paintMarks() {
  for (const button of all(".mark button")) {
    button.ariaPressed = String(marks.get(button.parentElement.dataset.key)) === button.value;
  }
}

function showProgress() {
  const total = marks.allLabels(entries).length;
  const start = unbrokenStart();
  const beyond = marks.labelsOf(sample.slice(start.length + 1)).length;
  find("#marked").textContent = `${grouped(total)} marked`;
  find("#progress").textContent =
    `${grouped(start.length)} of ${grouped(sample.length)} items are marked from the top without a gap.` +
    (beyond ? ` Marks further down (${grouped(beyond)}) count only once No. ${start.length + 1} is marked.` : "");
  find("#save").disabled = total === 0;
  find("#save-sample").disabled = marks.labelsOf(start).length === 0;
  find("#resume").disabled = start.length === sample.length;
  find("#unstored").hidden = marks.unstored.size === 0;
}

function focusOn(part) {
  const button = part.querySelector(".mark button, button[value]") ?? part.querySelector("button");
  button?.focus({ preventScroll: true });
  const card = part.closest(".card");
  if (card.offsetHeight < innerHeight) card.scrollIntoView({ block: "nearest" });
  button?.scrollIntoView({ block: "nearest" });
}

function moveOnFrom(group) {
  const view = group.closest("[data-view]");
  const groups = [...view.querySelectorAll(".mark")];
  const next = groups[groups.indexOf(group) + 1];
  if (next) focusOn(next);
  else view.querySelector(".more:not([hidden])")?.click();
}

async function importLabels(file) {
  try {
    const labels = parseLabels(await file.text());
    const taken = marks.takeIn(labels);
    const others = taken < labels.length ? ` ${grouped(labels.length - taken)} belong to no answer of this run.` : "";
    return `Imported ${grouped(taken)} labels from ${file.name}.${others}`;
  } catch {
    return `${file.name} is not a file from Save labels. For any other table, use vse report --labels.`;
  }
}

function enlarge(button) {
  const { src, alt } = button.querySelector("img");
  Object.assign(find("#viewer img"), { src, alt });
  find("#viewer .boxes")?.remove();
  find("#viewer .boxed").append(...[...button.querySelectorAll(".boxes")].map((boxes) => boxes.cloneNode(true)));
  find("#viewer a").href = button.dataset.original;
  find("#viewer").showModal();
}

document.addEventListener("click", ({ target }) => {
  const [mark, zoom] = [target.closest(".mark button"), target.closest(".zoom")];
  if (mark) marks.set(mark.parentElement.dataset.key, mark.ariaPressed === "true" ? null : mark.value === "true");
  if (zoom) enlarge(zoom);
});

document.addEventListener("keydown", (event) => {
  const group = event.target.closest(".mark");
  const correct = MARK_KEYS.get(event.key.toLowerCase());
  // A key that is held down must not mark answers that nobody has looked at.
  if (!group || correct === undefined || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  marks.set(group.dataset.key, correct);
  moveOnFrom(group);
});

find("#resume").addEventListener("click", () => {
  const at = unbrokenStart().length;
  sampleList.extendTo(at + PAGE_SIZE);
  const groups = [...sampleList.list.children[at].querySelectorAll(".mark")];
  focusOn(groups.find((group) => marks.get(group.dataset.key) === null));
});
find("#save").addEventListener("click", () => saveLabels(marks.allLabels(entries), "labels.jsonl"));
find("#save-sample").addEventListener("click", () => saveLabels(marks.labelsOf(unbrokenStart()), "sample-labels.jsonl"));
find("#import").addEventListener("click", () => find("#labels-file").click());
find("#labels-file").addEventListener("change", async ({ target }) => {
  find("#imported").textContent = await importLabels(target.files[0]);
  target.value = ""; // So that the same file can be chosen again.
});
find("#search").addEventListener("input", showItems);
find("#filter").addEventListener("change", showItems);
marks.addEventListener("change", paintMarks);
marks.addEventListener("change", showProgress);
addEventListener("hashchange", () => {
  showView();
  scrollTo(0, 0);
});

find("#filter").append(...[...filters.keys()].map((name) => new Option(name)));
all(".gallery").forEach((list, at) => list.append(...orders.galleries[at].map((number) => card(entries[number], pictures))));
showItems();
sampleList.show(sample);
showProgress();
showView();
