// The group or zone whose record is on screen, and the search that chooses it.
/** @import { Zone } from "../shared/follow.js" */
import { button, h, searchBox } from "../shared/dom.js";
import { idOf } from "../shared/follow.js";
import { titleOf } from "../shared/levels.js";
import { searched } from "../shared/lists.js";
import { groupsOf } from "../shared/many.js";

const MOST_OFFERED = 8;

/** `part` names it in an address. @typedef {{ part: string, title: string, ids: string[] }} Where */

/** @param {Record<string, string> | string[][]} named */
export const partFor = (named) => `${new URLSearchParams(named)}`;

/**
 * A group has the zones that are in it today, or none if it has gone.
 * @param {string} part @param {Zone[]} zones @returns {Where | undefined}
 */
export function whereOf(part, zones) {
  const named = new URLSearchParams(part);
  const [group, [zone, ...more]] = [named.get("group"), named.getAll("zone")];
  if (more.length) return { part, title: `${more.length + 1} zones`, ids: [zone, ...more] };
  if (group) {
    const ids = zones.filter((one) => one.group === group).map(idOf);
    return { part, title: group, ids: ids.sort() };
  }
  const found = zones.find((one) => idOf(one) === zone);
  return zone ? { part, title: found ? titleOf(found) : zone, ids: [zone] } : undefined;
}

/**
 * @param {Where | undefined} where @param {Zone[]} zones @param {string} search
 * @param {(part: string, search: string) => void} change
 */
export function whereForm(where, zones, search, change) {
  const all = search
    ? [
        ...groupsOf(zones).map(({ name }) => ({ text: name, part: partFor({ group: name }) })),
        ...zones.map((zone) => ({
          text: [titleOf(zone), zone.group].filter(Boolean).join(", "),
          part: partFor({ zone: idOf(zone) }),
        })),
      ]
    : [];
  const found = searched(all, search, ({ text }) => text).sort(
    (a, b) => a.text.length - b.text.length,
  );
  return h("div", { class: "buttons", role: "group", "aria-label": "Where" }, [
    h("h2", where?.title ?? "The whole site"),
    searchBox("Find a zone or group", search, (text) => change(where?.part ?? "", text)),
    where && button("The whole site", () => change("", ""), { key: " all" }),
    ...found
      .slice(0, MOST_OFFERED)
      .map(({ text, part }) => button(text, () => change(part, ""), { key: part })),
    search && !found.length && h("span", { class: "aside" }, "None matches"),
  ]);
}
