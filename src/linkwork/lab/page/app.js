// Chooses the view from the address, and wires up the buttons and keys. The `host` has the views, and opens them.

import { $, element, press, pressed } from "./dom.js";
import { dropUnwritten, keep, lastLinkOf, readLink, wholeLink } from "./link.js";
import { Player, complain } from "./player.js";
import { say, translateLabels } from "./words.js";

let [host, player, turn] = [null, null, 0];

async function working(work) {
  $("busy").hidden = false;
  try {
    return await work();
  } catch (error) {
    return void complain(error);
  } finally {
    $("busy").hidden = true;
  }
}

async function show() {
  const [{ view: asked, kept }, mine] = [readLink(), ++turn];
  const view = Object.hasOwn(host.views, asked) || Object.hasOwn(host.examples, asked) ? asked : Object.keys(host.views)[0];
  dropUnwritten();
  player?.close();
  player = null;
  for (const link of $("views").children) link.setAttribute("aria-current", link.dataset.view === view && "page");
  $("examples").value = view in host.examples ? view : "";
  $("title").textContent = say("Compiling…");
  press("pause", false);
  complain(null);
  const session = await working(() => host.open(view));
  if (mine !== turn) return session?.close();
  if (!session) return void ($("title").textContent = "");
  player = new Player(session, view === "map", (changed) => keep(view, changed));
  await player.restore(kept);
  if (asked && asked !== view) complain({ message: say('There is no view "{asked}".', { asked: asked.slice(0, 60) }) });
}

async function save(button) {
  const [label, kind] = [button.textContent, button.dataset.save];
  Object.assign(button, { disabled: true, textContent: say("Saving…") });
  await working(async () => {
    const file = await player.session.ask({ do: "save", kind, ...player.viewpoint });
    const link = element("a", { href: URL.createObjectURL(file), download: `lab.${kind}` });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    const forgets = kind === "toml" && player.description.controllers?.length && player.rows.length > 1;
    if (forgets) complain({ message: say("Saved. Controllers and estimators start afresh in it, so its run may differ from this one.") });
  });
  Object.assign(button, { disabled: false, textContent: label });
}

async function copyLink() {
  const link = wholeLink();
  try {
    await navigator.clipboard.writeText(link);
  } catch {
    return void ($("problem").textContent = say("Copy this link: {link}", { link }));
  }
  $("copy").textContent = say("Copied");
  setTimeout(() => ($("copy").textContent = say("Copy link")), 1500);
}

function offerViews() {
  document.querySelector("header").hidden = Object.keys(host.views).length < 2;
  for (const [view, label] of Object.entries(host.views)) {
    const link = element("a", { href: `#${view}`, onclick: () => void (link.href = lastLinkOf(view)) }, say(label));
    link.dataset.view = view;
    $("views").append(link);
  }
  const examples = Object.entries(host.examples).map(([value, title]) => element("option", { value, title }, value.split("/")[1]));
  $("examples").append(element("option", { value: "", hidden: true }, say("Examples")), ...examples);
  $("examples").onchange = ({ target }) => (location.hash = lastLinkOf(target.value));
}

function wireButtons() {
  for (const id of ["pause", "slow"]) $(id).onclick = () => press(id, !pressed(id));
  $("step").onclick = () => player?.step();
  $("reset").onclick = () => player?.order({ do: "reset" });
  $("defaults").onclick = () => player?.description.sliders && player.order({ do: "defaults" });
  $("draw").onclick = () => player?.order({ do: "draw", number: player.description.draw + 1 });
  $("mapped").onclick = () => player?.showMap(!pressed("mapped"));
  $("controller").onchange = ({ target }) => working(() => player?.order({ do: "switch", controller: target.value }));
  Object.assign($("copy"), { onclick: copyLink, hidden: location.protocol === "about:" });
  for (const button of document.querySelectorAll("[data-push]")) button.onclick = () => player?.push(Number(button.dataset.push));
  for (const button of document.querySelectorAll("[data-save]")) {
    Object.assign(button, { onclick: () => player && save(button), hidden: !host.saves.includes(button.dataset.save) });
  }
}

// Keys work wherever the focus is, but a box keeps all of them, a slider its arrows, and a list those that go up and down.
function hear(event) {
  const { key, target } = event;
  const kept = target.matches("[type=text]") || (target.matches("[type=range]") && key.length > 1);
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented || kept || target === $("examples")) return;
  const button = [...document.querySelectorAll("[aria-keyshortcuts]")].find((each) => each.getAttribute("aria-keyshortcuts") === key.toUpperCase());
  button?.click();
  if (button || player?.hands.press(event)) event.preventDefault();
}

function animate(before, now) {
  player?.pass(now - before);
  requestAnimationFrame((next) => animate(now, next));
}

export function start(given) {
  host = given;
  translateLabels();
  offerViews();
  wireButtons();
  $("trace").onchange = $("twins").onchange = matchMedia("(prefers-color-scheme: dark)").onchange = () => player?.draw();
  new ResizeObserver(() => player?.draw()).observe($("stage"));
  document.onkeydown = hear;
  window.onhashchange = show;
  window.onpagehide = () => player?.close();
  window.onpageshow = ({ persisted }) => persisted && show();
  requestAnimationFrame((now) => animate(now, now));
  show();
}
