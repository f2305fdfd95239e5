// A live view that runs in the page. It answers the same orders as `lab/live.py`, from what `publishing/engine.py` wrote.

import { axesOf } from "../scene/camera.js";
import { Session } from "../session.js";
import { say } from "../words.js";
import { moveTo } from "./closure.js";
import { Flips } from "./flips.js";
import { Kernel } from "./kernel.js";
import { Member } from "./member.js";
import { dragged, placeOf, slopes, started, twinsOf } from "./poses.js";
import { Runner } from "./runner.js";

const MOST_KEPT = 2e6; // Numbers of the past.
const PLANE = [[1, 0], [0, 1]];
const unjoined = () => new Error(say("The links cannot be joined with that value."));

export class LocalSession extends Session {
  #contents;
  #loops = new Map();
  #changes = new Map();
  #draw = 0;
  #rows = [];
  #flips = null;

  static async open(contents) {
    const session = new LocalSession();
    session.#contents = contents;
    await session.#closeLoop(contents.usual);
    session.#restart();
    return session;
  }

  async #closeLoop(controller) {
    if (!this.#loops.has(controller)) {
      const { loops, ...constants } = this.#contents;
      const { flips, ...needed } = loops[controller].kernels;
      const loaded = await Promise.all(Object.entries(needed).map(async ([name, each]) => [name, await Kernel.load(each)]));
      const columns = loops[controller].description.names.map((name) => needed.stepping.rows[name]);
      this.#loops.set(controller, { ...constants, ...loops[controller], columns, kernels: Object.fromEntries(loaded), sources: { flips } });
    }
    this.loop = this.#loops.get(controller);
  }

  get description() {
    const { description } = this.loop;
    return { ...description, draw: this.#draw, sliders: description.sliders.map((each) => ({ ...each, value: this.#changes.get(each.name) ?? each.own })) };
  }

  get #values() {
    const { lane, rows } = this.loop.kernels.stepping;
    return [...[...this.#changes].filter(([name]) => Object.hasOwn(rows, name)), ...this.loop.seeds.map((name) => [name, lane[rows[name]] + this.#draw])];
  }

  // The controllers start afresh.
  #begin(member, moved = false) {
    this.runner = new Runner([member, ...twinsOf(member, this.#values)], moved || this.#changes.size > 0);
  }

  #start() {
    const { loop } = this;
    if (!loop.closure || !this.#changes.size) return loop.start;
    const own = new Member(loop, [], loop.start, loop.t0);
    own.x = loop.start;
    own.write(loop.looseModes.map((name) => [name, 0]));
    if (!moveTo(own, this.#values, ({ startedBy }) => [startedBy])) throw unjoined();
    return own.x;
  }

  #restart(member = null) {
    this.#begin(member ?? new Member(this.loop, this.#values, this.#start(), this.loop.t0), Boolean(member));
    this.#rows = [];
  }

  async ask(order) {
    if (order.do === "save") return this.#table();
    if (order.do === "strip") return (this.#flips ??= new Flips(this.loop)).strip([...this.#values, ...this.loop.resting.map((name) => [name, 0])], order);
    const began = performance.now();
    if (order.do !== "advance") await this.#act(order);
    const moved = order.do === "advance" ? this.#advance(order) : [];
    const [{ runner }, anew] = [this, ["switch", "defaults", "draw"].includes(order.do)];
    const [now, ...twins] = runner.members.map(({ row }) => row);
    if (!this.#rows.length) this.#rows.push(now);
    return {
      fresh: !["advance", "set", "push"].includes(order.do),
      rows: [...moved.slice(0, -1), now],
      twins,
      ending: runner.ending,
      step: runner.shortenedStep,
      description: anew && this.description,
      foreseen: (anew || order.do === "reset") && this.#foreseen(),
      took: performance.now() - began,
    };
  }

  async #act(order) {
    const { loop, runner } = this;
    if (["set", "drag"].includes(order.do) && runner.lead.broken) this.#restart();
    if (order.do === "set") return this.#change(order);
    if (order.do === "push") return this.#push(order);
    if (order.do === "switch") return this.#switch(order);
    if (order.do === "drag") return this.#restart(dragged(this.runner.lead, this.#values, [order.x, order.y], this.#locator(order.handle, order)));
    if (order.do === "place") {
      const given = new Map([...loop.resting.map((name) => [name, 0]), ...loop.description.axes.map((name, n) => [name, [order.x, order.y][n]])]);
      return this.#restart(new Member(loop, this.#values, loop.description.states.map((name, n) => given.get(name) ?? loop.start[n]), loop.t0));
    }
    if (order.do === "draw") this.#draw = order.number;
    if (order.do === "defaults") {
      [this.#changes, this.#draw] = [new Map(), 0];
      await this.#closeLoop(loop.usual);
    }
    return this.#restart();
  }

  #advance({ ticks, steer }) {
    const [{ runner, loop }, rows] = [this, []];
    if (loop.description.steered) runner.lead.write([[loop.steer, steer]]);
    while (rows.length < ticks * loop.description.rowsInTick && runner.lead.goesOn) {
      runner.step();
      rows.push(runner.lead.row);
    }
    this.#rows.push(...rows);
    const excess = this.#rows.length - Math.floor(MOST_KEPT / loop.description.names.length);
    if (excess > 1000) this.#rows.splice(0, excess);
    return rows;
  }

  #change({ name, value }) {
    const [changes, before, { lead }] = [this.#changes, this.runner, this.runner];
    try {
      this.#changes = new Map(changes).set(name, value);
      if (this.loop.timings.includes(name)) this.#begin(new Member(this.loop, this.#values, lead.x, lead.get("t")));
      else this.runner = this.#altered((member) => moveTo(member, [[name, value]], ({ steady, startedBy }) => [steady, startedBy]));
      this.runner.checked = true;
      this.runner.requireSound();
    } catch (error) {
      [this.#changes, this.runner] = [changes, before];
      throw error;
    }
  }

  // A twin that cannot follow is dropped.
  #altered(alter) {
    const runner = this.runner.copy();
    if (!alter(runner.lead)) throw unjoined();
    runner.members = runner.members.filter((member, n) => !n || alter(member));
    for (const member of runner.members) member.advance(0);
    return runner;
  }

  #locator(handle, viewpoint) {
    const { handles, viewpoint: inSpace } = this.loop.description;
    return (member) => placeOf(member, handles[handle], inSpace ? axesOf(viewpoint).slice(0, 2) : PLANE);
  }

  // Turn each link so that its tip goes that way in the picture.
  #push(order) {
    const [{ swinging, push, description }, { lead }] = [this.loop, this.runner];
    const [angles, last] = [Object.keys(swinging), description.handles.length - 1];
    let shares = angles.map((angle) => Math.cos(lead.get(angle)));
    if (description.viewpoint && last >= 0) {
      const here = new Member(this.loop, this.#values, lead.x, lead.get("t"));
      const moves = slopes(here, this.#values, angles.map((name) => description.states.indexOf(name)), this.#locator(last, order));
      shares = moves.map(({ slope }) => slope[0] / Math.max(1e-9, ...moves.map((each) => Math.abs(each.slope[0]))));
    }
    const rates = Object.values(swinging);
    this.runner = this.#altered((member) => {
      member.write(rates.map((rate, n) => [rate, member.get(rate) + order.way * push * shares[n]]));
      return moveTo(member, [], () => [[]]);
    });
  }

  // It goes on from where it is, but a person gets a fresh start.
  async #switch({ controller }) {
    const { lead } = this.runner;
    await this.#closeLoop(controller);
    const { loop } = this;
    const x = [...lead.x.slice(0, loop.plantSize), ...loop.start.slice(loop.plantSize)];
    const member = lead.goesOn && controller !== loop.user && started(loop, this.#values, x, lead.get("t"));
    this.#restart(member || null);
    this.runner.checked = this.#changes.size > 0;
  }

  // Rows that show where the scene is likely to go.
  #foreseen() {
    const [scout, { foreseen, description }] = [this.runner.copy(1), this.loop];
    const [rows, count] = [[scout.lead.row], scout.checked || description.steered ? 0 : foreseen * description.rowsInTick];
    for (let number = 0; number < count && (scout.step(), scout.lead.goesOn); number++) if (number % 5 === 0) rows.push(scout.lead.row);
    return rows;
  }

  #table() {
    const { csv, description } = this.loop;
    const columns = csv.names.map((name) => description.names.indexOf(name));
    return new Blob([csv.heading, ...this.#rows.map((row) => `${columns.map((column) => row[column])}\n`)], { type: "text/csv" });
  }

  close() {
    this.#flips?.close();
    super.close();
  }
}
