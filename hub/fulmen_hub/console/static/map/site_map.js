// The site's map: its plan, with the levels and the weather of one moment drawn over it.
/** @import { Schema } from "types/api" */
/** @import { Zone } from "../shared/follow.js" */
import { $, h, render } from "../shared/dom.js";
import { site } from "../shared/site.js";
import { baseMap, L } from "./base.js";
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
];
const WEATHER = ["radar", "field", "forecast", "blind", "threats", "flashes"];
const LEGEND_PX = 240;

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
  const places = new Places(map);
  const { layer: strikes, show: showStrikes } = strikeLayers();
  strikes.addTo(layers.strikes);
  let extent = map.getBounds();
  /** @type {import("./weather.js").Nearby} */
  const nearby = ([lat, lon]) => [
    lat,
    lon + 360 * Math.round((extent.getCenter().lng - lon) / 360),
  ];

  let touched = false;
  for (const use of ["pointerdown", "wheel", "keydown"])
    map.getContainer().addEventListener(use, () => (touched = true), true);
  function fit() {
    if (touched || !map.getSize().x) return;
    const legendPx = roomy() ? LEGEND_PX : 0;
    map.fitBounds(extent, {
      animate: false,
      paddingTopLeft: [8, 14],
      paddingBottomRight: [8 + legendPx, 8],
    });
  }
  map.on("resize", fit);

  /** @type {Record<string, string>} */
  const drawn = {};

  /**
   * Redraws a layer only when its content has changed, and says whether it did.
   * @param {string} name @param {unknown} content @param {() => L.Layer[]} draw
   */
  function replace(name, content, draw) {
    const key = JSON.stringify(content);
    if (drawn[name] === key) return false;
    drawn[name] = key;
    layers[name].clearLayers();
    for (const part of draw()) part.addTo(layers[name]);
    return true;
  }

  /** Draws the site's zones and stations, or those of an earlier time. */
  function showPlan(zones = site.zones, stations = site.stations) {
    setGround(site);
    const rings = () =>
      zones.length ? [...ringParts("watch", zones), ...ringParts("warning", zones)] : [];
    if (!replace("rings", [zones, stations, site.edition], rings)) return;
    if (zones.length) extent = L.latLngBounds(zones.flatMap((zone) => zone.watch_ring));
    fit();
    places.showPlan(
      zones,
      stations.map(({ name, lat, lon }) => ({ name, at: nearby([lat, lon]) })),
    );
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
    /** @param {Zone[]} zones Worst first. */
    showLevels: (zones) => places.showLevels(zones),
    /** Leaves only the plan, as while another moment loads. */
    clear() {
      for (const name of WEATHER) replace(name, null, () => []);
      showStrikes([], 0);
      places.showLevels([]);
      places.showHealth({});
      setStale(true);
    },
  };
}
