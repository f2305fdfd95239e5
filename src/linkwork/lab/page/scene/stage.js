// Draws a System's scene in a plane, from the rows of a session.

import { axisFor, brief, cleared, colour, distance, extent, roundBelow, stroke, withUnit } from "../dom.js";
import { LAYERS, SYMBOLS, reachOf } from "./symbols.js";

const MOST_NEW = 20;
const WIDTHS = { string: 2, rod: 7 };

export class Stage {
  reach = 80; // How many pixels from a point it can be taken hold of.
  #bounds = null;
  #hangs = new Map(); // For each bearing, so that it does not turn over on the way.

  constructor(canvas, description) {
    Object.assign(this, { canvas, description });
    canvas.locate = (point) => this.toScreen(point); // For tests, which act where things are drawn.
    this.columns = new Map(description.names.map((name, column) => [name, column]));
    this.layered = description.scene.toSorted((a, b) => (LAYERS[a.kind] ?? 0) - (LAYERS[b.kind] ?? 0));
    this.linkage = description.scene.some(({ kind }) => kind in SYMBOLS);
  }

  value(row, part) {
    return typeof part === "string" ? row[this.columns.get(part)] : part;
  }

  point(row, parts) {
    return parts.map((part) => this.value(row, part));
  }

  // From these rows on, the frame only grows. A free pendulum gets room to swing all round.
  frame(foreseen) {
    this.#bounds = null;
    for (const row of foreseen) this.#fit(row);
  }

  // From -1 to 1: across the picture, or else across the reach of a hand that goes where the pointer is.
  steerAt(pixel, row) {
    const { reach } = this.description;
    return reach ? this.toWorld(pixel)[0] / this.value(row, reach) : (2.5 * pixel[0]) / this.canvas.clientWidth - 1.25;
  }

  aim(pen, row, steer) {
    if (steer === null) return;
    const [{ clientWidth: width, clientHeight: height }, { reach }] = [this.canvas, this.description];
    const x = reach ? this.toScreen([steer * this.value(row, reach), 0])[0] : ((steer + 1.25) * width) / 2.5;
    pen.setLineDash([3, 6]);
    stroke(pen, [[x, 0], [x, height]], (pen.fillStyle = colour("c1")), 1);
    pen.setLineDash([]);
    stroke(pen, [[x, height - 20], [x + 10, height - 3], [x - 10, height - 3], [x, height - 20]], pen.fillStyle, 1);
    pen.fill();
  }

  #fit(row) {
    const { scene, swings } = this.description;
    const shapes = scene.filter(({ kind }) => kind !== "track" && kind !== "rail");
    const points = shapes.flatMap((shape) => reachOf(shape.kind, ...this.#corners(row, shape), this.value(row, shape.size)));
    const pivot = scene.find(({ kind }) => kind === "pivot");
    if (pivot && swings) {
      const links = scene.filter(({ kind }) => kind in WIDTHS || kind === "plate");
      const reach = links.reduce((sum, { start, end }) => sum + distance(this.point(row, start), this.point(row, end)), 0);
      const [x, y] = this.point(row, pivot.start);
      points.push([x - reach, y - reach], [x + reach, y + reach]);
    }
    this.#bounds = [0, 1].map((axis) => extent([...points.map((each) => each[axis]), ...(this.#bounds?.[axis] ?? [])]));
  }

  #corners(row, { start, end, via }) {
    return [start, end ?? start, via].map((each) => each && this.point(row, each));
  }

  toScreen([x, y]) {
    return [this.centre[0] + (x - this.middle[0]) * this.scale[0], this.centre[1] - (y - this.middle[1]) * this.scale[1]];
  }

  toWorld([x, y]) {
    return [this.middle[0] + (x - this.centre[0]) / this.scale[0], this.middle[1] - (y - this.centre[1]) / this.scale[1]];
  }

  // Whether a pixel is on a body that can be held anywhere.
  covers() {
    return false;
  }

