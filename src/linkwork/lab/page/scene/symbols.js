// A textbook's symbols for the parts of a linkage. Each is in pixels, from its start at the origin along x.

const range = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const onCircle = (radius, turns, x = 0) => [x + radius * Math.cos(2 * Math.PI * turns), radius * Math.sin(2 * Math.PI * turns)];
const circle = (radius, x = 0) => range(61, (n) => onCircle(radius, n / 60, x));
const box = (left, right, half) => [[left, -half], [right, -half], [right, half], [left, half], [left, -half]];
const ORIGIN = [0, 0];

function pin(paint) {
  paint(circle(4.5), "paper", 1, 1);
  paint(circle(4.5), "ink");
}

// `paint` takes a line, the name of its colour, its width, and how strongly it is filled.
export const SYMBOLS = {
  pin,
  bearing(paint, { hangs }) {
    const way = hangs ? -1 : 1;
    paint([ORIGIN, [10, 18 * way], [-10, 18 * way], ORIGIN], "soft", 1.5, 0.25);
    paint(range(6, (n) => 6.4 * n - 16).flatMap((x) => [[x, 18 * way], [x - 5, 24 * way], [x, 18 * way]]), "soft", 1);
    pin(paint);
  },
  rail: (paint) => paint([[-1e4, 0], [1e4, 0]], "faint", 2),
  slot: (paint, { length }) => paint(box(Math.min(0, length) - 22, Math.max(0, length) + 22, 7), "c0", 1, 0.15),
  collar(paint) {
    paint(box(-17, 17, 11), "faint", 1, 1);
    paint(box(-17, 17, 11), "ink", 1);
  },
  web: (paint, { length, via }) => paint([ORIGIN, [length, 0], via, ORIGIN], "c0", 3, 0.3),
  disc(paint, { length }) {
    paint(circle(length), "c0", 2, 0.22);
    paint([ORIGIN, [0.8 * length, 0]], "c0", 2);
    paint(circle(0.09 * length, 0.8 * length), "c0", 1, 1);
  },
  wheel(paint, { length }) {
    for (let n = 0; n < 6; n++) paint([ORIGIN, onCircle(length, n / 6)], "c0", n ? 1 : 3);
    paint(circle(length), "ink", 3);
  },
  pulley(paint, { radius }) {
    paint(circle(radius), "ink", 2, 0.08);
    pin(paint);
  },
  spring(paint, { length }) {
    const coil = range(12, (n) => [length * (0.12 + (0.76 * (n + 0.5)) / 12), n % 2 ? 9 : -9]);
    paint([ORIGIN, [0.12 * length, 0], ...coil, [0.88 * length, 0], [length, 0]], "ink");
  },
  damper(paint, { length }) {
    const cylinder = [ORIGIN, [0.35, 0], [0.35, 9], [0.65, 9], [0.35, 9], [0.35, -9], [0.65, -9]];
    for (const part of [cylinder, [[1, 0], [0.5, 0], [0.5, 6], [0.5, -6]]]) paint(part.map(([x, y]) => [x * length, y]), "ink");
  },
  rope(paint, { length, via }) {
    const sag = via?.[1] ?? 0;
    paint(range(25, (n) => n / 24).map((u) => [u * length, 4 * u * (1 - u) * sag]), "ink", 2);
  },
  muscle(paint, { length }) {
    const belly = (u) => Math.min(10, 0.1 * length) * Math.sin(Math.PI * Math.min(1, Math.max(0, 1.25 * u - 0.125))) ** 1.5;
    const side = range(25, (n) => [(n / 24) * length, belly(n / 24)]);
    paint([...side, ...side.toReversed().map(([x, y]) => [x, -y])], "c3", 2, 0.6);
  },
};

// The links are at zero.
export const LAYERS = { rail: -3, disc: -2, wheel: -2, web: -2, slot: -2, rope: -1, spring: -1, damper: -1, muscle: -1, collar: 1, pulley: 2, bearing: 2, pin: 2, marker: 3 };

// The points that a picture must hold, in metres.
export function reachOf(kind, start, end, via, size) {
  if (kind === "web" || (kind === "rope" && via)) return [start, end, via];
  if (!["disc", "wheel", "pulley"].includes(kind)) return [start, end];
  const radius = kind === "pulley" ? size : Math.hypot(end[0] - start[0], end[1] - start[1]);
  return [-radius, radius].map((out) => start.map((at) => at + out));
}
