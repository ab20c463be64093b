// The unit in hand, and the list of all the units of its item.

const LONG_VALUE = 36;
const MARK_WORDS = { right: "✓ right", wrong: "✗ wrong", corrected: "corrected", added: "added", removed: "deleted", skipped: "skipped" };
const byId = (id) => document.getElementById(id);

export function showUnit(item, unit, marks, row) {
  const mark = marks.get(unit.name);
  const view = unit.html ? fromView(unit.html) : element("div", { class: "vse-unit" }, element("p", { class: "vse-name" }, unit.title));
  view.classList.toggle("is-long", Math.max(unit.value.length, unit.suggestion?.shown.length ?? 0) > LONG_VALUE);
  byId("unit").replaceChildren(view);
  const cell = ({ name, title, value }) => `${title.slice(unit.removal.unit.length).replace(/^\./, "")}: ${marks.get(name)?.shown ?? value}`;
  const others = row.filter((each) => each !== unit).map(cell);
  byId("beside").textContent = others.length ? `In its row: ${others.join(" · ")}` : "";
  byId("description").textContent = unit.description ?? "";
  byId("standing").textContent = mark ? `${MARK_WORDS[mark.mark]} by ${mark.by}${mark.shown === null ? "" : `: ${mark.shown}`}` : "";
  // A span counts characters, which a string's own indices do not.
  const [letters, [start, end]] = [[...(item.text ?? "")], unit.span ?? [0, 0]];
  const claim = unit.span && element("b", { class: "vse-swatch" }, letters.slice(start, end).join(""));
  byId("text").replaceChildren(...[letters.slice(0, start).join(""), claim, letters.slice(end).join("")].filter(Boolean));
  if (claim) centreIn(byId("text"), claim);
}

export function showList(units, marks, waiting) {
  const row = ({ name, title, value, verdict }) => {
    const mark = marks.get(name);
    return element(
      "tr",
      { "data-unit": name, class: `${mark?.mark ?? ""} ${waiting.has(name) ? "waiting" : ""}` },
      element("td", {}, verdict && element("span", { class: `vse-${verdict}`, role: "img", "aria-label": verdict })),
      element("th", { scope: "row", title }, title),
      element("td", {}, element("bdi", {}, mark?.shown ?? value)),
      element("td", {}, mark && MARK_WORDS[mark.mark]),
    );
  };
  byId("list").querySelector("tbody").replaceChildren(...units.map(row));
  byId("list").hidden = units.length < 2;
}

export function pointInList(at) {
  const { rows } = byId("list").querySelector("tbody");
  byId("list").querySelector("[aria-current]")?.removeAttribute("aria-current");
  rows[at].ariaCurrent = "true";
  centreIn(byId("list"), rows[at]);
}
