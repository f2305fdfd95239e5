// Chooses the view from the address, and wires up the buttons.

import { $, element } from "./dom.js";
import { Player, complain, pressed } from "./player.js";
import { Session } from "./session.js";

const views = await (await fetch("views")).json();
let player = null;
let turn = 0;

async function show() {
  const [asked, mine] = [location.hash.slice(1), ++turn];
  const view = Object.hasOwn(views, asked) ? asked : Object.keys(views)[0];
  player?.session.close();
  player = null;
  for (const link of $("views").children) link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
  $("title").textContent = "Compiling…";
  $("note").textContent = $("trust").textContent = "";
  const session = await Session.open(view).catch((error) => void complain(error));
  if (!session || mine !== turn) return session?.close();
  $("map-figure").hidden = view !== "map";
  player = new Player(session, view === "map");
}

async function save(button) {
  button.disabled = true;
  try {
    const file = await player.session.ask({ do: "save", kind: button.dataset.save, ...player.viewpoint });
    const link = element("a", { href: URL.createObjectURL(file), download: `lab.${button.dataset.save}` });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  } catch (error) {
    complain(error);
  }
  button.disabled = false;
}

function animate(before, now) {
  player?.pass(now - before);
  requestAnimationFrame((next) => animate(now, next));
}

$("views").append(...Object.entries(views).map(([name, label]) => element("a", { href: `#${name}` }, label)));
for (const id of ["pause", "slow"]) $(id).onclick = () => ($(id).ariaPressed = String(!pressed(id)));
$("step").onclick = () => {
  $("pause").ariaPressed = "true";
  player?.advance(1);
};
$("reset").onclick = () => player?.session.tell({ do: "reset" });
$("controller").onchange = ({ target }) => player?.session.tell({ do: "switch", controller: target.value });
for (const button of document.querySelectorAll("[data-push]")) {
  button.onclick = () => player?.session.tell({ do: "push", way: Number(button.dataset.push), ...player.viewpoint });
}
for (const button of document.querySelectorAll("[data-save]")) button.onclick = () => player && save(button);
$("trace").onchange = $("twins").onchange = window.onresize = () => player?.draw();
matchMedia("(prefers-color-scheme: dark)").onchange = () => player?.draw();
document.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select, [type=number]")) return;
  [...document.querySelectorAll("[aria-keyshortcuts]")].find((each) => each.ariaKeyShortcuts === event.key.toUpperCase())?.click();
};
window.onhashchange = show;
window.onpagehide = () => player?.session.close();
window.onpageshow = ({ persisted }) => persisted && show();
requestAnimationFrame((now) => animate(now, now));
show();
