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

/** Shows a fault that belongs to no part of the page, until it is clicked away. */
export function alert(message) {
  const close = html("button", { click: () => fill(byId("alerts")) }, "Close");
  fill(byId("alerts"), html("p", { class: "note failure", role: "alert" }, message, close));
}

const PAGE = 100;

/** Adds the first page of items to a parent, and gives the button for the next. `read(start, end)` makes them. */
export async function paged(parent, count, read) {
  const more = html("button", { class: "more", click: () => addPage().catch((e) => more.replaceWith(failure(e))) });
  let shown = 0;
  async function addPage() {
    more.disabled = true;
    parent.append(...(await read(shown, (shown += PAGE))));
    more.textContent = `Show more (${figure(count - shown)} left)`;
    [more.disabled, more.hidden] = [false, shown >= count];
  }
  await addPage();
  return more;
}

export const figure = (number) => number.toLocaleString("en");

export const counted = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;

export const clipped = (text, letters) => (text.length > letters ? `${text.slice(0, letters - 1)}…` : text);

export const duration = (ms) => (ms < 1000 ? `${Math.ceil(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);
