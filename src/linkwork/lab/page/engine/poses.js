// Finding states: a start that keeps a mechanism's constraints, its twins, and one that brings a point to the pointer.
// The compiled kernels say where points are. This only searches.

import { close, inner, norm } from "./closure.js";
import { Member } from "./member.js";

const [ROUNDS, PROBE] = [25, 1e-5];
const [MOST_TURN, BOW] = [0.3, 0.1]; // In one round, in radians.

// A member that starts at the nearest state that the constraints allow, or null. A rope may be slack.
export function started(loop, values, x, t) {
  const member = new Member(loop, values, x, t);
  if (member.outcome !== "JAMMED") return member;
  member.write([...loop.looseModes, ...loop.judgedModes].map((name) => [name, 0]));
  const again = close(member) && new Member(loop, values, member.x, t);
  return again && again.outcome !== "JAMMED" ? again : null;
}

// The twins of a member. They differ in the first state that the constraints leave free, if there is one.
export function twinsOf(member, values) {
  const [{ loop, x }, t] = [member, member.get("t")];
  const nudged = (index, size) => started(loop, values, x.map((each, n) => each + size * (n === index)), t);
  const share = (index) => ((nudged(index, loop.apart)?.x[index] ?? x[index]) - x[index]) / loop.apart;
  const free = loop.twins > 1 ? x.findIndex((_, index) => share(index) > 1e-3) : -1;
  return free < 0 ? [] : Array.from({ length: loop.twins - 1 }, (_, n) => nudged(free, ((n + 1) * loop.apart) / share(free))).filter(Boolean);
}

// The place of a handle in the picture. `axes` are the picture's directions to the right and up.
export const placeOf = (member, point, axes) => axes.map((axis) => inner(axis, point.map((part) => (typeof part === "string" ? member.get(part) : part))));

// For a small move in each way that is a state's number, or -1 for the time: what is left of it, and how the handle goes.
export function slopes(member, values, ways, locate) {
  const [{ loop, x }, t, place] = [member, member.get("t"), locate(member)];
  return ways.map((way) => {
    const size = PROBE * Math.max(1, Math.abs(x[way] ?? 1));
    const probe = started(loop, values, x.map((each, n) => each + size * (n === way)), t + size * (way < 0)) ?? member;
    return { move: [...probe.x.map((each, n) => (each - x[n]) / size), (probe.get("t") - t) / size], slope: locate(probe).map((at, axis) => (at - place[axis]) / size) };
  });
}

// Damped least squares: how far to go in each way. The damping grows with the miss, so that what cannot reach lies straight.
function amounts(found, miss, { turning, description }) {
  const rows = [0, 1].map((axis) => found.map(({ slope }) => slope[axis]));
  const sizes = rows.map((row) => (description.scaled ? 1 : norm(row) || 1)); // A phase plot's axes have their own units.
  const [[across, up], [right, rise]] = [rows.map((row, axis) => row.map((each) => each / sizes[axis])), miss.map((each, axis) => each / sizes[axis])];
  const scale = norm([...across, ...up]);
  const damping = 1e-9 * scale ** 2 + 1e-100 + (turning.length ? 0.3 * scale * norm(miss) : 0);
  const [a, b, d] = [inner(across, across) + damping, inner(across, up), inner(up, up) + damping];
  const [first, second] = [d * right - b * rise, a * rise - b * right].map((each) => each / (a * d - b * b));
  const isStraight = (a - damping) * (d - damping) - b * b < 1e-6 * scale ** 4;
  return { step: across.map((each, n) => each * first + up[n] * second), isStraight };
}

// A member at rest, whose handle is as near to the goal as it can get. If a prescribed motion leaves no freedom, the clock moves.
export function dragged(from, values, goal, locate) {
  const { loop } = from;
  const [states, rest] = [loop.description.states, (x) => x.map((each, n) => (loop.resting.includes(loop.description.states[n]) ? 0 : each))];
  const missOf = (member) => locate(member).map((at, axis) => goal[axis] - at);
  let member = started(loop, values, rest(from.x), loop.prescribed ? from.get("t") : loop.t0) ?? from;
  let ways = loop.movable.map((name) => states.indexOf(name));
  if (loop.prescribed && slopes(member, values, ways, locate).every(({ slope }) => norm(slope) < 1e-4)) ways = [-1];
  for (let round = 0; round < ROUNDS; round++) {
    const [miss, found, { x }] = [missOf(member), slopes(member, values, ways, locate), member];
    const { step, isStraight } = amounts(found, miss, loop);
    // A straight chain has no reason to buckle either way, so it is bent a little.
    const bent = !round && isStraight ? ways.filter((way, n) => loop.turning.includes(states[way]) && norm(found[n].slope) > 1e-6) : [];
    if (bent.length > 1) bent.forEach((way, n) => (step[ways.indexOf(way)] += BOW * ((2 * n) / (bent.length - 1) - 1)));
    const move = found[0].move.map((_, n) => inner(step, found.map((each) => each.move[n])));
    const excess = Math.max(1, Math.abs(move.at(-1)), ...loop.turning.map((name) => Math.abs(move[states.indexOf(name)]) / MOST_TURN));
    let better = null;
    for (let share = 1 / excess; !better && share * excess > 0.01; share /= 2) {
      const tried = started(loop, values, x.map((each, n) => each + share * move[n]), member.get("t") + share * move.at(-1));
      if (tried && !tried.failed && (bent.length > 1 || norm(missOf(tried)) < (1 - 1e-6) * norm(miss))) better = tried;
    }
    if (!better) break;
    member = better;
  }
  return started(loop, values, rest(member.x), member.get("t")) ?? member;
}
