// A zone's ground and its rules.
/**
 * @import { Draft, Table } from "./draft.js"
 * @import { Known } from "./known.js"
 */
import { h } from "../../shared/dom.js";
import {
  choiceField,
  folded,
  freeName,
  group,
  nameField,
  nameFrom,
  pair,
  switchField,
  textField,
  ticks,
} from "./fields.js";
import { listAt, unitOf } from "./known.js";
import { areaFields, drawnPlan } from "./places.js";
import { distances, FIELDS, quantityField, said, times } from "./quantities.js";

export const TITLE_LENGTH = 100;
/** @type {Record<string, string>} */
const PRESET_TITLES = {
  default: "General",
  nws: "US National Weather Service",
  ncaa: "College and school sport (NCAA)",
  airport_ramp: "Airport ramp",
  launch_range: "Launch range",
};
const COVERINGS = [
  ["mills", "Field mills"],
  ["strikes", "A lightning feed"],
];

/** @param {Known} known @param {string} name */
export function presetText(known, name) {
  const [keys, measure] = [known.choices.presets[name], distances(unitOf(known))];
  const [warning, watch] = [keys.warning_radius, keys.watch_radius].map((far) =>
    said(`${far}`, measure),
  );
  return `${PRESET_TITLES[name] ?? name}: warning at ${warning}, watch at ${watch}`;
}

/** @param {Known} known */
export const presetOptions = (known) =>
  Object.keys(known.choices.presets).map((name) => [name, presetText(known, name)]);

/** What a zone takes for the keys that it leaves out. @param {Known} known @param {string} [preset] @returns {Table} */
const zoneDefaults = (known, preset) =>
  known.choices.presets[preset ?? known.settings.preset ?? "default"];

/** @param {Known} known @returns {Set<string>} */
export const zoneNames = (known) => new Set(listAt(known, ["zone"]).map(({ name }) => name));

/** A short name that no zone has yet. @param {string} title @param {Set<string>} taken */
export const zoneNameFor = (title, taken) =>
  freeName(nameFrom(title).toLowerCase() || "zone", taken);

/** The changed keys. A new zone is named after its title. @param {Draft} draft @param {Known} known @returns {Table} */
export const zoneValue = (draft, known) =>
  draft.saved.name
    ? draft.value
    : { name: zoneNameFor(draft.get("title") ?? "", zoneNames(known)), ...draft.value };

/** The name and the ground, with the rings of the draft's preset. @param {Draft} draft @param {Known} known */
export function groundFields(draft, known) {
  const rules = {
    preset: draft.get("preset") ?? known.settings.preset,
    warning_radius: draft.get("warning_radius"),
    watch_radius: draft.get("watch_radius"),
  };
  const unplaced = known.settings.has_position === false && draft.saved.name && !draft.get("shape");
  return [
    textField(draft, "title", "Name", {
      needed: !draft.saved.name,
      input: { maxlength: TITLE_LENGTH, placeholder: draft.saved.name, autocapitalize: "on" },
      hint: "As people will read it, on screens and in messages.",
    }),
    ...areaFields(draft, known, "shape", "Its ground", {
      rules,
      optional: unplaced,
      radiusHint: "Take in all the ground where people are. Empty is a single point.",
    }),
  ];
}

/** What an input whose `list` is "groups" suggests. @param {Known} known */
export const groupList = (known) =>
  h(
    "datalist",
    { id: "groups" },
    [...new Set(listAt(known, ["zone"]).flatMap(({ group }) => group ?? []))]
      .sort()
      .map((value) => h("option", { value })),
  );

/** @param {Draft} draft @param {Known} known */
export function zoneFields(draft, known) {
  const ground = groundFields(draft, known);
  const usual = { ...zoneDefaults(known, draft.get("preset")) };
  // A short watch distance can draw the default warning distance in with it.
  const plan = drawnPlan(draft);
  if (plan && !draft.get("warning_radius")) usual.warning_radius = `${plan.warning_radius_km} km`;
  const measure = distances(unitOf(known));
  /** @type {(key: string, label: string, own: typeof measure, hint: string) => ReturnType<typeof pair>} */
  const quantity = (key, label, own, hint) =>
    quantityField(draft, key, label, own, { usual: usual[key], hint });
  /** @param {string} key @param {string} label @param {string} hint */
  const onOrOff = (key, label, hint) => switchField(draft, key, label, usual[key], hint);
  const minutes = times("min", "h");
  return [
    ...ground,
    textField(draft, "group", "Group", {
      input: { maxlength: TITLE_LENGTH, list: "groups", autocapitalize: "on" },
      hint: "Optional. Zones that share one, such as a district, can be shown and followed together.",
    }),
    groupList(known),
    choiceField(draft, "preset", "Rules", presetOptions(known), {
      usual: `As the site (${presetText(known, known.settings.preset ?? "default")})`,
      hint: "A starting point for the fields below. It shows compliance with no standard.",
    }),
    pair(
      quantity(
        "warning_radius",
        "Warning distance",
        measure,
        "Lightning this near its edge stops work: the red ring.",
      ),
      quantity(
        "watch_radius",
        "Watch distance",
        measure,
        "Lightning this near means be ready: the amber ring.",
      ),
    ),
    quantity("dwell", "Wait before the all-clear", minutes, "How long it must be quiet."),
    switchField(
      draft,
      "public",
      "Show it on the public page",
      false,
      "Anyone can then see its name, group and level, with no login.",
    ),
    folded(draft, "More about this zone", () => [
      onOrOff(
        "in_cloud",
        "Count lightning inside clouds",
        "It often comes before the first strike to ground.",
      ),
      onOrOff(
        "forecast_warns",
        "A forecast may raise a warning",
        "Otherwise it raises only a watch.",
      ),
      onOrOff(
        "one_sensor_warns",
        "One microphone or detector may raise a warning",
        "Otherwise a second kind of sensor must agree.",
      ),
      pair(
        quantity(
          "watch_field",
          "Electric field for a watch",
          FIELDS,
          "At any field mill that covers it.",
        ),
        quantity("warning_field", "Electric field for a warning", FIELDS, ""),
      ),
      quantityField(draft, "field_dwell", "Wait after a strong field", minutes, {
        usual: usual.field_dwell ?? draft.get("dwell") ?? usual.dwell,
      }),
      group(
        draft,
        "requires",
        "What the zone requires for an all-clear",
        [
          ticks(COVERINGS, draft.get("requires") ?? [], (kinds) =>
            draft.set("requires", kinds.length ? kinds : null),
          ),
        ],
        { hint: "Default: each kind that the site has." },
      ),
      nameField(draft, {
        label: "Short name",
        hint: "Relays, horns and other programs know the zone by this. Change theirs if you change it.",
        usual: draft.saved.name ? "" : zoneNameFor(draft.get("title") ?? "", zoneNames(known)),
      }),
    ]),
  ];
}
