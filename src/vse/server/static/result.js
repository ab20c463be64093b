// Show a result. Text from users and models becomes text nodes, or arrives escaped.

import { chance, explanation, percent, samplesTitle, score } from "./words.js";

export const byId = (id) => document.getElementById(id);

function fact(name, value, note = "", alarming = false) {
  const shown = element("dd", { class: alarming ? "alarm" : "" }, element("bdi", {}, value), element("small", {}, note));
  return element("div", {}, element("dt", {}, name), shown);
}

function facts(result, isGiven) {
  const listed = result.part_kind ? [] : [fact(isGiven ? "Given answer" : "Answer", result.answer)];
  if (result.abstain !== null) listed.push(fact("Policy", result.abstain ? "Abstain" : "Accept", chance(result), result.abstain));
  const ofWorst = result.part_kind ? `, of the worst ${result.part_kind}` : "";
  listed.push(fact("Uncertainty", score(result.uncertainty), `${result.method}${ofWorst}`));
  // With no score, the few samples that are left say nothing about the answer.
  if (result.uncertainty !== null && result.answer_support !== null && !result.part_kind) {
    listed.push(fact("Support", percent(result.answer_support), `of ${result.samples_valid} samples agree`));
  }
  if (typeof result.accepted_text === "string") listed.push(fact("Accepted text", "", result.accepted_text || "(none)"));
  return listed;
}

function pagesWithBoxes(pictures, units) {
  const page = (picture, at) => {
    const { image, name, width, height } = picture;
    const attributes = { type: "button", class: "boxed", "aria-label": `Enlarge ${name}` };
    const shown = element("img", { src: image, alt: name });
    shown.style.aspectRatio = `${width} / ${height}`;
    const button = element("button", attributes, shown, boxesOn(at, pictures, units));
    button.addEventListener("click", () => openViewer(picture, boxesOn(at, pictures, units)));
    return element("figure", {}, button, pictures.length > 1 && element("figcaption", {}, name));
  };
  return units.some(({ places }) => places.length) || pictures.length > 1 ? pictures.map(page) : [];
}

function figure(sample) {
  const alt = sample.view === null ? "The unchanged image" : `View ${sample.view + 1}`;
  const text = sample.problem ?? sample.text;
  const caption = element("figcaption", { dir: "auto" }, text);
  if (text.length > 60) caption.tabIndex = 0; // It may scroll.
  return element("figure", {}, ...sample.images.slice(0, 1).map((src) => element("img", { src, alt })), caption);
}

function group(title, weight, samples) {
  const heading = element("h3", {}, element("bdi", {}, title));
  const section = element("section", {}, heading);
  if (weight !== null) {
    heading.append(element("span", {}, percent(weight)));
    section.append(element("meter", { value: weight, "aria-hidden": true }));
  }
  section.append(element("div", { class: "views" }, ...samples.map(figure)));
  return section;
}

function groups({ meanings, gallery, uncertainty }) {
  const meaning = (place) => gallery.filter((sample) => sample.meaning === place);
  const listed = meanings.map(({ text, weight }, place) => group(text, uncertainty === null ? null : weight, meaning(place)));
  return meaning(null).length ? [...listed, group("Left out", null, meaning(null))] : listed;
}

export function show({ progress = "", error = "", result = null, question = "", isGiven = false }) {
  const fill = (id, make) => byId(id).replaceChildren(...(result ? make(result) : []));
  byId("progress").textContent = progress;
  byId("error").textContent = error;
  byId("asked").textContent = question;
  fill("text", ({ view }) => [view.text, view.verdict].filter(Boolean).map((html) => fromView(html)));
  fill("summary", () => facts(result, isGiven));
  fill("explanation", () => [explanation(result)]);
  const isExplained = ({ code }) => code === "no-score" && result.uncertainty === null;
  const isMisleading = ({ code }) => code === "answer-not-majority" && (result.uncertainty === null || result.part_kind);
  fill("warnings", () =>
    result.warnings.filter((each) => !isExplained(each) && !isMisleading(each)).map(({ message }) => element("li", {}, message)),
  );
  const pictures = (result?.pages ?? []).map((page, at) => ({ ...page, name: `Page ${at + 1}` }));
  fill("parts", ({ view }) => view.units.map((unit) => unitWithPlaces(unit, pictures, () => byId("pages"))));
  byId("parts").hidden = !byId("parts").children.length;
  fill("pages", ({ view }) => pagesWithBoxes(pictures, view.units));
  if (result) startAtFirstBox(byId("pages"), result.view.units);
  byId("legend").hidden = !byId("parts").querySelector(".vse-place");
  byId("samples-title").hidden = !result?.gallery.length;
  fill("samples-title", () => [samplesTitle(result)]);
  fill("meanings", groups);
}
