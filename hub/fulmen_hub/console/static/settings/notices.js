// What stands in the way of saving, or waits for an admin, above every page of the settings.
/** @import { Editor } from "./view.js" */
import { causeOf, send } from "../shared/api.js";
import { button, h } from "../shared/dom.js";
import { sentence } from "../shared/words.js";
import { changeList, SAVING } from "./review.js";

/** @param {import("../shared/dom.js").Child[]} children */
export const notice = (...children) => h("div", { class: "panel notice" }, children);

/** @param {Editor} editor */
export function notices(editor) {
  const { cannot_save, hand_edit, needs_restart, revision } = editor.known;
  /** @param {"settings/reload" | "settings/discard"} path */
  const settle = (path) =>
    send("POST", path, { revision }, {}, SAVING).then(
      () => editor.refresh(),
      (error) => editor.refresh().then(() => editor.fail(causeOf(error))),
    );
  return [
    cannot_save && notice(h("strong", "Changes cannot be saved. "), sentence(cannot_save)),
    hand_edit &&
      notice(
        h(
          "strong",
          "Someone has edited the settings file by hand, and the hub has not taken that in.",
        ),
        changeList(hand_edit.changes),
        hand_edit.problem && h("p", { class: "problem" }, sentence(hand_edit.problem)),
        h("div", { class: "buttons" }, [
          !hand_edit.problem && button("Take their edit in", () => settle("settings/reload")),
          button("Discard their edit", () => settle("settings/discard"), { class: "urge" }),
        ]),
      ),
    needs_restart.length > 0 &&
      notice(`The hub takes these in only when it is restarted: ${needs_restart.join(", ")}.`),
  ];
}
