// @ts-nocheck
// The map: the site's plan, with the layers of one moment drawn over it.
import { leaflet as L } from "/lib/leaflet/index.js";
import { $, h, render } from "../shared/dom.js";
import { distance, second, site } from "../shared/site.js";
import { kilovolts, percent, seconds } from "../shared/words.js";
import { label, layGround, text } from "./ground.js";
import { roomy, showLegend } from "./legend.js";
import { StrikeLayer } from "./strikes.js";

const PANES = [
  "ground",
  "field",
  "radar",
  "forecast",
  "blind",
  "rings",
  "threats",
  "strikes",
  "places",
  "labels",
];
const MOST_LABELLED = 40;
const LEGEND_PX = 240;
const AHEAD_H = 0.25;
const KM_PER_DEGREE = 111.2;

/** @param {HTMLElement} panel @param {AbortSignal} signal */
export function siteMap(panel, signal) {
  render(
    h("div", { class: "map-frame" }, [
      h("div", { id: "map", role: "application", "aria-label": "Map of the site" }),
      h("div", { id: "legend" }),
    ]),
    panel,
  );
  const map = L.map($("#map", panel), {
    attributionControl: false,
    zoomSnap: 0.1,
    minZoom: 5,
    maxZoom: 17,
  });
  for (const [index, name] of PANES.entries()) map.createPane(name).style.zIndex = 300 + index;
  // Leaflet rounds to whole pixels, which makes every curve wobble.
  map.latLngToLayerPoint = (at) => map.project(L.latLng(at)).subtract(map.getPixelOrigin());
  layGround(map);
  map.zoomControl.setPosition("bottomleft");

  const layers = Object.fromEntries(
    ["radar", "field", "forecast", "blind", "rings", "threats", "flashes"].map((name) => [
      name,
      L.layerGroup().addTo(map),
    ]),
  );
  layers.strikes = new StrikeLayer();

  const shape = (rings, pane, className) =>
    L.polygon(rings, { pane, className, interactive: false, smoothFactor: 0.2 });
  const extent = L.latLngBounds(site.zones.flatMap((zone) => zone.watch_ring));
  const nearby = (lat, lon) => [lat, lon + 360 * Math.round((extent.getCenter().lng - lon) / 360)];
  map.fitBounds(extent);
  layers.strikes.addTo(map);

  let touched = false;
  for (const use of ["pointerdown", "wheel", "keydown"])
    $("#map", panel).addEventListener(use, () => (touched = true), true);
  new ResizeObserver(([{ contentRect }]) => {
    if (!contentRect.width) return;
    map.invalidateSize();
    if (!touched)
      map.fitBounds(extent, { animate: false, paddingBottomRight: [roomy ? LEGEND_PX : 0, 0] });
  }).observe($("#map", panel));

  const zones = new Map(site.zones.map((zone) => [zone.name, drawZone(zone)]));
  const stations = new Map(site.stations.map((station) => [station.name, drawStation(station)]));

  function drawZone(zone) {
    const bounds = L.latLngBounds(zone.outline);
    const isPoint = bounds.getSouthWest().distanceTo(bounds.getNorthEast()) < 1;
    const dot = L.circleMarker(bounds.getCenter(), {
      radius: 7,
      pane: "places",
      className: "outline",
      interactive: false,
    });
    const outline = (isPoint ? dot : shape(zone.outline, "places", "outline")).addTo(map);
    for (const level of ["warning", "watch"]) {
      const ring = zone[`${level}_ring`];
      const top = ring.reduce((a, b) => (b[0] > a[0] ? b : a));
      if (zone === site.zones[0])
        label(top, text(distance(zone[`${level}_radius_km`])), "radius").addTo(layers.rings);
      shape(ring, "rings", `ring ${level}-ring`).addTo(layers.rings);
    }
    const tag = text(zone.title);
    if (site.zones.length <= MOST_LABELLED)
      label([bounds.getNorth(), bounds.getCenter().lng], tag, "zone-tag").addTo(map);
    return { outline, tag };
  }

  function drawStation({ name, lat, lon }) {
    const few = site.stations.length <= MOST_LABELLED;
    const words = text(name);
    const dot = L.circleMarker(nearby(lat, lon), {
      radius: few ? 5 : 3.5,
      pane: "places",
      className: "station",
    }).addTo(map);
    dot.on("click", () => (location.hash = `stations/${name}`));
    if (few) label(nearby(lat, lon), words, "station-tag").addTo(map);
    else dot.bindTooltip(words);
    return { dot, words };
  }

  /** Moves each station's label to the first side on which it hides no other. */
  function untangle() {
    const box = (node) => node.getBoundingClientRect();
    const taken = [...zones.values()].flatMap(({ tag, outline }) => [
      box(tag),
      box(outline.getElement()),
    ]);
    const overlap = (a, b) =>
      a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    for (const { words } of stations.values()) {
      for (const side of ["below", "right", "left", "above", "below"]) {
        words.className = side;
        if (!taken.some((other) => overlap(box(words), other))) break;
      }
      taken.push(box(words));
    }
  }

  function mark(layer, state) {
    const { dataset } = layer.getElement();
    if (dataset.state !== state) dataset.state = state;
  }

  function showLevels(states) {
    for (const { zone, level } of states) {
      mark(zones.get(zone).outline, level);
      zones.get(zone).tag.className = level;
    }
  }

  const showStrikes = (rows, nowS) => layers.strikes.show(rows, nowS);

  const drawn = {};

  /** Redraws a layer only when its content has changed. */
  function replace(name, content, draw) {
    const key = JSON.stringify(content);
    if (drawn[name] === key) return;
    drawn[name] = key;
    layers[name].clearLayers();
    for (const part of draw(content)) part.addTo(layers[name]);
  }

  function threatParts({ outline, centre, motion }) {
    const parts = [
      shape(
        outline.map((at) => nearby(...at)),
        "threats",
        "threat",
      ),
    ];
    if (motion) {
      const [lat, lon] = nearby(centre.lat, centre.lon);
      const degrees = (motion.speed_km_per_h * AHEAD_H) / KM_PER_DEGREE;
      const heading = (motion.heading_deg * Math.PI) / 180;
      const ahead = [
        lat + degrees * Math.cos(heading),
        lon + (degrees * Math.sin(heading)) / Math.cos((lat * Math.PI) / 180),
      ];
      parts.push(
        L.polyline([[lat, lon], ahead], {
          pane: "threats",
          className: "motion",
          interactive: false,
        }),
      );
    }
    return parts;
  }

  function flashParts({ ellipse, lat, lon, time, sources }) {
    const dot = L.circleMarker(nearby(lat, lon), {
      pane: "places",
      className: "flash",
      radius: 2.5,
    });
    return [
      shape(
        ellipse.map((at) => nearby(...at)),
        "threats",
        "ellipse",
      ),
      dot.bindTooltip(text(`${second(seconds(time))}, located by ${sources.length} sensors`)),
    ];
  }

  function bandParts(name, bands) {
    return bands.flatMap(({ least, rings }, index) => {
      if (!rings.length) return [];
      const parts = [shape(rings, name, `${name} ${name}-${index}`)];
      const south = rings.flat().reduce((a, b) => (b[0] < a[0] ? b : a));
      return name === "forecast" ? [...parts, label(south, text(percent(least)), "chance")] : parts;
    });
  }

  function showLayers(picture) {
    for (const name of ["field", "radar", "forecast"]) {
      replace(name, picture.layers[name]?.bands ?? [], (bands) => bandParts(name, bands));
    }
    const middle = extent.getCenter().lng;
    const world = [
      [-85, middle - 180],
      [85, middle - 180],
      [85, middle + 180],
      [-85, middle + 180],
    ];
    replace("blind", picture.sight, (sight) => [shape([world, ...sight], "blind", "blind")]);
    replace("threats", picture.threats, (threats) => threats.flatMap(threatParts));
    replace("flashes", picture.flashes, (flashes) => flashes.flatMap(flashParts));
    for (const [name, { dot, words }] of stations) {
      const { problems, field_v_per_m: field } = picture.sources[name];
      mark(dot, problems.length ? "troubled" : "well");
      const said = `${name}${field === null ? "" : ` ${kilovolts(field)}`}${problems.length ? " ⚠" : ""}`;
      if (words.textContent !== said) words.textContent = said;
    }
    if (Math.max(stations.size, zones.size) <= MOST_LABELLED) untangle();
    showLegend($("#legend", panel), picture, (name, on) =>
      on ? layers[name].addTo(map) : layers[name].remove(),
    );
  }

  signal.addEventListener("abort", () => map.remove());
  const setStale = (/** @type {boolean} */ stale) => panel.classList.toggle("stale", stale);
  return { showLevels, showStrikes, showLayers, setStale };
}
