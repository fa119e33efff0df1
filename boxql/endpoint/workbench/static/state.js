// The state of the store and the model, kept fresh. Its events are `status`, and `store` and `model` for a new version.

import { status } from "./endpoint.js";
import { doubtNames } from "./names.js";

const POLL_MS = { training: 1000, idle: 5000 };

class State extends EventTarget {
  /** What /status gave last, and what went wrong since. */
  status;
  error;
  #timer;

  get hasModel() {
    return this.status?.model.state === "ready";
  }

  async refresh() {
    let before;
    try {
      const now = await status();
      [before, this.status, this.error] = [this.status, now, undefined];
    } catch (error) {
      [before, this.error] = [this.status, error];
    }
    this.dispatchEvent(new Event("status"));
    if (this.status?.version !== before?.version) {
      doubtNames();
      this.dispatchEvent(new Event("store"));
    }
    if (before && this.status.model.version !== before.model.version) this.dispatchEvent(new Event("model"));
    clearTimeout(this.#timer);
    // A frame never comes while the tab is hidden, so a forgotten tab asks nothing.
    const wait = POLL_MS[this.status?.model.training || this.status?.model.state === "training" ? "training" : "idle"];
    this.#timer = setTimeout(() => requestAnimationFrame(() => this.refresh()), wait);
  }
}

export const state = new State();
