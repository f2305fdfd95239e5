// The solids that stand for each kind of shape. They are those of `draw/scene/space/kinds.py`, and a test holds them to it.

import { X, Y, Z, cross, direction, dot, length, minus, plus, squareTo, times } from "./vectors.js";

const [BALL, DRUM, CUBE] = [0, 1, 2];
const MARK = [0.95, 0.95, 0.95];
export const MASSES = ["bob", "block"];

const solid = (form, centre, axes, colour) => [form, ...centre, ...axes[0], ...axes[1], ...axes[2], ...colour];
const ball = (centre, radius, colour) => solid(BALL, centre, [X, Y, Z].map((axis) => times(axis, radius)), colour);
const shares = (count) => Array.from({ length: count }, (_, n) => n / (count - 1));

function spanning(form, start, end, radius, colour) {
  const half = times(minus(end, start), 0.5);
  return solid(form, plus(start, half), [...squareTo(half).map((way) => times(way, radius)), half], colour);
}

const wire = (path, radiusOf, colour) => path.slice(1).map((to, n) => spanning(DRUM, path[n], to, radiusOf(n), colour));

// Of a placed shape: { start, end, via, size, colour, unit, heaviest, corners }.
const along = (at) => minus(at.end, at.start);
const partWay = (at, share) => plus(at.start, along(at), share);
const bulk = (at) => 3.6 * at.unit * Math.cbrt(Math.max(at.size / at.heaviest, 0.05));
const rod = (at, radius, first = 0, last = 1) => spanning(DRUM, partWay(at, first), partWay(at, last), radius, at.colour);
const knob = (at, radius) => ball(at.start, radius, at.colour);

function cylinder(at) {
  const [way, middle] = [direction(along(at)), partWay(at, 0.5)];
  const side = times(direction(cross(way, minus(at.via, middle)), [0, 0, 0]), at.size);
  const spoke = times(cross(side, way), 0.505);
  return [rod(at, at.size), solid(CUBE, plus(middle, spoke), [spoke, times(side, 0.07), plus(times(along(at), 0.5), way, 0.01 * length(side))], MARK)];
}

function box(at) {
  const [first, second] = [along(at), minus(at.via, at.start)];
  return [solid(CUBE, at.start, [first, second, times(direction(cross(direction(first), direction(second))), at.size / 2)], at.colour)];
}

function bearing(at) {
  const [low, high] = at.corners;
  const hangs = at.start[2] > (low[2] + high[2]) / 2 + 0.1 * Math.max(...minus(high, low));
  const [neck, sole] = [4.2, 5].map((out) => plus(at.start, Z, out * (hangs ? at.unit : -at.unit)));
  return [knob(at, 1.7 * at.unit), spanning(DRUM, at.start, neck, 0.9 * at.unit, at.colour), spanning(DRUM, neck, sole, 4.5 * at.unit, at.colour)];
}

function rail(at) {
  const [way, [low, high]] = [direction(along(at)), at.corners];
  const nearest = plus(at.start, way, dot(minus(times(plus(low, high), 0.5), at.start), way));
  const half = dot(way.map(Math.abs), minus(high, low)) / 2 + 4 * at.unit;
  return [spanning(DRUM, plus(nearest, way, -half), plus(nearest, way, half), 0.4 * at.unit, at.colour)];
}

function spring(at) {
  const [first, second] = squareTo(along(at)).map((way) => times(way, 1.8 * at.unit));
  const coil = shares(81).map((u) => plus(plus(partWay(at, 0.1 + 0.8 * u), first, Math.cos(16 * Math.PI * u)), second, Math.sin(16 * Math.PI * u)));
  return wire([at.start, partWay(at, 0.1), ...coil, partWay(at, 0.9), at.end], () => 0.3 * at.unit, at.colour);
}

function plate(at) {
  const [across, through] = squareTo(along(at));
  return [solid(CUBE, partWay(at, 0.5), [times(along(at), 0.5), times(across, at.size / 2), times(through, at.unit)], at.colour)];
}

function block(at, half) {
  const way = direction(minus(at.via, at.start));
  return [solid(CUBE, at.start, [times(way, 1.8), ...squareTo(way)].map((axis) => times(axis, half)), at.colour)];
}

const disc = (at, size = length(along(at))) => cylinder({ ...at, start: plus(at.start, Y, -at.unit), end: plus(at.start, Y, at.unit), via: at.end, size });

export const KINDS = {
  sphere: (at) => [knob(at, at.size)],
  cylinder,
  box,
  oval: (at) => [spanning(BALL, at.start, at.end, at.size / 2, at.colour)],
  string: (at) => [rod(at, 0.35 * at.unit)],
  rod: (at) => [rod(at, at.unit), knob(at, at.unit), ball(at.end, at.unit, at.colour)],
  bob: (at) => [knob(at, bulk(at))],
  pin: (at) => [knob(at, 1.6 * at.unit)],
  marker: (at) => [knob(at, 1.4 * at.unit)],
  bearing,
  rail,
  spring,
  damper: (at) => [rod(at, 0.35 * at.unit), rod(at, 1.5 * at.unit, 0.35, 0.65)],
  rope: (at) => wire(shares(17).map((u) => plus(partWay(at, u), minus(at.via, partWay(at, 0.5)), 4 * u * (1 - u))), () => 0.35 * at.unit, at.colour),
  muscle: (at) => [rod(at, 0.3 * at.unit), spanning(BALL, partWay(at, 0.1), partWay(at, 0.9), Math.min(2 * at.unit, 0.1 * length(along(at))), at.colour)],
  arrow: (at) => [rod(at, 0.14 * at.size, 0, 0.6), ...wire(shares(17).map((u) => partWay(at, 0.6 + 0.4 * u)), (n) => (at.size / 2) * (1 - n / 16), at.colour)],
  pivot: bearing,
  track: rail,
  plate,
  wall: plate,
  block: (at) => block(at, bulk(at)),
  collar: (at) => block(at, 1.6 * at.unit),
  slot: (at) => [rod(at, 0.6 * at.unit)],
  web: (at) => wire([at.start, at.end, at.via, at.start], () => 0.7 * at.unit, at.colour),
  disc,
  wheel: disc,
  pulley: (at) => disc(at, at.size),
};
