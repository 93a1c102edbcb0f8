// The pages of one kind of thing: its list, and the form of each one.
/**
 * @import { Schema } from "types/api"
 * @import { Child } from "../shared/dom.js"
 * @import { Form } from "./form_page.js"
 * @import { Draft, Table } from "./forms/draft.js"
 * @import { Known } from "./forms/known.js"
 * @import { Editor } from "./view.js"
 * @typedef {Form & {
 *   one: string, about: string, start?: Table,
 *   items: (known: Known) => Table[],
 *   summary: (item: Table, known: Known) => string,
 *   removal: (name: string, known: Known) => Schema["Edit"][],
 *   aboveList?: (editor: Editor) => Child, buttons?: Child[],
 *   belowForm?: (editor: Editor, draft: Draft) => Child,
 * }} Kind `one` is its word, such as "zone". `start` is what a new one's form begins with.
 */
import { button, h } from "../shared/dom.js";
import { searched } from "../shared/lists.js";
import { draftFor, formPanel } from "./form_page.js";
import { textInput } from "./forms/fields.js";
import { textOf, titleOf } from "./forms/known.js";
import { changeOf } from "./review.js";
import { unsaved, unsavedIn } from "./unsaved.js";

const SEARCH_FROM = 10;
const MOST_LISTED = 200;

/** @param {string} title @param {string} about @param {Child[]} buttons */
export const heading = (title, about, buttons = []) =>
  h("header", { key: "heading" }, [
    h("div", { class: "buttons spread" }, [h("h2", { tabindex: -1 }, title), ...buttons]),
    about && h("p", about),
  ]);

/** @param {string} address @param {Child} label */
export const link = (address, label, more = {}) =>
  h("a", { href: `#settings/${address}`, ...more }, [label]);

/** @param {Editor} editor @param {string} title @param {Kind} kind */
function listPage(editor, title, kind) {
  const { address: section, known, screen } = editor;
  const [items, changed] = [kind.items(known), unsavedIn(section)];
  const addressOf = (/** @type {Table} */ { name }) => `${section}/edit/${name}`;
  /** @param {string} address @param {string} label @param {string} summary */
  const line = (address, label, summary) =>
    h("li", { key: address }, [
      link(address, [
        h("strong", label),
        changed.includes(address) && h("b", { class: "badge" }, "Not saved"),
        h("small", summary),
      ]),
    ]);
  const found = searched(items, screen.search ?? "", textOf);
  const begun = changed.filter((address) => !items.some((item) => addressOf(item) === address));
  /** @param {string} text */
  function search(text) {
    screen.search = text;
    editor.redraw();
  }
  return [
    heading(title, kind.about, [
      ...(kind.buttons ?? []),
      link(`${section}/new`, `Add a ${kind.one}`, { class: "button primary" }),
    ]),
    kind.aboveList?.(editor),
    items.length >= SEARCH_FROM &&
      textInput(screen.search ?? "", search, {
        key: "search",
        type: "search",
        placeholder: "Search",
        "aria-label": "Search",
      }),
    h("ul", { class: "panel items", key: "items" }, [
      ...begun.map((address) => line(address, `A new ${kind.one}`, "Carry on where you left off")),
      ...found
        .slice(0, MOST_LISTED)
        .map((item) => line(addressOf(item), titleOf(item), kind.summary(item, known))),
      found.length > MOST_LISTED &&
        h("li", { class: "aside" }, `Search to see the other ${found.length - MOST_LISTED}.`),
      found.length + begun.length === 0 &&
        h("li", { class: "aside" }, items.length ? "None matches." : "None yet."),
    ]),
  ];
}

/** @param {Editor} editor @param {Kind} kind @param {string} section @param {string} [name] */
function itemPage(editor, kind, section, name) {
  const { address, known, review } = editor;
  const saved = kind.items(known).find((item) => item.name === name);
  const isGone = name !== undefined && !saved;
  const began = unsaved().get(address)?.work.began;
  if (isGone && !began)
    return [heading(name, `There is no such ${kind.one}. It may have been renamed or removed.`)];
  const draft = draftFor(editor, saved ?? {});
  if (isGone) draft.startAnew();
  else if (!saved && !began) draft.work.typed = { ...kind.start };
  const remove = () =>
    review.open({
      about: address,
      verb: `Yes, remove this ${kind.one}`,
      next: section,
      lastChange: editor.lastChange,
      make: () => changeOf(kind.removal(`${name}`, editor.known)),
      done: () => unsaved().delete(address),
    });
  const gone = `Someone has removed or renamed ${name}. What you typed is kept, and would be saved as a new ${kind.one}.`;
  return [
    heading(saved ? titleOf(saved) : `Add a ${kind.one}`, ""),
    isGone && h("p", { class: "panel notice", role: "alert" }, gone),
    formPanel(editor, draft, kind, {
      back: section,
      buttons: [saved && button("Remove", remove, { class: "urge" })],
    }),
    saved && kind.belowForm?.(editor, draft),
  ];
}

/** The pages at SECTION, SECTION/new and SECTION/edit/NAME. @param {string} title @param {Kind} kind */
export const pagesOf = (title, kind) => ({
  title,
  /** @param {Editor} editor */
  draw(editor) {
    const [section, action, name] = editor.address.split("/");
    return action ? itemPage(editor, kind, section, name) : listPage(editor, title, kind);
  },
});
