// What the page says about a result, for someone who has not read the manual.

export const score = (value) => (value === null ? "no score" : value.toFixed(2));

// Rounding must not turn a small chance into none, nor a large one into certainty.
export function percent(share, { isEstimate = false } = {}) {
  if (share < 0.01 && (share > 0 || isEstimate)) return "under 1%";
  if (share > 0.99 && (share < 1 || isEstimate)) return "over 99%";
  return `${Math.round(100 * share)}%`;
}

export const chance = ({ p_wrong }) => (p_wrong === null ? "" : `${percent(p_wrong, { isEstimate: true })} likely to be wrong`);

const TESTS = {
  "vse": ["the model is asked again about slightly noisy copies of the image", "how far those answers differ in meaning"],
  "vse-plus": ["the model is asked again, about the image and about two noisy copies", "how often it does not stand by its answer"],
  "cross-check": ["a model looks at the image without being told the answer", "how little that model backs it"],
  "cascade": ["another model looks at the image, or the model is asked again, if the model's own confidence leaves doubt", "the doubt that remains"],
  "claim-check": ["each claim in it is put to a model that looks at the image", "the doubt about the worst claim"],
  "page-check": ["each value is looked for in the printed text", "how far the page and the model speak against it"],
  "on-page": ["each value is looked for in the printed text", "how far the page speaks against it"],
};

export function introduction(method) {
  const [test] = TESTS[method] ?? [`it is scored by the method ${method}`];
  return `Ask about an image, or give an answer to check. The answer is then put to the test: ${test}.`;
}

export function explanation(result) {
  if (result.uncertainty === null) {
    return "There is no score, so treat this answer as unchecked.";
  }
  const known = TESTS[result.method];
  const what = known
    ? `To test the answer, ${known[0]}. The uncertainty, from 0 to 1, is ${known[1]}.`
    : `The uncertainty is the score of the method ${result.method}, and higher is less trustworthy.`;
  const caveat = "It ranks answers and is not the chance of an error: a model can be sure and wrong.";
  return `${what} ${caveat} ${advice(result)}`;
}

function advice({ abstain }) {
  if (abstain === null) return "Check the answers with the highest scores yourself, or fit a threshold with vse calibrate.";
  return abstain ? "The server's policy rejects this one, so have a person check it." : "The server's policy accepts this one.";
}

export function samplesTitle({ gallery }) {
  const views = new Set(gallery.map(({ view }) => view));
  const clean = views.delete(null) && "the unchanged image";
  const source = [clean, views.size && `${views.size} slightly changed views of the image`].filter(Boolean).join(" and ");
  const [answers, by] = [gallery.filter(({ problem }) => problem === null).length, gallery[0]?.model ? `by ${gallery[0].model} ` : ""];
  return answers ? `${answers} ${answers === 1 ? "answer" : "answers"} ${by}from ${source}, grouped by meaning` : `No answer ${by}from ${source}`;
}
