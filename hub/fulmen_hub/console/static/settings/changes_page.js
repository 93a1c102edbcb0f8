// The log of changes, and undoing one.
/**
 * @import { Schema } from "types/api"
 * @import { Editor } from "./view.js"
 */
import { causeOf, get, send } from "../shared/api.js";
import { button, h } from "../shared/dom.js";
import { heading } from "./lists.js";
import { authorOf, changeList, SAVING } from "./review.js";

/** @param {Editor} editor @param {Schema["SettingsChange"]} entry */
function line(editor, entry) {
  const { number, changes, undoes, can_undo } = entry;
  const about = `undo ${number}`;
  const undo = () =>
    editor.review.open({
      about,
      verb: "Yes, undo it",
      next: editor.address,
      lastChange: editor.lastChange,
      make: () => ({
        preview: () =>
          send("POST", "settings/changes/{number}/undo/preview", undefined, { number }, SAVING),
        apply: (revision) =>
          send("POST", "settings/changes/{number}/undo", { revision }, { number }, SAVING),
      }),
    });
  return h("li", { key: number }, [
    h("div", { class: "buttons spread" }, [
      h("span", [
        h("strong", `${number}. `),
        authorOf(entry),
        undoes && h("b", { class: "badge" }, `Undoes ${undoes}`),
      ]),
      can_undo && button("Undo", undo, { "aria-label": `Undo change ${number}` }),
    ]),
    changeList(changes),
    editor.review.panel(about),
  ]);
}

export const changesPage = {
  title: "Changes",
  /** @param {Editor} editor */
  draw(editor) {
    const { known, screen } = editor;
    screen.seen ??= new Map();
    /** Each entry that this page has had, since an entry never changes. @type {Map<number, Schema["SettingsChange"]>} */
    const seen = screen.seen;
    for (const entry of known.log) seen.set(entry.number, entry);
    const entries = [...seen.values()].sort((a, b) => b.number - a.number);
    const oldest = entries.at(-1)?.number ?? 1;
    async function older() {
      try {
        const page = await get("settings/changes", { before: oldest });
        for (const entry of page) seen.set(entry.number, entry);
        screen.atEnd = page.length === 0;
        editor.redraw();
      } catch (error) {
        editor.fail(causeOf(error));
      }
    }
    return [
      heading(
        "Changes",
        "Every change of the settings, newest first. Undoing one keeps those made after it.",
      ),
      h(
        "ul",
        { class: "panel items log" },
        entries.map((entry) => line(editor, entry)),
      ),
      oldest > 1 && !screen.atEnd && h("div", [button("Show older changes", older)]),
    ];
  },
};
