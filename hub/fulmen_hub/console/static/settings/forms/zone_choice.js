// Choosing among the site's zones, which may be thousands.
/**
 * @import { Draft } from "./draft.js"
 * @import { Known } from "./known.js"
 */
import { button, h, searchBox } from "../../shared/dom.js";
import { searched } from "../../shared/lists.js";
import { figure } from "../../shared/words.js";
import { tick, ticks } from "./fields.js";
import { listAt, optionsAt, textOf, titleOf } from "./known.js";

const MOST_LISTED = 50;

/** The search is what the screen remembers as `search`. @param {Draft} draft @param {string} label */
export const searchField = (draft, label) =>
  searchBox(
    label,
    draft.screen.search ?? "",
    (text) => {
      draft.screen.search = text;
      draft.redraw();
    },
    // Enter would send the whole form for review.
    {
      onKeydown: (/** @type {KeyboardEvent} */ key) => key.key === "Enter" && key.preventDefault(),
    },
  );

/** @param {number} count */
export const theOthers = (count) =>
  count > 0 && h("p", { class: "aside" }, `Search to see the other ${figure(count)}.`);

/**
 * A checkbox for each zone. Many have a search, whose finds can be ticked all at once.
 * @param {Draft} draft @param {Known} known @param {string[]} chosen @param {(names: string[]) => void} change
 */
export function zoneTicks(draft, known, chosen, change) {
  const zones = listAt(known, ["zone"]);
  if (zones.length <= MOST_LISTED && !zones.some((zone) => zone.group))
    return ticks(optionsAt(known, ["zone"]), chosen, change);
  const ticked = new Set(chosen);
  const among = draft.screen.onlyTicked ? zones.filter(({ name }) => ticked.has(name)) : zones;
  const found = searched(among, draft.screen.search ?? "", textOf);
  /** @param {import("./draft.js").Table[]} some @param {boolean} on */
  function set(some, on) {
    const names = new Set(some.map(({ name }) => name));
    change(
      zones.map(({ name }) => name).filter((name) => (names.has(name) ? on : ticked.has(name))),
    );
  }
  /** @param {boolean} on */
  function narrow(on) {
    draft.screen.onlyTicked = on;
    draft.redraw();
  }
  return h("div", { class: "zone-ticks" }, [
    searchField(draft, "Find zones, or a group"),
    h("div", { class: "buttons" }, [
      button(`Tick these ${figure(found.length)}`, () => set(found, true)),
      button("Untick them", () => set(found, false)),
      tick(`Only the ${figure(ticked.size)} ticked`, Boolean(draft.screen.onlyTicked), narrow),
    ]),
    h(
      "div",
      { class: "ticks" },
      found
        .slice(0, MOST_LISTED)
        .map((zone) =>
          h("div", { key: zone.name }, [
            tick([titleOf(zone), " ", h("small", zone.group)], ticked.has(zone.name), (on) =>
              set([zone], on),
            ),
          ]),
        ),
    ),
    theOthers(found.length - MOST_LISTED),
  ]);
}

/** A search if the zones are many, and [name, title] pairs that include `chosen`. @param {Draft} draft @param {Known} known @param {string} [chosen] */
export function zoneOptions(draft, known, chosen) {
  const zones = listAt(known, ["zone"]);
  const found = new Set(searched(zones, draft.screen.search ?? "", textOf).slice(0, MOST_LISTED));
  return {
    search: zones.length > MOST_LISTED && searchField(draft, "Find a zone for the list below"),
    options: zones
      .filter((zone) => found.has(zone) || zone.name === chosen)
      .map((zone) => [zone.name, zone.group ? `${titleOf(zone)}, ${zone.group}` : titleOf(zone)]),
  };
}
