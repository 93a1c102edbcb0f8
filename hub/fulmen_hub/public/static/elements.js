// What the public page's scripts share.

/** @param {string} selector @param {ParentNode} within */
export const $ = (selector, within = document) =>
  /** @type {HTMLElement} */ (within.querySelector(selector));

/** @param {string} tag @param {string} textContent */
export const element = (tag, textContent, more = {}) =>
  Object.assign(document.createElement(tag), { textContent, ...more });

/** To the page of a zone or a group. @param {Record<string, string>} scope @param {string} text */
export const link = (scope, text) => element("a", text, { href: `?${new URLSearchParams(scope)}` });

/** @param {{ count: number }[]} tallies */
export const zonesIn = (tallies) => tallies.reduce((sum, { count }) => sum + count, 0);
