// Zones in groups, and zones that are too many to list.
/** @import { Zone } from "./follow.js" */
import { severity } from "./follow.js";
import { groupBy } from "./lists.js";

// The hub sends this many zones in full. A site with no more has all of them on every screen.
export const MOST_IN_FULL = 50;

/** Whether people must find their zones, as they cannot see all at a glance. @param {{ group?: string | null }[]} zones */
export const needsFinding = (zones) =>
  zones.length > MOST_IN_FULL || zones.some((one) => one.group);

/** @param {Zone} zone */
export const isUnsafe = (zone) => zone.level !== "clear";

/**
 * The worst group first, then the one with most unsafe zones.
 * @param {Zone[]} zones Worst first, as each group's then are.
 */
export const groupsOf = (zones) =>
  [...groupBy(zones, (zone) => zone.group ?? "")]
    .filter(([name]) => name)
    .map(([name, own]) => ({ name, zones: own, unsafe: own.filter(isUnsafe).length }))
    .sort((a, b) => severity(b.zones[0]) - severity(a.zones[0]) || b.unsafe - a.unsafe);

/** @param {string} group */
export const addressOf = (group) => (group ? `#now/${new URLSearchParams({ group })}` : "#now");

/** The group that Now is showing, if any. */
export const groupInView = () =>
  new URLSearchParams(location.hash.match(/^#now\/(.*)/)?.[1]).get("group") ?? "";
