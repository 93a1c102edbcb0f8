// No change is saved before the admin has read what the hub says it will do.
/**
 * @import { Schema } from "types/api"
 * @import { Child } from "../shared/dom.js"
 * @import { Editor } from "./view.js"
 * @typedef {{
 *   preview: () => Promise<Schema["Preview"]>,
 *   apply: (revision: string) => Promise<Schema["Applied"]>,
 * }} Change
 * @typedef {{
 *   about: string, verb: string, lastChange: number, make: () => Change, next: string,
 *   place?: (errors: Schema["Problem"][]) => string[], clashes?: () => Child, done?: () => void,
 * }} Proposal `about` says where on the page it is drawn. `lastChange` is the newest that the admin
 *   knew of. `make` is called with the settings read afresh. `place` puts errors beside their
 *   fields, and returns the rest. `next` is the page to open once it is saved.
 * @typedef {{ proposal: Proposal, notice?: string } & (
 *   | { state: "asking" }
 *   | { state: "refused", problems: string[] }
 *   | { state: "ready" | "saving", change: Change, revision: string, preview: Schema["Preview"] }
 * )} Step
 */
import { causeOf, Refusal, send } from "../shared/api.js";
import { button, h } from "../shared/dom.js";
import { day, minute } from "../shared/site.js";
import { sentence } from "../shared/words.js";

const MOST_UNFOLDED = 8;
// The hub answers once it runs the new settings, and waits 30 s for that.
export const SAVING = { timeoutMs: 60_000 };

/** @param {Schema["Edit"][]} edits @returns {Change} */
export const changeOf = (edits) => ({
  preview: () => send("POST", "settings/preview", { edits }, {}, SAVING),
  apply: (revision) => send("POST", "settings/changes", { revision, edits }, {}, SAVING),
});

/** @param {Schema["Problem"]} problem */
export const problemText = ({ path, message }) =>
  path.length ? `${path.join(" › ")}: ${message}` : message;

/** @param {string[]} sentences */
export const bullets = (sentences) =>
  h(
    "ul",
    { class: "bullets" },
    sentences.map((text) => h("li", text)),
  );

/** A long list is folded, so that what comes after it is seen. @param {string[]} changes */
export function changeList(changes) {
  const rest = changes.length > MOST_UNFOLDED + 1 ? changes.slice(MOST_UNFOLDED) : [];
  return h("div", [
    bullets(changes.slice(0, changes.length - rest.length)),
    rest.length > 0 && h("details", [h("summary", `${rest.length} more`), bullets(rest)]),
  ]);
}

/** @param {Schema["SettingsChange"]} entry */
export function authorOf({ by, how, time_s }) {
  const way = {
    console: "",
    file: ", in hub.toml",
    command: ", by a command",
    "other hub": ", on the other hub",
  }[how];
  return `${by}${way ?? ""} · ${day(time_s)}, ${minute(time_s)}`;
}

/** @param {unknown} error */
const causeIn = (error) =>
  error instanceof Refusal && error.status === 413
    ? "the settings cannot hold so many corners: choose fewer shapes"
    : causeOf(error);

export class Review {
  /** @type {Step | undefined} */
  #step;
  #editor;

  /** @param {Editor} editor */
  constructor(editor) {
    this.#editor = editor;
  }

  get saving() {
    return this.#step?.state === "saving";
  }

  /** What was stated no longer holds once the form has changed. */
  withdraw() {
    this.#step = undefined;
  }

