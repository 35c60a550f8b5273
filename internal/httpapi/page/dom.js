// Making elements, and wording numbers. Strings only ever become text nodes.

export const byId = (id) => document.getElementById(id);

/** Makes an element such as "p.muted". Children may be nested in arrays, and those that are false or null are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return fill(element, children);
}

export function fill(element, ...children) {
  const content = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child !== false && child != null) content.append(child);
  }
  element.replaceChildren(content);
  return element;
}

export const withProps = (element, properties) => Object.assign(element, properties);

const drawings = {
  running: "M12 4a8 8 0 1 1-8 8",
  complete: "m5 12.5 4.5 4.5L19 7.5",
  none: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM15.5 15.5 20 20M8 10.5h5",
  incomplete: "M12 3.5 2.5 20h19zM12 10v4M12 17h.01",
  error: "M6 6l12 12M18 6 6 18",
  open: "m9 6 6 6-6 6",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", drawings[name]);
  svg.append(path);
  return svg;
}

/** A card that says how something ended. Its kind is one of the icons' names. */
export function banner(kind, words, aside) {
  return el(`div.card.verdict.${kind}`, el("span.symbol", icon(kind)), el("div.words", words), aside);
}

/** Shows the `backquoted` parts of the service's messages as code. */
export const prose = (text) => text.split("`").map((part, i) => (i % 2 ? el("code", part) : part));

export const number = (n) => n.toLocaleString("en-US");
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export function size(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), units.length - 1);
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${units[power]}`;
}

/** Spells a time in UTC, as the form takes it, leaving off what is zero. */
export function instant(time) {
  return new Date(time).toISOString().replace("T", " ").replace(/\.\d+Z$/, "").replace(/:00$/, "").replace(/ 00:00$/, "");
}

export function age(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const [length, unit] = [[86400, "day"], [3600, "hour"], [60, "minute"]].find(([length]) => seconds >= length) ?? [];
  return unit ? `${count(Math.floor(seconds / length), unit)} ago` : "just now";
}
