// The address keeps the view and what has been changed in it: #kanto?@controller=pid&wind.mean=3

const PAUSE = 400; // Browsers refuse to change an address much more often.
let [due, timer] = [null, null];

export function readLink() {
  const hash = location.hash.slice(1);
  const [view, query = ""] = hash.includes("=") && !hash.includes("?") ? ["", hash] : hash.split(/\?(.*)/s);
  return { view, kept: new Map(new URLSearchParams(query)) };
}

// A frame in a notebook has no address or storage of its own, and loses nothing by that.
function attempt(work) {
  try {
    return work();
  } catch {
    return null;
  }
}

export const lastLinkOf = (view) => attempt(() => sessionStorage.getItem(`linkwork ${view}`)) ?? `#${view}`;

export function keep(view, kept) {
  const query = String(new URLSearchParams([...kept])).replaceAll("%40", "@").replaceAll("%2C", ",");
  due = `#${[view, query].filter(Boolean).join("?")}`;
  if (view) attempt(() => sessionStorage.setItem(`linkwork ${view}`, due));
  if (!timer) write();
}

function write() {
  if (due !== null && due !== (location.hash || "#") && location.protocol !== "about:") attempt(() => history.replaceState(null, "", due));
  [timer, due] = [due === null ? null : setTimeout(write, PAUSE), null];
}

export function dropUnwritten() {
  due = null;
}

export function wholeLink() {
  write();
  return location.href;
}
