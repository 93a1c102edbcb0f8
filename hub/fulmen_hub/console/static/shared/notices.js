// What stands under the band: the hub's faults, and quiet advice on what the settings leave undone.
/** @import { Status } from "./follow.js" */
import { get, session } from "./api.js";
import { h } from "./dom.js";
import { dataOf, Keyed } from "./keyed.js";
import { site } from "./site.js";
import { sentence } from "./words.js";

const ADVICE_EVERY_MS = 300_000;

// The next status draws it.
const advice = new Keyed({
  signal: new AbortController().signal,
  everyMs: ADVICE_EVERY_MS,
  /** @param {string} _edition @param {{ signal: AbortSignal }} given */
  load: (_edition, { signal }) => get("advice", {}, { signal }),
  draw() {},
});

function adviceList() {
  advice.want(site.edition);
  const items = dataOf(advice.shown) ?? [];
  if (!items.length) return null;
  const gist = items.map(({ text }) => text.split(". ")[0]).join(" · ");
  return h("details", { class: "advice-list" }, [
    h("summary", `To set up: ${gist}`),
    h(
      "ul",
      items.map(({ text }) => h("li", text)),
    ),
    session.role === "admin"
      ? h("a", { href: "#settings/watching" }, "Open Settings")
      : h("p", "An admin can do this in Settings."),
  ]);
}

/** @param {Status} status */
export function notices({ faults, lost }) {
  const listed = Object.entries(lost ? {} : faults).map(([name, problem]) =>
    h("li", [h("strong", `⚠ ${sentence(name)}: `), problem]),
  );
  return h("div", [listed.length > 0 && h("ul", { class: "faults" }, listed), adviceList()]);
}
