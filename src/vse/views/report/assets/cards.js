// An item's card. Text from users and models enters the page only as text nodes and attribute values, or escaped.

const LEADING_SHARES = 4;

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.flat().filter(Boolean));
  return made;
}

const percent = (share) => `${Math.round(100 * share)}%`;
const score = (value) => (value === null ? "no score" : value.toFixed(3));
const written = (text, attributes = {}) => element("span", { class: "written", dir: "auto", ...attributes }, text);
const badge = (text, kind = "") => element("span", { class: `badge ${kind}` }, text);

function facts(pairs) {
  const rows = pairs.filter(([, value]) => value !== null);
  return element("dl", {}, rows.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, written(value))]));
}

// A blind card leaves out all that the product thinks of the answer.
function card(entry, pictures, { blind = false, place = null } = {}) {
  const answered = entry.error === null;
  const answerName = entry.is_given ? "Given answer" : "Answer";
  const { units, text } = entry.view;
  const parts = units.filter(({ mark }) => mark !== null || !blind);
  const body = element(
    "div",
    { class: "body" },
    element("p", { class: "quiet" }, place && `No. ${place} · `, "id ", written(entry.id, { class: "written id" })),
    element("h3", {}, written(entry.question)),
    !answered && element("p", { class: "notice" }, "Failed: ", written(entry.error)),
    entry.is_replaced && element("p", { class: "notice" }, "This picture has changed since the run. The answer is about the old one."),
    answered && !units.length && facts([[answerName, entry.answer], ["Choices", entry.choices], ["Reference", entry.reference]]),
    text && fromView(text, { blind }),
    answered && !blind && judgement(entry),
    !blind && entry.accepted_text && facts([["Accepted text", entry.accepted_text]]),
    parts.map((part) => partRow(part, blind, entry.part_kind)),
    entry.mark !== null && markButtons(entry.mark, `Mark the answer of ${entry.id}`),
    answered && !blind && details(entry),
  );
  const boxesOn = (at) =>
    units.filter(({ source, place }) => !blind && source && place === at).map((unit) => ({ ...unit, box: unit.source.box }));
  const figures = element("div", { class: "pictures" }, entry.pictures.map((number, at) => figure(pictures[number], boxesOn(at))));
  return element("li", { class: "card" }, figures, body);
}

function figure({ name, source, original, problem, ...size }, boxes) {
  const shown = problem
    ? element("p", { class: "absent quiet", title: problem }, "This picture cannot be read.")
    : element(
        "button",
        { type: "button", class: "zoom boxed", "aria-label": `Enlarge ${name}`, "data-original": original },
        element("img", { src: source, alt: name, loading: "lazy" }),
        boxes.length && boxesOver(size, boxes),
      );
  return element("figure", {}, shown, element("figcaption", { class: "quiet" }, written(name)));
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

const grade = ({ correct }) => correct !== null && (correct ? badge("✓ Graded right", "right") : badge("✗ Graded wrong", "wrong"));

function bars(title, shares) {
  const row = ({ text, weight, also = [] }) =>
    element(
      "li",
      {},
      element("meter", { value: weight, "aria-hidden": true }),
      element("span", { class: "share" }, percent(weight)),
      element("span", {}, written(text), also.length && written(` also: ${also.join(" | ")}`, { class: "written quiet" })),
    );
  // The most doubtful answers have the most meanings, which would push the buttons out of sight.
  const cut = shares.length > LEADING_SHARES + 1 ? LEADING_SHARES : shares.length;
  const [leading, rest] = [shares.slice(0, cut), shares.slice(cut)].map((part) => element("ul", {}, part.map(row)));
  const folded = cut < shares.length && element("details", {}, element("summary", {}, `${shares.length - cut} more`), rest);
  return shares.length && element("div", { class: "bars" }, element("p", { class: "quiet" }, title), leading, folded);
}

function partRow(part, blind, kind) {
  const row = element(
    "div",
    { class: `field ${kind}-row` },
    fromView(part.html, { blind }),
    part.reference !== null && facts([["Reference", part.reference]]),
    !blind && grade(part),
    part.mark === null ? element("p", { class: "quiet" }, "Only other samples have this field.") : markButtons(part.mark, `Mark the ${kind} ${part.name}`),
  );
  return linkToBox(row, part.name, () => row.closest(".card"));
}

function markButtons(key, label) {
  const button = (correct, text) =>
    element("button", { type: "button", value: correct }, element("span", { "aria-hidden": true }, correct ? "✓ " : "✗ "), text);
  const attributes = { class: "mark", role: "group", "aria-label": label, "data-key": key };
  return element("div", attributes, button(true, "Right"), button(false, "Wrong"));
}

function details(entry) {
  const scores = entry.scores.filter(([name]) => name !== entry.method).map(([name, value]) => [name, score(value)]);
  const pairs = [...entry.extra, ...scores];
  return pairs.length && element("details", {}, element("summary", {}, "Columns and other scores"), facts(pairs));
}
