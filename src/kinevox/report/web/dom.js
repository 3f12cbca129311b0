// Builds elements. Strings always become text, and never markup.

export const byId = (id) => document.getElementById(id);

/** `el("button.primary", { onclick }, "Run")`. Children that are null or false are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    const { style = {}, ...properties } = children.shift();
    Object.assign(element, properties);
    for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const button = (text, onclick, properties = {}) =>
  el("button", { type: "button", onclick, ...properties }, text);

export const table = (headings, rows) =>
  el(
    "table",
    el(
      "thead",
      el(
        "tr",
        headings.map((heading) => el("th", { scope: "col" }, heading)),
      ),
    ),
    el(
      "tbody",
      rows.map((cells) =>
        el(
          "tr",
          cells.map((cell) => el("td", cell)),
        ),
      ),
    ),
  );

/** A colour from the style sheet. */
export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

export const counted = (count, one, many = `${one}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

/** "knee_flexion" as "Knee flexion". */
export const titled = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

export const swatch = (track) => el("span.swatch", { style: { background: track.colour } });

export const sidesKey = () => el("span.key", el("span.left", "Left"), el("span.right", "Right"));

/** Calls back when the element's size changes, and before printing. */
export function onResize(element, callback) {
  new ResizeObserver(() => element.clientWidth && callback()).observe(element);
  addEventListener("beforeprint", callback);
}

/** The canvas's context, cleared, at the screen's resolution and in CSS pixels. */
export function sharpContext(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}
