// The cards of a site that has groups, or more zones than fit: a search, the groups, and one page.
/** @import { Zone } from "../shared/follow.js" */
import { atOnce, mayAct, needsAcknowledging } from "../shared/actions.js";
import { button, h, searchBox } from "../shared/dom.js";
import { chooseZones, followed, followsGroup, toggleGroup } from "../shared/following.js";
import { icon, lookOf, tally, titleOf } from "../shared/levels.js";
import { searched } from "../shared/lists.js";
import { groupsOf, isUnsafe, needsFinding } from "../shared/many.js";
import { counted, figure } from "../shared/words.js";
import { card, cards, star } from "./zones.js";

const PAGE = 30;
const MOST_GROUPS = 5;

/** @param {string} name */
const groupStar = (name) => star(name, followsGroup(name), () => toggleGroup(name));

export class Finder {
  /** The names of the zones whose cards were last drawn. @type {string[]} */
  drawn = [];
  /** The names of those that the group and the search left. @type {string[]} */
  found = [];
  #group = "";
  #search = "";
  #from = 0;
  #groupsListed = MOST_GROUPS;
  #options;

  /**
   * `changed` must draw again. `open` is asked for a group, or with "" for the whole site.
   * @param {{ changed: (narrowed: boolean) => void, open?: (group: string) => void, past?: boolean }} options
   */
  constructor(options) {
    this.#options = options;
  }

  /** @param {string} group */
  show(group) {
    if (group === this.#group) return;
    this.#group = group;
    this.#find("");
  }

  /** @param {string} search */
  #find(search) {
    [this.#search, this.#from, this.#groupsListed] = [search, 0, MOST_GROUPS];
    this.#options.changed(true);
  }

  /** @param {string} group */
  #open = (group) => (this.#options.open ? this.#options.open(group) : this.show(group));

  /** @param {Zone[]} zones Worst first. @param {number} nowS */
  draw(zones, nowS) {
    const { past = false } = this.#options;
    if (!needsFinding(zones) && !this.#group) {
      this.drawn = this.found = zones.map(({ zone }) => zone);
      return cards(zones, nowS, past);
    }
    const within = this.#group ? zones.filter(({ group }) => group === this.#group) : zones;
    const own = past ? [] : followed(within);
    const found = searched(
      [...new Set([...own, ...within])],
      this.#search,
      (zone) => `${titleOf(zone)} ${zone.zone} ${zone.group ?? ""}`,
    );
    if (this.#from >= found.length) this.#from = 0;
    const page = new Set(found.slice(this.#from, this.#from + PAGE));
    const hidden = zones.filter((zone) => isUnsafe(zone) && !page.has(zone));
    [this.drawn, this.found] = [[...page], found].map((some) => some.map(({ zone }) => zone));
    return h("div", { class: "finder" }, [
      h("div", { key: " find", class: "find" }, [
        searchBox("Find a zone or group", this.#search, (text) => this.#find(text)),
        hidden.length > 0 &&
          h("p", { class: "not-shown" }, [h("b", "Not listed below:"), ...tally(hidden)]),
      ]),
      this.#group ? this.#heading(within) : this.#groups(zones),
      h("div", { key: " order", class: "buttons spread group" }, [
        h("span", `${this.#range(found.length)}${own.length ? "yours, then " : ""}worst first`),
        !past && button("Following…", () => chooseZones(zones)),
      ]),
      ...[...page].map((zone) => card(zone, nowS, past, zones.length)),
      !found.length && within.length > 0 && h("p", { key: " none" }, "No zone matches."),
      found.length > PAGE && this.#pager(found.length),
    ]);
  }

  /** @param {number} count */
  #range(count) {
    const last = Math.min(count, this.#from + PAGE);
    const part = count > PAGE ? `${figure(this.#from + 1)}–${figure(last)} of ` : "";
    return `${part}${counted(count, "zone")}, `;
  }

  /** @param {number} count */
  #pager(count) {
    /** @param {string} words @param {number} from */
    const turn = (words, from) =>
      button(
        words,
        () => {
          this.#from = from;
          this.#options.changed(false);
          document.querySelector(".finder .zone")?.scrollIntoView({ block: "center" });
        },
        { disabled: from < 0 || from >= count },
      );
    return h("div", { key: " pages", class: "buttons" }, [
      turn("Previous", this.#from - PAGE),
      turn("Next", this.#from + PAGE),
    ]);
  }

  /** @param {Zone[]} within */
  #heading(within) {
    const [group, live] = [this.#group, !this.#options.past];
    const acknowledge = () => atOnce({ kind: "acknowledge", group }, "Acknowledged");
    return h("section", { key: " group", class: "panel open-group" }, [
      h("header", [h("h2", group), live && groupStar(group)]),
      within.length
        ? h("p", { class: "tally" }, tally(within))
        : h("p", { class: "band unknown" }, "The site has no such group. Treat it as unsafe."),
      h("div", { class: "buttons" }, [
        button("All groups", () => this.#open("")),
        live &&
          h(
            "a",
            { class: "button", href: `/kiosk?${new URLSearchParams({ group })}` },
            "Its kiosk",
          ),
        live &&
          mayAct() &&
          within.some(needsAcknowledging) &&
          button("Acknowledge group", acknowledge),
      ]),
    ]);
  }

  /** @param {Zone[]} zones */
  #groups(zones) {
    const { past, changed } = this.#options;
    const groups = searched(groupsOf(zones), this.#search, ({ name }) => name).sort(
      (a, b) => Number(followsGroup(b.name)) - Number(followsGroup(a.name)),
    );
    if (!groups.length) return null;
    const rest = groups.slice(this.#groupsListed);
    const unsafe = rest.filter((group) => group.unsafe).length;
    const more = () => {
      this.#groupsListed += PAGE;
      changed(false);
    };
    return h("nav", { key: " groups", class: "panel groups", "aria-label": "Groups" }, [
      ...groups
        .slice(0, this.#groupsListed)
        .map(({ name, zones: own }) =>
          h("div", { key: name, class: lookOf(own[0]), "data-group": name }, [
            button(
              [icon(own[0].level), h("b", name), h("span", { class: "tally" }, tally(own))],
              () => this.#open(name),
            ),
            !past && groupStar(name),
          ]),
        ),
      rest.length > 0 &&
        button(
          `${counted(rest.length, "more group")}${unsafe ? `, ${unsafe} not clear` : ""}`,
          more,
          {
            key: " more",
          },
        ),
    ]);
  }
}
