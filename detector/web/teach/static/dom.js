// Building elements. Strings only ever become text, so a label or a file name cannot be markup.

export const $ = (selector) => document.querySelector(selector);

function filled(element, { style = {}, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  element.append(...children.filter(Boolean));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const icon = (name) => svg("svg", {}, svg("use", { href: `#i-${name}` }));

/** Unchanged text is left alone, or a screen reader would say it again. An empty one can hide it. */
export function say(selector, text, hidesIfEmpty = false) {
  const element = $(selector);
  if (element.textContent !== text) element.textContent = text;
  if (hidesIfEmpty) element.hidden = !text;
}

/** A function that calls `draw` only with other values than the last time, which keeps the focus. */
export function whenChanged(draw) {
  let last;
  return (...values) => {
    const key = JSON.stringify(values);
    if (key !== last) draw(...values);
    last = key;
  };
}

/** A file name that loses its middle where there is no room, since names often differ at the end. */
export function fileName(name) {
  const letters = [...name];
  const parts = [letters.slice(0, -12), letters.slice(-12)].map((part) => html("span", {}, part.join("")));
  return html("span", { class: "file", title: name }, ...parts);
}

export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : noun.endsWith("x") ? "es" : "s"}`;
