// The query page: runs what is in the editor, and shows what came of it.

import { answerView } from "./answer.js";
import { byId, failure, fill, note, waiting } from "./dom.js";
import { Editor } from "./editor.js";
import { query, update } from "./endpoint.js";
import { here, linkTo } from "./places.js";
import { isUpdate } from "./sparql.js";
import { state } from "./state.js";

const output = byId("answer");
const editor = new Editor(byId("editor"), run);
let running = new AbortController();
let lastRun;

byId("run").addEventListener("click", () => run());

export const currentQuery = () => editor.text;

/** Puts the query of an address into the editor. Anyone can write a link, so it runs only on Back or a reload. */
export function offer(text) {
  if (text === lastRun) return;
  if (history.state?.ran && !isUpdate(text)) return run(text);
  running.abort();
  lastRun = undefined;
  editor.text = text;
  fill(output);
}

/** Runs the text, or else what the editor holds, in place of any query that is still running. */
export async function run(text = editor.text) {
  if (!text.trim()) return;
  editor.text = text;
  editor.declarePrefixes();
  text = lastRun = editor.text;
  const place = here();
  if (!place.entity && !place.find) {
    history[place.query && place.query !== text ? "pushState" : "replaceState"](
      { ran: true },
      "",
      linkTo({ query: text }),
    );
  }

  running.abort();
  const { signal } = (running = new AbortController());
  fill(output, waiting("Running…"));
  const view = await outcome(text, signal).catch((error) => signal.aborted || explained(error, text, signal));
  if (!signal.aborted) fill(output, view);
}

async function outcome(text, signal) {
  if (!isUpdate(text)) return answerView(text, await query(text, signal), run);
  const notice = await update(text);
  await state.refresh();
  return [note("The update is done."), notice && note(notice)];
}

function explained(error, text, signal) {
  if (error.status === 503 && state.status?.model.state === "training" && !isUpdate(text)) {
    state.onModel(() => editor.text === text && run(), signal);
    return waiting("The model is still training. This query will run as soon as it is ready.");
  }
  const place = error.message.match(/line (\d+), column (\d+)/);
  if (place && editor.text === text) editor.point(Number(place[1]), Number(place[2]));
  return failure(error);
}
