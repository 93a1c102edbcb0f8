// The map's legend, whose entries switch their layers.
/** @import { Schema } from "types/api" */
/** @import { Child } from "../shared/dom.js" */
import { h } from "../shared/dom.js";
import { minute, site } from "../shared/site.js";
import { seconds } from "../shared/words.js";
import { AGES_MIN } from "./strikes.js";

// The limits between the bands that the hub draws.
const FIELD_TICKS = ["−5", "−3", "−1.5", "−1", "", "", "1", "1.5", "3", "5", ""];
const RADAR_TICKS = ["30", "40", "50", ""];

/** Whether the legend has room to stand open beside the site. */
export const roomy = () => innerWidth >= 1150;

/** @param {string} name @param {string[]} ticks */
const ramp = (name, ticks) =>
  h(
    "div",
    { class: "ramp" },
    ticks.map((tick, index) => h("i", { class: `${name}-${index}` }, h("small", tick))),
  );
/** @param {string} look @param {string} words */
const key = (look, words) => h("span", { class: "key" }, [h("i", { class: look }), words]);

/**
 * @param {Schema["MapLayers"]["layers"]} layers
 * @param {(name: string, on: boolean) => void} toggle
 */
export function legend(layers, toggle) {
  /** @param {string} name @param {Child} title @param {Child[]} keys */
  const entry = (name, title, ...keys) =>
    h("div", { key: name }, [
      h("label", [
        h("input", {
          type: "checkbox",
          "^checked": "",
          onChange: (/** @type {{ target: HTMLInputElement }} */ { target }) =>
            toggle(name, target.checked),
        }),
        title,
      ]),
      ...keys,
    ]);
  /** @param {string} name */
  const dated = (name) => (layers[name] ? `, ${minute(seconds(layers[name].time))}` : ": none");
  const mills = site.stations.some((station) => station.mill);
  const feeds = Object.values(site.feeds);
  return h("details", { open: roomy() }, [
    h("summary", "Legend"),
    feeds.includes("strikes") &&
      entry(
        "strikes",
        "Strikes, by age in minutes",
        h(
          "div",
          AGES_MIN.map((age, index) => key(`bolt strike-${index}`, `<${age}`)),
        ),
        h("div", [key("bolt strike-0", "to ground"), key("dot strike-0", "in cloud")]),
      ),
    mills && entry("field", "Electric field, kV/m", ramp("field", FIELD_TICKS)),
    mills && entry("threats", key("threat", "Threatened area")),
    site.stations.length > 1 && entry("flashes", key("ellipse", "Located flash, 90%")),
    (layers.radar || feeds.includes("radar")) &&
      entry("radar", `Radar, dBZ${dated("radar")}`, ramp("radar", RADAR_TICKS)),
    (layers.forecast || feeds.length > 0) &&
      entry("forecast", key("forecast", `Chance in 30 min${dated("forecast")}`)),
    entry("rings", [key("warning-ring", "Warning"), key("watch-ring", "Watch")]),
    entry("blind", key("blind", "Blind: no coverage")),
    site.stations.length > 0 &&
      h("div", [key("dot station", "Station"), key("dot troubled", "In trouble")]),
  ]);
}
