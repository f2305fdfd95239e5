// What pointers and keys do to the scene: drag a point, steer, push, or move the camera.

import { $, ARROWS, clamp, distance } from "./dom.js";

const SLOP = 4; // The pixels that a press may wander and still be a click.
const pixelOf = (event) => [event.offsetX, event.offsetY];

export class Hands {
  held = null;
  steer = 0;
  waiting = false; // For a person who is to steer.
  #player;
  #grip = null;

  constructor(player) {
    const canvas = $("stage");
    this.#player = player;
    canvas.onpointerdown = (event) => this.#down(event);
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = canvas.onpointercancel = canvas.onblur = (event) => this.#up(event);
    canvas.onwheel = (event) => this.#wheel(event);
    for (const button of $("stage-zoom").children) button.onclick = () => this.press({ key: button.value, target: canvas });
  }

  centre() {
    [this.steer, this.waiting] = [0, Boolean(this.#player.description.steered)];
    this.#letGo();
  }

  #letGo() {
    this.held = this.#grip = null;
  }

  #handle(number) {
    return this.#player.stage.handle(this.#player.rows.at(-1), number);
  }

  // The point that a press at this pixel would take, or null.
  #handleAt(pixel) {
    const { description, stage } = this.#player;
    const away = (description.steered ? [] : (description.handles ?? [])).map((_, n) => distance(this.#handle(n), pixel));
    const nearest = Math.min(...away);
    return away.length && (nearest <= stage.reach || stage.covers(pixel)) ? away.indexOf(nearest) : null;
  }

  #drag(pixel) {
    const [x, y] = this.#player.stage.toWorld(pixel);
    this.#player.order({ do: "drag", handle: this.held, x, y, ...this.#player.viewpoint });
  }

  // In space a body keeps its place under the pointer, and a press that takes no body is for the camera.
  #down(event) {
    const [{ stage, rows, description }, from] = [this.#player, pixelOf(event)];
    if (!rows.length) return;
    const handle = event.isPrimary ? this.#handleAt(from) : null;
    event.target.setPointerCapture(event.pointerId);
    [this.held, this.#grip] = [handle, null];
    if (handle !== null) this.#grip = { from, offset: this.#handle(handle).map((at, axis) => (stage.camera ? at - from[axis] : 0)) };
    else if (description.steered) this.#steerTo(stage.steerAt(from, rows.at(-1)));
    else stage.camera?.touch(event.pointerId, from);
  }

  #move(event) {
    const [{ stage, rows, description }, pixel, grip] = [this.#player, pixelOf(event), this.#grip];
    if (!rows.length) return;
    event.target.style.cursor = grip || this.#handleAt(pixel) !== null ? "pointer" : stage.camera ? "grab" : "";
    if (stage.camera?.move(event.pointerId, pixel)) return this.#player.draw(true);
    if (grip && (grip.moved ||= distance(pixel, grip.from) > SLOP)) this.#drag(pixel.map((at, axis) => at + grip.offset[axis]));
    const steer = description.steered && stage.steerAt(pixel, rows.at(-1));
    if (description.steered && (!this.waiting || Math.abs(steer) < 0.05)) this.#steerTo(steer);
  }

  #up(event) {
    this.#letGo();
    this.#player.stage.camera?.release(event.pointerId);
    this.#player.draw();
  }

  #wheel(event) {
    const { camera } = this.#player.stage;
    if (!camera) return;
    event.preventDefault();
    camera.magnify(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), pixelOf(event));
    this.#player.draw(true);
  }

  #steerTo(place) {
    [this.steer, this.waiting] = [clamp(place, -1, 1), false];
  }

  // Returns whether the key meant anything. Enter and Home have other uses, unless the focus is on the scene.
  press({ key, shiftKey, target }) {
    const [{ description, stage, rows }, way] = [this.#player, ARROWS[key]];
    const { handles = [], steered, pushed } = description;
    const unclaimed = target === $("stage") || target === document.body;
    if (!rows.length || (!unclaimed && (key === "Enter" || key === "Home"))) return false;
    if (stage.camera?.press(key, shiftKey && way)) this.#letGo();
    else if (key === "Enter" && handles.length && !steered) this.held = ((this.held ?? -1) + 1) % handles.length;
    else if (key === "Escape") this.#letGo();
    else if (way && this.held !== null) this.#drag(this.#handle(this.held).map((at, axis) => at + 12 * way[axis]));
    else if (way?.[0] && steered) this.#steerTo(this.steer + 0.05 * way[0]);
    else if (way?.[0] && pushed) this.#player.push(way[0]);
    else return false;
    this.#player.draw();
    return true;
  }
}
