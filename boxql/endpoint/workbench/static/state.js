// The state of the store and the model, kept fresh. Its events are `status`, and `store` and `model` for a new version.

import { status } from "./endpoint.js";
import { findPredicates, forgetLabels } from "./names.js";

const POLL_MS = { training: 1000, idle: 5000 };

class State extends EventTarget {
  /** What /status gave last, and what went wrong since. */
  status;
  error;
  #predicates;
  #timer;

  get predicates() {
    return (this.#predicates ??= findPredicates());
  }

  async refresh() {
    const before = this.status;
    try {
      this.status = await status();
      this.error = undefined;
    } catch (error) {
      this.error = error;
      this.#predicates = undefined;
    }
    this.dispatchEvent(new Event("status"));
    if (this.status?.version !== before?.version) {
      this.#predicates = undefined;
      forgetLabels();
      this.dispatchEvent(new Event("store"));
    }
    if (before && this.status.model.version !== before.model.version) this.dispatchEvent(new Event("model"));
    clearTimeout(this.#timer);
    // A frame never comes while the tab is hidden, so a forgotten tab asks nothing.
    const wait = POLL_MS[this.status?.model.training ? "training" : "idle"];
    this.#timer = setTimeout(() => requestAnimationFrame(() => this.refresh()), wait);
  }

  /** Calls back once, when the next model serves. */
  onModel(callback, signal) {
    this.addEventListener("model", callback, { once: true, signal });
  }
}

export const state = new State();
