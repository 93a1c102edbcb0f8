// Dialogs and brief notices.
import { causeOf } from "./api.js";
import { $, button, h, render } from "./dom.js";
import { sentence } from "./words.js";

const TOAST_MS = 6000;
let toastTimer = 0;

/** @param {string} text */
export function toast(text, failed = false) {
  Object.assign($("#toast"), {
    textContent: sentence(text),
    className: failed ? "shown failed" : "shown",
  });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").className = ""), TOAST_MS);
}

/** @param {string} label @param {string} name */
export const input = (label, name, more = {}) => h("label", [label, h("input", { name, ...more })]);

/**
 * @param {string} label @param {string} name
 * @param {(string | number)[][]} options [value, text] pairs. @param {string | number} [chosen]
 */
export const choice = (label, name, options, chosen) =>
  h("label", [
    label,
    h(
      "select",
      { name, "aria-label": label },
      options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
    ),
  ]);

/**
 * The dialog stays open, with the cause, if `submit` fails.
 * @param {{
 *   title: string, about: string, fields?: import("./dom.js").Child[], verb: string,
 *   submit: (values: Record<string, string>) => unknown,
 * }} question
 */
export function ask({ title, about, fields = [], verb, submit }) {
  const dialog = /** @type {HTMLDialogElement} */ ($("dialog"));
  /** @param {SubmitEvent} event */
  async function onSubmit(event) {
    event.preventDefault();
    const go = /** @type {HTMLButtonElement} */ ($(".primary", dialog));
    go.disabled = true;
    try {
      const values = new FormData(/** @type {HTMLFormElement} */ (event.target));
      await submit(/** @type {Record<string, string>} */ (Object.fromEntries(values)));
      dialog.close();
    } catch (error) {
      $(".problem", dialog).textContent = sentence(causeOf(error));
    }
    go.disabled = false;
  }
  render(null, dialog);
  render(
    h("form", { class: "fields", onSubmit }, [
      h("h2", title),
      h("p", about),
      ...fields,
      h("p", { class: "problem", role: "alert" }),
      h("div", { class: "buttons" }, [
        button("Cancel", () => dialog.close()),
        h("button", { class: "primary" }, verb),
      ]),
    ]),
    dialog,
  );
  dialog.ariaLabel = title;
  dialog.showModal();
}
