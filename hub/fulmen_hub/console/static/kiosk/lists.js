// Zones that are too many for a tile each: a list for each advice, whose names take turns.
/** @import { Zone } from "../shared/follow.js" */
import { h } from "../shared/dom.js";
import { advice, icon, lookOf, titleOf } from "../shared/levels.js";
import { groupBy } from "../shared/lists.js";
import { counted, figure } from "../shared/words.js";

const LONGEST_WORD = 20;
// On the whole screen, with which they can still be read across a room.
const MOST_NAMES = 48;
const TURN_MS = 10_000;

/** Type shrinks until a word fits, unless the word is too long for that. @param {string} words */
export const breaks = (words) => ({
  breaks: words.split(" ").some((word) => word.length > LONGEST_WORD),
});

const inOrder = new Intl.Collator("en", { numeric: true }).compare;

/** Groups stand for their zones if that makes the list fit better. @param {Zone[]} zones @param {number} room */
function namesOf(zones, room) {
  const groups = groupBy(zones, (zone) => zone.group);
  if (zones.length <= room || groups.size === 1) return zones.map(titleOf).sort(inOrder);
  return [...groups]
    .flatMap(([name, own]) => (name ? `${name} (${own.length})` : own.map(titleOf)))
    .sort(inOrder);
}

/** @param {Zone[]} zones Unsafe, and worst first. */
export function unsafeLists(zones) {
  const lists = [...groupBy(zones, (zone) => lookOf(zone) + advice(zone))];
  return lists.map(([key, alike], index) => {
    // The worst level has half of the room, and the others share the rest.
    const share = lists.length === 1 ? 1 : 0.5 / (index ? lists.length - 1 : 1);
    const room = Math.floor(MOST_NAMES * share);
    const names = namesOf(alike, room);
    const turns = Math.ceil(names.length / room);
    const turn = Math.floor(performance.now() / TURN_MS) % turns;
    const [{ level }] = alike;
    return h("section", { key, class: ["level-list", lookOf(alike[0])] }, [
      h("header", [
        h("div", { class: "state" }, [icon(level), h("strong", level)]),
        h("b", counted(alike.length, "zone")),
        h("p", advice(alike[0])),
        turns > 1 && h("p", { class: "turn" }, `Page ${figure(turn + 1)} of ${figure(turns)}`),
      ]),
      ...names
        .slice(turn * room, (turn + 1) * room)
        .map((name) => h("span", { class: breaks(name) }, name)),
    ]);
  });
}
