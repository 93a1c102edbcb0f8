// A layer that paints itself, for what is too many to make an element of each.
import { leaflet as L } from "/lib/leaflet/index.js";

export class CanvasLayer extends L.Layer {
  canvas = document.createElement("canvas");

  /**
   * `paint` works in pixels from the map's top left corner.
   * @param {string} pane @param {(pen: CanvasRenderingContext2D, map: L.Map) => void} paint
   */
  constructor(pane, paint) {
    super();
    L.setOptions(this, { pane });
    this.canvas.className = `painted ${pane}`;
    this.paint = paint;
  }

  onAdd() {
    this.getPane()?.append(this.canvas);
    this.draw();
    return this;
  }

  onRemove() {
    this.canvas.remove();
    return this;
  }

  getEvents() {
    return { moveend: this.draw, resize: this.draw };
  }

  draw() {
    const { canvas, _map: map } = this;
    if (!map) return;
    const { x, y } = map.getSize();
    L.DomUtil.setPosition(canvas, map.containerPointToLayerPoint([0, 0]));
    Object.assign(canvas, { width: x * devicePixelRatio, height: y * devicePixelRatio });
    Object.assign(canvas.style, { width: `${x}px`, height: `${y}px` });
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    this.paint(pen, map);
  }
}
