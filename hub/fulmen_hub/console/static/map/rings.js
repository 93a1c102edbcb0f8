// How near lightning must come to raise each level. Zones' rings merge into one line for each.
/** @import { Schema } from "types/api" */
import { leaflet as L } from "/lib/leaflet/index.js";
import { colour } from "../shared/dom.js";
import { distance } from "../shared/site.js";
import { CanvasLayer } from "./canvas_layer.js";
import { label, text } from "./labels.js";

/** @param {"warning" | "watch"} level @param {Schema["ZonePlan"][]} zones */
export function ringParts(level, zones) {
  const rings = zones.map((zone) => zone[`${level}_ring`]);
  const line = new CanvasLayer("rings", (pen, map) => {
    const paths = rings.map((ring) => {
      const path = new Path2D();
      for (const { x, y } of ring.map((at) => map.latLngToContainerPoint(at))) path.lineTo(x, y);
      return path;
    });
    // Rubbing out the inside of every ring leaves the outer half of the outermost line.
    Object.assign(pen, { lineWidth: 3.5, lineJoin: "round", strokeStyle: colour(`${level}-ring`) });
    for (const path of paths) pen.stroke(path);
    pen.globalCompositeOperation = "destination-out";
    for (const path of paths) pen.fill(path);
  });
  line.canvas.classList.add(`${level}-ring`);
  const radii = new Set(zones.map((zone) => zone[`${level}_radius_km`]));
  const words = radii.size === 1 ? `${level} ${distance([...radii][0])}` : level;
  const top = rings.flat().reduce((a, b) => (b[0] > a[0] ? b : a));
  return [line, label(L.latLng(top), text(words), "radius", "places")];
}
