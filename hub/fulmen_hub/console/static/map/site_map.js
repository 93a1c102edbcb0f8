// The site's map: its plan, with the levels and the weather of one moment drawn over it.
/** @import { Schema } from "types/api" */
/** @import { Zone } from "../shared/follow.js" */
import { get } from "../shared/api.js";
import { $, h, render } from "../shared/dom.js";
import { dataOf, Keyed } from "../shared/keyed.js";
import { site } from "../shared/site.js";
import { baseMap, L } from "./base.js";
import { Crowd } from "./crowd.js";
import { legend, roomy } from "./legend.js";
import { Places } from "./places.js";
import { ringParts } from "./rings.js";
import { strikeLayers } from "./strikes.js";
import { bandParts, blindPart, flashParts, threatParts } from "./weather.js";

const PANES = [
  "field",
  "radar",
  "forecast",
  "blind",
  "rings",
  "threats",
  "strikes",
  "places",
  "labels",
  "fresh",
  "crowd",
];
const WEATHER = ["radar", "field", "forecast", "blind", "threats", "flashes"];
const LEGEND_PX = 240;
const SCALE_PX = 110;
// The hub sends no more outlines or stations than these at once.
const MOST_DRAWN = 100;
const MOST_STATIONS = 500;

/** @typedef {{ west: number, south: number, east: number, north: number }} Box */

