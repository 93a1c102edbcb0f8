// What a form knows of the site: its saved settings, and what may be chosen.
/**
 * @import { Schema } from "types/api"
 * @import { Table } from "./draft.js"
 * @import { Scene } from "./shape_map.js"
 * @typedef {{ settings: Table, choices: Schema["Choices"], ground: Scene["ground"] }} Known
 */

/** @param {Known} known @param {string[]} path @returns {any[]} */
export const listAt = ({ settings }, path) =>
  path.reduce((/** @type {any} */ table, key) => table?.[key], settings) ?? [];

/** @param {Known} known @returns {string} */
export const unitOf = ({ settings }) => settings.distance_unit ?? "km";

/** @param {Table} table @returns {string} */
export const titleOf = (table) => table.title ?? table.name;

/** What a search looks in. @param {Table} table */
export const textOf = (table) => `${titleOf(table)} ${table.name} ${table.group ?? ""}`;

/** [name, title] pairs. @param {Known} known @param {string[]} path */
export const optionsAt = (known, path) =>
  listAt(known, path).map((table) => [table.name, titleOf(table)]);
