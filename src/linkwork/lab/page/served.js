// The lab: views that run on its server.

import { start } from "./app.js";
import { Session } from "./session.js";
import { say } from "./words.js";

const JSON_TYPE = { "content-type": "application/json" };

// JSON has null in its place.
function withNaN(frame) {
  for (const key of ["rows", "twins", "foreseen"]) frame[key] &&= frame[key].map((row) => row.map((each) => each ?? NaN));
  return frame;
}

async function post(path, body, keepalive = false) {
  const reply = await fetch(path, { method: "POST", headers: JSON_TYPE, body: JSON.stringify(body), keepalive }).catch(() =>
    Promise.reject(new Error(say("The lab does not answer. Start it again with: linkwork lab"))),
  );
  const isJson = reply.headers.get("content-type")?.startsWith("application/json");
  if (!reply.ok) throw new Error(isJson ? (await reply.json()).error : say("The lab failed ({status}).", { status: reply.status }));
  return isJson ? withNaN(await reply.json()) : reply.blob();
}

class RemoteSession extends Session {
  static async open(view) {
    return Object.assign(new RemoteSession(), await post("sessions", { view }));
  }

  ask(order) {
    return post(`sessions/${this.key}`, order);
  }

  close() {
    if (!this.closed) post(`sessions/${this.key}`, { do: "close" }, true).catch(() => {});
    super.close();
  }
}

const [views, examples] = await Promise.all(["views", "examples"].map(async (path) => (await fetch(path)).json()));
start({ views, examples, saves: ["toml", "csv", "gif"], open: RemoteSession.open });
