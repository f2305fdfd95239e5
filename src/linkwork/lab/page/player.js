// Keeps one session moving in real time, and shows each of its frames.

import { $, brief, element, press, pressed, setText } from "./dom.js";
import { Hands } from "./hands.js";
import { FlipMap } from "./map.js";
import { Charts } from "./panels/charts.js";
import { endingOf, showGuide } from "./panels/guide.js";
import { Results } from "./panels/results.js";
import { Sliders } from "./panels/sliders.js";
import { stages } from "./panels/stages.js";
import { Judge } from "./panels/trust.js";
import { SpatialStage } from "./scene/space.js";
import { Stage } from "./scene/stage.js";
import { chosen, say } from "./words.js";

const BUILT_IN = new Map([["you", say("you")], ["none", say("none")]]);
const KEPT = 3000; // Ticks.

export const complain = (error) => setText("problem", error?.message ?? "");

export class Player {
  rows = [];
  map = null;
  #frame = {};
  #trail = 0;
  #owed = 0;
  #charted = 0;
  #restored = false;

  // `remember` is given all that has been changed, for the link.
  constructor(session, mapped, remember) {
    Object.assign(this, { session, remember, hands: new Hands(this), judge: new Judge(session) });
    session.onframe = (frame, order) => this.#take(frame, order);
    this.mappedAtFirst = mapped || Boolean(session.description.mapped);
    this.#describe(session.description);
  }

  #describe(description) {
    const { title, controllers = [], controller, pushed, drawn, viewpoint, film } = (this.description = description);
    this.stage = viewpoint ? new SpatialStage($("stage"), description, this.stage?.camera) : new Stage($("stage"), description);
    [this.charts, this.drawStages] = [new Charts(description), stages(description)];
    this.sliders = new Sliders(description, (name, value) => this.#change(name, value));
    this.results = new Results(film, (chapter) => this.order({ do: "seek", chapter }));
    $("title").textContent = $("title").title = title;
    $("draw").textContent = drawn === "gusts" ? say("New gusts") : say("New noise");
    const shown = { loop: controllers.length, draw: drawn, mapped: description.mappable, defaults: !film, "stage-zoom": viewpoint };
    for (const [id, wanted] of Object.entries(shown)) $(id).hidden = !wanted;
    for (const button of document.querySelectorAll("[data-push]")) button.hidden = !pushed;
    $("controller").replaceChildren(...controllers.map((value) => element("option", { value, selected: value === controller }, BUILT_IN.get(value) ?? value)));
  }

  // From a link. Its values are checked as typed ones are, and one that is refused spoils no other.
  async restore(kept) {
    const { "@controller": controller, "@draw": draw, "@map": window, ...values } = Object.fromEntries(kept);
    const refusals = [];
    const refuse = (name, found) => refusals.push(say('{name} cannot be "{found}".', { name, found: found.slice(0, 40) }));
    if (this.description.controllers?.includes(controller)) refusals.push((await this.session.tell({ do: "switch", controller }))?.message);
    else if (controller !== undefined) refuse("@controller", controller);
    if (/^\d{1,6}$/.test(draw) && this.description.drawn) await this.session.tell({ do: "draw", number: Number(draw) });
    else if (draw !== undefined) refuse("@draw", draw);
    refusals.push(...(await this.sliders.typeAll(values)));
    this.showMap(Boolean(this.description.mappable) && (window === undefined ? this.mappedAtFirst : window !== "off"));
    if (window !== undefined && window !== "off" && !this.map?.goTo(window)) {
      refuse("@map", window);
      this.showMap(this.mappedAtFirst);
    }
    await this.order({ do: "reset" });
    this.#restored = true;
    const problems = refusals.filter(Boolean).slice(0, 3).join(" ");
    if (problems) complain({ message: say("Part of the link was left out. {problems}", { problems }) });
    else this.#keep();
  }

  #keep() {
    if (!this.#restored) return;
    const { controller, usual, draw } = this.description;
    const changed = new Map([...(controller === usual ? [] : [["@controller", controller]]), ...(draw ? [["@draw", draw]] : []), ...this.sliders.changed]);
    $("defaults").classList.toggle("due", changed.size > 0);
    if (this.map ? !this.map.isWhole || !this.mappedAtFirst : this.mappedAtFirst) changed.set("@map", this.map?.place ?? "off");
    this.remember(changed);
  }

