// Confidences as people read them.

import { html } from "./dom.js";

// Facts that are entailed or accepted come first, and are no news.
export const SETTLED = { from: 0.998, most: 100 };

/** Rounding must not make a guess certain, or impossible. */
export const percent = (confidence) => `${confidence < 0.005 ? "<1" : Math.min(99, Math.round(100 * confidence))}%`;

export function meter(share, label) {
  const bar = html("span", { role: "meter", "aria-valuenow": 100 * share, "aria-label": label });
  bar.style.setProperty("--share", share);
  return bar;
}

export const confidenceView = (confidence) =>
  html(
    "span",
    { class: "guess", title: confidence },
    meter(confidence, "The chance that it is true"),
    percent(confidence),
  );
