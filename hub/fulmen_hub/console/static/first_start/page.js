// The first start: one step at a time, and then the live console.
/** @import { Schema } from "types/api" */
import { Fragment } from "/lib/ui/vue.esm-browser.prod.js";
import { fieldsOf } from "../settings/forms/fields.js";
import { causeOf, insist, send, session } from "../shared/api.js";
import { $, button, h, render } from "../shared/dom.js";
import { sentence } from "../shared/words.js";
import { Answers } from "./answers.js";
import { STEPS } from "./steps.js";

const main = $("main");
const answers = new Answers(draw);
let at = 0;
let busy = false;
/** What is wrong, and belongs to no field on screen. @type {string[]} */
let problems = [];
/** @type {(Schema["Started"] & { running?: boolean }) | undefined} */
let started;

/** @param {number} step */
function go(step) {
  [at, problems] = [step, []];
  draw();
  $("h2").focus();
  scrollTo(0, 0);
}

/** Has the hub check all that has been said up to this step. Returns whether it is in order. */
async function accepted() {
  const step = STEPS[at];
  const edits = STEPS.slice(0, at + 1).flatMap((one) => one.edits?.(answers) ?? []);
  if (edits.length === 0) return true;
  const [draft, body] = [step.draft(answers), answers.toSend(edits)];
  const { errors } = await send("POST", "first-start/check", body);
  for (const { path, message } of errors) {
    const key = step.keyOf ? step.keyOf(path) : path.at(-1);
    if (key && draft.fields.has(key)) draft.errors[key] ??= message;
    else problems.push(message);
  }
  if (errors.length === 0 && at === STEPS.length - 1)
    started = await send("POST", "first-start/finish", body, {}, { timeoutMs: 60_000 });
  return errors.length === 0;
}

/** @param {Event} event */
async function onSubmit(event) {
  event.preventDefault();
  if (busy) return;
  const step = STEPS[at];
  const draft = step.draft(answers);
  [draft.errors, problems, busy] = [{}, [], true];
  let passed = false;
  try {
    passed = draft.check() && (await accepted());
    if (passed) await step.leave?.(answers);
  } catch (error) {
    [passed, problems] = [false, [causeOf(error)]];
  }
  busy = false;
  if (started) return openConsole(started);
  if (passed) return go(at + 1);
  draw();
  /** @type {HTMLElement | null} */ (main.querySelector('[aria-invalid="true"]'))?.focus();
}

/** @param {NonNullable<typeof started>} hub */
async function openConsole(hub) {
  draw();
  await insist("session");
  if (!hub.broker_command) return location.replace("/");
  hub.running = true;
  draw();
}

function form() {
  const step = STEPS[at];
  const draft = step.draft(answers);
  return h("form", { class: "panel", key: draft.id, novalidate: true, onSubmit }, [
    h("header", [h("h2", { tabindex: -1 }, step.heading), h("p", step.about)]),
    fieldsOf(draft, () => step.fields(draft, answers)),
    h("p", { class: "problem", role: "alert" }, problems.map(sentence).join(" ")),
    h("div", { class: "buttons steering" }, [
      at > 1 && button("Back", () => busy || go(at - 1)),
      h("button", { class: "primary" }, step.verb ?? "Next"),
    ]),
  ]);
}

/** @param {NonNullable<typeof started>} hub */
const starting = ({ broker_command, running }) =>
  h("div", { class: "panel", role: "status" }, [
    h("h2", running ? "The hub is running" : "The hub is starting…"),
    !running && h("p", "If this takes over a minute, the hub's own output says why."),
    broker_command && [
      h("p", "It needs its broker. systemd and Compose start that by themselves. Otherwise, run:"),
      h("pre", broker_command),
    ],
    running && h("p", [h("a", { class: "button primary", href: "/" }, "Open the console")]),
  ]);

const unencrypted = () =>
  h("div", { class: "panel", role: "alert" }, [
    h("h2", "This connection is not encrypted"),
    h(
      "p",
      "Your password would cross the network in the clear. Open this page with https://, on the hub's own machine, or through the SSH tunnel that the hub's output gives.",
    ),
  ]);

function draw() {
  const now = started ? STEPS.length : at;
  const steps = STEPS.map(({ name }, index) =>
    h("li", { class: { done: index < now }, "aria-current": index === now && "step" }, [
      h("span", name),
    ]),
  );
  const brand = h("h1", { class: "brand" }, [
    h("img", { src: "/static/bolt.svg", alt: "" }),
    "Fulmen",
  ]);
  const body = !isSecureContext ? unencrypted() : started ? starting(started) : form();
  render(h(Fragment, [h("nav", { "aria-label": "Steps" }, [brand, h("ol", steps)]), body]), main);
}

/** The link that the hub prints ends in the code. */
function takeCode() {
  if (location.hash) answers.admin.set("code", location.hash.slice(1));
  history.replaceState(null, "", "/");
}

const { admin, csrf_token } = await insist("first-start");
Object.assign(session, { name: admin, csrf_token });
answers.maps = await insist("map/providers");
at = admin ? 1 : 0;
addEventListener("hashchange", takeCode);
takeCode();
draw();
