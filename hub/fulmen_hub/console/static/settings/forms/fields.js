// Labelled fields that read and change a draft, each with its problem beside it.
/**
 * @import { Child } from "../../shared/dom.js"
 * @import { Draft } from "./draft.js"
 * @typedef {{ hint?: Child, flaw?: string | false | null }} Notes
 */
import { button, h } from "../../shared/dom.js";
import { sentence } from "../../shared/words.js";

const NAME_LENGTH = 64;
export const NEEDED = "Fill this in";

/** @param {Event} event */
export const typedIn = (event) => /** @type {HTMLInputElement} */ (event.target).value;

/** Every form's fields are drawn through this. @param {Draft} draft @param {() => Child[]} build */
export function fieldsOf(draft, build) {
  draft.fields.clear();
  return h("div", { class: "settings-fields" }, build());
}

/** @param {Draft} draft @param {string} key @param {string} label @param {Notes} notes */
function noted(draft, key, label, { hint, flaw }) {
  draft.fields.set(key, { label, flaw: flaw || undefined });
  const [problem, id] = [draft.problemAt(key), `about-${key}`];
  return {
    marks: { "aria-invalid": Boolean(problem), "aria-describedby": id },
    about: h("div", { id }, [
      problem && h("p", { class: "problem" }, sentence(draft.inWords(problem))),
      hint && h("small", [hint]),
    ]),
  };
}

/**
 * @param {Draft} draft @param {string} key @param {string} label
 * @param {(marks: object) => Child} control It puts `marks` on its input. @param {Notes} [notes]
 */
export function field(draft, key, label, control, notes = {}) {
  const [{ marks, about }, id] = [noted(draft, key, label, notes), `field-${key}`];
  return h("div", { class: "field", key }, [
    h("label", { for: id }, label),
    control({ id, ...marks }),
    about,
  ]);
}

/**
 * Several controls under one label.
 * @param {Draft} draft @param {string} key @param {string} label @param {Child[]} controls
 * @param {Notes} [notes]
 */
export function group(draft, key, label, controls, notes = {}) {
  const { marks, about } = noted(draft, key, label, notes);
  return h("fieldset", { class: "field", key, tabindex: -1, ...marks }, [
    h("legend", label),
    ...controls,
    about,
  ]);
}

/** @param {string} value @param {(text: string) => void} change */
export const textInput = (value, change, more = {}) =>
  h("input", {
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: false,
    value,
    onInput: (/** @type {Event} */ event) => change(typedIn(event)),
    ...more,
  });

/** @param {string[][]} options [value, text] pairs. @param {string} chosen @param {(value: string) => void} change */
export const select = (options, chosen, change, more = {}) =>
  h(
    "select",
    { value: chosen, onChange: (/** @type {Event} */ event) => change(typedIn(event)), ...more },
    options.map(([value, text]) => h("option", { value, key: value }, text)),
  );

/** A checkbox, unless `more` makes it a radio button. @param {Child} label @param {boolean} checked @param {(on: boolean) => void} change */
export const tick = (label, checked, change, more = {}) =>
  h("label", { class: "tick" }, [
    h("input", { type: "checkbox", checked, onChange: () => change(!checked), ...more }),
    h("span", [label]),
  ]);

/** @param {string} name @param {[string, Child][]} options @param {string | undefined} chosen @param {(value: string) => void} change */
export const radios = (name, options, chosen, change) =>
  options.map(([value, label]) =>
    tick(label, value === chosen, () => change(value), { type: "radio", name, value }),
  );

/**
 * Radio buttons for choices that each need a line of explaining.
 * @param {string} name @param {{ value: string, title: string, about: string, badge?: string | boolean }[]} options
 * @param {string | undefined} chosen @param {(value: string) => void} change
 */
export function cards(name, options, chosen, change) {
  /** @type {[string, Child][]} */
  const labelled = options.map(({ value, title, about, badge }) => [
    value,
    [h("strong", title), badge && h("b", { class: "badge" }, badge), h("small", about)],
  ]);
  return h("div", { class: "cards" }, radios(name, labelled, chosen, change));
}

/** A checkbox for each option. @param {string[][]} options @param {string[]} chosen @param {(chosen: string[]) => void} change */
export const ticks = (options, chosen, change) =>
  h(
    "div",
    { class: "ticks" },
    options.map(([own, label]) =>
      tick(label, chosen.includes(own), (on) =>
        change(
          options.map(([one]) => one).filter((one) => (one === own ? on : chosen.includes(one))),
        ),
      ),
    ),
  );

/** @param {Draft} draft @param {string} key @param {string} label @param {Notes & { needed?: boolean, input?: object }} [options] */
export function textField(draft, key, label, { needed, input, ...notes } = {}) {
  const value = draft.get(key) ?? "";
  /** @param {string} text */
  function change(text) {
    draft.keepText(key, text.trim(), text);
    draft.set(key, text.trim() || null);
  }
  return field(
    draft,
    key,
    label,
    (marks) => textInput(draft.textFor(key, value) ?? value, change, { ...marks, ...input }),
    { flaw: needed && !value && NEEDED, ...notes },
  );
}

