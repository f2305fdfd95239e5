// A typed value, as a scenario would have it: 0.6, 60 cm, pi/2 or 90 deg. `known` has each unit's size and powers.

import { say } from "../words.js";

const NUMBER = String.raw`(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`;
const QUANTITY = new RegExp(String.raw`^([-+]?)\s*(?=[\d.]|pi\b|π)(${NUMBER})?(\s*\*?\s*(?:pi\b|π))?(?:\s*/\s*(${NUMBER}))?\s*(.*)$`);
const SPELLINGS = { "°": "deg", 度: "deg", "%": "percent", in: "inch", 秒: "s", ミリ秒: "ms", rev: "turn", Ω: "ohm", μs: "us", μH: "uH" };
const SLOW = ["min", "h"]; // A rate in these may count turns or radians.

// As { size, powers, slow }, or null.
function unitOf(text, known) {
  const found = { size: 1, powers: {}, slow: false };
  const signs = [1];
  let next = 1;
  for (const [token, name, power = 1] of text.replaceAll("**", "^").matchAll(/([\p{L}°%]+)(?:\s*\^\s*(-?\d))?|\S/gu)) {
    const [spelt, exponent] = [SPELLINGS[name] ?? name, signs.at(-1) * next * power];
    if (token === "(") signs.push(signs.at(-1) * next);
    else if (token === ")" && signs.length > 1) signs.pop();
    else if (Object.hasOwn(known, spelt ?? "")) {
      found.size *= known[spelt][0] ** exponent;
      found.slow ||= SLOW.includes(spelt);
      for (const [base, count] of Object.entries(known[spelt][1])) found.powers[base] = (found.powers[base] ?? 0) + count * exponent;
    } else if (!"*/·".includes(token) && !(token === "1" && text.startsWith("1"))) return null;
    next = token === "/" ? -1 : 1;
  }
  return found;
}

// Radians may be left out of a unit such as N*m*s/rad.
function converts(have, need, wanted) {
  const differs = (base) => (have.powers[base] ?? 0) !== (need.powers[base] ?? 0);
  const angled = differs("rad") && (have.powers.rad || have.slow || wanted === "rad");
  return !angled && !Object.keys({ ...have.powers, ...need.powers }).some((base) => base !== "rad" && differs(base));
}

export function quantity(given, wanted, known) {
  const text = given.replace(/⁻?[¹²³⁴]/g, "^$&").normalize("NFKC").replaceAll("−", "-").trim();
  const [whole, sign, factor = 1, pi, divisor = 1, unit] = (text.length <= 100 && QUANTITY.exec(text)) || [];
  const found = given.slice(0, 40);
  if (/\d,\d/.test(text)) throw new Error(say('"{found}" has a comma. Write decimals with a point.', { found }));
  const number = (Number(sign + factor) * (pi ? Math.PI : 1)) / divisor;
  if (!whole || !Number.isFinite(number)) throw new Error(say('"{found}" is not a number. Type one like {example}.', { found, example: `1.5 ${wanted}`.trim() }));
  if (!unit || unit === wanted) return number;
  const [have, need] = [unitOf(unit, known), unitOf(wanted, known)];
  if (have && need && converts(have, need, wanted)) return (number * have.size) / need.size;
  if (!wanted) throw new Error(say('"{found}" needs to be a plain number.', { found }));
  throw new Error(say('"{found}" needs to be in {wanted}, or in a common unit that converts to it.', { found, wanted }));
}
