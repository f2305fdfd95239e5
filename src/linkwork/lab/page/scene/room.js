// The space that a scene moves in, which grows to hold each pose: its solids, its floors, and the points to keep in view.

import { extent, roundBelow } from "../dom.js";
import { KINDS, MASSES } from "./solids.js";
import { X, Y, Z, cross, direction, dot, length, minus, plus, times } from "./vectors.js";

// As shares of the room: a rod's radius; the gap above a floor that is only for show; a floor's border and least radius;
// and how near a twin is hidden by the mechanism.
const [ROD, GAP, BORDER, LEAST, APART] = [0.009, 0.045, 0.06, 0.3, 0.002];
const [MOST_FOR_TWINS, MOST_SURVEYED] = [500, 3000];
const LINKS = ["string", "rod", "plate"];
const BARE = { unit: 0, heaviest: 1, corners: [[NaN, NaN, NaN], [NaN, NaN, NaN]] };
// Spread evenly over all directions.
const WAYS = Array.from({ length: 80 }, (_, n) => {
  const [z, turn] = [(2 * n) / 79 - 1, n * Math.PI * (3 - Math.sqrt(5))];
  return [Math.cos(turn) * Math.sqrt(1 - z * z), Math.sin(turn) * Math.sqrt(1 - z * z), z];
}).concat([X, Y, times(X, -1), times(Y, -1)]);

const rgb = (text) => [1, 3, 5].map((first) => parseInt(text.slice(first, first + 2), 16) / 255);
const isSound = (numbers) => numbers.every((each) => Math.abs(each) < 1e100);

export class Room {
  #stage;
  #shapes;
  #furthest = WAYS.map(() => ({ reach: -Infinity, point: null }));

  constructor(stage, foreseen) {
    const { scene } = stage.description;
    this.#stage = stage;
    this.#shapes = scene.map((shape) => ({ ...shape, colour: rgb(shape.colour ?? (shape.kind === "marker" ? "#D55E00" : "#0072B2")) }));
    const stride = Math.ceil((foreseen.length * scene.length) / MOST_SURVEYED);
    foreseen.forEach((row, n) => n % stride || this.#grow(row));
  }

  #solids(row, proportions) {
    return this.#shapes.flatMap(({ kind, colour, ...parts }) => {
      const size = Math.abs(this.#stage.value(row, parts.size));
      if (!(kind in KINDS) || !(size || MASSES.includes(kind))) return [];
      const [start, end, via] = [parts.start, parts.end ?? parts.start, parts.via].map((each) => each && this.#stage.point(row, each));
      return KINDS[kind]({ start, end, via: via ?? times(plus(start, end), 0.5), size, colour, ...proportions }).filter(isSound);
    });
  }

  #points(row, kind, keys) {
    return this.#shapes.filter((shape) => shape.kind === kind).map((shape) => keys.map((key) => this.#stage.point(row, shape[key])));
  }

  #grow(row) {
    const ends = (solid) => [4, 7, 10].flatMap((first) => [-1, 1].map((way) => plus(solid.slice(1, 4), solid.slice(first, first + 3), way)));
    for (const point of [...this.#solids(row, BARE).flatMap(ends), ...this.#points(row, "trace", ["start"]).flat().filter(isSound)]) {
      for (let n = 0; n < WAYS.length; n++) {
        const reach = dot(WAYS[n], point);
        if (reach > this.#furthest[n].reach) this.#furthest[n] = { reach, point };
      }
    }
  }

  #hull() {
    const points = this.#furthest.map(({ point }) => point ?? [0, 0, 0]);
    const isDot = points.every((point) => length(minus(point, points[0])) <= 1e-9 * length(points[0]));
    return isDot ? [-0.5, 0.5].map((way) => plus(points[0], Z, way * Math.max(1, 1e-6 * length(points[0])))) : points;
  }

  shown(row, twins) {
    this.#grow(row);
    const points = this.#hull();
    const corners = [0, 1].map((end) => [0, 1, 2].map((axis) => extent(points.map((point) => point[axis]))[end]));
    const size = Math.max(...minus(corners[1], corners[0]));
    const links = this.#shapes.filter(({ kind }) => LINKS.includes(kind)).length;
    const masses = this.#shapes.filter(({ kind }) => MASSES.includes(kind)).map((shape) => this.#stage.value(row, shape.size));
    const proportions = { unit: ROD * size * Math.min(1, 2 / Math.max(links, 1) ** 0.3), heaviest: Math.max(0, ...masses) || 1, corners };
    const solids = this.#solids(row, proportions);
    const tips = (each) => this.#shapes.flatMap(({ start, end }) => this.#stage.point(each, end ?? start));
    const [own, below] = [tips(row), times(Z, corners[0][2] - GAP * size)];
    const parted = twins.filter((twin) => tips(twin).some((at, n) => Math.abs(at - own[n]) > APART * size));
    const planes = this.#points(row, "floor", ["start", "end", "via"]).filter((plane) => plane.every(isSound));
    const floors = (planes.length ? planes : [[below, plus(below, X), plus(below, Y)]]).map((plane) => floor(plane, points, size));
    const ghosts = parted.slice(0, MOST_FOR_TWINS / Math.max(solids.length, 1)).flatMap((twin) => this.#solids(twin, proportions));
    return { solids, twins: ghosts, floors, outline: [...points, ...floors.flatMap(({ rim }) => rim)] };
  }
}

// A disc under the points, with a grid that passes through the plane's origin.
function floor([origin, second, third], points, size) {
  const first = direction(minus(second, origin));
  const normal = direction(cross(first, direction(minus(third, origin))), Z);
  const axes = [first, cross(normal, first)];
  const under = points.map((point) => [...axes, normal].map((axis) => dot(minus(point, origin), axis)));
  const centre = [0, 1].map((axis) => extent(under.map((each) => each[axis]))).map(([low, high]) => (low + high) / 2);
  const room = Math.max(size, ...under.map(([, , height]) => Math.abs(height)));
  const radius = Math.max(LEAST * room, ...under.map(([u, v]) => Math.hypot(u - centre[0], v - centre[1]) + BORDER * room));
  const [spacing, placed] = [roundBelow(radius / 3), ([u, v]) => plus(plus(origin, axes[0], centre[0] + u), axes[1], centre[1] + v)];
  const grid = [0, 1].flatMap((axis) =>
    Array.from({ length: 19 }, (_, n) => (n - 9 - ((centre[axis] / spacing) % 1)) * spacing)
      .filter((offset) => Math.abs(offset) < radius)
      .map((offset) => [-1, 1].map((way) => way * Math.sqrt(radius ** 2 - offset ** 2)).map((half) => placed(axis ? [half, offset] : [offset, half]))),
  );
  const rim = Array.from({ length: 97 }, (_, n) => placed([radius * Math.cos((n * Math.PI) / 48), radius * Math.sin((n * Math.PI) / 48)]));
  return { rim, grid, normal, spacing };
}
