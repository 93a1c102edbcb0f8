// Strikes on a canvas, which takes tens of thousands where markers would not.
import { leaflet as L } from "/lib/leaflet/index.js";
import { colour } from "../shared/dom.js";
import { CanvasLayer } from "./canvas_layer.js";

export const AGES_MIN = [5, 15, 30, 60];
const SIZES_PX = [6, 4.5, 3.5, 3];
const CELL_PX = 5;
// Past this many, strikes are squares, which draw several times faster.
const CROWD = 1500;
const BOLT = [
  [0.5, -1.6],
  [-0.95, 0.25],
  [-0.1, 0.25],
  [-0.5, 1.6],
  [0.95, -0.35],
  [0.1, -0.35],
];

/** @typedef {{ x: number, y: number, ageS: number, inCloud: number }} Mark */

/**
 * The newest strike in each small square of the screen.
 * @param {L.Map} map @param {number[][]} rows @param {number} nowS
 */
function visible(map, rows, nowS) {
  const { x: width, y: height } = map.getSize();
  const corner = map.getPixelBounds().getTopLeft();
  const scale = L.CRS.EPSG3857.scale(map.getZoom());
  const middleLon = map.getCenter().lng;
  /** @type {Map<number, Mark>} */
  const newest = new Map();
  for (const strike of rows) {
    const ageS = nowS - strike[0];
    const lon = strike[2] + 360 * Math.round((middleLon - strike[2]) / 360);
    const x = scale * (lon / 360 + 0.5) - corner.x;
    const y =
      scale * (0.5 - Math.asinh(Math.tan((strike[1] * Math.PI) / 180)) / (2 * Math.PI)) - corner.y;
    if (x < 0 || y < 0 || x > width || y > height) continue;
    const cell = Math.floor(x / CELL_PX) * 4096 + Math.floor(y / CELL_PX);
    if (ageS <= (newest.get(cell)?.ageS ?? ageS))
      newest.set(cell, { x, y, ageS, inCloud: strike[3] });
  }
  return [...newest.values()];
}

/**
 * @param {CanvasRenderingContext2D} pen @param {L.Map} map
 * @param {number[][]} rows @param {number} nowS
 */
function paint(pen, map, rows, nowS) {
  const marks = visible(map, rows, nowS);
  /** @type {Mark[][]} */
  const byAge = AGES_MIN.map(() => []);
  for (const one of marks) byAge[AGES_MIN.findIndex((age) => one.ageS < 60 * age)].push(one);
  pen.strokeStyle = colour("land");
  pen.lineWidth = 2;
  for (let age = AGES_MIN.length - 1; age >= 0; age--) {
    pen.fillStyle = colour(`strike-${age}`);
    for (const one of byAge[age]) {
      if (marks.length > CROWD) pen.fillRect(one.x - 2, one.y - 2, 4, 4);
      else mark(pen, one, SIZES_PX[age]);
    }
  }
}

/** @param {CanvasRenderingContext2D} pen @param {Mark} where @param {number} size */
function mark(pen, { x, y, inCloud }, size) {
  pen.beginPath();
  if (inCloud) pen.arc(x, y, size * 0.55, 0, 2 * Math.PI);
  else for (const [right, down] of BOLT) pen.lineTo(x + right * size, y + down * size);
  pen.closePath();
  pen.stroke();
  pen.fill();
}

/** The last hour's strikes. The youngest lie in a pane above the labels, so that none is hidden. */
export function strikeLayers() {
  /** @type {{ older: number[][], fresh: number[][], nowS: number }} */
  let shown = { older: [], fresh: [], nowS: 0 };
  const older = new CanvasLayer("strikes", (pen, map) => paint(pen, map, shown.older, shown.nowS));
  const fresh = new CanvasLayer("fresh", (pen, map) => paint(pen, map, shown.fresh, shown.nowS));

  /**
   * Rows are [timeS, lat, lon, inCloud, uncertaintyKm, nearestZoneKm].
   * @param {number[][]} rows @param {number} nowS
   */
  function show(rows, nowS, thinned = false) {
    shown = { older: [], fresh: [], nowS };
    for (const row of rows) {
      const ageS = nowS - row[0];
      if (ageS >= -1 && ageS < 3600) shown[ageS < 60 * AGES_MIN[0] ? "fresh" : "older"].push(row);
    }
    const count = shown.older.length + shown.fresh.length;
    Object.assign(older.canvas, {
      role: "img",
      ariaLabel: `${count} ${thinned ? "of the " : ""}strikes in the last hour`,
    });
    older.draw();
    fresh.draw();
  }
  return { layer: L.layerGroup([older, fresh]), show };
}
