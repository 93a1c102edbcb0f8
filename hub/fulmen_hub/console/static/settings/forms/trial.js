// A button that sends a test to one target, and says what came back.
/**
 * @import { Schema } from "types/api"
 * @import { Draft } from "./draft.js"
 */
import { causeOf, send } from "../../shared/api.js";
import { button, h } from "../../shared/dom.js";
import { sentence } from "../../shared/words.js";
import { same } from "./draft.js";

// The hub waits 45 s for the service.
const PATIENCE_MS = 50_000;

/** The hub fills in the saved secret for one that is left out. @param {unknown} secret */
const typed = (secret) => (typeof secret === "string" ? secret : undefined);

/**
 * It tries what the form holds, saved or not. The answer goes when the address changes.
 * @param {Draft} draft @param {Schema["TargetToTry"]["kind"]} kind @param {string} urlKey
 */
export function trialButton(draft, kind, urlKey = "url") {
  const url = draft.get(urlKey);
  const target = { kind, name: draft.saved.name, url: typed(url), key: typed(draft.get("key")) };
  const trial = url && same(draft.screen.trial?.target, target) ? draft.screen.trial : undefined;
  async function run() {
    const own = { target };
    draft.screen.trial = own;
    draft.redraw();
    const answer = await send("POST", "outputs/test", target, {}, { timeoutMs: PATIENCE_MS }).catch(
      (error) => ({ ok: false, detail: `The test was not sent: ${causeOf(error)}` }),
    );
    Object.assign(own, answer);
    draft.redraw();
  }
  function start() {
    if (url) return trial && !trial.detail ? undefined : run();
    draft.check();
    draft.redraw();
  }
  return h("div", { class: "trial", key: "trial" }, [
    button("Send a test", start),
    h(
      "output",
      { class: trial?.detail && (trial.ok ? "worked" : "problem") },
      trial ? sentence(trial.detail ?? "Sending…") : "",
    ),
  ]);
}
