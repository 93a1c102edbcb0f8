// A period as a strip: the site's worst level at each time, and the hub's outages.
/** @import { Schema } from "types/api" */
import { h } from "../shared/dom.js";
import { minute } from "../shared/site.js";
import { duration, seconds } from "../shared/words.js";
import { stamp } from "./calendar.js";

/** @param {{ start: string, end: string }} stretch */
export const lengthS = ({ start, end }) => seconds(end) - seconds(start);

/**
 * A stretch too short to see is widened, and the worse lies on top. Time with no record is blank.
 * @param {Schema["Timeline"]} timeline @param {import("./period.js").Period} period
 */
export function track({ levels, outages }, { startS, endS }) {
  const share = (/** @type {number} */ partS) => `${(100 * partS) / (endS - startS)}%`;
  /** @param {{ start: string, end: string }} stretch @param {string} kind @param {string} words */
  const mark = (stretch, kind, words) =>
    h("i", {
      class: kind,
      title: `${words}: ${duration(lengthS(stretch))} from ${stamp(seconds(stretch.start), minute)}`,
      style: { left: share(seconds(stretch.start) - startS), width: share(lengthS(stretch)) },
    });
  return h("div", { class: "track" }, [
    ...levels.map((one) => mark(one, one.level, `Worst level ${one.level}`)),
    ...outages.map((one) => mark(one, "outage", one.cause)),
  ]);
}

export const trackKey = () =>
  h(
    "ul",
    { class: "track-key aside" },
    Object.entries({
      clear: "Clear",
      watch: "Watch",
      warning: "Warning",
      unknown: "Unknown",
      outage: "Hub silent",
      unrecorded: "No record",
    }).map(([kind, words]) => h("li", [h("i", { class: kind }), words])),
  );
