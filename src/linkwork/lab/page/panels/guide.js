// What a view says: what to try, what to look for, its keys, and why a run has ended.

import { $, brief, element } from "../dom.js";
import { chosen, say } from "../words.js";

const sentences = (...some) => some.filter(Boolean).join(" ");

function toTry({ guide, steered, handles, sliders, controllers, pushed, viewpoint, scaled }, mapped) {
  if (mapped) return say("Click a pixel to release that pendulum. Zoom in on a frilly edge, by scrolling, pinching or +, and try two neighbours.");
  if (steered) return say("Balance it yourself: move the pointer or a finger across the picture, or use ← and →. Slow helps.");
  const own = [
    handles?.length && (scaled ? say("Drag a point, and let go.") : say("Drag the dot to start from another state.")),
    pushed && say("Push it, and then try another controller."),
    controllers?.length && !pushed && say("Try another controller."),
    sliders?.length && say("Move a slider, or type a value such as 60 cm in its box."),
  ];
  return sentences(...(guide ? [chosen(guide.to_try)] : own), viewpoint && say("Drag the background to turn the view, and scroll or pinch to zoom."));
}

function toLookFor({ guide, steered, controllers }, mapped, twinned) {
  if (mapped) return say("Each pixel is a pair of starting angles. Dark ones flip over the top soon, yellow ones late, and white ones never.");
  if (steered) return say("The ▲ is your command. To catch a fall, you must first move towards it.");
  if (guide) return chosen(guide.to_look_for);
  if (controllers?.length) return say("How far it strays, how soon it settles, and whether the command reaches its limit.");
  const twins = say("Fifteen near twins start 0.00001 apart. If they soon part and spread out in green, the motion is chaotic.");
  return twinned ? twins : say("How the charts change with each value.");
}

function keys({ steered, pushed, handles, viewpoint, film }, mapped) {
  const all = [
    [true, "P", say("pause")],
    [true, ".", say("step")],
    [true, "S", say("slow")],
    [true, "R", say("reset")],
    [film, "N", say("next")],
    [!film, "D", say("defaults")],
    [steered || pushed, "← →", steered ? say("steer") : say("push")],
    [handles?.length && !steered, "Enter", say("take a point, which the arrows move")],
    [handles?.length && !steered, "Esc", say("let go")],
    [viewpoint, "Shift ← ↑ → ↓", say("turn")],
    [viewpoint || mapped, "+ −", say("zoom")],
    [viewpoint || mapped, "Home", say("whole view")],
  ];
  return all.filter(([shown]) => shown).map(([, key, use]) => element("span", {}, element("kbd", {}, key), ` ${use}`));
}

export function showGuide(description, { mapped, twinned }) {
  $("text").replaceChildren(...(description.text ?? []).map((paragraph) => element("p", {}, paragraph)));
  $("to-try").textContent = toTry(description, mapped);
  $("to-look-for").textContent = toLookFor(description, mapped, twinned);
  $("keys").replaceChildren(...keys(description, mapped));
}

function breakdown({ names, states, fixedStep }, outcome, row) {
  const [size, name] = states.map((each) => [Math.abs(row[names.indexOf(each)]) || 0, each]).sort(([a], [b]) => b - a)[0];
  const causes = {
    DIVERGED: say("{name} grew without bound, and had reached {size}.", { name, size: brief(size) }),
    UNDEFINED: say("The equations have no value here, as when they divide by zero or take the root of a negative number."),
    STALLED: say("The motion changes too abruptly for any step, as it does at a singularity."),
    JAMMED: say("It has jammed: the links can go no further without coming apart."),
  };
  const step = fixedStep && outcome !== "JAMMED" && say("Its fixed step of {dt} s may be too long.", { dt: brief(fixedStep) });
  return sentences(causes[outcome] ?? say("The motion has become too fast or too stiff to follow."), step);
}

export function endingOf(description, { outcome, event }, time, rows) {
  const { film, guide } = description;
  if (film) return chosen(film.ending);
  const [when, again] = [say("At t = {time} s:", { time }), say("Reset starts again, and Defaults also restores all values.")];
  if (outcome === "ACCUMULATED") return sentences(when, say('"{event}" happens ever more often, as when a ball comes to rest.', { event }), again);
  if (outcome !== "STOPPED") return sentences(when, breakdown(description, outcome, rows.at(-1)), again);
  const own = guide && Object.hasOwn(guide.endings, event) && chosen(guide.endings[event]);
  return sentences(when, own || say('The event "{event}" stopped the run.', { event }), again);
}
