// The page's views, with their search and paging.

const PAGE_SIZE = 40;

const find = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const grouped = (count) => count.toLocaleString("en");

const { entries, pictures, sample, galleries } = JSON.parse(find("#data").textContent);

// Cards are made a page at a time, so that the time to open does not grow with the selection.
class CardList {
  constructor(view, makeCard) {
    this.list = find(`[data-view=${view}] .cards`);
    this.moreButton = find(`[data-view=${view}] .more`);
    this.makeCard = makeCard;
    this.moreButton.addEventListener("click", () => {
      const shown = this.list.children.length;
      this.extendTo(shown + PAGE_SIZE);
      this.list.children[shown].querySelector("button, summary")?.focus();
    });
  }

  show(chosen) {
    this.entries = chosen;
    this.list.replaceChildren();
    this.extendTo(PAGE_SIZE);
  }

  extendTo(count) {
    for (let at = this.list.children.length; at < Math.min(count, this.entries.length); at++) {
      this.list.append(this.makeCard(this.entries[at]));
    }
    this.moreButton.hidden = this.list.children.length === this.entries.length;
  }
}

const searchedWords = () => searchable(find("#search").value).split(/\s+/).filter(Boolean);

// A search shows the units that it found, wherever they would stand.
const itemList = new CardList("items", (entry) => {
  const isFound = (unit) => searchedWords().some((word) => textOf(unit).includes(word));
  return card(entry, pictures, entry.view.units.some(isFound) ? { leads: isFound } : {});
});
const sampleList = new CardList("sample", (entry) => card(entry, pictures));

const anyPart = (entry, passes) => [entry, ...entry.view.units].some(passes);
const FILTERS = {
  "All": () => true,
  "Doubted": (entry) => entry.verdict === "doubted",
  "Unchecked": (entry) => entry.error === null && entry.verdict === "unchecked",
  "Backed": (entry) => entry.verdict === "backed",
  "Graded right": (entry) => entry.correct === true && !entry.partly_graded,
  "Partly graded": (entry) => entry.partly_graded,
  "Graded wrong": (entry) => anyPart(entry, ({ correct }) => correct === false),
  "Abstains": (entry) => entry.abstain === true,
  "With a warning": (entry) => entry.warnings.length > 0,
  "No score": (entry) => entry.error === null && entry.uncertainty === null,
  "Failed": (entry) => entry.error !== null,
};

// macOS writes an accent in a file's name as a character of its own.
const searchable = (text) => text.normalize("NFC").toLowerCase();

const textOf = (unit) => (unit.searchText ??= searchable(`${fromView(unit.html).textContent}\n${unit.printed ?? ""}`));

function searchText(entry) {
  const parts = [
    [entry.id, entry.question, entry.answer, entry.reference, entry.error],
    entry.pictures.map((number) => pictures[number].name),
    entry.folders.map((folder, at) => `${folder}/${pictures[entry.pictures[at]].name}`),
    entry.meanings.map(({ text, also }) => [text, also]),
    entry.view.units.map(textOf),
    entry.extra.map(([, value]) => value),
  ];
  return searchable(parts.flat(Infinity).join("\n"));
}

function showItems() {
  const words = searchedWords();
  const matches = (entry) => words.every((word) => (entry.searchText ??= searchText(entry)).includes(word));
  const found = entries.filter(FILTERS[find("#filter").value]).filter(matches);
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

function showGallery(list, { entries: numbers, correct, doubtful }) {
  const leads = (unit) => !(correct && !doubtful) && unit.correct === correct && unit.doubtful === doubtful;
  list.append(...numbers.map((number) => card(entries[number], pictures, { leads })));
}

find("#search").addEventListener("input", showItems);
find("#filter").addEventListener("change", showItems);
addEventListener("hashchange", () => {
  showView();
  scrollTo(0, 0);
});

find("#filter").append(...Object.keys(FILTERS).filter((name) => name === "All" || entries.some(FILTERS[name])).map((name) => new Option(name)));
all(".gallery").forEach((list, at) => showGallery(list, galleries[at]));
showItems();
sampleList.show(sample.map((number) => entries[number]));
showView();
