// The queries that the user has written. Each is kept in the browser from its first letter until it is removed.

import { byId, clipped, fill, html } from "../dom.js";
import { lasting } from "../storage.js";

const all = () => lasting.get("drafts") ?? {};

export const hasDrafts = () => Object.keys(all()).length > 0;

export const draftText = (id) => all()[id];

/** Gives the draft's id. That is a new one if another tab has changed the draft since it was `before`. */
export function saveDraft(id, before, text) {
  const drafts = all();
  if (!id || (drafts[id] ?? before) !== before) id = `${Date.now()}-${Math.random()}`;
  delete drafts[id];
  lasting.set("drafts", text.trim() ? { [id]: text, ...drafts } : drafts);
  return id;
}

/** Lists the drafts, the newest first. `open` takes an id. */
export function showDrafts(open) {
  const items = Object.entries(all()).map(([id, text]) => {
    const title = clipped(
      text
        .replace(/^\s*(PREFIX\s|#).*$/gim, "")
        .replace(/\s+/g, " ")
        .trim() || text,
      60,
    );
    const remove = () => (saveDraft(id, text, ""), showDrafts(open));
    return html(
      "li",
      {},
      html("button", { title: text, click: () => open(id) }, html("code", {}, title)),
      html("button", { class: "remove", "aria-label": "Remove", click: remove }, "×"),
    );
  });
  fill(byId("drafts"), items).parentNode.hidden = !items.length;
}
