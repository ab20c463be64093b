// What the report, the review and the server's page share: units, crops of their places, and boxes on pages.
// A picture has `image`, which is a URL, and `name`, `width` and `height`. A box is in shares of its picture.

// Text from users and models enters a page only as text nodes and attribute values.
function element(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function filled(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.flat(Infinity).filter(Boolean));
  return made;
}

// Only for HTML from views/units.py, which escapes all text.
function fromView(html) {
  return Object.assign(document.createElement("template"), { innerHTML: html }).content.firstElementChild;
}

// A page that is an item by itself keeps its own number.
const pictureIndex = (page, pictures) => (pictures.length === 1 ? 0 : page - 1);

function inPixels([left, top, right, bottom], { width, height }, margin = 0) {
  const [x, y] = [left * width - margin, top * height - margin];
  return { x, y, width: right * width + margin - x, height: bottom * height + margin - y };
}

function highlight(box, picture, attributes, ...children) {
  return svg("rect", { ...inPixels(box, picture, Math.max(picture.width, picture.height) / 700), ...attributes }, children);
}

function highlightsOf({ value_box, reason_boxes }, picture) {
  const ofReasons = reason_boxes.map((box) => highlight(box, picture, { class: "reason" }));
  return [...ofReasons, value_box && highlight(value_box, picture, { class: "current" })].filter(Boolean);
}

// The region of a place. It is cut from the picture, unless the place brings a sharper `image` of its own.
function cropOf(place, picture) {
  const region = inPixels(place.region, picture);
  const { width, height } = picture;
  const pixels = place.image ? { href: place.image, ...region } : { href: picture.image, width, height };
  return svg(
    "svg",
    { class: "vse-crop", viewBox: Object.values(region).join(" "), role: "img", "aria-label": `Its place on ${picture.name}` },
    svg("image", { ...pixels, preserveAspectRatio: "none" }),
    highlightsOf(place, picture),
    place.value_box && underline(inPixels(place.value_box, picture)),
  );
}

const underline = ({ x, y, width, height }) => svg("line", { x1: x, x2: x + width, y1: y + height, y2: y + height });

// Scaled as an image with `object-fit: contain` is, so it can lie over one.
function overlay({ width, height }, ...shapes) {
  return svg("svg", { class: "boxes", viewBox: `0 0 ${width} ${height}`, "aria-hidden": true }, shapes);
}

// The boxes of all the values that are printed on one of an item's pictures.
function boxesOn(at, pictures, units) {
  const boxOf = ({ name, places, doubtful }) => {
    const { page, value_box, reason_boxes } = places[0] ?? {};
    if (!page || pictureIndex(page, pictures) !== at || !(value_box || doubtful)) return null;
    const attributes = { class: doubtful ? "doubtful" : "", "data-field": name };
    return highlight(value_box ?? reason_boxes[0], pictures[at], attributes, svg("title", {}, name));
  };
  return overlay(pictures[at], units.toReversed().map(boxOf));
}

// Scroll a pane, and nothing around it, until a part of it is in the middle.
function centreIn(pane, part) {
  const [outer, inner] = [pane.getBoundingClientRect(), part.getBoundingClientRect()];
  pane.scrollBy(inner.x + inner.width / 2 - outer.x - outer.width / 2, inner.y + inner.height / 2 - outer.y - outer.height / 2);
}

// Once a pane of pages comes into sight, scroll it to the box of the first unit that has one.
function startAtFirstBox(pane, units) {
  const observer = new IntersectionObserver(([{ isIntersecting }]) => {
    if (!isIntersecting) return;
    observer.disconnect();
    const boxes = new Map([...pane.querySelectorAll("rect")].map((box) => [box.dataset.field, box]));
    const first = units.find(({ name }) => boxes.has(name));
    if (first) centreIn(pane, boxes.get(first.name).closest("figure"));
  });
  observer.observe(pane);
}

// A unit with a button for each place, which opens the page there. One that needs a look has a crop of each.
// While the pointer or the focus is on it, its box stands out in the pane that `findPane` gives.
function unitWithPlaces(unit, pictures, findPane) {
  const made = fromView(unit.html);
  for (const place of unit.places) {
    const picture = pictures[pictureIndex(place.page, pictures)];
    if (!picture?.image) continue;
    const label = element("span", { dir: "auto" }, picture.name);
    const button = element("button", { type: "button", class: "vse-place" }, unit.doubtful && cropOf(place, picture), label);
    button.addEventListener("click", () => openViewer(picture, overlay(picture, highlightsOf(place, picture)), place));
    made.append(button);
  }
  const light = (isOn) => () => {
    for (const box of findPane().querySelectorAll("rect")) {
      if (box.classList.toggle("current", isOn && box.dataset.field === unit.name)) centreIn(findPane(), box);
    }
  };
  for (const type of ["pointerenter", "focusin"]) made.addEventListener(type, light(true));
  for (const type of ["pointerleave", "focusout"]) made.addEventListener(type, light(false));
  return made;
}

// The picture in a dialog: whole, or large enough to read and scrolled to a place.
function openViewer(picture, boxes, place = null) {
  const { image, name, width, height, original } = picture;
  const page = element("div", { class: place ? "boxed" : "boxed whole" }, element("img", { src: image, alt: name }), boxes);
  page.firstChild.style.aspectRatio = `${width} / ${height}`;
  const pane = element("div", { role: "region", "aria-label": name, tabindex: 0 }, page);
  const zoom = element("button", { type: "button" }, "Zoom in or out");
  const link = original && element("a", { href: original, target: "_blank", rel: "noopener" }, "Open the original, if this computer has it");
  const bar = element("form", { method: "dialog" }, element("button", {}, "Close"), zoom, element("bdi", {}, name), link);
  const dialog = element("dialog", { class: "vse-viewer", "aria-label": "Picture" }, bar, pane);
  zoom.addEventListener("click", () => page.classList.toggle("whole"));
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  if (place) centreIn(pane, boxes.lastChild);
}
