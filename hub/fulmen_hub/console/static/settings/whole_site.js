// The two pages that are one form each: the site, and who watches the hub.
/**
 * @import { Schema } from "types/api"
 * @import { Form } from "./form_page.js"
 * @import { Draft, Table } from "./forms/draft.js"
 * @import { Known } from "./forms/known.js"
 * @import { Editor, Saved } from "./view.js"
 * @import { Child } from "../shared/dom.js"
 */
import { draftFor, formPanel } from "./form_page.js";
import { listAt } from "./forms/known.js";
import { mapFields, rareSiteFields, siteFields, watchingFields } from "./forms/site.js";
import { heading } from "./lists.js";
import { notice } from "./notices.js";

const RECIPIENTS = ["outputs", "notify"];

/** The settings, with the keys of their tables as "table.key". @param {Known} known @returns {Table} */
function flattened(known) {
  const flat = { ...known.settings };
  for (const table of ["console", "outputs", "retention"])
    for (const [key, value] of Object.entries(flat[table] ?? {})) flat[`${table}.${key}`] = value;
  flat.faults = listAt(known, RECIPIENTS).flatMap(({ name, faults }) => (faults ? [name] : []));
  return flat;
}

/** @type {Form["edits"]} */
function edits(draft, known) {
  const { faults, ...others } = draft.value;
  /** @type {Schema["Edit"][]} */
  const all = Object.entries(others).map(([key, value]) => {
    const path = key.split(".");
    return { op: "set", path: path.slice(0, -1), value: { [`${path.at(-1)}`]: value } };
  });
  for (const { name, faults: told = false } of faults ? listAt(known, RECIPIENTS) : [])
    if (told !== faults.includes(name))
      all.push({ op: "set", path: [...RECIPIENTS, name], value: { faults: !told || null } });
  return all;
}

/** @param {string} title @param {string} about @param {(draft: Draft, known: Saved) => Child[]} fieldsFor */
const pageOf = (title, about, fieldsFor) => ({
  title,
  draw: (/** @type {Editor} */ editor) => [
    heading(title, about),
    formPanel(
      editor,
      draftFor(editor, flattened(editor.known)),
      { fields: (draft) => fieldsFor(draft, editor.known), edits, keyOf: (path) => path.join(".") },
      { back: editor.address },
    ),
  ],
});

export const sitePage = pageOf("Site", "", (draft, known) => [
  ...siteFields(draft, known),
  ...mapFields(draft, known.maps),
  rareSiteFields(draft, known),
]);

export const watchingPage = pageOf(
  "Watching the hub",
  "Someone must learn when Fulmen cannot see, or has stopped.",
  (draft, known) => [
    ...known.advice.map(({ text }) => notice(text)),
    ...watchingFields(draft, known),
  ],
);