  showMap(shown) {
    this.map?.close();
    setText("window", "");
    press("mapped", shown);
    $("map-figure").hidden = !shown;
    this.map = shown ? new FlipMap($("map"), this.session, (point) => this.order({ do: "place", ...point }), () => this.#keep()) : null;
    this.#guide();
    this.#keep();
  }

  #guide() {
    showGuide(this.description, { mapped: Boolean(this.map), twinned: this.#frame.twins?.length > 0 });
  }

  close() {
    this.#restored = false;
    this.map?.close();
    this.session.close();
  }

  async order(order) {
    const error = await this.session.tell(order);
    if (!error || this.session.closed) return;
    complain(error);
    if (order.do === "advance") press("pause", true);
  }

  async #change(name, value) {
    const error = await this.session.tell({ do: "set", name, value }, `set ${name}`);
    if (error === null) this.sliders.accept(name, value);
    this.#keep();
    return error;
  }

  push(way) {
    this.order({ do: "push", way, ...this.viewpoint });
  }

  step() {
    press("pause", true);
    this.#advance(1);
  }

  #advance(ticks) {
    this.order({ do: "advance", ticks, steer: this.hands.steer });
  }

  #take(frame, order) {
    if (frame.description) this.#describe(frame.description);
    if (order.do !== "advance") this.#interrupt(frame, order);
    if (frame.chapter !== this.#frame.chapter) this.#trail = 0;
    this.#frame = frame;
    if (frame.foreseen) this.#guide();
    this.#trail += frame.rows.length;
    this.rows = this.rows.concat(frame.rows).slice(-KEPT * (this.description.rowsInTick ?? 1));
    this.results.reach(frame.chapter, Boolean(frame.ending));
    $("twins-label").hidden = !frame.twins?.length;
    const shortened = frame.step && say("These values need a shorter step: dt = {dt} s.", { dt: brief(frame.step) });
    setText("note", chosen(this.description.film?.chapters[frame.chapter].note) ?? shortened ?? "");
    this.draw(order.do === "advance" && !frame.ending && !pressed("pause"));
    $("stage").dispatchEvent(new CustomEvent("drawn", { detail: { ...order, took: frame.took } }));
  }

  #interrupt(frame, order) {
    if (frame.fresh || frame.rows[0][0] < this.rows.at(-1)?.[0]) {
      [this.rows, this.#trail] = [[], 0];
      this.charts.forget();
      if (order.do !== "drag") this.hands.centre();
    }
    if (frame.foreseen || order.do === "set") this.stage.frame(frame.foreseen || []);
    if (order.do === "set" || order.do === "defaults") this.map?.begin();
    if (frame.description) this.#keep();
    this.judge.outdate();
    complain(null);
  }

  // In motion the charts are drawn ten times a second, since they cost more than the scene.
  draw(moving = false) {
    if (!this.rows.length) return;
    const [{ rows, description, hands }, { twins = [], ending }, row] = [this, this.#frame, this.rows.at(-1)];
    const [shown, trail] = [$("twins").checked ? twins : [], $("trace").checked ? this.#trail : 0];
    this.stage.draw({ rows, twins: shown, trail, held: hands.held, steer: description.steered ? hands.steer : null });
    if (!moving || performance.now() > this.#charted + 100) {
      this.charts.draw(rows);
      this.drawStages(rows);
      this.#charted = performance.now();
    }
    const time = row[0].toFixed(Math.max(0, Math.ceil(-Math.log10(description.period) - 1e-9)));
    const waiting = hands.waiting ? say("Ready when you are: bring the pointer to the ▲, touch the picture, or press ← or →.") : "";
    setText("clock", `t = ${time} s`);
    setText("ending", ending ? endingOf(description, ending, time, rows) : waiting);
    this.judge.mark(row[0]);
  }

  // Called for each of the screen's frames, with the milliseconds since the last. A hidden tab has none.
  pass(elapsed) {
    const { speed, period } = this.description;
    const busy = !this.#restored || this.hands.held !== null;
    if (this.description.trusted && !busy) this.judge.ifDue();
    if (busy || pressed("pause") || this.#frame.ending || this.hands.waiting) {
      this.#owed = 0;
      return;
    }
    this.#owed = Math.min(20, this.#owed + ((elapsed / 1000) * speed) / period / (pressed("slow") ? 5 : 1));
    if (this.#owed < 1 || !this.session.idle) return;
    this.#advance(Math.floor(this.#owed));
    this.#owed %= 1;
  }

  // For the orders that depend on it. A scene in a plane has none.
  get viewpoint() {
    const { azimuth, elevation } = this.stage.camera ?? {};
    return { azimuth, elevation };
  }
}
