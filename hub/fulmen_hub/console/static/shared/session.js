// Keeps `session` true: an admin may change this user's role, and another tab may log in.
import { get, session } from "./api.js";
import { toast } from "./ask.js";
import { Keyed } from "./keyed.js";

const EVERY_MS = 2000;

/** @param {() => void} changed Called when the page's user or their role is another. */
export function followSession(changed) {
  new Keyed({
    signal: new AbortController().signal,
    everyMs: EVERY_MS,
    load: () => get("session", undefined, { timeoutMs: 10_000 }),
    draw(shown) {
      if (shown.state !== "ready") return;
      const { name, role } = session;
      Object.assign(session, shown.data);
      if (name === session.name && role === session.role) return;
      toast(`You are now logged in as ${session.name}, with the ${session.role} role`);
      changed();
    },
  }).want("session");
}
