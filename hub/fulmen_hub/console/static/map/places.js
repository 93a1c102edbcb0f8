// Zones and stations on the map. The worst level lies on top, and is first to get a label.
/** @import { Schema } from "types/api" */
/** @import { Zone } from "../shared/follow.js" */
import { leaflet as L } from "/lib/leaflet/index.js";
import { lookOf } from "../shared/levels.js";
import { kilovolts } from "../shared/words.js";
import { label, Room, text } from "./labels.js";

const MOST_LABELLED = 40;
const DOT_PX = 7;
const LONGEST_NAME = 32;

/** @param {string} words */
const short = (words) =>
  words.length > LONGEST_NAME ? `${words.slice(0, LONGEST_NAME - 1)}…` : words;

/** @param {L.Path} shape @param {string} state */
function mark(shape, state) {
  const element = shape.getElement();
  if (element?.getAttribute("data-state") !== state) element?.setAttribute("data-state", state);
}

export class Places {
  #map;
  #shapes = L.layerGroup();
  #labels = L.layerGroup();
  /** @type {Map<string, { title: string, bounds: L.LatLngBounds, outline: L.Path, dot: L.Path }>} */
  #zones = new Map();
  /** @type {Map<string, { at: L.LatLngTuple, dot: L.Path, words: string }>} */
  #stations = new Map();
  /** Each zone's name and look, worst first. @type {string[][]} */
  #levels = [];

  /** @param {L.Map} map */
  constructor(map) {
    this.#map = map;
    map
      .addLayer(this.#shapes)
      .addLayer(this.#labels)
      .on("moveend", () => this.#label());
  }

  /** @param {Schema["ZonePlan"][]} zones @param {{ name: string, at: L.LatLngTuple }[]} stations */
  showPlan(zones, stations) {
    this.#shapes.clearLayers();
    this.#stations.clear();
    this.#zones.clear();
    for (const { name, at } of stations) {
      const radius = stations.length <= MOST_LABELLED ? 5 : 3.5;
      const dot = L.circleMarker(at, { radius, pane: "places", className: "station" });
      dot.on("click", () => location.assign(`#stations/${name}`));
      this.#stations.set(name, {
        at,
        dot: dot.bindTooltip(text(name)).addTo(this.#shapes),
        words: name,
      });
    }
    for (const { name, title, outline: ring } of zones) {
      const [bounds, look] = [L.latLngBounds(ring), { pane: "places", className: "outline" }];
      const shapes = [
        L.polygon(ring, look),
        L.circleMarker(bounds.getCenter(), { radius: DOT_PX, ...look }),
      ];
      const [outline, dot] = shapes.map((shape) =>
        shape.bindTooltip(text(title)).addTo(this.#shapes),
      );
      this.#zones.set(name, { title, bounds, outline, dot });
    }
    this.#colour();
  }

  /** A zone that is left out is drawn as unknown. @param {Zone[]} zones Worst first. */
  showLevels(zones) {
    const levels = zones.map((zone) => [zone.zone, lookOf(zone)]);
    if (String(levels) === String(this.#levels)) return;
    this.#levels = levels;
    if (this.#zones.size) this.#colour();
  }

  /** @param {Schema["MapLayers"]["sources"]} sources */
  showHealth(sources) {
    for (const [name, station] of this.#stations) {
      const { problems = [], field_v_per_m: field } = sources[name] ?? {};
      mark(station.dot, problems.length ? "troubled" : "well");
      const reading = typeof field === "number" ? ` ${kilovolts(field)}` : "";
      station.words = `${name}${reading}${problems.length ? " ⚠" : ""}`;
    }
    this.#label();
  }

  #worstFirst() {
    return this.#levels.flatMap(([name, look]) => {
      const zone = this.#zones.get(name);
      return zone ? [{ ...zone, look }] : [];
    });
  }

  #colour() {
    for (const { outline, dot } of this.#zones.values())
      for (const shape of [outline, dot]) mark(shape, "unknown");
    for (const { outline, dot, look } of this.#worstFirst().reverse())
      for (const shape of [outline, dot]) mark(shape.bringToFront(), look);
    this.#label();
  }

  #label() {
    const [map, room] = [this.#map, new Room(this.#map)];
    const view = map.getBounds();
    this.#labels.clearLayers();
    for (const { bounds, dot } of this.#zones.values()) {
      const [from, to] = [bounds.getNorthWest(), bounds.getSouthEast()].map((at) =>
        map.project(at),
      );
      dot.getElement()?.classList.toggle("needless", from.distanceTo(to) > 4 * DOT_PX);
    }
    const zones = this.#worstFirst()
      .filter(({ bounds }) => view.intersects(bounds))
      .slice(0, MOST_LABELLED);
    // A label may cover a zone that is better off, but never one that is as bad or worse.
    for (const look of new Set(zones.map((zone) => zone.look))) {
      const alike = zones.filter((zone) => zone.look === look);
      for (const { bounds } of alike) room.reserve(bounds.getCenter(), DOT_PX);
      for (const { bounds, title } of alike) {
        const side = room.take(bounds.getCenter(), short(title), [
          "above",
          "right",
          "left",
          "below",
        ]);
        if (side)
          label(bounds.getCenter(), text(short(title), `${side} ${look}`), "zone-tag").addTo(
            this.#labels,
          );
      }
    }
    const stations = [...this.#stations.values()].filter(({ at }) => view.contains(at));
    for (const { at, words } of stations.length <= MOST_LABELLED ? stations : []) {
      const side = room.take(at, words, ["below", "right", "left", "above"]);
      if (side) label(at, text(words, side), "station-tag").addTo(this.#labels);
    }
  }
}
