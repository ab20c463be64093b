// Text from users and models only ever becomes text nodes.

const byId = (id) => document.getElementById(id);
const percent = (share) => `${Math.round(100 * share)}%`;
const score = (value) => (value === null ? "no score" : value.toFixed(2));
const chance = ({ p_wrong }) => (p_wrong === null ? "" : `${percent(p_wrong)} likely to be wrong`);
let asking = null;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function fact(name, value, note = "", alarming = false) {
  const shown = element("dd", { className: alarming ? "alarm" : "" }, element("bdi", {}, value), element("small", {}, note));
  return element("div", {}, element("dt", {}, name), shown);
}

function facts(result) {
  const listed = [
    ...(result.claims ? [] : [fact("Answer", result.answer)]),
    fact("Uncertainty", score(result.uncertainty), `${result.method}; higher is less trustworthy`),
  ];
  if (result.answer_support !== null) {
    listed.push(fact("Support", percent(result.answer_support), `of ${result.samples_valid} samples agree`));
  }
  if (typeof result.abstain === "boolean") {
    listed.splice(result.claims ? 0 : 1, 0, fact("Policy", result.abstain ? "Abstain" : "Accept", chance(result), result.abstain));
  }
  for (const [name, field] of Object.entries(result.fields ?? {})) {
    const note = ["uncertainty of this field", chance(field), field.abstain && "abstain"].filter(Boolean).join("; ");
    listed.push(linkToBox(fact(name, score(field.uncertainty), note, field.abstain), name, () => byId("pages")));
  }
  if (typeof result.accepted_text === "string") listed.push(fact("Accepted text", "", result.accepted_text || "(none)"));
  return listed;
}

const isDoubtful = ({ uncertainty, abstain }) => abstain ?? (uncertainty === null || uncertainty >= 0.5);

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

function claimRows({ claims }) {
  const row = (tag, ...cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const distinct = [...new Map(claims.map((claim) => [claim.text, claim])).values()];
  distinct.sort((one, other) => (other.uncertainty ?? 1) - (one.uncertainty ?? 1));
  const doubt = (claim) => score(claim.uncertainty) + (claim.abstain ? " (abstain)" : "");
  return [row("th", "Claim", "Kind", "Uncertainty"), ...distinct.map((claim) => row("td", claim.text, claim.kind, doubt(claim)))];
}

function figure(sample) {
  const alt = sample.view === null ? "The unchanged image" : `View ${sample.view + 1}`;
  const caption = element("figcaption", { dir: "auto" }, sample.problem ?? sample.text);
  return element("figure", {}, ...sample.images.map((src) => element("img", { src, alt })), caption);
}

function pagesWithBoxes({ pages, fields }) {
  const printed = Object.entries(fields ?? {}).filter(([, { source }]) => source);
  const boxesOn = (at) =>
    printed
      .filter(([, { source }]) => source.page === at + 1)
      .map(([name, field]) => ({ name, box: field.source.box, doubtful: isDoubtful(field) }));
  const boxed = ({ image, ...size }, at) =>
    element("div", { className: "boxed" }, element("img", { src: image, alt: `Page ${at + 1}` }), boxesOver(size, boxesOn(at)));
  return printed.length ? pages.map(boxed) : [];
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

function groups({ meanings, gallery }) {
  const meaning = (place) => gallery.filter((sample) => sample.meaning === place);
  const listed = meanings.map(({ text, weight }, place) => group(text, weight, meaning(place)));
  return meaning(null).length ? [...listed, group("Left out", null, meaning(null))] : listed;
}

function samplesTitle({ gallery }) {
  const views = new Set(gallery.map(({ view }) => view).filter((view) => view !== null)).size;
  const source = views ? `${views} slightly changed views of the image` : "the unchanged image";
  return `${gallery.length} answers from ${source}, grouped by meaning`;
}

function show({ progress = "", error = "", result = null }) {
  byId("progress").textContent = progress;
  byId("error").textContent = error;
  byId("text").replaceChildren(...(result?.claims ? markedText(result) : []));
  byId("claims").hidden = !result?.claims?.length;
  byId("claims").replaceChildren(...(result?.claims ? claimRows(result) : []));
  byId("summary").replaceChildren(...(result ? facts(result) : []));
  byId("warnings").replaceChildren(...(result?.warnings ?? []).map(({ message }) => element("li", {}, message)));
  byId("pages").replaceChildren(...(result ? pagesWithBoxes(result) : []));
  byId("samples-title").hidden = !result?.gallery.length;
  byId("samples-title").textContent = result ? samplesTitle(result) : "";
  byId("meanings").replaceChildren(...(result ? groups(result) : []));
}

async function fetchResult(signal) {
  const body = new FormData();
  body.append("image", byId("image").files[0]);
  body.append("question", byId("question").value);
  body.append("gallery", "true");
  if (byId("by-claim").checked) body.append("claims", "true");
  const headers = byId("key").value ? { Authorization: `Bearer ${byId("key").value}` } : {};
  const response = await fetch("ask", { method: "POST", body, headers, signal });
  if (response.status === 401) {
    byId("key-field").hidden = false;
    byId("key").focus();
    return { error: "Enter this server's key." };
  }
  const reply = await response.json();
  return response.ok ? { result: reply } : { error: reply.error.message };
}

function stop() {
  asking?.abort();
  asking = null;
  byId("stop").hidden = true;
}

async function ask(event) {
  event.preventDefault();
  stop();
  const missing = ["image", "question"].find((id) => !byId(id).value.trim());
  if (missing) {
    byId(missing).focus();
    return show({ error: missing === "image" ? "Choose an image." : "Type a question." });
  }
  const { signal } = (asking = new AbortController());
  byId("stop").hidden = false;
  show({ progress: "Asking the model about each view…" });
  const outcome = await fetchResult(signal).catch(() => ({ error: "The server did not answer." }));
  if (signal.aborted) return;
  stop();
  show(outcome);
  if (outcome.result) byId("result").scrollIntoView({ block: "nearest" });
}

function imageChanged() {
  const [file] = byId("image").files;
  const preview = byId("preview");
  stop();
  if (preview.src) show({}); // A result must not stay beside another image.
  URL.revokeObjectURL(preview.src);
  preview.hidden = true; // Until it loads: the server reads formats that a browser does not.
  byId("file-name").textContent = file?.name ?? "Drop, paste or choose an image or a PDF";
  if (file) preview.src = URL.createObjectURL(file);
}

function takeFile(event, transfer) {
  if (!transfer.files.length) return;
  event.preventDefault();
  byId("image").files = transfer.files;
  imageChanged();
  byId("question").focus();
}

byId("form").addEventListener("submit", ask);
byId("image").addEventListener("change", imageChanged);
byId("preview").addEventListener("load", () => (byId("preview").hidden = false));
byId("stop").addEventListener("click", () => {
  stop();
  show({ progress: "Stopped." });
  byId("question").focus();
});
document.addEventListener("paste", (event) => takeFile(event, event.clipboardData));
document.addEventListener("drop", (event) => takeFile(event, event.dataTransfer));
document.addEventListener("dragover", (event) => event.preventDefault());
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, () => document.body.classList.toggle("dragging", type === "dragover"));
}