/** The nearest name that the hub takes, since names become MQTT topics. @param {string} text */
export const nameFrom = (text) =>
  text
    .normalize("NFKD")
    .replace(/[\p{M}'’]/gu, "")
    .replace(/[^\w.-]+/g, " ")
    .replace(/^[ _.-]+/, "")
    .trim()
    .replaceAll(" ", "-")
    .slice(0, NAME_LENGTH);

/** @param {string} wanted @param {Set<string>} taken */
export function freeName(wanted, taken) {
  let name = wanted;
  for (let number = 2; taken.has(name); number++)
    name = `${wanted.slice(0, NAME_LENGTH - 5)}-${number}`;
  return name;
}

/** Takes any text, and says what it becomes. `usual` is the name if none is typed. @param {Draft} draft */
export function nameField(draft, { label = "Name", hint = "", usual = "" } = {}) {
  const name = draft.get("name") ?? "";
  const text = draft.textFor("name", name) ?? name;
  /** @param {string} typed */
  function change(typed) {
    draft.keepText("name", nameFrom(typed), typed);
    draft.set("name", nameFrom(typed) || null);
  }
  return field(
    draft,
    "name",
    label,
    (marks) => textInput(text, change, { ...marks, placeholder: usual }),
    {
      hint: name && name !== text.trim() ? `It is saved as ${name}. ${hint}` : hint,
      flaw: !name && (text ? "Use some of the letters A to Z, or digits" : !usual && NEEDED),
    },
  );
}

/**
 * With `usual`, the first option is to leave the key out, and says what that gives.
 * @param {Draft} draft @param {string} key @param {string} label @param {string[][]} options
 * @param {Notes & { usual?: string }} [notes]
 */
export function choiceField(draft, key, label, options, { usual, ...notes } = {}) {
  const all = usual ? [["", usual], ...options] : options;
  const change = (/** @type {string} */ value) => draft.set(key, value || null);
  return field(
    draft,
    key,
    label,
    (marks) => select(all, draft.get(key) ?? "", change, marks),
    notes,
  );
}

/** @param {Draft} draft @param {string} key @param {string} label @param {boolean} usual @param {string} [hint] */
export function switchField(draft, key, label, usual, hint = "") {
  const { marks, about } = noted(draft, key, label, {
    hint: `${hint} Default: ${usual ? "on" : "off"}.`,
  });
  /** @param {boolean} on */
  const change = (on) => draft.set(key, on === usual && draft.saved[key] !== on ? null : on);
  return h("div", { class: "field switch", key }, [
    tick(label, draft.get(key) ?? usual, change, marks),
    about,
  ]);
}

/**
 * The hub never gives a saved secret back, so it can only be replaced or removed.
 * @param {Draft} draft @param {string} key @param {string} label
 * @param {Notes & { needed?: boolean, beside?: Child }} [options]
 */
export function secretField(draft, key, label, { needed, beside, ...notes } = {}) {
  const [value, saved] = [draft.get(key), draft.saved[key]];
  const input = (/** @type {object} */ marks) =>
    h("div", { class: "beside" }, [
      textInput(
        value?.hidden ? "" : (value ?? ""),
        (text) => draft.set(key, text.trim() || saved),
        {
          ...marks,
          placeholder: value?.hidden ? "Saved and hidden. Type here to replace it" : "",
        },
      ),
      beside,
      saved && value && !needed && button("Remove", () => draft.set(key, null)),
    ]);
  return field(draft, key, label, input, { flaw: needed && !value && NEEDED, ...notes });
}

/**
 * Rarely used fields. The fold opens by itself when one of them has a problem.
 * @param {Draft} draft @param {string} title @param {() => Child[]} build
 */
export function folded(draft, title, build) {
  const outside = draft.fields.size;
  const children = build();
  const keys = [...draft.fields.keys()].slice(outside);
  const set = keys.filter((key) => key !== "name" && draft.get(key) !== undefined).length;
  draft.screen[title] ||= keys.some((key) => draft.problemAt(key));
  /** @param {Event} event */
  function onToggle(event) {
    draft.screen[title] = /** @type {HTMLDetailsElement} */ (event.target).open;
    draft.redraw();
  }
  return h("details", { key: title, open: draft.screen[title], onToggle }, [
    h("summary", [title, set > 0 && h("small", ` ${set} set`)]),
    h("div", { class: "settings-fields" }, children),
  ]);
}

/** Fields side by side, where there is room. @param {Child[]} fields */
export const pair = (...fields) => h("div", { class: "pair" }, fields);

/** Hexadecimal that nobody can guess. @param {number} bytes */
export const randomText = (bytes) =>
  Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (byte) =>
    byte.toString(16).padStart(2, "0"),
  ).join("");
