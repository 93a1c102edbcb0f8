// The files that whoever installs a station or a horn needs.
/**
 * @import { Draft as ItemDraft } from "./forms/draft.js"
 * @import { Editor } from "./view.js"
 */
import { causeOf, request, session } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { sentence } from "../shared/words.js";
import { Draft } from "./forms/draft.js";
import { choiceField, fieldsOf, group, textField, tick } from "./forms/fields.js";
import { zoneOptions } from "./forms/zone_choice.js";

/** Returns the hub's note on how to install them. @param {string} name @param {object} wishes */
async function download(name, wishes) {
  const response = await request(`settings/devices/${name}/files`, {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-CSRF-Token": session.csrf_token },
    body: JSON.stringify(wishes),
  });
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: `${name}.zip` }).click();
  URL.revokeObjectURL(href);
  return decodeURIComponent(response.headers.get("X-Fulmen-Note") ?? "");
}

/** @param {Editor} editor @param {ItemDraft} device @param {"station" | "horn"} kind */
export function installerPanel(editor, { saved }, kind) {
  const { known, screen, redraw } = editor;
  screen.wishes ??= new Draft({}, redraw);
  /** @type {Draft} */
  const wishes = screen.wishes;
  const [relay, hasLogin] = [wishes.get("relay"), known.logins?.includes(saved.name)];
  /** @param {Event} event */
  async function onSubmit(event) {
    event.preventDefault();
    screen.note = undefined;
    if (wishes.check())
      screen.note = await download(saved.name, wishes.value).then(
        (text) => ({ text }),
        (error) => ({ text: causeOf(error), failed: true }),
      );
    if (screen.note && !screen.note.failed) wishes.set("new_login", null);
    await editor.reload().catch(redraw);
  }
  const follows = relay || kind === "horn";
  const { search, options } = zoneOptions(wishes, known, wishes.get("zone"));
  const fields = () => [
    kind === "station" &&
      saved.mill !== false &&
      textField(wishes, "mill_port", "The field mill's serial port", {
        hint: "Default: /dev/ttyUSB0.",
      }),
    kind === "station" &&
      textField(wishes, "relay", "GPIO number of a relay", {
        hint: "Only if a relay on the station stops equipment.",
        flaw: relay && !/^\d\d?$/.test(relay) && "Write only the number, such as 17",
      }),
    follows && search,
    follows &&
      choiceField(wishes, "zone", "The zone that it follows", options, {
        usual: "Choose…",
        flaw: !wishes.get("zone") && "Choose one",
      }),
    hasLogin &&
      group(
        wishes,
        "new_login",
        "It has a login already",
        [
          tick(
            "Make a new one. The installed device stops working until it gets these files",
            Boolean(wishes.get("new_login")),
            (on) => wishes.set("new_login", on || null),
          ),
        ],
        {
          flaw:
            !wishes.get("new_login") &&
            "Its password cannot be read back, so new files need a new login",
        },
      ),
  ];
  return h(
    "form",
    { class: "panel settings-fields", key: "installer", novalidate: true, onSubmit },
    [
      h("h3", "For the installer"),
      fieldsOf(wishes, fields),
      h("div", [h("button", "Download its files")]),
      h(
        "output",
        { class: screen.note?.failed ? "problem" : "" },
        sentence(screen.note?.text ?? ""),
      ),
    ],
  );
}
