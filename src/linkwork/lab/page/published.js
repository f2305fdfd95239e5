// A published page: one view, which runs here.

import { start } from "./app.js";
import { LocalSession } from "./engine/local.js";

export const run = (contents) => start({ views: { "": "" }, examples: {}, saves: ["csv"], open: () => LocalSession.open(contents) });
