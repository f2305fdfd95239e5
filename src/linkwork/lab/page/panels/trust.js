// The line that says how far the run since the last change can be trusted.

import { $, brief, setText } from "../dom.js";
import { say } from "../words.js";

export class Judge {
  #due = 0;
  #asking = false;
  #horizon = Infinity;

  constructor(session) {
    this.session = session;
    setText("trust", "");
  }

  outdate() {
    [this.#due, this.#horizon] = [performance.now() + 300, Infinity];
    setText("trust", this.session.description.trusted ? say("Checking how far this run can be trusted…") : "");
  }

  mark(time) {
    $("trust").classList.toggle("passed", time > this.#horizon);
  }

  async ifDue() {
    if (this.#asking || !this.#due || this.#due > performance.now()) return;
    [this.#asking, this.#due] = [true, 0];
    const { message, horizon, whole, accuracy, doubt } = await this.session.ask({ do: "trust" }).catch((error) => error);
    this.#asking = false;
    if (this.session.closed || this.#due) return;
    this.#horizon = horizon;
    const values = accuracy && { accuracy: brief(accuracy), horizon: brief(horizon, 4), doubt };
    const verdict = whole
      ? say("This run is good to {accuracy} as far as it was checked, which is t = {horizon} s.", values)
      : say("This run is good to {accuracy} up to t = {horizon} s. Beyond that, do not rely on the path. {doubt}", values);
    setText("trust", values ? verdict : message);
  }
}
