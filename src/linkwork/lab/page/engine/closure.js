// Closes a mechanism's constraints, as `solve/assembly/closure.py` does and from the same compiled gaps and Jacobian.

const [ROUNDS, STRIDES] = [80, 24];
const [CLOSED, MET, SLACK] = [1e-14, 1e-9, 1e-6]; // As shares of a gap's size.

export const norm = (vector) => Math.hypot(...vector);
export const inner = (a, b) => a.reduce((sum, each, n) => sum + each * b[n], 0);

// Of a matrix that is symmetric and positive definite. Both are overwritten.
function solved(matrix, right) {
  matrix.forEach((pivotRow, k) => {
    matrix.forEach((row, i) => {
      const factor = i === k ? 0 : row[k] / pivotRow[k];
      for (let j = k; factor && j < row.length; j++) row[j] -= factor * pivotRow[j];
      right[i] -= factor * right[k];
    });
  });
  return right.map((each, n) => each / matrix[n][n]);
}

// The gaps, and then the outputs that a start may be given by.
function evaluated(member) {
  const [{ ties, outputs }, size] = [member.loop.closure, member.loop.start.length];
  const [found, rows] = [member.loop.kernels.closure.evaluate(member.arguments()), ties.length + outputs.length];
  const first = rows + ties.length;
  return { values: found.subarray(0, rows), sizes: found.subarray(rows, first), slopesOf: (row) => found.subarray(first + row * size, first + (row + 1) * size) };
}

// Those of a stage that count, each scaled to 1. Unless a rope is to be `taut`, it may be short, or on its way to that.
function equations(member, stage, held, taut) {
  const [{ ties, outputs }, { values, sizes, slopesOf }] = [member.loop.closure, evaluated(member)];
  const reach = Math.max(0, ...sizes.filter((_, row) => ties[row].isLength)) || 1;
  const scales = member.loop.description.states.map((name, n) => (stage.states[n] && !held.has(name) ? (member.loop.closure.inMetres[n] ? reach : 1) : 0));
  const rows = [...values].flatMap((value, row) => {
    const [tie, target] = [ties[row], held.get(outputs[row - ties.length])];
    const isSlack = tie?.oneSided && ((!taut && value <= 0) || (tie.position !== row && values[tie.position] <= -SLACK * sizes[tie.position]));
    if (!stage.rows[row] || isSlack || (!tie && target === undefined)) return [];
    const size = tie ? sizes[row] : 1 + Math.abs(target);
    return [{ miss: (value - (target ?? 0)) / size, slopes: slopesOf(row).map((each, n) => (each * scales[n]) / size) }];
  });
  return { rows, scales, size: norm(rows.map(({ miss }) => miss)) };
}

// Levenberg and Marquardt's method. What the equations leave free moves as little as it must.
function descend(member, stage, held, taut) {
  let [now, caution] = [equations(member, stage, held, taut), 1];
  for (let round = 0; round < ROUNDS && now.size > CLOSED && caution < 1e4; round++) {
    const [{ rows, scales, size }, { x }] = [now, member];
    const normal = rows.map((a, i) => rows.map((b, j) => inner(a.slopes, b.slopes) + (i === j) * (caution * size + 1e-13)));
    const pulls = solved(normal, rows.map(({ miss }) => miss));
    member.x = x.map((each, n) => each - scales[n] * inner(pulls, rows.map(({ slopes }) => slopes[n])));
    const tried = equations(member, stage, held, taut);
    if (tried.size < size) [now, caution] = [tried, caution / 4];
    else [member.x, caution] = [x, size < MET ? Infinity : caution * 8];
  }
  return now.size < MET;
}

// In place: first the positions, and then the rates. `held` has the states and outputs that keep their values. Returns success.
export function close(member, held = new Map()) {
  return member.loop.closure.stages.every((stage) => {
    const { x } = member;
    if (descend(member, stage, held, true)) return true;
    member.x = x;
    return member.loop.closure.ties.some(({ oneSided }) => oneSided) && descend(member, stage, held, false);
  });
}

function follows(member, values, names) {
  const [{ ties, outputs }, now, from] = [member.loop.closure, evaluated(member).values, values.map(([name]) => member.get(name))];
  const held = new Map(names.map((name) => [name, outputs.includes(name) ? now[ties.length + outputs.indexOf(name)] : member.get(name)]));
  for (let stride = 1; stride <= STRIDES; stride++) {
    member.write(values.map(([name, value], n) => [name, from[n] + ((value - from[n]) * stride) / STRIDES]));
    if (!close(member, held)) return false;
  }
  return true;
}

// Give a member other values. Under constraints it gets there in short strides, which keep it on its branch.
// `choices` gives lists of what is to stay as it is, and the first with which it can get there is used. Returns success.
export function moveTo(member, values, choices) {
  member.write(member.loop.judgedModes.map((name) => [name, 0]));
  const before = member.lane.slice();
  const works = (names) => (member.lane.set(before), follows(member, values, names));
  if (member.loop.closure && !choices(member.loop.closure).some(works)) return false;
  member.write(values);
  return true;
}
