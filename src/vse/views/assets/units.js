// What the report and the server's page share: units, and a box around each place where a value is printed.

// Only for HTML from views/units.py, which escapes all text. A blind view leaves out what we think of the unit.
function fromView(html, { blind = false } = {}) {
  const made = Object.assign(document.createElement("template"), { innerHTML: html }).content.firstElementChild;
  for (const judgement of blind ? made.querySelectorAll(".vse-judgement") : []) judgement.remove();
  for (const mark of blind ? made.querySelectorAll("mark") : []) mark.replaceWith(mark.textContent);
  return made;
}

function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// Scaled as an image with `object-fit: contain` is, so it can lie over one. Each box has `name`, `box` and `doubtful`.
function boxesOver({ width, height }, boxes) {
  const margin = Math.max(width, height) / 150; // Keeps the line off the letters.
  const outline = ({ name, box: [left, top, right, bottom], doubtful }) =>
    svg(
      "rect",
      {
        x: left * width - margin,
        y: top * height - margin,
        width: (right - left) * width + 2 * margin,
        height: (bottom - top) * height + 2 * margin,
        class: doubtful ? "doubtful" : "",
        "data-field": name,
      },
      svg("title", {}, name),
    );
  return svg("svg", { class: "boxes", viewBox: `0 0 ${width} ${height}`, "aria-hidden": true }, ...boxes.map(outline));
}

// While the pointer or the focus is on a field, its box stands out.
function linkToBox(row, name, within) {
  const light = (isOn) => () => {
    for (const box of within().querySelectorAll("rect")) box.classList.toggle("current", isOn && box.dataset.field === name);
  };
  for (const type of ["pointerenter", "focusin"]) row.addEventListener(type, light(true));
  for (const type of ["pointerleave", "focusout"]) row.addEventListener(type, light(false));
  return row;
}
