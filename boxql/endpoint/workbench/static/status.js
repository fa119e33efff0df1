// The panel that tells how the store and the model are doing.

import { counted, empty, failure, html, waiting } from "./dom.js";

// Early progress says little about the pace.
const PACE_AFTER = 0.03;
const STATES = { ready: "Ready", training: "Training", none: "None" };

let firstSeen;

export function statusPanel({ status, error }) {
  if (error) return [html("h2", {}, "Server"), light("down", "Not answering"), html("p", {}, error.message)];
  const { triples, writable, review, fallback, model } = status;
  if (!model.training || model.training.done < firstSeen?.done) firstSeen = undefined;
  const failed = model.problem && model.state !== "ready";
  const ofModel = [
    html("h2", {}, "Model"),
    failed ? light("down", "Training failed") : light(model.state, STATES[model.state]),
    model.state === "ready" && quality(model),
    model.training && progress(model.training),
    model.state === "none" && !model.problem && html("p", {}, "Run ", html("code", {}, "boxql train"), " to make one."),
    model.problem && html("p", {}, model.problem),
  ];
  const ofStore = [
    html("h2", {}, "Store"),
    html("p", { class: "headline" }, counted(triples, "triple")),
    html("p", {}, writable ? "It takes updates." : review ? "It takes verdicts, and no other write." : "Read-only."),
    fallback && html("p", {}, "An empty SELECT gets predictions."),
  ];
  return [html("section", {}, ofModel), html("section", {}, ofStore)];
}

/** Why nothing can be predicted now. `promise` is what will happen once a model that is training is ready. */
export function withoutModel(status, promise = "") {
  if (status?.model.problem) return failure({ message: `There is no model. ${status.model.problem}` });
  if (status?.model.state === "training") return waiting(`The model is still training. ${promise}`);
  return empty("There is no model to predict with.");
}

const light = (kind, text) => html("p", { class: `headline light ${kind}` }, text);

function quality({ quality: { mrr, measured_on: asked, "hits@10": hits }, changes_behind: behind }) {
  return [
    html(
      "p",
      {},
      `In ${counted(asked, "question")} about facts hidden from it, `,
      html("strong", {}, `${Math.round(100 * hits)}%`),
      " of the answers were among its first ten guesses (",
      html("abbr", { title: "Mean reciprocal rank: 1 if the first guess is always right" }, "MRR"),
      ` ${mrr.toFixed(2)}).`,
    ),
    html("p", {}, behind ? `It has yet to learn from ${counted(behind, "change")}.` : "It is up to date."),
  ];
}

function progress({ stage, done }) {
  const now = performance.now() / 1000;
  if (done > 0) firstSeen ??= { now, done };
  const gained = done - firstSeen?.done;
  const seconds = Math.ceil(((now - firstSeen?.now) / gained) * (1 - done));
  const left = seconds < 90 ? counted(seconds, "second") : counted(Math.round(seconds / 60), "minute");
  return [
    html("progress", { value: done, "aria-label": "Training" }),
    html("p", {}, `Training, ${Math.round(100 * done)}%: ${stage}`, gained >= PACE_AFTER && `, about ${left} left`),
  ];
}
