// The shapes of the map's layers of weather.
/** @import { Schema } from "types/api" */
import { leaflet as L } from "/lib/leaflet/index.js";
import { second } from "../shared/site.js";
import { percent, seconds } from "../shared/words.js";
import { label, text } from "./labels.js";

const AHEAD_H = 0.25;
const KM_PER_DEGREE = 111.2;

/**
 * Moves a place by whole turns to the site's side of the date line.
 * @typedef {(at: L.LatLngTuple) => L.LatLngTuple} Nearby
 */

/** @param {L.LatLngTuple[][]} rings @param {string} pane @param {string} className */
const shape = (rings, pane, className) =>
  L.polygon(rings, { pane, className, interactive: false, smoothFactor: 0.2 });

/** @param {Schema["Threat"]} threat @param {Nearby} nearby */
export function threatParts({ outline, centre, motion }, nearby) {
  const area = shape([outline.map(nearby)], "threats", "threat");
  if (!motion) return [area];
  const [lat, lon] = nearby([centre.lat, centre.lon]);
  const degrees = (motion.speed_km_per_h * AHEAD_H) / KM_PER_DEGREE;
  const heading = (motion.heading_deg * Math.PI) / 180;
  const ahead = L.latLng(
    lat + degrees * Math.cos(heading),
    lon + (degrees * Math.sin(heading)) / Math.cos((lat * Math.PI) / 180),
  );
  const look = { pane: "threats", className: "motion", interactive: false };
  return [area, L.polyline([[lat, lon], ahead], look)];
}

/** @param {Schema["LocatedFlash"]} flash @param {Nearby} nearby */
export function flashParts({ ellipse, lat, lon, time, sources }, nearby) {
  const dot = L.circleMarker(nearby([lat, lon]), {
    pane: "threats",
    className: "flash",
    radius: 2.5,
  });
  return [
    shape([ellipse.map(nearby)], "threats", "ellipse"),
    dot.bindTooltip(text(`${second(seconds(time))}, located by ${sources.length} sensors`)),
  ];
}

/** @param {string} name @param {Schema["Band"][]} bands @returns {L.Layer[]} */
export function bandParts(name, bands) {
  return bands.flatMap(({ least, rings }, index) => {
    if (!rings.length) return [];
    const area = shape(rings, name, `${name} ${name}-${index}`);
    const south = rings.flat().reduce((a, b) => (b[0] < a[0] ? b : a));
    return name === "forecast"
      ? [area, label(south, text(percent(least)), "chance", "places")]
      : [area];
  });
}

/** All but what is in `sight`. @param {L.LatLngTuple[][]} sight @param {number} middleLon */
export function blindPart(sight, middleLon) {
  /** @type {L.LatLngTuple[]} */
  const world = [
    [-85, middleLon - 180],
    [85, middleLon - 180],
    [85, middleLon + 180],
    [-85, middleLon + 180],
  ];
  return shape([world, ...sight], "blind", "blind");
}
