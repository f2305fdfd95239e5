// Keeps one session moving in real time, and passes on what the user does to it.

import { $, distance, element } from "./dom.js";
import { FlipMap } from "./map.js";
import * as panels from "./panels.js";
import { SpatialStage } from "./space.js";
import { Stage } from "./stage.js";

const TICK = 10;
const KEPT = 3000;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const TURNING = " To turn the view, drag the background or use Shift and the arrows. Scroll, pinch or + − zooms; Home resets.";

export const pressed = (id) => $(id).ariaPressed === "true";
export const complain = (error) => ($("problem").textContent = error?.message ?? "");

export class Player {
  rows = [];
  twins = [];
  trail = 0;
  held = null;
  steer = 0;
  #owed = 0;
  #charted = 0;
  #judging = false;
  #trustDue = 0;

  constructor(session, mapped) {
    this.session = session;
    session.onframe = (frame, order) => this.#take(frame, order);
    session.onerror = (error, order) => {
      complain(error);
      if (order?.do === "advance") $("pause").ariaPressed = "true";
    };
    this.#describe(session.description);
    this.map = mapped && new FlipMap($("map"), session, (point) => session.tell({ do: "place", ...point }));
    this.#listen($("stage"));
    session.tell({ do: "reset" });
  }

  #describe(description) {
    const { title, controllers = [], controller, handles = [], pushed, steered } = (this.description = description);
    this.stage = description.viewpoint ? new SpatialStage($("stage"), description, this.stage?.camera) : new Stage($("stage"), description);
    this.drawCharts = panels.charts(description);
    this.drawStages = panels.stages(description);
    panels.sliders(description, (order, settled) => this.session.tell(order, `set ${order.name}`, settled));
    $("title").textContent = title;
    $("loop").hidden = !controllers.length;
    for (const button of document.querySelectorAll("[data-push]")) button.hidden = !pushed;
    $("controller").replaceChildren(...controllers.map((name) => element("option", { value: name, selected: name === controller }, name)));
    $("hint").textContent = steered
      ? "Balance it yourself: move the pointer across the picture, or use ← and →. Slow motion helps."
      : pushed
        ? "With the picture in focus, ← and → push."
        : handles.length
          ? "Drag a point and let go. Or with the picture in focus: Enter takes the next point, the arrows move it, Escape lets go."
          : "";
    if (description.viewpoint) $("hint").append(TURNING);
    this.steer = 0;
  }

  #take(frame, order) {
    if (frame.description) this.#describe(frame.description);
    if (frame.fresh) [this.rows, this.trail] = [[], 0];
    if (order.do === "reset" || order.do === "set") this.stage.forget();
    if (order.do === "set" && this.map) this.map.refresh();
    if (order.do !== "advance") {
      [this.#trustDue, this.horizon] = [performance.now() + 300, Infinity];
      complain(null);
    }
    if (frame.note !== this.note) this.trail = 0;
    this.rows = [...this.rows, ...frame.rows].slice(-KEPT);
    Object.assign(this, { space: frame.space, twins: frame.twins ?? [], ended: frame.ended, note: frame.note, trail: this.trail + frame.rows.length });
    const said = [frame.note, frame.ended].filter(Boolean).join(" ");
    if ($("note").textContent !== said) $("note").textContent = said;
    $("twins-label").hidden = !this.twins.length;
    this.draw(order.do === "advance" && !this.ended && !pressed("pause"));
    $("stage").dispatchEvent(new CustomEvent("drawn", { detail: order }));
  }

  // In motion the charts are drawn ten times a second, since they cost more than the scene.
  draw(moving = false) {
    if (!this.rows.length) return;
    const [{ rows, held, space }, row] = [this, this.rows.at(-1)];
    this.stage.draw({ rows, held, space, twins: $("twins").checked ? this.twins : [], trail: $("trace").checked ? this.trail : 0 });
    if (!moving || performance.now() > this.#charted + 100) {
      this.drawCharts(rows);
      this.drawStages(row);
      this.#charted = performance.now();
    }
    $("clock").value = `t = ${row[0].toFixed(Math.max(0, Math.ceil(-Math.log10(this.description.period))))} s`;
    $("trust").classList.toggle("passed", row[0] > this.horizon);
  }

  // Called for each of the screen's frames, with the milliseconds since the last. A hidden tab has none.
  pass(elapsed) {
    if (this.description.trusted && this.#trustDue && this.#trustDue < performance.now() && this.held === null) this.#judge();
    if (pressed("pause") || this.ended || this.held !== null) {
      this.#owed = 0;
      return;
    }
    this.#owed = Math.min(20, this.#owed + elapsed / TICK / (pressed("slow") ? 5 : 1));
    if (this.#owed < 1 || !this.session.idle) return;
    this.advance(Math.floor(this.#owed));
    this.#owed %= 1;
  }

  advance(ticks) {
    this.session.tell({ do: "advance", ticks, steer: this.steer });
  }

  async #judge() {
    if (this.#judging) return;
    [this.#judging, this.#trustDue] = [true, 0];
    const verdict = await this.session.ask({ do: "trust" }).catch(({ message }) => ({ message }));
    this.#judging = false;
    if (!this.session.closed && !this.#trustDue) [this.horizon, $("trust").textContent] = [verdict.horizon, verdict.message];
  }

  // For the orders that depend on it. A scene in a plane has none.
  get viewpoint() {
    const { azimuth, elevation } = this.stage.camera ?? {};
    return { azimuth, elevation };
  }

  #handle(number) {
    return this.stage.handle(this.rows.at(-1), number);
  }

  // The point that a press at this pixel would take, or null.
  #handleAt(pixel) {
    if (!this.rows.length || this.description.steered) return null;
    const away = (this.description.handles ?? []).map((_, n) => distance(this.#handle(n), pixel));
    const nearest = Math.min(...away);
    return away.length && (nearest <= this.stage.reach || this.stage.covers(pixel)) ? away.indexOf(nearest) : null;
  }

  #drag(pixel) {
    const [x, y] = this.stage.toWorld(pixel);
    this.session.tell({ do: "drag", handle: this.held, x, y, ...this.viewpoint });
  }

  // In space a body keeps its place under the pointer, and a press that takes no body is for the camera.
  #listen(canvas) {
    const pixelOf = (event) => [event.offsetX, event.offsetY];
    let grip = null;
    const pull = (event) => this.#drag(pixelOf(event).map((at, axis) => at + grip[axis]));
    canvas.onpointerdown = (event) => {
      const [{ camera }, pixel] = [this.stage, pixelOf(event)];
      this.held = event.isPrimary ? this.#handleAt(pixel) : null;
      grip = this.held === null ? null : this.#handle(this.held).map((at, axis) => (camera ? at - pixel[axis] : 0));
      canvas.setPointerCapture(event.pointerId);
      if (grip) pull(event);
      else camera?.touch(event.pointerId, pixel);
    };
    canvas.onpointermove = (event) => {
      const { camera } = this.stage;
      canvas.style.cursor = !camera ? "" : grip || this.#handleAt(pixelOf(event)) !== null ? "pointer" : "grab";
      if (camera?.move(event.pointerId, pixelOf(event))) return this.draw(true);
      if (grip && this.held !== null && event.buttons) pull(event);
      this.#steerTo((2.5 * event.offsetX) / canvas.clientWidth - 1.25);
    };
    canvas.onpointerup = canvas.onpointercancel = canvas.onblur = (event) => {
      this.held = grip = null;
      this.stage.camera?.release(event.pointerId);
      this.draw();
    };
    canvas.onwheel = (event) => {
      if (!this.stage.camera) return;
      event.preventDefault();
      this.stage.camera.magnify(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), pixelOf(event));
      this.draw(true);
    };
    canvas.onkeydown = (event) => this.rows.length && this.#press(event) && event.preventDefault();
  }

  #steerTo(place) {
    this.steer = Math.max(-1, Math.min(1, place));
  }

  // Returns whether the key meant anything.
  #press({ key, shiftKey, ctrlKey, metaKey }) {
    const [{ handles = [], steered, pushed }, way] = [this.description, ARROWS[key]];
    if (!ctrlKey && !metaKey && this.stage.camera?.press(key, shiftKey && way)) this.held = null;
    else if (key === "Enter" && handles.length) this.held = ((this.held ?? -1) + 1) % handles.length;
    else if (key === "Escape") this.held = null;
    else if (way && this.held !== null) this.#drag(this.#handle(this.held).map((at, axis) => at + 12 * way[axis]));
    else if (way?.[0] && steered) this.#steerTo(this.steer + 0.05 * way[0]);
    else if (way?.[0] && pushed) this.session.tell({ do: "push", way: way[0], ...this.viewpoint });
    else return false;
    this.draw();
    return true;
  }
}
