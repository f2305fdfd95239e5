// Vectors in space, as arrays of three.

export const [X, Y, Z] = [[1, 0, 0], [0, 1, 0], [0, 0, 1]];

export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
export const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
export const times = (a, factor) => [a[0] * factor, a[1] * factor, a[2] * factor];
export const plus = (a, b, factor = 1) => [a[0] + b[0] * factor, a[1] + b[1] * factor, a[2] + b[2] * factor];
export const minus = (a, b) => plus(a, b, -1);
export const length = (a) => Math.sqrt(dot(a, a));
export const direction = (a, otherwise = X) => (length(a) > 1e-12 ? times(a, 1 / length(a)) : otherwise);

// Two directions across a vector.
export function squareTo(along) {
  const way = direction(along);
  const first = direction(cross(Y, way));
  return [first, cross(way, first)];
}
