// The page's words, in Japanese if the browser prefers that to English.

import { JAPANESE } from "./japanese.js";

export const language = navigator.languages.map((tag) => tag.split("-")[0]).find((each) => each === "en" || each === "ja") ?? "en";

// Each {name} in the English is filled in from `values`.
export function say(english, values = {}) {
  const text = language === "ja" && Object.hasOwn(JAPANESE, english) ? JAPANESE[english] : english;
  return text.replace(/\{(\w+)\}/g, (whole, name) => values[name] ?? whole);
}

// Of a study's `Words`, or of plain text.
export const chosen = (words) => words?.[language] ?? words;

export function translateLabels() {
  document.documentElement.lang = language;
  for (const label of document.querySelectorAll("button, span, dt")) label.textContent = say(label.textContent);
  for (const named of document.querySelectorAll("[aria-label]")) named.setAttribute("aria-label", say(named.getAttribute("aria-label")));
}
