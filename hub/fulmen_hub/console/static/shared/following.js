// The zones that the person at this browser follows. They come first, and keep their place.
/** @import { Zone } from "./follow.js" */
import { ask } from "./ask.js";
import { h } from "./dom.js";
import { idOf } from "./follow.js";
import { titleOf } from "./levels.js";
import { site } from "./site.js";

const KEY = `following ${site.name}`;

/** @type {{ ids: string[], quiet: boolean }} */
let chosen = JSON.parse(localStorage.getItem(KEY) ?? "null") ?? { ids: [], quiet: false };

/** @param {Partial<typeof chosen>} change */
function choose(change) {
  chosen = { ...chosen, ...change };
  localStorage.setItem(KEY, JSON.stringify(chosen));
  dispatchEvent(new Event("following"));
}

/** @param {Zone} zone */
export const isFollowed = (zone) => chosen.ids.includes(idOf(zone));

/** In an order that no change of level alters. @param {Zone[]} zones */
export const followed = (zones) =>
  zones
    .filter(isFollowed)
    .sort((a, b) => chosen.ids.indexOf(idOf(a)) - chosen.ids.indexOf(idOf(b)));

/** The zones that sound. If those that were followed have gone, all do. @param {Zone[]} zones */
export const audible = (zones) =>
  chosen.quiet && zones.some(isFollowed) ? followed(zones) : zones;

/** @param {Zone} zone */
export function toggleFollowing(zone) {
  const others = chosen.ids.filter((id) => id !== idOf(zone));
  const ids = isFollowed(zone) ? others : [...others, idOf(zone)];
  // A choice of silence must not come back unasked with the next zone that is followed.
  choose({ ids, quiet: chosen.quiet && ids.length > 0 });
}

/** @param {string} name @param {string} words @param {boolean} checked */
const tick = (name, words, checked) =>
  h("label", { class: "tick" }, [h("input", { type: "checkbox", name, checked }), words]);

/** @param {Zone[]} zones */
export function chooseZones(zones) {
  const sorted = zones.toSorted((a, b) =>
    titleOf(a).localeCompare(titleOf(b), "en", { numeric: true }),
  );
  ask({
    title: "Follow zones",
    about: "They stay at the top on this device. The band still tells of every zone.",
    fields: [
      h(
        "div",
        { class: "ticks" },
        sorted.map((zone) => tick(`zone ${idOf(zone)}`, titleOf(zone), isFollowed(zone))),
      ),
      tick("quiet", "Sound only for the zones that I follow", chosen.quiet),
    ],
    verb: "Follow",
    submit(values) {
      const ids = sorted.map(idOf).filter((id) => `zone ${id}` in values);
      choose({ ids, quiet: "quiet" in values && ids.length > 0 });
    },
  });
}
