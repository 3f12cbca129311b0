// Every camera's image side by side, each as large as the space allows.

import { button, el, fill, onResize, sharpContext } from "kinevox/dom.js";

const GAP_PX = 2;

export class CameraWall {
  #element;
  #tiles = [];
  #images = [];
  #enlarged = null; // the view that is shown alone
  decorate = () => {}; // draws on a view, given its context, its index and its size
  onClick = () => {}; // given the view's index, the event and the view's size

  constructor(element) {
    this.#element = element;
    onResize(element, () => this.#arrange());
  }

  /** `cameras` are names, and each has a JPEG as `image0` and so on. `ready` is told before drawing. */
  async show({ cameras, ...jpegs }, ready = () => {}) {
    const decoding = cameras.map((_, view) => createImageBitmap(new Blob([jpegs[`image${view}`]])));
    const [before, images] = [this.#images, await Promise.all(decoding)];
    const reshaped = !this.#tiles.length || images[0]?.width !== before[0]?.width;
    this.#images = images;
    before.forEach((image) => image.close());
    ready();
    if (!this.#tiles.length)
      fill(this.#element, (this.#tiles = cameras.map((name, view) => this.#tile(name, view))));
    if (reshaped) this.#arrange();
    else this.draw();
  }

  fail(message) {
    this.#tiles = [];
    fill(this.#element, el("p.empty", message));
  }

  draw() {
    this.#tiles.forEach(({ firstChild: canvas, hidden }, view) => {
      if (hidden) return;
      const [context, size] = [sharpContext(canvas), [canvas.clientWidth, canvas.clientHeight]];
      context.drawImage(this.#images[view], 0, 0, ...size);
      this.decorate(context, view, size);
    });
  }

  #tile(name, view) {
    const canvas = el("canvas", { role: "img", ariaLabel: `Camera ${name}` });
    canvas.onclick = (event) =>
      this.onClick(view, event, [canvas.clientWidth, canvas.clientHeight]);
    const toggle = () => {
      this.#enlarged = this.#enlarged === null ? view : null;
      this.#arrange();
    };
    const label =
      this.#images.length > 1 &&
      button(name, toggle, { title: "Show this camera alone, or all again" });
    return el(".tile", canvas, label);
  }

  // All rows are equally high. Of every number of columns, the one with the highest rows wins.
  #arrange() {
    const shown = [...this.#tiles.keys()].filter((view) => (this.#enlarged ?? view) === view);
    const aspect = (view) => this.#images[view].width / this.#images[view].height;
    const { clientWidth, clientHeight } = this.#element;
    const heights = shown.map((_, index) => {
      const columns = index + 1;
      const width = clientWidth / columns - GAP_PX;
      return Math.min(
        width / Math.max(...shown.map(aspect)),
        clientHeight / Math.ceil(shown.length / columns) - GAP_PX,
      );
    });
    const height = Math.floor(Math.max(...heights));
    this.#element.style.setProperty("--columns", heights.indexOf(Math.max(...heights)) + 1);
    this.#tiles.forEach((tile, view) => {
      tile.hidden = !shown.includes(view);
      Object.assign(tile.style, {
        width: `${Math.floor(height * aspect(view))}px`,
        height: `${height}px`,
      });
    });
    this.draw();
  }
}
