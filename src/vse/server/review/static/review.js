// The review: what each key does, and showing what the server then says comes next.

import { closeEditor, edit, isEditing } from "./editor.js";
import { Refusal, act, hold, remember, remembered, useKey } from "./server.js";
import { Sheet } from "./sheet.js";
import { pointInList, showList, showUnit } from "./unit.js";

const [SECONDS_BETWEEN_RENEWALS, SECONDS_BETWEEN_POLLS] = [20, 2];
const BLIND_NOTICE = "Audit: judge this value by the page alone. Anything but Right counts as an error, a skip too.";
const byId = (id) => document.getElementById(id);

const sheet = new Sheet((name) => whileBusy(() => focusOn(name)));
const earlierItems = [];
let [turn, item, units, marks, unit] = [{}, null, [], new Map(), null];
let isBusy = false;

const inHand = () => unit !== null;
const isFree = () => !turn.is_blind;
const mark = (word, more = {}) => send({ do: word, unit: unit.name, ...more });

// `label` names the button, if there is one. A key does nothing unless `when` holds.
const COMMANDS = [
  { key: "r", help: "It is right", label: () => (unit.is_missing ? "Nothing is missing" : "Right"), when: () => unit?.html, run: () => mark("right") },
  {
    key: "t",
    help: "Take the suggestion",
    label: () => (unit.is_new_row ? "Add this row" : "Take suggestion"),
    when: () => unit?.suggestion,
    run: () => mark("corrected", { offer: unit.suggestion.json }),
  },
  { key: "e", help: "Type the right value", label: () => "Edit", when: inHand, run: () => editUnit() },
  { key: "f", help: "Fix the suggestion, and take that", label: () => "Fix suggestion", when: () => unit?.suggestion && !unit.is_new_row, run: () => editUnit(unit.suggestion.typed) },
  { key: "w", help: "It is wrong, and you give no other value", label: () => "Wrong", when: () => unit?.html, run: () => mark("wrong") },
  {
    key: "d",
    help: "Delete its row, or the field, or a claim's sentence",
    label: () => `Delete ${unit.removal.what}`,
    when: () => unit?.removal,
    run: () => mark("removed", { unit: unit.removal.unit }),
  },
  { key: "a", help: "Add a row to a list", label: () => "Add row", when: () => inHand() && lists().length, run: () => editRow(unit.list ?? lists()[0]) },
  { key: "s", help: "Skip it", label: () => "Skip", when: () => unit?.html, run: () => mark("skipped") },
  { key: "u", help: "Undo your last step", label: () => "Undo", when: () => turn.run && !turn.is_finished, run: () => send({ do: "undo" }) },
  { key: "c", help: "Clear the mark that it has", label: () => "Clear mark", when: () => marks.has(unit?.name), run: () => mark("clear") },
  ...[..."123456789"].map((key, at) => ({
    key,
    shownAs: "1 to 9",
    help: at === 0 && "Take one of the choices, or what other readings say",
    label: () => unit.offers[at].shown,
    when: () => unit?.offers?.[at],
    run: () => mark("corrected", { offer: unit.offers[at].json }),
  })),
  { key: "ArrowDown", shownAs: "↑ ↓", help: "Another unit of this item", when: inHand, repeats: true, run: () => step(1) },
  { key: "ArrowUp", when: inHand, repeats: true, run: () => step(-1) },
  { key: "n", help: "Skip the rest of this item", label: () => "Next item", when: () => inHand() && isFree() && units.length > 1, run: () => send({ do: "leave" }) },
  { key: "b", help: "Back to the item before", when: () => isFree() && earlierItems.length, run: goBack },
  { key: "g", help: "Go to an item by its id", when: () => turn.run && isFree(), run: askForItem },
  { key: "p", help: "The whole page, and back", when: inHand, run: () => sheet.toggleWhole() },
  { key: "+", shownAs: "+ −", help: "Zoom", when: inHand, repeats: true, run: () => sheet.zoomBy(1) },
  { key: "=", when: inHand, repeats: true, run: () => sheet.zoomBy(1) },
  { key: "-", when: inHand, repeats: true, run: () => sheet.zoomBy(-1) },
  { key: "PageDown", shownAs: "PgUp PgDn", help: "Scroll the page", when: inHand, repeats: true, run: () => scrollPage(1) },
  { key: "PageUp", when: inHand, repeats: true, run: () => scrollPage(-1) },
  { key: "ArrowRight", shownAs: "← →", help: "Another page", when: () => item?.pages.length > 1, run: () => whileBusy(() => sheet.turnPage(1)) },
  { key: "ArrowLeft", when: () => item?.pages.length > 1, run: () => whileBusy(() => sheet.turnPage(-1)) },
  { key: "o", help: "Turn a page that lies on its side", when: inHand, run: () => sheet.turn() },
  { key: "?", when: () => true, run: () => byId("help").showModal() },
];

