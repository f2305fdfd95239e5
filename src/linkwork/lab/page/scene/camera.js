// From where a scene in space is seen, and the gestures that turn it and zoom.

import { between, clamp, distance } from "../dom.js";

const TURN = 0.008; // Radians for each pixel.
const [LEAST_ZOOM, MOST_ZOOM] = [0.4, 12];
const ZOOMS = { "+": 1.25, "=": 1.25, "-": 0.8 };

// To the right in the picture, up in it, and out of it: as `Viewpoint.axes` has them.
export function axesOf({ azimuth, elevation }) {
  const [[cos, sin], [level, rise]] = [azimuth, elevation].map((angle) => [Math.cos(angle), Math.sin(angle)]);
  return [[-sin, cos, 0], [-cos * rise, -sin * rise, level], [cos * level, sin * level, rise]];
}

export class Camera {
  #canvas;
  #home;
  #pointers = new Map();

  constructor(canvas, viewpoint) {
    [this.#canvas, this.#home] = [canvas, viewpoint];
    this.#goHome();
  }

  #goHome() {
    Object.assign(this, this.#home, { zoom: 1, shift: [0, 0] });
  }

  get axes() {
    return axesOf(this);
  }

  // The near side of the scene follows the pointer.
  turn([right, down]) {
    this.azimuth = (this.azimuth - TURN * right) % (2 * Math.PI);
    this.elevation = clamp(this.elevation + TURN * down, -Math.PI / 2, Math.PI / 2);
  }

  // What was at the pixel `from` comes to `to`. The middle of the canvas is the default for both.
  magnify(factor, from = null, to = from) {
    const [before, half] = [this.zoom, [this.#canvas.clientWidth / 2, this.#canvas.clientHeight / 2]];
    this.zoom = clamp(before * factor, LEAST_ZOOM, MOST_ZOOM);
    this.shift = half.map((middle, axis) => {
      const moved = (to ?? half)[axis] - middle + ((this.shift[axis] + middle - (from ?? half)[axis]) * this.zoom) / before;
      const most = middle * Math.max(0, this.zoom - 1);
      return clamp(moved, -most, most);
    });
  }

  // One pointer turns it, and two pinch.
  touch(id, pixel) {
    this.#pointers.set(id, pixel);
  }

  release(id) {
    this.#pointers.delete(id);
  }

  // This and `press` return whether they meant anything to it.
  move(id, pixel) {
    const before = this.#pointers.get(id);
    if (!before) return false;
    const other = [...this.#pointers].find(([key]) => key !== id)?.[1];
    if (!other) this.turn(pixel.map((at, axis) => at - before[axis]));
    else this.magnify((distance(pixel, other) + 1) / (distance(before, other) + 1), between(before, other), between(pixel, other));
    this.touch(id, pixel);
    return true;
  }

  press(key, way) {
    if (way) this.turn(way.map((each) => 12 * each));
    else if (key in ZOOMS) this.magnify(ZOOMS[key]);
    else if (key === "Home") this.#goHome();
    else return false;
    return true;
  }
}
