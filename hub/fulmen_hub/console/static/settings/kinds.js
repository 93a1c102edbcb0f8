// The kinds of thing that a site has several of: how each is listed, and the edits that save one.
/**
 * @import { Schema } from "types/api"
 * @import { Draft, Table } from "./forms/draft.js"
 * @import { Known } from "./forms/known.js"
 * @import { Kind } from "./lists.js"
 */
import { h } from "../shared/dom.js";
import { distance, plans } from "../shared/site.js";
import { sentence } from "../shared/words.js";
import { withShape } from "./forms/draft.js";
import { feedFields, feedValue, providerFacts, providerOf } from "./forms/feed.js";
import { nameField, switchField } from "./forms/fields.js";
import { listAt, optionsAt } from "./forms/known.js";
import { placesOf, pointFields } from "./forms/places.js";
import { positionInWords } from "./forms/positions.js";
import { recipientFields, scheduleField, webhookFields } from "./forms/recipient.js";
import { NEW_SCHEDULE, scheduleFields, scheduleText } from "./forms/schedule.js";
import { serviceOf } from "./forms/services.js";
import { shapeMap } from "./forms/shape_map.js";
import { zoneFields, zoneValue } from "./forms/zone.js";
import { installerPanel } from "./installer.js";
import { link } from "./lists.js";

const SHAPE_KEYS = ["lat", "lon", "radius", "polygon"];

/**
 * What the kinds that are a list of tables in hub.toml have in common.
 * @param {string[]} path @param {(draft: Draft, known: Known) => Table} valueIn
 * @returns {Pick<Kind, "items" | "edits" | "removal" | "keyOf">}
 */
const tablesAt = (path, valueIn = (draft) => draft.value) => ({
  items: (known) => listAt(known, path).map(withShape),
  edits(draft, known) {
    const [{ name }, value] = [draft.saved, valueIn(draft, known)];
    return [name ? { op: "set", path: [...path, name], value } : { op: "add", path, value }];
  },
  removal: (name) => [{ op: "remove", path: [...path, name], value: {} }],
  keyOf(at) {
    if (!path.every((key, index) => at[index] === key)) return undefined;
    const key = at[path.length + 1] ?? "";
    return SHAPE_KEYS.includes(key) ? "shape" : key;
  },
});

/** @param {(string | false | undefined)[]} facts */
const joined = (...facts) => facts.filter(Boolean).join(" · ");

/** @param {import("./view.js").Editor} editor */
function overview({ known }) {
  if (known.settings.has_position === false)
    return h(
      "p",
      { class: "panel notice" },
      "This site has no position yet. Open its zone and place it on the map.",
    );
  return shapeMap({ ground: known.ground, others: placesOf(known) }, { class: "shape-map short" });
}

/**
 * A site with no position has one zone, and perhaps a station inside it. Placing the zone places all.
 * @param {Known} known @param {Table | undefined} shape @returns {Schema["Edit"][]}
 */
function firstPosition(known, shape) {
  const [lat, lon] = shape?.polygon?.[0] ?? [shape?.lat, shape?.lon];
  if (known.settings.has_position !== false || lat === undefined) return [];
  /** @type {(path: string[], value: Table) => Schema["Edit"]} */
  const set = (path, value) => ({ op: "set", path, value });
  const stations = listAt(known, ["station"]).map(({ name }) =>
    set(["station", name], { lat, lon }),
  );
  return [set([], { has_position: null }), ...stations];
}

const zoneTables = tablesAt(["zone"], zoneValue);

/** @type {Kind} */
export const zones = {
  ...zoneTables,
  one: "zone",
  about: "A zone is ground where people must take shelter together. Each has its own level.",
  buttons: [link("zones/import", "Import a file", { class: "button" })],
  aboveList: overview,
  fields: zoneFields,
  edits: (draft, known) => [
    ...zoneTables.edits(draft, known),
    ...firstPosition(known, draft.get("shape")),
  ],
  summary({ name, group, shape, public: isPublic }) {
    const [plan, round] = [
      plans.get(name),
      shape?.radius ? `A circle of radius ${shape.radius}` : "A point",
    ];
    return joined(
      group,
      shape?.polygon ? `An outline of ${shape.polygon.length} corners` : round,
      plan && `warning at ${distance(plan.warning_radius_km)}`,
      isPublic && "public",
    );
  },
};

