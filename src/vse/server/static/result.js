// Show a result. Text from users and models becomes text nodes, or arrives escaped.

import { chance, explanation, percent, samplesTitle, score } from "./words.js";

export const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function fact(name, value, note = "", alarming = false) {
  const shown = element("dd", { className: alarming ? "alarm" : "" }, element("bdi", {}, value), element("small", {}, note));
  return element("div", {}, element("dt", {}, name), shown);
}

function facts(result, isGiven) {
  const listed = result.part_kind ? [] : [fact(isGiven ? "Given answer" : "Answer", result.answer)];
  if (result.abstain !== null) listed.push(fact("Policy", result.abstain ? "Abstain" : "Accept", chance(result), result.abstain));
  const ofWorst = result.part_kind ? `, of the worst ${result.part_kind}` : "";
  listed.push(fact("Uncertainty", score(result.uncertainty), `${result.method}${ofWorst}`));
  // With no score, the few samples that are left say nothing about the answer.
  if (result.uncertainty !== null && result.answer_support !== null) {
    listed.push(fact("Support", percent(result.answer_support), `of ${result.samples_valid} samples agree`));
  }
  if (typeof result.accepted_text === "string") listed.push(fact("Accepted text", "", result.accepted_text || "(none)"));
  return listed;
}

function unitRow({ name, html, source }) {
  const made = fromView(html);
  if (source) made.tabIndex = 0;
  return linkToBox(made, name, () => byId("pages"));
}

function pagesWithBoxes({ pages, view }) {
  const printed = view.units.filter(({ source }) => source);
  const boxesOn = (at) => printed.filter(({ source }) => source.page === at + 1).map((unit) => ({ ...unit, box: unit.source.box }));
  const boxed = ({ image, ...size }, at) =>
    element("div", { className: "boxed" }, element("img", { src: image, alt: `Page ${at + 1}` }), boxesOver(size, boxesOn(at)));
  return printed.length || pages.length > 1 ? pages.map(boxed) : [];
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
    section.append(element("meter", { value: weight, ariaHidden: "true" }));
  }
  section.append(element("div", { className: "views" }, ...samples.map(figure)));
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
  const isMisleading = ({ code }) => code === "answer-not-majority" && result.uncertainty === null;
  fill("warnings", () =>
    result.warnings.filter((each) => !isExplained(each) && !isMisleading(each)).map(({ message }) => element("li", {}, message)),
  );
  fill("parts", ({ view }) => view.units.map(unitRow));
  byId("parts").hidden = !byId("parts").children.length;
  fill("pages", pagesWithBoxes);
  byId("samples-title").hidden = !result?.gallery.length;
  fill("samples-title", () => [samplesTitle(result)]);
  fill("meanings", groups);
}
