// The flip map of a published page, a strip at a time, shared among workers.

import { say } from "../words.js";
import { Kernel } from "./kernel.js";

const PIXELS = 512; // For each worker in a strip, which is how long outdated work goes on.
const HIGH = [[2, 2], [2, 2.5], [2.5, 2], [2.5, 2.5]]; // Angles that are tried first.

// All of a worker's script but for the class. It answers each list of starting angles with the times of their flips.
function work(Kernel) {
  let ready = null;
  function flipTime(kernel, { map, outcomes }, values, angles) {
    const [{ rows }, lane] = [kernel, kernel.lane.slice()];
    const turns = Object.entries(map.turns).flatMap(([name, turn], n) => [[name, angles[n]], [turn, 2 * Math.PI * Math.round(angles[n] / (2 * Math.PI))]]);
    for (const [name, value] of [...values, ...turns, ["(max_steps)", map.mostSteps]]) lane[rows[name]] = value;
    const go = (period) => kernel.run(lane, { period: Float64Array.of(period), memory: new Float64Array(2) });
    go(0);
    const [unit, isPushed] = [lane[rows[map.timeUnit]], map.inputs.some((name) => lane[rows[name]])];
    if (!(unit > 0 && unit < Infinity)) return -1;
    if (map.margin && !isPushed && lane[rows[map.margin]] < 0) return Infinity;
    go(map.horizon * unit);
    const outcome = outcomes[lane[rows["(phase)"]]];
    if (outcome === "STOPPED" && map.flips.includes(lane[rows["(cause)"]])) return lane[rows.t] / unit;
    return ["REACHED_END", "STOPPED", "ACCUMULATED"].includes(outcome) ? Infinity : NaN;
  }
  onmessage = async ({ data, ports: [reply] }) => {
    ready ??= Kernel.load(data.kernel);
    const kernel = await ready;
    reply.postMessage(data.starts.map((angles) => flipTime(kernel, data, data.values, angles)));
  };
}

export class Flips {
  constructor({ map, outcomes, sources }) {
    const script = URL.createObjectURL(new Blob([`(${work})(${Kernel})`], { type: "text/javascript" }));
    this.plan = { map, outcomes, kernel: sources.flips };
    this.workers = Array.from({ length: Math.min(8, Math.max(1, (navigator.hardwareConcurrency ?? 2) - 1)) }, () => new Worker(script));
  }

  close() {
    for (const worker of this.workers) worker.terminate();
  }

  async #times(values, starts) {
    const { length } = this.workers;
    const asked = this.workers.map(
      (worker, number) =>
        new Promise((done) => {
          const { port1, port2 } = new MessageChannel();
          port1.onmessage = ({ data }) => done(data);
          worker.postMessage({ ...this.plan, values, starts: starts.filter((_, n) => n % length === number) }, [port2]);
        }),
    );
    const parts = await Promise.all(asked);
    return starts.map((_, n) => parts[n % length][Math.floor(n / length)]);
  }

  // RGBA, from the lowest row up.
  async strip(values, { x, y, width, size, first }) {
    const tried = await this.#times(values, HIGH);
    if (tried[0] < 0) throw new Error(say("A flip map needs gravity."));
    if (tried.every(Number.isNaN)) throw new Error(say("With these values the motion is too fast or too stiff to map here."));
    const rows = Math.min(size - first, Math.ceil((PIXELS * this.workers.length) / size));
    const offset = (pixel) => ((pixel + 0.5) / size - 0.5) * width;
    const starts = Array.from({ length: rows * size }, (_, n) => [x + offset(n % size), y + offset(first + Math.floor(n / size))]);
    const [{ horizon, colours }, times] = [this.plan.map, await this.#times(values, starts)];
    const palette = new Uint32Array(colours);
    const shade = (time) => (Number.isNaN(time) ? 255 : time === Infinity ? 254 : Math.round((253 * Math.log(Math.max(1, time))) / Math.log(horizon)));
    return new Blob([Uint32Array.from(times, (time) => palette[shade(time)])]);
  }
}
