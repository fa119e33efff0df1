// The SPARQL editor.

import { completeFirst, HINT_WORDS, offers } from "./completion.js";
import { given } from "../endpoint.js";
import { missingPrefixes } from "../sparql.js";
import * as cm from "../vendor/codemirror.js";

// Ordinary SPARQL, with the words of the hint in the colour of predictions. MIN( is the aggregate.
const language = cm.StreamLanguage.define({
  ...cm.sparql,
  token(stream, state) {
    const style = cm.sparql.token(stream, state);
    const word = style !== "string" && stream.current().toUpperCase();
    if (HINT_WORDS.includes(word) && !stream.match(/^\s*\(/, false)) return "labelName";
    return style === "builtin" ? "keyword" : style;
  },
});

export class Editor {
  #view;
  #replacing = false;

  /** `edited` hears of each change that the user makes, and `next` is the control after the editor. */
  constructor(parent, { run, edited, next }) {
    const keys = [
      { key: "Mod-Enter", run: () => (run(), true) },
      // With nothing to complete, Tab moves on to the next control.
      { key: "Tab", run: (view) => cm.acceptCompletion(view) || completeFirst(view, () => next.focus()) },
      ...cm.closeBracketsKeymap,
      ...cm.defaultKeymap,
      ...cm.historyKeymap,
    ];
    const extensions = [
      language,
      cm.syntaxHighlighting(cm.classHighlighter),
      // No offer is selected until the user moves to one, so Enter starts a line.
      cm.autocompletion({ override: [offers], icons: false, selectOnOpen: false, interactionDelay: 0 }),
      cm.EditorView.updateListener.of(({ docChanged }) => docChanged && !this.#replacing && edited()),
      cm.keymap.of(keys),
      cm.history(),
      cm.lineNumbers(),
      cm.highlightActiveLine(),
      cm.bracketMatching(),
      cm.closeBrackets(),
      cm.indentOnInput(),
      cm.placeholder("Write a SPARQL query, or pick an example"),
      cm.EditorView.lineWrapping,
      cm.EditorView.cspNonce.of(given.nonce),
      cm.EditorView.contentAttributes.of({ "aria-label": "SPARQL query" }),
    ];
    this.#view = new cm.EditorView({ parent, extensions });
  }

  get text() {
    return this.#view.state.doc.toString();
  }

  /** It can be undone, so no example costs the user a query. */
  set text(insert) {
    if (insert !== this.text) this.#replace({ from: 0, to: this.#view.state.doc.length, insert });
  }

  declarePrefixes() {
    this.#view.dispatch({ changes: { from: 0, insert: missingPrefixes(this.text) } });
  }

  #replace(changes) {
    this.#replacing = true;
    this.#view.dispatch({ changes });
    this.#replacing = false;
  }

  /** Puts the cursor at a place that the server named. Both numbers count from 1. */
  point(line, column) {
    const { doc } = this.#view.state;
    const { from, to } = doc.line(Math.min(line, doc.lines));
    this.#view.dispatch({ selection: { anchor: Math.min(from + column - 1, to) }, scrollIntoView: true });
    this.#view.focus();
  }
}
