// Vue's virtual DOM keeps the focus across redraws, and writes every string as text.
import { h } from "/lib/ui/vue.esm-browser.prod.js";

export { h, ref, render } from "/lib/ui/vue.esm-browser.prod.js";

/** Anything that can be drawn. False and null draw nothing. @typedef {import("vue").VNodeChild} Child */

/** An element that must exist. @param {string} selector @param {ParentNode} within */
export function $(selector, within = document) {
  const found = within.querySelector(selector);
  if (!found) throw new Error(`the page has no ${selector}`);
  return /** @type {HTMLElement} */ (found);
}

/** A colour of the present theme, by its name in base.css. @param {string} name */
export const colour = (name) =>
  getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

/** @param {Child} label @param {(event: MouseEvent) => unknown} onClick */
export const button = (label, onClick, more = {}) =>
  h("button", { type: "button", onClick, ...more }, [label]);

/** @param {Child[]} headings @param {Child[]} rows */
export const table = (headings, rows) =>
  h("div", { class: "scroll" }, [
    h("table", [
      h(
        "thead",
        h(
          "tr",
          headings.map((heading) => h("th", [heading])),
        ),
      ),
      h("tbody", rows),
    ]),
  ]);

/** @param {Child[]} cells */
export const row = (cells, more = {}) =>
  h(
    "tr",
    more,
    cells.map((cell) => h("td", [cell])),
  );

/** The key / leads to it. @param {string} label @param {string} value @param {(text: string) => void} change */
export const searchBox = (label, value, change, more = {}) =>
  h("input", {
    type: "search",
    value,
    placeholder: label,
    "aria-label": label,
    "aria-keyshortcuts": "/",
    autocapitalize: "none",
    autocomplete: "off",
    onClick: (/** @type {{ target: HTMLElement }} */ { target }) => target.focus(),
    onInput: (/** @type {{ target: HTMLInputElement }} */ { target }) => change(target.value),
    ...more,
  });
