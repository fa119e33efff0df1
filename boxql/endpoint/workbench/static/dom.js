// Building elements. Strings only ever become text nodes or attribute values.

/** An element. Attributes that are functions are listeners, and children may be nested lists or absent. */
export const html = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (id) => document.getElementById(id);

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  return fill(element, children);
}

export const note = (...children) => html("p", { class: "note" }, children);

export const failure = (error) => html("p", { class: "note failure", role: "alert" }, error.message);

export const empty = (text) => html("p", { class: "empty" }, text);

export const waiting = (text) => html("p", { class: "waiting" }, text);

/** An element that shows `text` until the promise gives its content, or fails. */
export function later(text, promise) {
  const element = html("div", {}, waiting(text));
  promise.catch(failure).then((content) => fill(element, content));
  return element;
}

export const figure = (number) => number.toLocaleString("en");

export const counted = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;

export const clipped = (text, letters) => (text.length > letters ? `${text.slice(0, letters - 1)}…` : text);

export const duration = (ms) => (ms < 1000 ? `${Math.ceil(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);
