// An item's card. Text from users and models enters the page only as text nodes and attribute values, or escaped.

const LEADING_SHARES = 4;

const percent = (share) => `${Math.round(100 * share)}%`;
const score = (value) => (value === null ? "no score" : value.toFixed(3));
const written = (text, attributes = {}) => element("span", { class: "written", dir: "auto", ...attributes }, text);
const badge = (text, kind = "") => element("span", { class: `badge ${kind}` }, text);

function facts(pairs) {
  const rows = pairs.filter(([, value]) => value !== null);
  return element("dl", {}, rows.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, written(value))]));
}

// `leads` picks the units to show at once. The rest are folded away.
function card(entry, allPictures, { leads = (unit) => unit.doubtful || unit.correct === false } = {}) {
  const answered = entry.error === null;
  const answerName = entry.is_given ? "Given answer" : "Answer";
  const { units, text } = entry.view;
  const pictures = entry.pictures.map((number) => allPictures[number]);
  const pane = element("div", { class: "pictures" }, pictures.map((picture, at) => figure(picture, () => boxesOn(at, pictures, units))));
  if (pictures.length > 1) startAtFirstBox(pane, units.filter(leads));
  const row = (unit) => partRow(unit, pictures, pane);
  const body = element(
    "div",
    { class: "body" },
    element("p", { class: "quiet" }, "id ", written(entry.id, { class: "written id" })),
    element("h3", {}, written(entry.question)),
    !answered && element("p", { class: "notice" }, "Failed: ", written(entry.error)),
    entry.is_replaced && element("p", { class: "notice" }, "This picture has changed since the run. The answer is about the old one."),
    answered && !units.length && facts([[answerName, entry.answer], ["Choices", entry.choices], ["Reference", entry.reference]]),
    text && fromView(text),
    answered && judgement(entry),
    entry.accepted_text && facts([["Accepted text", entry.accepted_text]]),
    units.filter(leads).map(row),
    folded(units.filter((unit) => !leads(unit)), entry.part_kind, row),
    answered && details(entry),
  );
  return element("li", { class: units.some(({ places }) => places.length) ? "card has-places" : "card" }, pane, body);
}

// Their rows are made only when someone asks for them.
function folded(units, kind, row) {
  const counts = [...Map.groupBy(units, ({ verdict }) => verdict)].map(([verdict, own]) => `${own.length} ${verdict}`);
  const made = element("details", { class: "rest" }, element("summary", {}, `Show ${units.length} ${kind}${units.length > 1 ? "s" : ""}: ${counts.join(", ")}`));
  made.addEventListener("toggle", () => made.append(...units.map(row)), { once: true });
  return units.length && made;
}

function figure(picture, makeBoxes) {
  const { name, image, problem } = picture;
  const caption = element("figcaption", { class: "quiet" }, written(name));
  if (problem) return element("figure", {}, element("p", { class: "absent quiet", title: problem }, "This picture cannot be read."), caption);
  const attributes = { type: "button", class: "zoom boxed", "aria-label": `Enlarge ${name}` };
  const button = element("button", attributes, element("img", { src: image, alt: name, loading: "lazy" }), makeBoxes());
  button.addEventListener("click", () => openViewer(picture, makeBoxes()));
  return element("figure", {}, button, caption);
}

function judgement(entry) {
  const rank = entry.percentile !== null && badge(`Percentile ${Math.floor(1000 * entry.percentile) / 10}`);
  const decision = entry.decision && badge(`Policy: ${entry.decision}`, entry.abstain ? "wrong" : "");
  const choices = entry.probabilities.map(([text, weight]) => ({ text, weight }));
  return element(
    "div",
    { class: "judgement" },
    fromView(entry.view.verdict),
    element("p", { class: "badges" }, badge(`${entry.method}: ${score(entry.uncertainty)}`, "score"), rank, decision, grade(entry)),
    !entry.view.units.length && bars(choices.length ? "Probabilities" : "Meanings", choices.length ? choices : entry.meanings),
    entry.warnings.map((message) => element("p", { class: "notice" }, message)),
  );
}

function grade({ correct, partly_graded }) {
  if (partly_graded) return badge(`Partly graded: ${partly_graded}`);
  return correct !== null && (correct ? badge("✓ Graded right", "right") : badge("✗ Graded wrong", "wrong"));
}

function bars(title, shares) {
  const row = ({ text, weight, also = [] }) =>
    element(
      "li",
      {},
      element("meter", { value: weight, "aria-hidden": true }),
      element("span", { class: "share" }, percent(weight)),
      element("span", {}, written(text), also.length && written(` also: ${also.join(" | ")}`, { class: "written quiet" })),
    );
  // The most doubtful answers have the most meanings, which would make their cards the longest.
  const cut = shares.length > LEADING_SHARES + 1 ? LEADING_SHARES : shares.length;
  const [leading, rest] = [shares.slice(0, cut), shares.slice(cut)].map((part) => element("ul", {}, part.map(row)));
  const more = cut < shares.length && element("details", {}, element("summary", {}, `${shares.length - cut} more`), rest);
  return shares.length && element("div", { class: "bars" }, element("p", { class: "quiet" }, title), leading, more);
}

function partRow(unit, pictures, pane) {
  const row = unitWithPlaces(unit, pictures, () => pane);
  if (unit.correct !== null) row.firstElementChild.append(" ", grade(unit));
  if (unit.correct === false && unit.reference !== null) row.firstElementChild.after(facts([["Right value", unit.reference]]));
  return row;
}

function details(entry) {
  const scores = entry.scores.filter(([name]) => name !== entry.method).map(([name, value]) => [name, score(value)]);
  const pairs = [...entry.extra, ...scores];
  return pairs.length && element("details", {}, element("summary", {}, "Columns and other scores"), facts(pairs));
}
