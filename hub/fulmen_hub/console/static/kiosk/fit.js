// Choosing the columns and the size of type with which every tile fits on the screen, whole.

const SMALLEST_PX = 4;
const HALVINGS = 7;
// Tiles of these shapes are tried, as width over height.
const SHAPES = [0.6, 1.3, 2.2, 3.6, 6];

/** @param {Element} box */
const tooTall = (box) => box.scrollHeight > box.clientHeight + 1;
/** @param {Element} box */
const tooWide = (box) => box.scrollWidth > box.clientWidth;

let fitted = "";

/** Does nothing until the words or the screen change. @param {HTMLElement} grid */
export function fit(grid) {
  // Digits are all one width, so a countdown changes no layout.
  const shape = [
    grid.clientWidth,
    grid.clientHeight,
    document.fonts.status,
    grid.textContent?.replace(/\d/g, "0"),
  ].join();
  if (shape === fitted) return;
  fitted = shape;
  const tiles = [...grid.querySelectorAll(".tile")];
  const parts = [...grid.querySelectorAll(":scope > *, .tile > *")];
  const across = (tiles.length * grid.clientWidth) / grid.clientHeight;
  const choices = SHAPES.map((one) =>
    Math.max(1, Math.min(tiles.length, Math.round(Math.sqrt(across / one)))),
  );

  /** @param {number} columns @param {number} sizePx */
  function fits(columns, sizePx) {
    grid.style.setProperty("--columns", `${columns}`);
    grid.dataset.leftOver = `${tiles.length % columns}`;
    grid.style.fontSize = `${sizePx}px`;
    return !tooTall(grid) && !parts.some(tooWide);
  }

  let best = { columns: choices[0], sizePx: SMALLEST_PX };
  for (const columns of new Set(choices)) {
    let [low, high] = [best.sizePx, Math.min(grid.clientWidth, grid.clientHeight) / 14];
    if (!fits(columns, low)) continue;
    for (let step = 0; step < HALVINGS; step++) {
      const middle = Math.sqrt(low * high);
      if (fits(columns, middle)) low = middle;
      else high = middle;
    }
    if (low > best.sizePx) best = { columns, sizePx: low };
  }
  fits(best.columns, best.sizePx);
}
