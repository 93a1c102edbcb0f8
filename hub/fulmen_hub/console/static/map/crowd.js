// Zones as dots on a canvas, while too many are in view to draw their outlines.
/** @import { Zone } from "../shared/follow.js" */
import { leaflet as L } from "/lib/leaflet/index.js";
import { colour } from "../shared/dom.js";
import { lookOf } from "../shared/levels.js";
import { CanvasLayer } from "./canvas_layer.js";

/** @typedef {{ name: string, title: string, at: L.LatLng, reach: L.LatLngBounds }} Dot */

const CLEAR_PX = 2.5;
const UNSAFE_PX = 4.5;
const POINTER_PX = 9;
// The worst are drawn last, and so lie on top.
const LOOKS = ["clear", "unknown", "watch", "blind-watch", "warning"];

export class Crowd {
  /** @type {Dot[]} */
  #dots = [];
  /** @type {Map<string, string>} */
  #looks = new Map();
  /** Worst first. @type {{ dot: Dot, point: L.Point, look: string }[]} */
  #painted = [];
  #layer = new CanvasLayer("crowd", (pen, map) => this.#paint(pen, map));

  /** @param {L.Map} map */
  constructor(map) {
    this.#layer.addTo(map);
    /** @param {L.LeafletMouseEvent} event */
    const under = ({ containerPoint }) =>
      this.#painted.find(({ point }) => point.distanceTo(containerPoint) < POINTER_PX);
    map.on("mousemove", (event) => {
      const found = under(event);
      map.getContainer().title = found ? `${found.dot.title}: ${found.look}` : "";
    });
    map.on("click", (event) => {
      const found = under(event);
      if (found) map.fitBounds(found.dot.reach, { animate: false });
    });
  }

  /** @param {Dot[]} dots */
  show(dots) {
    if (dots === this.#dots || !(dots.length || this.#dots.length)) return;
    this.#dots = dots;
    this.#layer.draw();
  }

  /** A zone that is left out is drawn as unknown. @param {Zone[]} zones */
  showLevels(zones) {
    const before = this.#looks;
    this.#looks = new Map(zones.map((zone) => [zone.zone, lookOf(zone)]));
    if (this.#dots.some(({ name }) => before.get(name) !== this.#looks.get(name)))
      this.#layer.draw();
  }

  /** @param {CanvasRenderingContext2D} pen @param {L.Map} map */
  #paint(pen, map) {
    const screen = L.bounds([0, 0], map.getSize());
    const marks = this.#dots
      .map((dot) => ({
        dot,
        point: map.latLngToContainerPoint(dot.at),
        look: this.#looks.get(dot.name) ?? "unknown",
      }))
      .filter(({ point }) => screen.contains(point));
    this.#painted = [];
    pen.strokeStyle = colour("panel");
    for (const look of LOOKS) {
      const alike = marks.filter((mark) => mark.look === look);
      const radius = look === "clear" ? CLEAR_PX : UNSAFE_PX;
      pen.fillStyle = colour(look);
      pen.beginPath();
      for (const { point } of alike) {
        pen.moveTo(point.x + radius, point.y);
        pen.arc(point.x, point.y, radius, 0, 2 * Math.PI);
      }
      pen.stroke();
      pen.fill();
      this.#painted = [...alike, ...this.#painted];
    }
  }
}
