// A station's or a feed's health in sentences.
/** @import { Schema } from "types/api" */
import { mayAct } from "../shared/actions.js";
import { button, h } from "../shared/dom.js";
import { moment } from "../shared/site.js";
import { seconds, sentence } from "../shared/words.js";
import { putBack } from "./take_out.js";

/** @typedef {Schema["SourceHealth"]} Source */

// A station always has its last second or two waiting for the hub's acknowledgement.
const BACKLOG = 100;

/** @param {Source} source */
const waiting = ({ backlog }) => (backlog && backlog > BACKLOG ? backlog : 0);

/** @param {Schema["OutOfService"]} out @param {number} nowS */
function outOfService({ source, until, since, by, note }, nowS) {
  const sensor = source.split("/")[1];
  const what = `${sensor ? `The ${sensor}` : "It"} is out of service`;
  const who = by && since ? `Taken out by ${by} at ${moment(seconds(since), nowS)}` : "";
  return h("li", { class: "taken-out", key: source }, [
    h("p", [
      `${what} until ${moment(seconds(until), nowS)}. `,
      who && (note ? `${who}: ${note}` : `${who}.`),
    ]),
    mayAct() && button("Put back", () => putBack(source), { "aria-label": `Put back ${source}` }),
  ]);
}

/** @param {[string, boolean | null]} relay */
function relay([name, energised]) {
  const state = energised ? "is energised" : "has dropped";
  const text = energised === null ? "is not reporting. It drops if it loses the hub" : state;
  return h("li", { class: "aside" }, `${name === "relay" ? "Its relay" : `Relay ${name}`} ${text}`);
}

/** @param {Source} source @param {number} nowS */
export function remarks(source, nowS) {
  const backlog = waiting(source).toLocaleString("en-GB");
  const lines = [
    ...source.problems.map((text) => h("li", { class: "trouble" }, sentence(text))),
    waiting(source) > 0 &&
      h("li", `A backlog of ${backlog} messages is waiting. The chart fills as they come.`),
    ...source.out_of_service.map((out) => outOfService(out, nowS)),
    ...source.excused.map((text) => h("li", { class: "aside" }, sentence(text))),
    ...Object.entries(source.relays).map(relay),
  ].filter(Boolean);
  return lines.length > 0 && h("ul", { class: "remarks" }, lines);
}
