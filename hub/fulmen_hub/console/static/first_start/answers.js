// What the newcomer has said so far, and the edits that make a site of it.
/**
 * @import { Schema } from "types/api"
 * @import { Known } from "../settings/forms/known.js"
 */
import { Draft } from "../settings/forms/draft.js";
import { nameFrom } from "../settings/forms/fields.js";
import { get } from "../shared/api.js";

// As `fulmen init` names its zone.
const ZONE = "main";
const NO_CHOICES = /** @type {Schema["Choices"]} */ ({});

export class Answers {
  /** What the hub offers at the position. */
  choices = NO_CHOICES;
  /** The street and aerial maps. @type {Schema["TileProvider"][]} */
  maps = [];
  /** The position that the later steps were filled in for. */
  #placed = "";

  /** @param {() => void} redraw */
  constructor(redraw) {
    const draft = () => new Draft({}, redraw);
    this.admin = draft();
    this.place = draft();
    this.site = draft();
    this.sources = draft();
    this.zone = draft();
    this.recipient = draft();
    this.start = draft();
  }

  /** @returns {Known} */
  get known() {
    const settings = this.site.changes;
    const map = this.maps.find(({ name }) => name === this.place.get("map"));
    const ground = { map, distance_unit: settings.distance_unit };
    return { settings, choices: this.choices, ground };
  }

  /** The chosen sources. */
  get providers() {
    return this.choices.providers.filter(({ name, covers }) => covers && this.sources.get(name));
  }

  /** Asks what is at the position. A new position starts all that follows from it afresh. */
  async lookAround() {
    const { lat, lon } = this.place.get("shape");
    const preset = this.site.get("preset");
    this.choices = await get("first-start/choices", { lat, lon, preset });
    if (this.#placed === `${lat} ${lon}`) return;
    this.#placed = `${lat} ${lon}`;
    const { locality, providers } = this.choices;
    this.site.set("time_zone", locality?.time_zone);
    this.site.set("distance_unit", locality?.distance_unit);
    for (const key of Object.keys(this.sources.changes)) this.sources.set(key, null);
    for (const { name, recommended } of providers) this.sources.set(name, recommended || null);
    const radius = locality?.distance_unit === "mi" ? "1500 ft" : "500 m";
    this.zone.set("shape", { lat, lon, radius });
  }

  /** @returns {Schema["Edit"][]} */
  get siteEdits() {
    return [
      { op: "set", path: [], value: this.site.value },
      { op: "set", path: ["console"], value: { map: this.place.get("map") ?? null } },
    ];
  }

  /** @returns {Schema["Edit"][]} */
  get feedEdits() {
    return this.providers.map(({ name, key, lateness }) => ({
      op: "add",
      path: ["feed"],
      value: {
        provider: name,
        ...(key && { secret: this.sources.get(`${name} key`) }),
        ...(lateness && {
          accept_late_warnings: this.sources.get("accept_late_warnings") ?? false,
        }),
      },
    }));
  }

  /** @returns {Schema["Edit"]} */
  get zoneEdit() {
    return { op: "set", path: ["zone", ZONE], value: this.zone.value };
  }

  /** @returns {Schema["Edit"][]} */
  get outputEdits() {
    const [{ recipient }, monitor] = [this, this.recipient.get("outputs.dead_man_url")];
    const value = { name: recipient.get("name"), url: recipient.get("url"), faults: true };
    /** @type {Schema["Edit"][]} */
    const edits = [{ op: "set", path: ["outputs"], value: { dead_man_url: monitor ?? null } }];
    if (!recipient.get("nobody")) edits.push({ op: "add", path: ["outputs", "notify"], value });
    return edits;
  }

  /** @param {Schema["Edit"][]} edits @returns {Schema["Answers"]} */
  toSend(edits) {
    const { lat, lon } = this.place.get("shape");
    const site = nameFrom(this.site.get("title") ?? "").toLowerCase() || "site";
    const host = this.start.get("network") ? this.start.get("host") : null;
    return { site, lat, lon, edits, host };
  }
}
