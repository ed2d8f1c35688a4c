// Making elements. Text only ever goes in as text.

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  return fill(made, ...children);
}

export function svg(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return fill(made, ...children);
}

// Children may come in lists, and those that are null or false are left out.
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat().filter(Boolean));
  return parent;
}

// However often it is called, it draws once, on the next frame.
export function onNextFrame(draw) {
  let asked = false;
  return () => {
    if (asked) return;
    asked = true;
    requestAnimationFrame(() => {
      asked = false;
      draw();
    });
  };
}

export const paragraph = (className, ...children) => element("p", { className }, ...children);
export const icon = (name) => svg("svg", { "aria-hidden": true }, svg("use", { href: `#i-${name}` }));

export function swatch(colour) {
  const made = element("i", { className: "swatch" });
  made.style.background = colour;
  return made;
}

// Only what is quite certain is shown as 0% or 100%.
export function percent(share, digits = 0) {
  if (share === null || share === undefined) return "–";
  const step = 10 ** -digits;
  const shown = (100 * share).toFixed(digits);
  if (Number(shown) === 100 && share < 1) return `>${100 - step}%`;
  return Number(shown) === 0 && share > 0 ? `<${step.toFixed(digits)}%` : `${shown}%`;
}

// A row for each class, with a bar for each of its shares.
export function classTable(headings, classes, sharesOf) {
  const bar = (share) => {
    const cell = element("td", {}, percent(share));
    cell.style.setProperty("--share", `${100 * (share ?? 0)}%`);
    return cell;
  };
  const row = (each, k) =>
    element("tr", {}, element("th", { title: each.name }, swatch(each.colour), each.name), sharesOf(each, k).map(bar));
  const head = element(
    "tr",
    {},
    ["", ...headings].map((text) => element("th", {}, text)),
  );
  return element("table", {}, element("thead", {}, head), element("tbody", {}, classes.map(row)));
}
