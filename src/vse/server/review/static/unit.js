// The unit in hand, and the list of all the units of its item.

const LONG_VALUE = 48;
const MARK_WORDS = { right: "✓ right", wrong: "✗ wrong", corrected: "corrected", added: "added", removed: "deleted", skipped: "skipped" };
const byId = (id) => document.getElementById(id);

export function showUnit(item, unit, mark) {
  const view = unit.html ? fromView(unit.html) : element("div", { class: "vse-unit" }, element("p", { class: "vse-name" }, unit.title));
  view.classList.toggle("is-long", Math.max(unit.value.length, unit.suggestion?.shown.length ?? 0) > LONG_VALUE);
  if (unit.suggestion && !unit.is_missing) markDifference(view.querySelector(".vse-value"), view.querySelector(".vse-suggestion b"));
  byId("unit").replaceChildren(view);
  byId("standing").textContent = mark ? `${MARK_WORDS[mark.mark]} by ${mark.by}${mark.shown === null ? "" : `: ${mark.shown}`}` : "";
  // A span counts characters, which a string's own indices do not.
  const [letters, [start, end]] = [[...(item.text ?? "")], unit.span ?? [0, 0]];
  const claim = unit.span && element("b", { class: "vse-swatch" }, letters.slice(start, end).join(""));
  byId("text").replaceChildren(...[letters.slice(0, start).join(""), claim, letters.slice(end).join("")].filter(Boolean));
  if (claim) centreIn(byId("text"), claim);
}

// One wrong digit in an IBAN is hard to find, so what lies between the common start and the common end stands out.
function markDifference(value, suggestion) {
  const [first, second] = [[...value.textContent], [...suggestion.textContent]];
  const shorter = Math.min(first.length, second.length);
  let [start, end] = [0, 0];
  while (start < shorter && first[start] === second[start]) start++;
  while (start + end < shorter && first.at(-1 - end) === second.at(-1 - end)) end++;
  if (2 * (start + end) < shorter) return;
  for (const [shown, letters, tag] of [[value, first, "del"], [suggestion, second, "ins"]]) {
    const [before, differing, after] = [[0, start], [start, letters.length - end], [letters.length - end]].map((cut) => letters.slice(...cut).join(""));
    shown.replaceChildren(before, element(tag, {}, differing), after);
  }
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
