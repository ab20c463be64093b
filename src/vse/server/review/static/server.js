// Calls to the review's server.

// A reload keeps the session, and with it the item in hand and what there is to undo.
const session = remembered("sessionStorage", "vse-review-session") ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
remember("sessionStorage", "vse-review-session", session);
let key = "";

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function useKey(typed) {
  key = /^[ -~]*$/.test(typed) ? typed.trim() : "wrong"; // No header could hold anything else.
}

async function call(path, options = {}) {
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(path, { ...options, headers });
  if (response.ok) return response;
  const message = await response.json().then(({ error }) => error.message, () => `The server answered HTTP ${response.status}.`);
  throw new Refusal(response.status, message);
}

const post = async (path, body, options) => (await call(path, { method: "POST", body: JSON.stringify({ session, ...body }), ...options })).json();

export const act = (action) => post("act", action);
export const hold = (item) => post("hold", { item }, { keepalive: true });

// An image element could not send the key.
export async function pageImage(item, index) {
  const url = URL.createObjectURL(await (await call(`page?${new URLSearchParams({ item, index })}`)).blob());
  await new Promise((onload, onerror) => Object.assign(new Image(), { onload, onerror, src: url }));
  return url;
}

// A browser may refuse to store anything.
export function remembered(storage, name) {
  try {
    return window[storage].getItem(name);
  } catch {
    return null;
  }
}

export function remember(storage, name, value) {
  try {
    window[storage].setItem(name, value);
  } catch {}
}