/** @type {Kind} */
export const stations = {
  ...tablesAt(["station"]),
  one: "station",
  about:
    "A station is a small computer on site, with a field mill or other sensors, and perhaps relays. Open one to get the files that install it.",
  aboveList: overview,
  fields: (draft, known) => [
    nameField(draft, {
      hint: draft.saved.name ? "If you change it, install the station again." : "",
    }),
    ...(known.settings.has_position === false ? [] : pointFields(draft, known)),
    switchField(draft, "mill", "It has a field mill", Boolean(known.choices.defaults.station.mill)),
  ],
  summary: ({ shape, mill }) =>
    joined(
      mill === false ? "No field mill" : "Field mill",
      shape && positionInWords([shape.lat, shape.lon]),
    ),
  belowForm: (editor, draft) => installerPanel(editor, draft, "station"),
};

/** @param {Known} known @returns {Table[]} */
const hornsOf = (known) =>
  listAt(known, ["outputs", "sirens"]).map((name) => ({
    name,
    schedule: known.settings.outputs.siren_schedules?.[name],
  }));

/** @param {Table[]} all @returns {Schema["Edit"][]} */
function settingHorns(all) {
  const hours = all
    .filter(({ schedule }) => schedule)
    .map(({ name, schedule }) => [name, schedule]);
  const value = {
    sirens: all.map(({ name }) => name),
    siren_schedules: hours.length ? Object.fromEntries(hours) : null,
  };
  return [{ op: "set", path: ["outputs"], value }];
}

/** @type {Kind} */
export const horns = {
  one: "horn",
  about:
    "A horn and its strobe follow one zone, from a small computer of their own. Open one to get the files that install it, and try it with a drill.",
  items: hornsOf,
  fields: (draft, known) => [
    nameField(draft, { hint: draft.saved.name ? "If you change it, install the horn again." : "" }),
    scheduleField(
      draft,
      known,
      "Outside its hours the horn is silent, and the strobe still works.",
    ),
  ],
  edits({ saved, value }, known) {
    const all = hornsOf(known).map((horn) =>
      horn.name === saved.name ? { ...horn, ...value } : horn,
    );
    return settingHorns(saved.name ? all : [...all, value]);
  },
  removal: (name, known) => settingHorns(hornsOf(known).filter((horn) => horn.name !== name)),
  keyOf: () => "name",
  summary: ({ schedule }) => (schedule ? `Hours: ${schedule}` : "At any hour"),
  belowForm: (editor, draft) => installerPanel(editor, draft, "horn"),
};

/** @type {Kind} */
export const feeds = {
  ...tablesAt(["feed"], feedValue),
  one: "feed",
  about:
    "A feed brings lightning, radar or forecasts from a service. A zone needs a lightning feed or field mills to be clear.",
  fields: feedFields,
  summary(feed, known) {
    const provider = providerOf(known, feed);
    if (!provider) return `Described here: ${feed.kind ?? "lightning"}`;
    const accepted = feed.accept_late_warnings ? " Its lateness is accepted." : "";
    return `${sentence(provider.title)}. ${providerFacts(provider)}${accepted}`;
  },
};

/** @param {Table} route @param {Known} known */
function toldText({ zones: names, from_level, faults, schedule }, known) {
  const titles = Object.fromEntries(
    names ? /** @type {[string, string][]} */ (optionsAt(known, ["zone"])) : [],
  );
  const where = names?.map((/** @type {string} */ name) => titles[name]).join(", ") ?? "every zone";
  return joined(
    where && `${from_level === "warning" ? "warnings" : "watches and warnings"} for ${where}`,
    faults && "faults",
    schedule && `hours: ${schedule}`,
  );
}

/** @type {Kind} */
export const recipients = {
  ...tablesAt(["outputs", "notify"]),
  one: "recipient",
  about: "People who are told by e-mail, text message or an app. Open one to send it a test.",
  fields: recipientFields,
  summary: (route, known) => joined(serviceOf(route.url), toldText(route, known)),
};

/** @type {Kind} */
export const webhooks = {
  ...tablesAt(["outputs", "webhook"]),
  one: "webhook",
  about: "Other programs that are told of each change of level.",
  fields: webhookFields,
  summary: (route, known) => sentence(toldText(route, known)),
};

/** @type {Kind} */
export const schedules = {
  ...tablesAt(["outputs", "schedule"]),
  one: "schedule",
  about:
    "Hours for recipients and horns. Outside them nobody new is told and the horn is silent. Levels, relays and strobes never follow a schedule.",
  start: NEW_SCHEDULE,
  fields: scheduleFields,
  summary: scheduleText,
};
