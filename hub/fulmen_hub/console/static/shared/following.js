// The zones and groups that the person at this browser follows. They come first, and keep their place.
/** @import { Zone } from "./follow.js" */
import { ask } from "./ask.js";
import { h } from "./dom.js";
import { idOf } from "./follow.js";
import { titleOf } from "./levels.js";
import { MOST_IN_FULL } from "./many.js";
import { site } from "./site.js";

const KEY = `following ${site.name}`;

/** @type {{ ids: string[], groups: string[], quiet: boolean }} */
let chosen = {
  ids: [],
  groups: [],
  quiet: false,
  ...JSON.parse(localStorage.getItem(KEY) ?? "{}"),
};

/** @param {Partial<typeof chosen>} change */
function choose(change) {
  chosen = { ...chosen, ...change };
  // A choice of silence must not come back unasked with the next zone that is followed.
  chosen.quiet &&= chosen.ids.length + chosen.groups.length > 0;
  localStorage.setItem(KEY, JSON.stringify(chosen));
  dispatchEvent(new Event("following"));
}

/** @param {Zone} zone */
export const isFollowed = (zone) => chosen.ids.includes(idOf(zone));

/** @param {string | null | undefined} name */
export const followsGroup = (name) => chosen.groups.includes(name ?? "");

/**
 * Those with a star, in an order that no change of level alters, then those of followed groups.
 * @param {Zone[]} zones
 */
export const followed = (zones) => [
  ...zones
    .filter(isFollowed)
    .sort((a, b) => chosen.ids.indexOf(idOf(a)) - chosen.ids.indexOf(idOf(b))),
  ...zones.filter((zone) => followsGroup(zone.group) && !isFollowed(zone)),
];

/**
 * The zones that sound. All do if those that were followed have gone, or if any followed group has:
 * it may have been renamed, and its zones could then be any.
 * @param {Zone[]} zones
 */
export function audible(zones) {
  const groups = new Set(zones.map((zone) => zone.group));
  const own = chosen.quiet && chosen.groups.every((one) => groups.has(one)) ? followed(zones) : [];
  return own.length ? own : zones;
}

/** @param {string[]} list @param {string} item */
const toggled = (list, item) =>
  list.includes(item) ? list.filter((one) => one !== item) : [...list, item];

/** @param {Zone} zone */
export const toggleFollowing = (zone) => choose({ ids: toggled(chosen.ids, idOf(zone)) });

/** @param {string} name */
export const toggleGroup = (name) => choose({ groups: toggled(chosen.groups, name) });

/** @param {string} name @param {string} words @param {boolean} checked */
const tick = (name, words, checked) =>
  h("label", { class: "tick" }, [h("input", { type: "checkbox", name, checked }), words]);

/** @param {Zone[]} zones */
export function chooseZones(zones) {
  const many = zones.length > MOST_IN_FULL;
  const sorted = (many ? zones.filter(isFollowed) : zones).toSorted((a, b) =>
    titleOf(a).localeCompare(titleOf(b), "en", { numeric: true }),
  );
  ask({
    title: "Follow zones",
    about: `${many ? "Press the star of a zone or group to add it. " : ""}They stay at the top on this device. The band still tells of every zone.`,
    fields: [
      h("div", { class: "ticks" }, [
        ...chosen.groups.map((name) => tick(`group ${name}`, `Group ${name}`, true)),
        ...sorted.map((zone) => tick(`zone ${idOf(zone)}`, titleOf(zone), isFollowed(zone))),
      ]),
      tick("quiet", "Sound only for the zones that I follow", chosen.quiet),
    ],
    verb: "Follow",
    submit(values) {
      const ids = sorted.map(idOf).filter((id) => `zone ${id}` in values);
      const groups = chosen.groups.filter((name) => `group ${name}` in values);
      choose({ ids, groups, quiet: "quiet" in values });
    },
  });
}
