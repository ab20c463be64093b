// The form: choosing an image, asking, and stopping.

import { byId, show } from "./result.js";
import { introduction } from "./words.js";

const NO_FILE = byId("file-name").textContent;
const INTRODUCTION = { progress: introduction(byId("progress").dataset.method) };
let asking = null;

const keyHeader = () => (byId("key").value ? { Authorization: `Bearer ${byId("key").value}` } : {});

async function fetchResult(signal) {
  const answer = byId("answer").value.trim();
  const question = byId("question").value.trim() ? byId("question").value : byId("question").dataset.forJson;
  const body = new FormData();
  for (const file of byId("image").files) body.append("image", file);
  body.append("question", question);
  body.append("gallery", "true");
  if (answer) body.append("answer", answer);
  if (byId("by-claim").checked) body.append("claims", "true");
  const response = await fetch(answer ? "check" : "ask", { method: "POST", body, headers: keyHeader(), signal });
  if (response.ok) return { result: await response.json(), question, isGiven: Boolean(answer) };
  return { error: await problemIn(response) };
}

async function problemIn(response) {
  if (response.status === 401) {
    byId("key-field").hidden = false;
    byId("key").focus();
    return byId("key").value ? "That key is wrong." : "Enter this server's key.";
  }
  const message = await response.json().then(({ error }) => error.message).catch(() => null);
  if (message === null) return `This page's server answered HTTP ${response.status}.`;
  return response.status === 502 ? `This server works, but the model behind it failed. ${message}` : message;
}

function stop() {
  asking?.abort();
  asking = null;
  if (document.activeElement === byId("stop")) byId("ask").focus(); // A disabled button would drop the focus.
  byId("stop").disabled = true;
}

function firstMissing() {
  const needed = { image: "Choose an image.", question: "Type a question." };
  // The keys of JSON say what was asked.
  if ("optional" in byId("question").dataset || /^\s*(\{|\[\s*\{)/.test(byId("answer").value)) delete needed.question;
  if (byId("answer").required) needed.answer = "This server only checks answers; give one.";
  return Object.entries(needed).find(([id]) => !byId(id).value.trim());
}

async function ask(event) {
  event.preventDefault();
  if (asking) return; // Any change to the form would have stopped it, so it is the same question.
  const missing = firstMissing();
  if (missing) {
    byId(missing[0]).focus();
    return show({ error: missing[1] });
  }
  if (!/^[ -~]*$/.test(byId("key").value)) return show({ error: "That key is wrong." }); // No header could hold it.
  const { signal } = (asking = new AbortController());
  byId("stop").disabled = false;
  show({ progress: "Asking…" });
  const outcome = await fetchResult(signal).catch(() => ({ error: "This page's server did not answer. Is it still running?" }));
  if (signal.aborted) return;
  stop();
  show(outcome);
  if (!outcome.result) return;
  if (byId("preview").hidden) byId("preview").src = outcome.result.pages[0].image; // The key may have come after the file.
  byId("asked").scrollIntoView({ block: "nearest" });
}

// A result must not stay beside another question or another image.
function formChanged() {
  stop();
  show(INTRODUCTION);
}

// The browser would put the texts back after Back, but only if it may also offer them to the next user of the form.
function keepTexts() {
  history.replaceState({ question: byId("question").value, answer: byId("answer").value }, "");
}

async function previewByServer() {
  const [file] = byId("image").files;
  if (!file || !byId("preview").src.startsWith("blob:")) return;
  const body = new FormData();
  body.append("image", file);
  const response = await fetch("preview", { method: "POST", body, headers: keyHeader() });
  const { image } = await response.json();
  if (image && byId("image").files[0] === file) byId("preview").src = image;
}

function imageChanged() {
  const files = [...byId("image").files];
  const preview = byId("preview");
  formChanged();
  URL.revokeObjectURL(preview.src);
  preview.hidden = true; // Until it loads: the server reads formats that a browser does not.
  byId("file-name").textContent = files.map(({ name }) => name).join(", ") || NO_FILE;
  if (files.length) preview.src = URL.createObjectURL(files[0]);
}

function takeFile(event, transfer) {
  // A copy from a spreadsheet or a page holds a picture of its text too.
  const isTextForField = event.type === "paste" && event.target.matches?.("textarea, input:not([type=file])") && transfer.getData("text/plain");
  if (!transfer.files.length || isTextForField) return;
  event.preventDefault();
  byId("image").files = transfer.files;
  imageChanged();
  byId("question").focus();
}

async function showWhatTheServerTakes() {
  const response = await fetch("policy", { headers: keyHeader() });
  if (response.status === 401) byId("key-field").hidden = false;
  if (!response.ok) return;
  const { question, fields, choices, models } = await response.json();
  if (question && !byId("question").value) byId("question").value = question;
  const listed = (start, names) => (names.length ? `${start} ${names.join(", ")}.` : "");
  byId("takes").textContent = listed("The answer is JSON with", fields) || listed("The answer is one of", choices);
  byId("models").textContent = listed("This server asks", models);
}

byId("form").addEventListener("submit", ask);
byId("ask").addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
byId("image").addEventListener("change", imageChanged);
for (const id of ["question", "answer", "by-claim"]) byId(id).addEventListener("input", formChanged);
byId("key").addEventListener("change", () => showWhatTheServerTakes().catch(() => {}));
byId("preview").addEventListener("load", () => (byId("preview").hidden = false));
byId("preview").addEventListener("error", () => previewByServer().catch(() => {})); // Asking will say what is wrong.
for (const id of ["question", "answer"]) {
  byId(id).value ||= history.state?.[id] ?? "";
  byId(id).addEventListener("change", keepTexts);
}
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
// After Back, the browser puts the chosen file back just after this event, and says nothing.
addEventListener("pageshow", ({ persisted }) => persisted || setTimeout(() => byId("image").files.length && !byId("preview").src && imageChanged()));
show(INTRODUCTION);
showWhatTheServerTakes().catch(() => {}); // Asking will say what is wrong with the server.