const lists = () => Object.keys(item.lists);
const scrollPage = (screens) => byId("pane").scrollBy(0, 0.7 * screens * byId("pane").clientHeight);
const step = (by) => whileBusy(() => focusOn(units[Math.max(0, Math.min(units.indexOf(unit) + by, units.length - 1))].name));

function press(key, isRepeat = false) {
  const command = COMMANDS.find((each) => each.key === key);
  if (!command?.when()) return false;
  // A key that is held down, or pressed before the next unit is in sight, must not mark what nobody has seen.
  if (!isBusy && (command.repeats || !isRepeat)) command.run();
  return true;
}

async function whileBusy(work) {
  if (isBusy) return;
  document.body.ariaBusy = isBusy = true;
  try {
    await work();
  } catch (error) {
    complain(error);
  } finally {
    document.body.ariaBusy = isBusy = false;
  }
}

function send(action) {
  return whileBusy(async () => {
    const next = await act({ item: item?.id, key: item?.key ?? "", by: byId("name").value, ...action });
    closeEditor();
    byId("error").textContent = "";
    await show(next, action.do === "open");
  });
}

function complain(error) {
  if (error.status === 401) {
    const wasAsked = isEditing();
    edit({ title: "This server has a key", cells: [["Key", ""]], isSecret: true }, ([key]) => (useKey(key), send({ do: "next" })));
    byId("error").textContent = wasAsked ? "That key is wrong." : "";
  } else if (error instanceof Refusal) {
    byId("error").textContent = error.message;
  } else {
    const hint = turn.is_blind ? "The audit may be over: see its terminal." : "Is vse review still running?";
    byId("error").textContent = `The server did not answer, so this step may not be saved. All earlier marks are. ${hint}`;
  }
}

async function show(next, isByHand) {
  if (item && next.item !== item.id && !isByHand) earlierItems.push(item.id);
  turn = next;
  item = turn.item === null ? null : (turn.document ?? item);
  marks = new Map(Object.entries(turn.marks ?? {}));
  showFrame();
  if (item === null) {
    [units, unit] = [[], null];
    sheet.close();
    return showButtons();
  }
  // A row that a person added is no unit, and still needs a place in the list.
  const known = new Set(item.units.map(({ name }) => name));
  const added = [...marks].filter(([name, { mark }]) => mark === "added" && !known.has(name));
  units = [...item.units, ...added.map(([name]) => ({ name, title: name, value: "", places: [], is_new_row: true, list: name.replace(/\d+\]$/, "]") }))];
  sheet.open(item);
  showList(units, marks, new Set(turn.waiting));
  await focusOn(turn.focus);
}

function showFrame() {
  document.title = byId("title").textContent = `${turn.is_blind ? "Audit" : "Review"} of ${turn.run}`;
  byId("name").placeholder = turn.reviewer;
  byId("progress").textContent = turn.progress;
  byId("said").textContent = turn.said ?? "";
  byId("notice").textContent = item === null ? "" : turn.is_blind ? BLIND_NOTICE : turn.notice;
  Object.assign(byId("bring-back"), { hidden: !turn.skipped, textContent: `Bring back ${turn.skipped} skipped` });
  byId("blue").hidden = turn.is_blind;
  byId("subject").hidden = item === null;
  byId("list").hidden ||= item === null;
  byId("idle").hidden = item !== null;
  byId("idle").textContent = turn.is_finished
    ? "The audit has all the labels that it needs. Its result is in the terminal, and you can close this page."
    : "Nothing is left for you. What is added to the run, or what someone else leaves, will appear here.";
  if (item === null) return;
  byId("about").replaceChildren(element("b", {}, item.id), ` · ${item.question}`, item.choices.length > 9 ? ` Choices: ${item.choices.join(", ")}` : "");
  byId("about").classList.toggle("quiet", item.units.length > 1);
  byId("problem").textContent = item.problem ?? "";
}

async function focusOn(name) {
  unit = units.find((each) => each.name === name) ?? units.find(({ removal }) => removal?.unit === name) ?? units[0];
  const at = units.indexOf(unit);
  const inRow = units.filter(({ removal }) => removal?.what === "row" && removal.unit === unit.removal?.unit);
  const nearby = [...inRow, ...units.slice(0, at).reverse(), ...units].find(({ places }) => places.length)?.places[0];
  let problem = null;
  await sheet.show(unit, nearby, inRow).catch((error) => {
    problem = error;
    for (const id of ["crops", "pane"]) byId(id).replaceChildren(); // Another unit's place must not stay in sight.
  });
  showUnit(item, unit, marks, inRow);
  showButtons();
  pointInList(at);
  if (problem) throw problem;
}

