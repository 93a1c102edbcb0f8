// @ts-nocheck
// What lies under the weather: tiles or a graticule, and the scale.
import { leaflet as L } from "/lib/leaflet/index.js";
import { inUnit, site } from "../shared/site.js";

const SCALE_PX = 120;

/** Leaflet takes a string for HTML, so every label is a node. */
export const text = (words, className = "") =>
  Object.assign(document.createElement("span"), { textContent: words, className });

export const label = (at, node, className, pane = "labels") =>
  L.marker(at, {
    icon: L.divIcon({ html: node, className, iconSize: [0, 0] }),
    pane,
    interactive: false,
    keyboard: false,
  });

/** The largest of 1, 2 or 5 times a power of ten that fits. */
function roundDown(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return +(power * [5, 2, 1].find((digit) => digit * power <= value * 1.0001)).toPrecision(1);
}

function graticule(map, lines) {
  const bounds = map.getBounds();
  const wide = bounds.pad(1);
  const step = roundDown((bounds.getEast() - bounds.getWest()) / 4 || 1);
  const say = (degrees, sides) => text(`${+Math.abs(degrees).toFixed(4)}°${sides[+(degrees < 0)]}`);
  const draw = (ends) =>
    L.polyline(ends, { className: "graticule", interactive: false, pane: "ground" }).addTo(lines);
  lines.clearLayers();
  for (let lat = Math.ceil(bounds.getSouth() / step) * step; lat < bounds.getNorth(); lat += step) {
    draw([
      [lat, wide.getWest()],
      [lat, wide.getEast()],
    ]);
    label([lat, bounds.getWest()], say(lat, "NS"), "degrees", "ground").addTo(lines);
  }
  for (let lon = Math.ceil(bounds.getWest() / step) * step; lon < bounds.getEast(); lon += step) {
    draw([
      [wide.getSouth(), lon],
      [wide.getNorth(), lon],
    ]);
    label(
      [bounds.getNorth(), lon],
      say(L.Util.wrapNum(lon, [-180, 180]), "EW"),
      "degrees",
      "ground",
    ).addTo(lines);
  }
}

function corner(map, position, node) {
  Object.assign(L.control({ position }), { onAdd: () => node }).addTo(map);
  return node;
}

export function layGround(map) {
  if (site.tiles) {
    L.tileLayer(site.tiles).addTo(map);
    corner(map, "bottomleft", text(site.tiles_credit, "credit"));
  } else {
    const lines = L.layerGroup().addTo(map);
    map.on("moveend", () => graticule(map, lines));
  }
  const scale = corner(map, "bottomleft", text("", "scale"));
  map.on("moveend", () => {
    const [from, to] = [0, SCALE_PX].map((x) =>
      map.containerPointToLatLng([x, map.getSize().y / 2]),
    );
    const across = inUnit(map.distance(from, to) / 1000);
    scale.textContent = `${roundDown(across)} ${site.distance_unit}`;
    scale.style.width = `${(SCALE_PX * roundDown(across)) / across}px`;
  });
}