/** @param {HTMLElement} panel @param {AbortSignal} signal */
export function siteMap(panel, signal) {
  render(
    h("div", { class: "map-frame" }, [
      h("div", { id: "map", role: "application", "aria-label": "Map of the site" }),
      h("div", { id: "legend" }),
    ]),
    panel,
  );
  const { map, setGround } = baseMap($("#map", panel), { signal });
  for (const [index, name] of PANES.entries()) map.createPane(name).style.zIndex = `${300 + index}`;
  const layers = Object.fromEntries(
    [...WEATHER, "rings", "strikes"].map((name) => [name, L.layerGroup().addTo(map)]),
  );
  const [places, crowd] = [new Places(map), new Crowd(map)];
  const { layer: strikes, show: showStrikes } = strikeLayers();
  strikes.addTo(layers.strikes);
  let extent = map.getBounds();
  /** `at` is the time of a past plan. @type {Pick<Schema["SitePlan"], "zones" | "stations"> & { at: string }} */
  let plan = { zones: [], stations: [], at: "" };
  /** Every zone, if the plan came without outlines. @type {import("./crowd.js").Dot[]} */
  let dots = [];
  /** @type {import("./weather.js").Nearby} */
  const nearby = ([lat, lon]) => [
    lat,
    lon + 360 * Math.round((extent.getCenter().lng - lon) / 360),
  ];

  let touched = false;
  for (const use of ["pointerdown", "wheel", "keydown"])
    map.getContainer().addEventListener(use, () => (touched = true), true);
  /** What a search or a group has narrowed the map to. @type {L.LatLngBounds | undefined} */
  let framed;
  function fit() {
    if (touched || !map.getSize().x) return;
    const legendPx = roomy() ? LEGEND_PX : 0;
    map.fitBounds(framed ?? extent, {
      animate: false,
      paddingTopLeft: [8, 14],
      // The scale and the buttons must hide no dot.
      paddingBottomRight: [8 + legendPx, dots.length ? SCALE_PX : 8],
    });
  }
  map.on("resize", fit);

  /** @type {Record<string, { content: unknown, key: string }>} */
  const drawn = {};

  /**
   * Redraws a layer only when its content has changed, and says whether it did.
   * @param {string} name @param {unknown} content @param {() => L.Layer[]} draw
   */
  function replace(name, content, draw) {
    const before = drawn[name];
    if (before?.content === content) return false;
    drawn[name] = { content, key: JSON.stringify(content) };
    if (before?.key === drawn[name].key) return false;
    layers[name].clearLayers();
    for (const part of draw()) part.addTo(layers[name]);
    return true;
  }

  /** @type {Keyed<{ zone: string[], at: string, edition: string }, Schema["SitePlan"]>} */
  const outlines = new Keyed({
    signal,
    load: async ({ zone, at }, limits) =>
      !zone.length
        ? { ...site, zones: [] }
        : at
          ? get("history/site", { zone, at }, limits)
          : get("site", { zone }, limits),
    draw: drawPlan,
  });

  /** @returns {Box} */
  function box() {
    const view = map.getBounds();
    const [south, north] = [Math.max(-90, view.getSouth()), Math.min(90, view.getNorth())];
    const [west, east] = [Math.max(-720, view.getWest()), Math.min(720, view.getEast())];
    return { west, south, east, north };
  }

  /** A large site's outlines and stations are drawn only when few enough are in view. */
  function followView() {
    const view = map.getBounds();
    const near = dots.filter(({ reach }) => view.intersects(reach)).map(({ name }) => name);
    const zone = near.length <= MOST_DRAWN ? near : [];
    outlines.want({ zone, at: plan.at, edition: site.edition });
    drawPlan();
  }
  map.on("moveend", followView);

  function drawPlan() {
    const zones = dots.length ? (dataOf(outlines.shown)?.zones ?? []) : plan.zones;
    let stations = plan.stations.map(({ name, lat, lon }) => ({ name, at: nearby([lat, lon]) }));
    if (stations.length > MOST_STATIONS) {
      const view = map.getBounds();
      stations = stations.filter(({ at }) => view.contains(at));
      if (stations.length > MOST_STATIONS) stations = [];
    }
    crowd.show(zones.length ? [] : dots);
    const rings = () =>
      zones.length ? [...ringParts("watch", zones), ...ringParts("warning", zones)] : [];
    if (replace("rings", [zones, stations, site.edition], rings)) places.showPlan(zones, stations);
  }

  /** @param {Schema["ZonePlan"]} zone */
  const reachOf = ({ centre, reach_km }) => L.latLng(nearby(centre)).toBounds(2000 * reach_km);

  /** @param {Schema["ZonePlan"][]} zones */
  const extentOf = (zones) =>
    L.latLngBounds(
      zones.flatMap((zone) => {
        if (zone.watch_ring.length) return zone.watch_ring.map((at) => L.latLng(at));
        return [reachOf(zone).getSouthWest(), reachOf(zone).getNorthEast()];
      }),
    );

  /** Draws the site's zones and stations, or those of the time `at`. */
  function showPlan(zones = site.zones, stations = site.stations, at = "") {
    setGround(site);
    if (zones === plan.zones && stations === plan.stations) return;
    plan = { zones, stations, at };
    if (zones.length) {
      // The others are then placed on the first zone's side of the date line.
      extent = L.latLng(zones[0].centre).toBounds(1);
      extent = extentOf(zones);
    }
    dots = zones
      .filter((zone) => !zone.outline.length)
      .map((zone) => ({ ...zone, at: L.latLng(nearby(zone.centre)), reach: reachOf(zone) }));
    fit();
    followView();
  }

  /** Shows these zones, or the whole site if there are none. @param {string[]} names */
  function frame(names) {
    const wanted = new Set(names);
    const zones = plan.zones.filter(({ name }) => wanted.has(name));
    [framed, touched] = [zones.length ? extentOf(zones) : undefined, false];
    fit();
  }

  /** @param {Zone[]} zones Worst first. */
  function showLevels(zones) {
    places.showLevels(zones);
    crowd.showLevels(zones);
  }

  /** @param {Schema["MapLayers"]} picture */
  function showLayers({ layers: grids, sight, threats, flashes, sources }) {
    for (const name of ["field", "radar", "forecast"]) {
      const bands = grids[name]?.bands ?? [];
      replace(name, bands, () => bandParts(name, bands));
    }
    replace("blind", sight, () => [blindPart(sight, extent.getCenter().lng)]);
    replace("threats", threats, () => threats.flatMap((one) => threatParts(one, nearby)));
    replace("flashes", flashes, () => flashes.flatMap((one) => flashParts(one, nearby)));
    places.showHealth(sources);
    render(
      legend(grids, (name, on) => (on ? layers[name].addTo(map) : layers[name].remove())),
      $("#legend", panel),
    );
  }

  /** Fades the map, and says that it is not up to date. @param {boolean} stale */
  const setStale = (stale) => panel.classList.toggle("stale", stale);

  showPlan();
  return {
    showPlan,
    showLayers,
    showStrikes,
    setStale,
    showLevels,
    box,
    frame,
    /** Leaves only the plan, as while another moment loads. */
    clear() {
      for (const name of WEATHER) replace(name, null, () => []);
      showStrikes([], 0);
      showLevels([]);
      places.showHealth({});
      setStale(true);
    },
  };
}