function showButtons() {
  const button = ({ key, label }) => element("button", { type: "button", "data-key": key }, element("kbd", {}, key.toUpperCase()), " ", label());
  byId("actions").replaceChildren(...COMMANDS.filter(({ label, when }) => label && when()).map(button));
}

function editUnit(own = marks.get(unit.name)?.typed) {
  if (unit.is_new_row) return editRow(unit.list, own ?? unit.suggestion?.typed, unit.name);
  // Claims share their sentence, so a second correction must start from the first.
  const inSentence = unit.span && units.filter(({ sentence }) => sentence === unit.sentence).map(({ name }) => marks.get(name)?.typed).findLast(Boolean);
  const text = own ?? inSentence ?? unit.typed;
  const hint = unit.span ? "The whole sentence, as it should read." : "Leave it empty for no value. Shift+Enter starts a new line.";
  const cells = [[unit.span ? "Sentence" : "Right value", typeof text === "string" ? text : JSON.stringify(text)]];
  edit({ title: `Correct ${unit.title}`, cells, hint }, ([typed]) => mark("corrected", { typed }));
}

// `name` is that of a row which is known to be missing. Any other gets its number from the server.
function editRow(list, start, name = null) {
  const texts = new Map(typeof start === "object" && start ? Object.entries(start) : []);
  const columns = [...new Set([...(item.lists[list] ?? []), ...texts.keys()])];
  const cells = columns.length ? columns.map((column) => [column, texts.get(column) ?? ""]) : [["Value", start ?? ""]];
  const nameOf = (each) => each.replace(/\[\+\]$/, "") || "the list";
  const chooser = !name && lists().length > 1 && element("select", { id: "chosen-list" }, lists().map((each) => new Option(nameOf(each), each, false, each === list)));
  if (chooser) chooser.addEventListener("change", () => (editRow(chooser.value), byId("chosen-list").focus()));
  edit({ title: `Add a row to ${nameOf(list)}`, cells, chooser, hint: "Tab goes to the next cell." }, (typed) => {
    const row = columns.length ? Object.fromEntries(columns.map((column, at) => [column, typed[at]]).filter(([, text]) => text.trim())) : typed[0];
    if (typed.some((text) => text.trim())) mark("added", { unit: name ?? list, typed: row });
    else byId("error").textContent = "The row is empty.";
  });
}

function goBack() {
  send({ do: "open", item: earlierItems.pop() });
}

function askForItem() {
  edit({ title: "Go to an item", cells: [["Its id", ""]] }, ([id]) => send({ do: "open", item: id.trim() }));
}

async function renewLease() {
  if (item === null || isBusy) return;
  const { is_held } = await hold(item.id).catch(() => ({ is_held: true }));
  if (is_held) return;
  await send({ do: "next" });
  byId("said").textContent = "This page was away for some minutes, and someone else has taken over its item.";
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") return closeEditor();
  if (event.target === byId("name") && event.key === "Enter") return byId("name").blur();
  if (isEditing() || byId("help").open || event.target.matches("input") || event.altKey) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const hasControl = event.ctrlKey || event.metaKey;
  if (hasControl ? key === "z" && press("u", event.repeat) : press(key, event.repeat)) event.preventDefault();
});
document.addEventListener("click", (event) => {
  const [button, row] = [event.target.closest("[data-key]"), event.target.closest("[data-unit]")];
  if (button) press(button.dataset.key, event.detail > 1);
  if (row && !isEditing()) whileBusy(() => focusOn(row.dataset.unit));
});
byId("bring-back").addEventListener("click", () => send({ do: "bring back" }));
byId("name").value = remembered("localStorage", "vse-reviewer") ?? "";
byId("name").addEventListener("input", () => remember("localStorage", "vse-reviewer", byId("name").value));
byId("help").querySelector("dl").append(
  ...COMMANDS.filter(({ help }) => help).flatMap(({ key, shownAs, help }) => [element("dt", {}, element("kbd", {}, shownAs ?? key.toUpperCase())), element("dd", {}, help)]),
);
addEventListener("pagehide", () => hold(null).catch(() => {}));
setInterval(renewLease, 1000 * SECONDS_BETWEEN_RENEWALS);
setInterval(() => turn.item === null && !turn.is_finished && !isEditing() && send({ do: "next" }), 1000 * SECONDS_BETWEEN_POLLS);
send({ do: "next" });
