// @ts-nocheck
// Strikes on a canvas, which takes tens of thousands where markers would not.
import { leaflet as L } from "/lib/leaflet/index.js";
import { colour } from "../shared/dom.js";

export const AGES_MIN = [5, 15, 30, 60];
const SIZES_PX = [6, 4.5, 3.5, 3];
const CELL_PX = 5;
// Past this many, strikes are squares, which draw several times faster.
const CROWD = 1500;

/** Rows are [timeS, lat, lon, inCloud, uncertaintyKm, nearestZoneKm]. */
export class StrikeLayer extends L.Layer {
  rows = [];
  nowS = 0;

  onAdd(map) {
    this.canvas = L.DomUtil.create("canvas", "strikes leaflet-zoom-hide", map.getPane("strikes"));
    this.draw();
  }

  onRemove() {
    this.canvas.remove();
  }

  getEvents() {
    return { moveend: this.draw, resize: this.draw };
  }

  show(rows, nowS) {
    Object.assign(this, { rows, nowS });
    if (this._map) this.draw();
  }

  /** The newest strike in each small square of the screen, by age. */
  visible({ x: width, y: height }) {
    const map = this._map;
    const corner = map.getPixelBounds().min;
    const scale = map.options.crs.scale(map.getZoom());
    const middleLon = map.getCenter().lng;
    const newest = new Map();
    let count = 0;
    for (const strike of this.rows) {
      const ageS = this.nowS - strike[0];
      if (ageS < -1 || ageS >= 60 * AGES_MIN.at(-1)) continue;
      count++;
      const lon = strike[2] + 360 * Math.round((middleLon - strike[2]) / 360);
      const x = scale * (lon / 360 + 0.5) - corner.x;
      const y =
        scale * (0.5 - Math.asinh(Math.tan((strike[1] * Math.PI) / 180)) / (2 * Math.PI)) -
        corner.y;
      if (x < 0 || y < 0 || x > width || y > height) continue;
      const cell = Math.floor(x / CELL_PX) * 4096 + Math.floor(y / CELL_PX);
      if (!(newest.get(cell)?.ageS < ageS)) newest.set(cell, { x, y, ageS, inCloud: strike[3] });
    }
    this.canvas.ariaLabel = `${count} strikes in the last hour`;
    const byAge = AGES_MIN.map(() => []);
    for (const mark of newest.values())
      byAge[AGES_MIN.findIndex((age) => mark.ageS < 60 * age)].push(mark);
    return byAge;
  }

  draw() {
    const size = this._map.getSize();
    L.DomUtil.setPosition(this.canvas, this._map.containerPointToLayerPoint([0, 0]));
    Object.assign(this.canvas, {
      width: size.x * devicePixelRatio,
      height: size.y * devicePixelRatio,
      role: "img",
    });
    Object.assign(this.canvas.style, { width: `${size.x}px`, height: `${size.y}px` });
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.strokeStyle = colour("land");
    pen.lineWidth = 2;
    const byAge = this.visible(size);
    const crowded = byAge.reduce((sum, marks) => sum + marks.length, 0) > CROWD;
    for (let age = AGES_MIN.length - 1; age >= 0; age--) {
      pen.fillStyle = colour(`strike-${age}`);
      for (const { x, y, inCloud } of byAge[age]) {
        if (crowded) pen.fillRect(x - 2, y - 2, 4, 4);
        else mark(pen, x, y, SIZES_PX[age], inCloud);
      }
    }
  }
}

const BOLT = [
  [0.5, -1.6],
  [-0.95, 0.25],
  [-0.1, 0.25],
  [-0.5, 1.6],
  [0.95, -0.35],
  [0.1, -0.35],
];

function mark(pen, x, y, size, inCloud) {
  pen.beginPath();
  if (inCloud) pen.arc(x, y, size * 0.55, 0, 2 * Math.PI);
  else for (const [right, down] of BOLT) pen.lineTo(x + right * size, y + down * size);
  pen.closePath();
  pen.stroke();
  pen.fill();
}
