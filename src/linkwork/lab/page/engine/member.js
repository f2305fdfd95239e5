// One member of a loop: its lane and memory, which the stepping kernel moves on. See `solve/kernel/stepping.py`.

import { say } from "../words.js";

const MOST_MEMORY = 1e6;

export class Member {
  // `values` has the parameters and inputs that have been changed.
  constructor(loop, values, x, t) {
    const { stepping, memory } = loop.kernels;
    Object.assign(this, { loop, rows: stepping.rows, lane: stepping.lane.slice() });
    this.write([...values, ["(start)", t], ["t", t]]);
    this.x = x;
    const size = memory ? Math.max(1, Math.floor(memory.evaluate(this.arguments())[0])) : 0;
    if (!(size <= MOST_MEMORY)) throw new Error(say("The delay would be too long for the period."));
    this.memory = new Float64Array(2 + size).fill(size, 0, 1);
    this.advance(0);
  }

  copy() {
    return Object.assign(Object.create(Member.prototype), this, { lane: this.lane.slice(), memory: this.memory.slice() });
  }

  get(name) {
    return this.lane[this.rows[name]];
  }

  write(values) {
    for (const [name, value] of values) if (Object.hasOwn(this.rows, name)) this.lane[this.rows[name]] = value;
  }

  get x() {
    return this.lane.slice(this.rows["(state)"], this.rows["(state)"] + this.loop.start.length);
  }

  set x(states) {
    this.lane.set(states, this.rows["(state)"]);
  }

  get row() {
    return this.loop.columns.map((row) => this.lane[row]);
  }

  get outcome() {
    return this.loop.outcomes[this.get("(phase)")];
  }

  get goesOn() {
    return this.outcome === "REACHED_END";
  }

  get failed() {
    return !["REACHED_END", "STOPPED", "ACCUMULATED"].includes(this.outcome);
  }

  // Whether its state is no longer worth anything. That of a jammed linkage still is.
  get broken() {
    return this.failed && this.outcome !== "JAMMED";
  }

  // Of a System's functions: the time, the states and modes, and the values.
  arguments() {
    const [{ start, modes, valueCount }, state, values] = [this.loop, this.rows["(state)"], this.rows["(values)"]];
    return Float64Array.of(this.get("t"), ...this.lane.subarray(state, state + start.length + modes.length), ...this.lane.subarray(values, values + valueCount));
  }

  // With a period of zero, only the start and the outputs are brought up to date.
  advance(period) {
    this.loop.kernels.stepping.run(this.lane, { period: Float64Array.of(period), memory: this.memory });
  }

  setStep(dt) {
    this.write([["(dt)", dt], ["(tick)", Math.round((this.get("t") - this.get("(start)")) / dt) + 1]]);
  }
}
