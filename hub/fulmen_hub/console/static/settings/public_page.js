// What the public can see, and where.
/**
 * @import { Draft } from "./forms/draft.js"
 * @import { Known } from "./forms/known.js"
 */
import { h } from "../shared/dom.js";
import { group, textField } from "./forms/fields.js";
import { listAt } from "./forms/known.js";
import { zoneTicks } from "./forms/zone_choice.js";

/** `shown` lists the zones that are public. @param {Draft} draft @param {Known} known */
export const publicFields = (draft, known) => [
  group(
    draft,
    "shown",
    "Zones that anyone may see",
    [zoneTicks(draft, known, draft.get("shown") ?? [], (names) => draft.set("shown", names))],
    {
      hint: "Their name, group, level, advice, countdown and the day's risk. Nothing else is shown.",
    },
  ),
  textField(draft, "public.address", "Address of the page", {
    input: { inputmode: "url", placeholder: "https://lightning.example.org/public" },
    hint: "As a phone outside your network opens it. Signs carry it, and alerts on phones need it to begin with https. Whoever runs your network must lead it to the hub.",
  }),
];

/** The page, its signs and the widget's code, once they exist. @param {Known} known */
export function publicLinks(known) {
  if (!listAt(known, ["zone"]).some((zone) => zone.public)) return null;
  /** @param {string} href @param {string} label */
  const opens = (href, label) => h("a", { href, target: "_blank", class: "button" }, label);
  return h("div", { class: "buttons" }, [
    opens("/public", "Open the page"),
    opens("/public/sign", "Signs to print, and the widget"),
  ]);
}