  /** @param {Step | undefined} step */
  #show(step) {
    this.#step = step;
    this.#editor.redraw();
    if (step?.state !== "ready" && step?.state !== "refused") return;
    const { element } = this.#editor;
    const invalid = element.querySelector("[aria-invalid=true]");
    const first = invalid ?? element.querySelector(".review");
    if (first instanceof HTMLElement) first.focus({ preventScroll: true });
    first?.scrollIntoView({ block: invalid ? "center" : "nearest" });
  }

  /** For a form whose own fields find fault with it. @param {Proposal} proposal */
  refuse(proposal) {
    this.#show({ proposal, state: "refused", problems: [] });
  }

  /** @param {Proposal} proposal @param {string} [notice] */
  async open(proposal, notice) {
    /** @type {Step} */
    const asking = { proposal, notice, state: "asking" };
    this.#show(asking);
    try {
      const { revision } = await this.#editor.reload();
      const change = proposal.make();
      const preview = await change.preview();
      if (this.#step !== asking) return;
      if (!preview.errors.length)
        return this.#show({ ...asking, state: "ready", change, revision, preview });
      const problems = proposal.place?.(preview.errors) ?? preview.errors.map(problemText);
      this.#show({ ...asking, state: "refused", problems });
    } catch (error) {
      if (this.#step === asking)
        this.#show({ ...asking, state: "refused", problems: [causeIn(error)] });
    }
  }

  /** @param {Step & { state: "ready" | "saving" }} step */
  async #save(step) {
    const { proposal, change, revision } = step;
    /** @type {Step} */
    const saving = { ...step, state: "saving" };
    this.#show(saving);
    try {
      const applied = await change.apply(revision);
      proposal.done?.();
      await this.#editor.finish(applied, this.#step === saving ? proposal.next : undefined);
    } catch (error) {
      const notice =
        error instanceof Refusal
          ? `Nothing was saved: ${causeIn(error)}`
          : "The hub did not answer, so this may or may not be saved. Look under Changes.";
      if (this.#step === saving) this.open(proposal, notice);
      else this.#editor.fail(notice);
    }
  }

  /** @param {number} lastChange */
  #others(lastChange) {
    const since = this.#editor.known.log.filter(({ number }) => number > lastChange);
    return (
      since.length > 0 &&
      h("div", { class: "others" }, [
        h("h3", "Changed since you began"),
        ...since.map((entry) => h("div", [h("small", authorOf(entry)), changeList(entry.changes)])),
      ])
    );
  }

  /** @param {Step & { state: "ready" | "saving" }} step */
  #statement(step) {
    const { proposal, preview, state } = step;
    const { cannot_save, hand_edit } = this.#editor.known;
    const clashes = proposal.clashes?.();
    const disabled =
      state === "saving" || Boolean(cannot_save || hand_edit) || !preview.changes.length;
    const verb = clashes ? "Replace their change with mine" : proposal.verb;
    return [
      h("h3", preview.changes.length ? "What you are changing" : "This changes nothing"),
      changeList(preview.changes),
      preview.effects.length > 0 && h("h3", "What will happen"),
      bullets(preview.effects),
      clashes,
      h("div", { class: "buttons" }, [
        button(state === "saving" ? "Saving…" : verb, () => this.#save(step), {
          class: "primary",
          disabled,
        }),
        button("Not now", () => this.#show(undefined), { disabled: state === "saving" }),
        (cannot_save || hand_edit) &&
          h("span", { class: "problem" }, "It cannot be saved now: see the top of the page."),
      ]),
    ];
  }

  /** The panel, if the proposal under review is about this. @param {string} about */
  panel(about) {
    const step = this.#step;
    if (step?.proposal.about !== about) return null;
    const body = [
      step.notice && h("p", { class: "problem" }, step.notice),
      this.#others(step.proposal.lastChange),
    ];
    if (step.state === "asking") body.push(h("p", { "aria-busy": "true" }, "Asking the hub…"));
    else if (step.state !== "refused") body.push(h("div", this.#statement(step)));
    else {
      const heading = step.problems.length
        ? "This cannot be saved"
        : "Mend the marked fields first";
      body.push(
        h("div", { role: "alert" }, [
          h("h3", { class: "problem" }, heading),
          bullets(step.problems.map(sentence)),
        ]),
      );
    }
    return h(
      "section",
      { class: "review", key: "review", tabindex: -1, "aria-label": "Review" },
      body,
    );
  }
}
