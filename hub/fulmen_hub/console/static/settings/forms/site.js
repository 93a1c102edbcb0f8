// The settings of the site as a whole. A key of a table is written "table.key".
/**
 * @import { Schema } from "types/api"
 * @import { Draft } from "./draft.js"
 * @import { Known } from "./known.js"
 */
import {
  cards,
  choiceField,
  folded,
  group,
  pair,
  secretField,
  switchField,
  textField,
  ticks,
} from "./fields.js";
import { optionsAt } from "./known.js";
import { FIELDS, quantityField, times } from "./quantities.js";
import { trialButton } from "./trial.js";
import { presetOptions, presetText, TITLE_LENGTH } from "./zone.js";

const OWN = "own";
const OWN_KEYS = ["console.tiles", "console.tiles_credit"];
/** @type {Record<string, string>} */
const UNITS = { km: "Kilometres", mi: "Miles", nmi: "Nautical miles" };

/** The title, the preset, the time zone and the units. @param {Draft} draft @param {Known} known */
export function siteFields(draft, known) {
  const { time_zones, distance_units, defaults, locality } = known.choices;
  const zones = [...new Set([draft.get("time_zone"), ...time_zones])].filter(Boolean);
  return [
    textField(draft, "title", "Name of the site", {
      input: { maxlength: TITLE_LENGTH, autocapitalize: "on" },
      hint: "Shown at the top of the console, and in messages.",
    }),
    choiceField(draft, "preset", "Rules", presetOptions(known), {
      usual: `Default (${presetText(known, `${defaults.site.preset}`)})`,
      hint: "For every zone that has no rules of its own.",
    }),
    pair(
      choiceField(
        draft,
        "time_zone",
        "Time zone",
        zones.map((zone) => [zone, zone.replaceAll("_", " ")]),
        {
          usual: `Default (${defaults.site.time_zone})`,
          hint: locality && `By its position, the site is in ${locality.time_zone}.`,
        },
      ),
      choiceField(
        draft,
        "distance_unit",
        "Distances",
        distance_units.map((unit) => [unit, UNITS[unit]]),
        {
          usual: `Default (${UNITS[`${defaults.site.distance_unit}`]})`,
        },
      ),
    ),
  ];
}

/** What lies under the map. @param {Draft} draft @param {Schema["TileProvider"][]} maps */
export function mapFields(draft, maps) {
  const own = draft.textFor("own tiles", null) ?? Boolean(draft.get("console.tiles"));
  /** @param {string} choice */
  function choose(choice) {
    draft.keepText("own tiles", null, choice === OWN);
    draft.set("console.map", (choice !== OWN && choice) || null);
    for (const key of OWN_KEYS) {
      if (own) draft.keepText(`last ${key}`, null, draft.get(key));
      draft.set(key, choice === OWN ? draft.textFor(`last ${key}`, null) : null);
    }
  }
  /** @type {Parameters<typeof cards>[1]} */
  const options = [
    { value: "", title: "Coasts, borders and towns", about: "Built in. It needs no internet." },
    ...maps.map(({ name, title, terms }) => ({ value: name, title, about: terms })),
    { value: OWN, title: "Another tile server", about: "One that you buy or run." },
  ];
  return [
    group(
      draft,
      "console.map",
      "Map",
      [cards("map", options, own ? OWN : (draft.get("console.map") ?? ""), choose)],
      {
        hint: "Each viewer's browser fetches streets or pictures from the service that you choose.",
      },
    ),
    own &&
      pair(
        (draft.saved["console.tiles"]?.hidden ? secretField : textField)(
          draft,
          "console.tiles",
          "Address of the tiles",
          {
            needed: true,
            hint: "Such as https://tiles.example.org/{z}/{x}/{y}.png. Reload the page once it is saved.",
          },
        ),
        textField(draft, "console.tiles_credit", "Credit to show"),
      ),
  ];
}

/** @param {Draft} draft @param {Known} known */
export function rareSiteFields(draft, known) {
  /** @type {Record<string, any>} */
  const { site, retention } = known.choices.defaults;
  return folded(draft, "More about the site", () => [
    quantityField(
      draft,
      "fair_weather",
      "Electric field in fair weather",
      { ...FIELDS, units: ["V/m"] },
      {
        usual: site.fair_weather,
        hint: "The hub uses it to notice field mills that read too low.",
      },
    ),
    switchField(
      draft,
      "field_model_watch",
      "A field mill's forecast may raise a watch",
      site.field_model_watch,
    ),
    pair(
      quantityField(draft, "retention.full_rate", "Keep all data for", times("d"), {
        usual: retention.full_rate,
        hint: "Then only a summary stays, except around storms. Shortening it deletes data for good.",
      }),
      quantityField(draft, "retention.summaries", "Keep summaries for", times("d"), {
        usual: retention.summaries,
      }),
    ),
  ]);
}

/** The monitor that notices when the hub itself stops. @param {Draft} draft */
export const monitorFields = (draft) => [
  secretField(draft, "outputs.dead_man_url", "Address of a monitor (a dead-man ping)", {
    hint: "A hub that has stopped can tell nobody. So it calls this address while all is well, and the monitor raises the alarm when the calls stop. Healthchecks.io and Uptime Kuma give such addresses.",
  }),
  draft.get("outputs.dead_man_url") && trialButton(draft, "dead_man", "outputs.dead_man_url"),
];

/** `faults` lists the recipients that are told of them. @param {Draft} draft @param {Known} known */
export function watchingFields(draft, known) {
  const recipients = optionsAt(known, ["outputs", "notify"]);
  return [
    group(
      draft,
      "faults",
      "Who is told of faults",
      [ticks(recipients, draft.get("faults") ?? [], (names) => draft.set("faults", names))],
      {
        hint: recipients.length
          ? "Such as a sensor or feed that has failed."
          : "Add someone under Recipients first.",
      },
    ),
    quantityField(draft, "outputs.lasting", "Tell them once it has lasted", times("min", "s"), {
      usual: `${known.choices.defaults.outputs.lasting}`,
      hint: "This also holds for a zone that becomes unknown. Watches and warnings never wait.",
    }),
    ...monitorFields(draft),
  ];
}
