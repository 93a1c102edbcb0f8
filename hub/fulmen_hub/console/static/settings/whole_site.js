// The pages that are one form each: the site, the public page, and who watches the hub.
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
import { publicFields, publicLinks } from "./public_page.js";

/** Fields that list the items in which a key is on: the path of their list, and that key. @type {Record<string, [string[], string]>} */
const TICKED = { faults: [["outputs", "notify"], "faults"], shown: [["zone"], "public"] };

/** The settings, with the keys of their tables as "table.key". @param {Known} known @returns {Table} */
function flattened(known) {
  const flat = { ...known.settings };
  for (const table of ["console", "outputs", "public", "retention"])
    for (const [key, value] of Object.entries(flat[table] ?? {})) flat[`${table}.${key}`] = value;
  for (const [field, [path, key]] of Object.entries(TICKED))
    flat[field] = listAt(known, path).flatMap((item) => (item[key] ? [item.name] : []));
  return flat;
}

/** @type {Form["edits"]} */
function edits(draft, known) {
  /** @type {Schema["Edit"][]} */
  const all = [];
  for (const [field, value] of Object.entries(draft.value)) {
    if (field in TICKED) {
      const [path, key] = TICKED[field];
      const ticked = new Set(value);
      for (const { name, [key]: on = false } of value ? listAt(known, path) : [])
        if (on !== ticked.has(name))
          all.push({ op: "set", path: [...path, name], value: { [key]: !on || null } });
    } else {
      const path = field.split(".");
      all.push({ op: "set", path: path.slice(0, -1), value: { [`${path.at(-1)}`]: value } });
    }
  }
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

export const publicPage = pageOf(
  "Public page",
  "A page for phones with no login, signs that lead to it, and alerts for those who ask.",
  (draft, known) => [publicLinks(known), ...publicFields(draft, known)],
);
