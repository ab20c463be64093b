// Show a result. Text from users and models only ever becomes text nodes.

import { chance, explanation, percent, samplesTitle, score } from "./words.js";

export const byId = (id) => document.getElementById(id);
const isDoubtful = ({ uncertainty, abstain }) => abstain ?? (uncertainty === null || uncertainty >= 0.5);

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
  const listed = result.claims || result.fields ? [] : [fact(isGiven ? "Given answer" : "Answer", result.answer)];
  if (result.abstain !== null) listed.push(fact("Policy", result.abstain ? "Abstain" : "Accept", chance(result), result.abstain));
  const ofWorst = result.fields ? ", of the worst field" : result.claims ? ", of the worst claim" : "";
  listed.push(fact("Uncertainty", score(result.uncertainty), `${result.method}${ofWorst}`));
  // With no score, the few samples that are left say nothing about the answer.
  if (result.uncertainty !== null && result.answer_support !== null) {
    listed.push(fact("Support", percent(result.answer_support), `of ${result.samples_valid} samples agree`));
  }
  for (const [name, doubt] of Object.entries(result.scores).filter(([name]) => name.startsWith("witness"))) {
    const role = name.split("=")[1] ?? "witness";
    listed.push(fact(role === "vision" ? "Checker" : role.replace("w", "W").replace("-", " "), score(doubt), "its doubt of the answer"));
  }
  if (typeof result.accepted_text === "string") listed.push(fact("Accepted text", "", result.accepted_text || "(none)"));
  return listed;
}

function markedText({ answer, claims }) {
  const characters = [...answer]; // Offsets count characters, and JavaScript's own count an emoji twice.
  const isMarked = characters.map(() => false);
  for (const { start, end } of claims.filter(isDoubtful)) isMarked.fill(true, start, end);
  const pieces = [];
  for (let start = 0, end = 1; end <= characters.length; end++) {
    if (isMarked[end] === isMarked[start]) continue;
    const text = characters.slice(start, end).join("");
    pieces.push(isMarked[start] ? element("mark", { title: "Doubtful" }, text) : text);
    start = end;
  }
  return pieces;
}

const row = (tag, ...cells) => element("tr", {}, ...cells.map((cell) => element(tag, { dir: "auto" }, cell)));
const doubt = (part) => [score(part.uncertainty), chance(part), part.abstain && "abstain"].filter(Boolean).join("; ");

function claimRows({ claims }) {
  const kindOf = (claim) => element("span", { className: "kind" }, claim.kind);
  const distinct = [...new Map(claims.map((claim) => [claim.text, claim])).values()];
  distinct.sort((one, other) => (other.uncertainty ?? 1) - (one.uncertainty ?? 1));
  return [row("th", "Claim", "Kind", "Uncertainty"), ...distinct.map((claim) => row("td", claim.text, kindOf(claim), doubt(claim)))];
}

function fieldRows({ fields }) {
  const hasSources = Object.values(fields).some(({ source }) => source);
  const fieldRow = ([name, field]) => {
    const text = typeof field.value === "string" ? field.value : JSON.stringify(field.value);
    const value = isDoubtful(field) ? element("mark", { title: "Doubtful" }, text) : text;
    const made = row("td", name, value, doubt(field), ...(hasSources ? [field.source?.text ?? "–"] : []));
    if (field.source) made.tabIndex = 0;
    return linkToBox(made, name, () => byId("pages"));
  };
  return [row("th", "Field", "Value", "Uncertainty", ...(hasSources ? ["Printed"] : [])), ...Object.entries(fields).map(fieldRow)];
}

function pagesWithBoxes({ pages, fields }) {
  const printed = Object.entries(fields ?? {}).filter(([, { source }]) => source);
  const boxesOn = (at) =>
    printed
      .filter(([, { source }]) => source.page === at + 1)
      .map(([name, field]) => ({ name, box: field.source.box, doubtful: isDoubtful(field) }));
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
  fill("text", () => (result.claims ? markedText(result) : []));
  fill("summary", () => facts(result, isGiven));
  fill("explanation", () => [explanation(result)]);
  const isExplained = ({ code }) => code === "no-score" && result.uncertainty === null;
  const isMisleading = ({ code }) => code === "answer-not-majority" && result.uncertainty === null;
  fill("warnings", () =>
    result.warnings.filter((each) => !isExplained(each) && !isMisleading(each)).map(({ message }) => element("li", {}, message)),
  );
  fill("parts", () => (result.claims?.length ? claimRows(result) : result.fields ? fieldRows(result) : []));
  byId("parts").hidden = !byId("parts").children.length;
  fill("pages", pagesWithBoxes);
  byId("samples-title").hidden = !result?.gallery.length;
  fill("samples-title", () => [samplesTitle(result)]);
  fill("meanings", groups);
}
