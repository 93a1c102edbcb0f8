// The page of one form: its draft, its buttons and its review.
/**
 * @import { Schema } from "types/api"
 * @import { Child } from "../shared/dom.js"
 * @import { Table } from "./forms/draft.js"
 * @import { Known } from "./forms/known.js"
 * @import { Proposal } from "./review.js"
 * @import { Editor } from "./view.js"
 * @typedef {{
 *   fields: (draft: Draft, known: Known) => Child[],
 *   edits: (draft: Draft, known: Known) => Schema["Edit"][],
 *   keyOf: (path: string[]) => string | undefined,
 * }} Form `keyOf` gives the draft's key for an error's path, or "" for the form as a whole.
 */
import { button, h } from "../shared/dom.js";
import { Draft } from "./forms/draft.js";
import { fieldsOf } from "./forms/fields.js";
import { changeOf, problemText } from "./review.js";
import { unsaved } from "./unsaved.js";

/**
 * The draft of the open page, against the table as the hub now has it.
 * @param {Editor} editor @param {Table} saved
 */
export function draftFor(editor, saved) {
  const { address, redraw } = editor;
  const draft = unsaved().get(address) ?? new Draft(saved, redraw);
  unsaved().set(address, draft);
  function changed() {
    draft.work.began ??= { saved: draft.saved, lastChange: editor.lastChange };
    editor.review.withdraw();
    redraw();
  }
  return Object.assign(draft, { saved, redraw, changed });
}

/** @param {Draft} draft @param {() => void} reviewAgain */
function clashes(draft, reviewAgain) {
  /** @param {string} key */
  function keepTheirs(key) {
    draft.set(key, draft.saved[key]);
    reviewAgain();
  }
  const lines = draft.clashes.map((key) =>
    h("div", { class: "buttons" }, [
      h("strong", `You both changed “${draft.fields.get(key)?.label ?? key}”.`),
      button("Keep theirs", () => keepTheirs(key)),
    ]),
  );
  return lines.length > 0 && h("div", { class: "others" }, lines);
}

/**
 * @param {Editor} editor @param {Draft} draft @param {Form} form
 * @param {{ back: string, buttons?: Child[] }} page `back` is opened after Save or Cancel.
 */
export function formPanel(editor, draft, form, { back, buttons = [] }) {
  const { address, review } = editor;
  /** @param {Schema["Problem"][]} errors */
  function place(errors) {
    return errors.flatMap((error) => {
      const key = form.keyOf(error.path);
      if (!key || !draft.fields.has(key))
        return [draft.inWords(key === "" ? error.message : problemText(error))];
      draft.errors[key] ??= error.message;
      return [];
    });
  }
  /** @type {Proposal} */
  const proposal = {
    about: address,
    verb: "Save",
    next: back,
    lastChange: draft.work.began?.lastChange ?? editor.lastChange,
    make: () => changeOf(form.edits(draft, editor.known)),
    place,
    clashes: () => clashes(draft, () => review.open(proposal)),
    done: () => unsaved().delete(address),
  };
  /** @param {Event} event */
  function onSubmit(event) {
    event.preventDefault();
    draft.errors = {};
    if (draft.check()) review.open(proposal);
    else review.refuse(proposal);
  }
  function discard() {
    unsaved().delete(address);
    editor.open(back);
  }
  const { hasChanges } = draft;
  return h("form", { class: "panel", key: draft.id, novalidate: true, onSubmit }, [
    h("div", { inert: review.saving }, [fieldsOf(draft, () => form.fields(draft, editor.known))]),
    h("div", { class: "buttons form-buttons", inert: review.saving }, [
      h("button", { class: review.panel(address) ? "" : "primary" }, "Review"),
      (hasChanges || back !== address) &&
        button(hasChanges ? "Discard my changes" : "Back", discard),
      ...buttons,
    ]),
    review.panel(address),
  ]);
}
