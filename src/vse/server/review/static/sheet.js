// An item's pages: the large view of one, and the crops of a unit's places.

import { pageImage } from "./server.js";

const ZOOM_STEP = 1.4;
const byId = (id) => document.getElementById(id);

// An arrow in each margin leads the eye to the line, and covers no text.
function pointersTo(box, picture) {
  const [{ y, height }, size] = [inPixels(box, picture), picture.width / 70];
  const arrow = (x, way) => svg("path", { class: "pointer", d: `M${x},${y + height / 2 - size} l${1.5 * way * size},${size} l${-1.5 * way * size},${size}z` });
  return [arrow(0, 1), arrow(picture.width, -1)];
}

export class Sheet {
  // `onPick` gets the name of a unit whose box is clicked.
  constructor(onPick) {
    this.pictures = [];
    byId("pane").addEventListener("click", ({ target }) => target.dataset.field && onPick(target.dataset.field));
    addEventListener("resize", () => this.fit());
  }

  open({ id, key, pages, units }) {
    this.units = units;
    if (key === this.key) return;
    for (const { image } of this.pictures) URL.revokeObjectURL(image);
    Object.assign(this, { id, key, pictures: pages, index: 0, zoom: 1, turns: 0, places: [] });
    this.isWhole = !units.some(({ places }) => places.length); // A photograph has no place to go to.
    byId("sheet").hidden = !pages.length;
    for (const button of document.querySelectorAll(".paging")) button.hidden = pages.length < 2;
  }

  close() {
    this.open({ pages: [], units: [] });
    byId("sheet").hidden = true;
  }

  async load(index) {
    const picture = this.pictures[index];
    picture.image ??= await pageImage(this.id, index);
    return picture;
  }

  // A unit with no place of its own is looked for near `nearby`, which is that of a neighbour.
  async show(unit, nearby, row) {
    const indexOf = ({ page }) => pictureIndex(page, this.pictures);
    const places = unit.places.filter((place) => indexOf(place) < this.pictures.length);
    const anchor = places[0] ?? (nearby && indexOf(nearby) < this.pictures.length ? nearby : null);
    const index = anchor ? indexOf(anchor) : this.index;
    if (this.pictures.length) await Promise.all([...new Set([index, ...places.map(indexOf)])].map((at) => this.load(at)));
    Object.assign(this, { places, anchor, index, row: new Set(row.map(({ name }) => name)) });
    this.draw();
  }

  async turnPage(step) {
    const index = Math.max(0, Math.min(this.index + step, this.pictures.length - 1));
    await this.load(index);
    this.index = index;
    this.draw();
  }

  toggleWhole() {
    this.isWhole = !this.isWhole;
    this.fit();
  }

  zoomBy(steps) {
    this.zoom = this.isWhole ? 1 : Math.max(0.5, Math.min(this.zoom * ZOOM_STEP ** steps, 8));
    this.isWhole = false;
    this.fit();
  }

  turn() {
    this.turns = (this.turns + 1) % 4;
    this.draw();
  }

  draw() {
    const isDocument = this.units.some(({ places }) => places.length);
    const none = isDocument && !this.places.length && element("p", { class: "quiet" }, "No place on the page is known for it.");
    byId("crops").replaceChildren(...(none ? [none] : this.places.map((place) => this.crop(place))));
    const picture = this.pictures[this.index];
    if (!picture) return;
    const { image, width, height, name } = picture;
    const here = this.places.filter(({ page }) => pictureIndex(page, this.pictures) === this.index);
    const boxes = boxesOn(this.index, this.pictures, this.units);
    for (const box of boxes.children) box.setAttribute("class", this.row.has(box.dataset.field) ? "in-row" : "");
    boxes.append(...here.flatMap((place) => highlightsOf(place, picture)));
    const pointers = here.map(({ value_box, reason_boxes }) => pointersTo(value_box ?? reason_boxes[0], picture));
    const isHere = this.anchor && pictureIndex(this.anchor.page, this.pictures) === this.index;
    this.target = isHere && svg("rect", { ...inPixels(this.anchor.value_box ?? this.anchor.region, picture), fill: "none" });
    const contents = [svg("image", { href: image, width, height, preserveAspectRatio: "none" }), svg("g", { class: "boxes" }, [...boxes.children]), pointers, this.target];
    const page = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": name }, contents);
    byId("pane").replaceChildren(this.turned(page));
    byId("page-name").textContent = this.pictures.length > 1 ? `${name} (${this.index + 1} of ${this.pictures.length})` : name;
    this.fit();
  }

  crop(place) {
    const picture = this.pictures[pictureIndex(place.page, this.pictures)];
    const caption = this.pictures.length > 1 && element("figcaption", { class: "quiet", dir: "auto" }, picture.name);
    return element("figure", {}, this.turned(cropOf(place, picture)), caption);
  }

  // Turn all that a drawing holds about its middle, for a page that was scanned on its side.
  turned(drawing) {
    if (!this.turns) return drawing;
    const { x, y, width, height } = drawing.viewBox.baseVal;
    const [across, down] = [x + width / 2, y + height / 2];
    drawing.replaceChildren(svg("g", { transform: `rotate(${90 * this.turns} ${across} ${down})` }, [...drawing.children]));
    if (this.turns % 2) drawing.setAttribute("viewBox", [across - height / 2, down - width / 2, height, width].join(" "));
    return drawing;
  }

  fit() {
    const [pane, page] = [byId("pane"), byId("pane").firstElementChild];
    byId("view-name").textContent = this.isWhole ? "Back to the place" : "Whole page";
    if (!page || !this.pictures.length) return;
    const { width, height } = page.viewBox.baseVal;
    const whole = Math.min(pane.offsetWidth - 2, ((pane.offsetHeight - 2) * width) / height);
    page.style.width = this.isWhole ? `${whole}px` : `${100 * this.zoom}%`;
    if (this.target) centreIn(pane, this.target);
    else pane.scrollTo(0, 0);
  }
}