  draw({ rows, twins, trail, held, steer }) {
    const [row, { pen, width, height }, { scene, scaled }] = [rows.at(-1), cleared(this.canvas), this.description];
    const unseen = scaled ? 1 : this.#bounds ? MOST_NEW : rows.length;
    if (held === null || !this.#bounds) for (const each of rows.slice(-unseen)) this.#fit(each);
    const bounds = scaled ? this.#bounds : this.#bounds.map((each) => axisFor(each));
    const spans = bounds.map(([low, high]) => high - low);
    const margin = Math.min(width, height) * (this.linkage || !scaled ? 0.25 : 0.12); // Room to drag it, and for bearings or axes.
    const scale = [width, height].map((room, axis) => (room - margin) / (spans[axis] || Math.max(...spans) || 1));
    this.scale = scaled ? scale.fill(Math.min(...scale)) : scale;
    [this.centre, this.middle] = [[width / 2, height / 2], bounds.map(([low, high]) => (low + high) / 2)];
    this.tints = Object.fromEntries(["paper", "ink", "soft", "faint", "c0", "c1", "c2", "c3"].map((name) => [name, colour(name)]));
    Object.assign(pen, { fillStyle: this.tints.soft, font: "12px system-ui", textAlign: "left" });
    if (scaled) this.#scaleBar(pen, width);
    else this.#axes(pen, width, height, bounds);
    for (const shape of scene.filter(({ kind }) => kind === "trace" && trail)) {
      const points = rows.slice(-trail).map((each) => this.toScreen(this.point(each, shape.start)));
      stroke(pen, points, this.tints.c1, 1);
    }
    pen.globalAlpha = 0.2;
    const moving = scene.filter(({ kind }) => !["wall", "rail", "bearing"].includes(kind));
    for (const twin of twins) for (const shape of moving) this.#shape(pen, twin, shape, this.tints.c2);
    pen.globalAlpha = 1;
    for (const shape of this.layered) this.#shape(pen, row, shape);
    this.ring(pen, row, held);
    this.aim(pen, row, steer);
  }

  #isHigh(row, { start }) {
    return this.point(row, start)[1] > this.middle[1] + 0.1 * Math.max(...this.#bounds.map(([low, high]) => high - low));
  }

  handle(row, number) {
    return this.toScreen(this.point(row, this.description.handles[number]));
  }

  ring(pen, row, held) {
    if (held === null) return;
    pen.beginPath();
    pen.arc(...this.handle(row, held), 18, 0, 2 * Math.PI);
    Object.assign(pen, { strokeStyle: colour("c1"), lineWidth: 2 });
    pen.stroke();
  }

  #scaleBar(pen, width) {
    const length = roundBelow(Math.min(110, width / 3) / this.scale[0]);
    const [right, y] = [10 + length * this.scale[0], 22];
    stroke(pen, [[10, y - 4], [10, y], [right, y], [right, y - 4]], this.tints.soft, 1);
    pen.fillText((this.canvas.dataset.scale = `${brief(length)} m`), 14, y - 5);
  }

  #axes(pen, width, height, bounds) {
    const { scene, units } = this.description;
    const [across, up] = scene[0].start.map((name) => withUnit(name, units[name]));
    bounds.forEach(([low, high], axis) => {
      const step = roundBelow((high - low) / 2.5);
      for (let n = Math.ceil(low / step), last = Math.min(n + 9, high / step); n <= last; n++) {
        const at = this.toScreen([n * step, n * step])[axis];
        stroke(pen, axis ? [[0, at], [width, at]] : [[at, 0], [at, height]], this.tints.faint, 1);
        pen.fillText(brief(n * step, 6), ...(axis ? [4, at - 3] : [at + 3, height - 20]));
      }
    });
    pen.fillText(`↑ ${up}`, 4, 14);
    pen.textAlign = "right";
    pen.fillText(`${across} →`, width - 8, height - 5);
  }

  #shape(pen, row, shape, tint = null) {
    const [from, to, via] = this.#corners(row, shape).map((each) => each && this.toScreen(each));
    const [{ kind }, length, amount] = [shape, distance(from, to), Math.abs(this.value(row, shape.size))];
    if (!Number.isFinite(length)) return;
    const [wide, radius] = [Math.max(1.5, amount * this.scale[0]), Math.min(18, 5 + 6 * Math.cbrt(amount))];
    const fixed = { wall: "soft", pivot: "soft", track: "faint", arrow: "soft", oval: "c1", marker: this.linkage ? "c1" : "c0" }[kind];
    pen.fillStyle = tint ?? shape.colour ?? this.tints[fixed ?? "c0"];
    if (kind in WIDTHS) return stroke(pen, [from, to], pen.fillStyle, WIDTHS[kind]);
    const towards = via && kind !== "web" && kind !== "rope" ? via : to;
    const angle = Math.atan2(towards[1] - from[1], towards[0] - from[0]);
    pen.save();
    pen.translate(...from);
    pen.rotate(angle);
    if (kind in SYMBOLS && amount) {
      const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
      const local = ([x, y]) => [(x - from[0]) * cos + (y - from[1]) * sin, (y - from[1]) * cos - (x - from[0]) * sin];
      const paint = (points, name, width = 1.5, shade = 0) => painted(pen, points, tint ?? this.tints[name], width, tint ? 0 : shade);
      if (kind === "bearing" && !this.#hangs.has(shape)) this.#hangs.set(shape, this.#isHigh(row, shape));
      SYMBOLS[kind](paint, { length: local(to)[0], via: via && local(via), radius: wide, hangs: this.#hangs.get(shape) });
    }
    pen.beginPath();
    if (kind === "bob" || kind === "marker") pen.arc(0, 0, kind === "bob" ? radius : 5, 0, 2 * Math.PI);
    if (kind === "block") pen.rect(-2 * radius, -radius, 4 * radius, 2 * radius);
    if (kind === "plate" || kind === "wall") pen.rect(0, -wide / 2, length, wide);
    if (kind === "track") pen.rect(-1e4, -1, 2e4, 2);
    if (kind === "oval") pen.ellipse(length / 2, 0, length / 2, wide / 2, 0, 0, 2 * Math.PI);
    if (kind === "pivot") for (const corner of [[0, 0], [8, -12], [-8, -12]]) pen.lineTo(...corner);
    if (kind === "arrow") for (const [along, out] of ARROW) pen.lineTo(along * length, out * wide);
    pen.fill();
    pen.restore();
  }
}

function painted(pen, points, tint, width, shade) {
  stroke(pen, points, tint, width);
  const before = pen.globalAlpha;
  Object.assign(pen, { fillStyle: tint, globalAlpha: before * shade });
  if (shade) pen.fill();
  pen.globalAlpha = before;
}

const ARROW = [[0, -0.12], [0.6, -0.12], [0.6, -0.5], [1, 0], [0.6, 0.5], [0.6, 0.12], [0, 0.12]];
