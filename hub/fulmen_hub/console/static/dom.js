// Vue's virtual DOM keeps the focus across redraws, and writes every string as text.
// biome-ignore lint/correctness/noUnresolvedImports: the hub serves /lib
import { h } from "/lib/ui/vue.esm-browser.prod.js";

// biome-ignore lint/correctness/noUnresolvedImports: the hub serves /lib
export { h, render } from "/lib/ui/vue.esm-browser.prod.js";

export const $ = (selector) => document.querySelector(selector);

export const colour = (name) =>
  getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

export const button = (label, onClick, more = {}) =>
  h("button", { type: "button", onClick, ...more }, label);

export const table = (headings, rows) =>
  h("div", { class: "scroll" }, [
    h("table", [
      h(
        "thead",
        h(
          "tr",
          headings.map((text) => h("th", text)),
        ),
      ),
      h("tbody", rows),
    ]),
  ]);

export const row = (cells, more = {}) =>
  h(
    "tr",
    more,
    cells.map((cell) => h("td", [cell])),
  );
