// Draws a scene in space: its floors, shadows, trails and solids.

import { cleared, colour, extent, stroke } from "../dom.js";
import { say } from "../words.js";
import { Camera } from "./camera.js";
import { Sheet, seen } from "./raster.js";
import { Room } from "./room.js";
import { Stage } from "./stage.js";
import { dot } from "./vectors.js";

const MARGIN = 0.12;
const [BLACK, GREEN] = [[0, 0, 0], [0, 0.62, 0.45]];

export class SpatialStage extends Stage {
  reach = 20;
  #outline = null;
  #view = null;
  #solids = new Sheet(2);
  #ghosts = new Sheet(1);

  constructor(canvas, description, camera = new Camera(canvas, description.viewpoint)) {
    super(canvas, description);
    this.camera = camera;
    this.frame([]);
  }

  frame(foreseen) {
    this.room = new Room(this, foreseen);
  }

  toScreen(point) {
    return seen(this.#view, point).slice(0, 2);
  }

  covers(pixel) {
    return this.#solids.depthAt(pixel) > -Infinity;
  }

  // The scale is one at which the room fits from every side, so that it does not change as the room goes round.
  #aim(width, height) {
    const { axes, zoom, shift, elevation } = this.camera;
    const middle = [0, 1, 2].map((axis) => extent(this.#outline.map((each) => each[axis]))).map(([low, high]) => (low + high) / 2);
    const out = this.#outline.map(([x, y]) => Math.hypot(x - middle[0], y - middle[1]));
    const ups = this.#outline.flatMap(([, , z], n) => [-1, 1].map((side) => (z - middle[2]) * Math.cos(elevation) + side * out[n] * Math.sin(elevation)));
    const [low, high] = extent(ups);
    const scale = zoom * (1 - MARGIN) * Math.min(width / (2 * Math.max(...out)), height / (high - low));
    this.scale = [scale, scale];
    this.centre = [width / 2 + shift[0], height / 2 + shift[1]];
    this.middle = [dot(axes[0], middle), dot(axes[1], middle) + (low + high) / 2];
    const offsets = [this.centre[0] - scale * this.middle[0], this.centre[1] + scale * this.middle[1], -scale * dot(axes[2], middle)];
    this.#view = [scale, -scale, scale].map((factor, n) => [...axes[n].map((each) => factor * each), offsets[n]]);
  }

  draw({ rows, twins, trail, held, steer }) {
    const [{ pen, width, height }, space] = [cleared(this.canvas), this.room.shown(rows.at(-1), twins)];
    if (held === null || !this.#outline) this.#outline = space.outline;
    this.#aim(width, height);
    for (const floor of space.floors) {
      this.#floor(pen, floor);
      this.#ghosts.fill(space.solids, this.#fromAbove(floor), [width, height], BLACK).paste(pen, { globalAlpha: 0.3, filter: "blur(2px)" });
    }
    const traces = this.description.scene.filter(({ kind }) => kind === "trace" && trail);
    const trails = traces.map(({ start }) => rows.slice(-trail).map((row) => seen(this.#view, this.point(row, start))));
    for (const points of trails) stroke(pen, points, colour("c1"), 1);
    if (space.twins.length) this.#ghosts.fill(space.twins, this.#view, [width, height], GREEN).paste(pen, { globalAlpha: 0.25 });
    this.#solids.fill(space.solids, this.#view, [width, height]).paste(pen);
    for (const points of trails) this.#inFront(pen, points);
    this.ring(pen, rows.at(-1), held);
    this.aim(pen, rows.at(-1), steer);
    this.#key(pen, height, space.floors[0].spacing);
  }

  #floor(pen, { rim, grid }) {
    const line = (points) => stroke(pen, points.map((point) => this.toScreen(point)), colour("faint"), 1);
    line(rim);
    pen.fillStyle = colour("floor");
    pen.fill();
    grid.forEach(line);
  }

  // The view that takes a point to the pixel of the floor straight below it.
  #fromAbove({ rim, normal }) {
    const flattened = this.#view.slice(0, 2).map((row) => {
      const rise = dot(row, normal);
      return [...normal.map((each, axis) => row[axis] - rise * each), row[3] + rise * dot(rim[0], normal)];
    });
    return [...flattened, [...normal.map((each) => each * this.scale[0]), 0]];
  }

  // The stretches of a trail that pass in front of a solid, which has just been painted over them.
  #inFront(pen, points) {
    const behind = points.map((point) => this.#solids.depthAt(point));
    pen.beginPath();
    for (let n = 1; n < points.length; n++) {
      const shows = points[n][2] > behind[n] && points[n - 1][2] > behind[n - 1];
      if (!shows || Math.max(behind[n], behind[n - 1]) === -Infinity) continue;
      pen.moveTo(...points[n - 1]);
      pen.lineTo(...points[n]);
    }
    Object.assign(pen, { strokeStyle: colour("c1"), lineWidth: 1 });
    pen.stroke();
  }

  // The directions and the scale.
  #key(pen, height, spacing) {
    const [[right, up], origin] = [this.camera.axes, [38, height - 38]];
    Object.assign(pen, { fillStyle: colour("soft"), font: "12px system-ui", textAlign: "center", textBaseline: "middle" });
    [..."xyz"].forEach((name, axis) => {
      const [size, at] = [Math.hypot(right[axis], up[axis]), (out) => [origin[0] + out * right[axis], origin[1] - out * up[axis]]];
      if (size < 0.1) return;
      stroke(pen, [origin, at(22)], colour("soft"), 1);
      pen.fillText(name, ...at(22 + 8 / size));
    });
    Object.assign(pen, { textAlign: "left", textBaseline: "alphabetic" });
    pen.fillText(say("grid {size} m", { size: Number(spacing.toPrecision(1)) }), 76, height - 10);
  }
}
