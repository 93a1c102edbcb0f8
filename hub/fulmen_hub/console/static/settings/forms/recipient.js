// Who is told, how, of what and when. A webhook is a recipient that is a program.
/**
 * @import { Draft } from "./draft.js"
 * @import { Known } from "./known.js"
 * @import { Answers, Question } from "./services.js"
 */
import { button, h } from "../../shared/dom.js";
import {
  choiceField,
  field,
  folded,
  group,
  NEEDED,
  nameField,
  radios,
  randomText,
  secretField,
  select,
  switchField,
  textInput,
} from "./fields.js";
import { optionsAt } from "./known.js";
import { quantityField, times } from "./quantities.js";
import { SERVICES, serviceOf } from "./services.js";
import { trialButton } from "./trial.js";
import { zoneTicks } from "./zone_choice.js";

const KEEP = "keep";

/** @param {Question} question @param {Answers} answers */
function flawIn({ name, optional, flaw }, answers) {
  const text = answers[name]?.trim();
  return text ? flaw?.(text, answers) : !optional && NEEDED;
}

/** The URL, once every question has a good answer. @param {Answers} answers */
function urlFrom(answers) {
  const { questions, url } = SERVICES[answers.service];
  if (questions.some((question) => flawIn(question, answers))) return null;
  return url(Object.fromEntries(questions.map(({ name }) => [name, answers[name]?.trim() ?? ""])));
}

/** Questions that make the draft's `url`, and a button to try it. @param {Draft} draft */
export function addressFields(draft) {
  const saved = draft.saved.url;
  /** @type {Answers} */
  const answers = draft.textFor("address", null) ?? { service: saved ? KEEP : "" };
  /** @param {Answers} changed */
  function take(changed) {
    const all = { ...SERVICES[changed.service]?.start?.(), ...answers, ...changed };
    draft.keepText("address", null, all);
    draft.set("url", all.service === KEEP ? saved : urlFrom(all));
  }
  /** @param {Question} question */
  function ask(question) {
    const { name, label, hint, options, secret } = question;
    const [text, change] = [
      answers[name] ?? "",
      (/** @type {string} */ to) => take({ [name]: to }),
    ];
    const hidden = secret && { type: "password", autocomplete: "new-password" };
    const control = (/** @type {object} */ marks) =>
      options
        ? select(options, text, change, marks)
        : textInput(text, change, { ...marks, ...hidden });
    return field(draft, `address-${name}`, label, control, {
      hint,
      flaw: flawIn(question, answers),
    });
  }
  /** @type {[string, string][]} */
  const ways = Object.entries(SERVICES).map(([name, { title }]) => [name, title]);
  if (saved) ways.unshift([KEEP, `As saved: ${serviceOf(saved)}. Its address is hidden`]);
  const service = SERVICES[answers.service];
  return [
    group(
      draft,
      "url",
      "How to reach them",
      radios("service", ways, answers.service, (to) => take({ service: to })),
      {
        flaw: !service && !draft.get("url") && "Choose one",
      },
    ),
    service &&
      h("div", { class: "settings-fields inset", key: answers.service }, [
        service.about && h("p", service.about),
        ...service.questions.map(ask),
      ]),
    trialButton(draft, "notify"),
  ];
}

/** @param {Draft} draft @param {Known} known */
function zonesField(draft, known) {
  const chosen = draft.get("zones");
  /** @type {[string, string][]} */
  const scopes = [
    ["all", "Every zone, and those added later"],
    ["some", "Only the zones that I choose"],
  ];
  const change = (/** @type {string[] | null} */ zones) => draft.set("zones", zones);
  /** @param {string} scope */
  function switchScope(scope) {
    if (chosen) draft.keepText("zones", null, chosen);
    change(scope === "all" ? null : (draft.textFor("zones", null) ?? []));
  }
  return group(
    draft,
    "zones",
    "Which zones",
    [
      ...radios("scope", scopes, chosen ? "some" : "all", switchScope),
      chosen && zoneTicks(draft, known, chosen, change),
    ],
    {
      hint: chosen && "Choose none for someone who is told only of faults.",
      flaw:
        chosen?.length === 0 &&
        !draft.get("faults") &&
        "Choose a zone, or have them told of faults",
    },
  );
}

/** @param {Draft} draft @param {Known} known @param {string} hint */
export const scheduleField = (draft, known, hint) =>
  choiceField(draft, "schedule", "Hours", optionsAt(known, ["outputs", "schedule"]), {
    usual: "At any hour",
    hint: `${hint} Make other hours under Schedules.`,
  });

/** What a target is told. @param {Draft} draft @param {Known} known @param {"notify" | "webhook"} kind */
function toldFields(draft, known, kind) {
  const usual = known.choices.defaults[kind];
  /** @type {[string, string][]} */
  const levels = [
    ["watch", "Watches and warnings"],
    ["warning", "Warnings only"],
  ];
  const level = draft.get("from_level") ?? usual.from_level;
  return [
    zonesField(draft, known),
    group(
      draft,
      "from_level",
      "Which levels",
      radios("level", levels, level, (to) =>
        draft.set("from_level", to === usual.from_level ? null : to),
      ),
      {
        hint: "Whoever is told of a danger is told of its all-clear too.",
      },
    ),
    switchField(
      draft,
      "faults",
      "Tell them of faults",
      Boolean(usual.faults),
      "Such as a sensor or feed that has failed.",
    ),
    scheduleField(draft, known, "Outside its hours they are told of nothing new."),
    folded(draft, "More about what is sent", () => [
      switchField(draft, "drills", "Send drills", Boolean(usual.drills)),
      quantityField(
        draft,
        "unacknowledged_for",
        "Send only if nobody has acknowledged for",
        times("min", "s"),
        {
          hint: "For someone who steps in when the console is unattended. Empty sends at once.",
        },
      ),
    ]),
  ];
}

/** @param {Draft} draft @param {Known} known */
export const recipientFields = (draft, known) => [
  nameField(draft, { hint: "A person or a group, as reports will name them." }),
  ...addressFields(draft),
  ...toldFields(draft, known, "notify"),
];

/** @param {Draft} draft @param {Known} known */
export const webhookFields = (draft, known) => [
  nameField(draft),
  secretField(draft, "url", "Web address", {
    needed: true,
    hint: "The hub posts each notice here, as JSON.",
  }),
  secretField(draft, "key", "Signing key", {
    needed: true,
    hint: "16 characters or more. Give it to the receiving program now: it is hidden once saved.",
    beside: button("Make one", () => draft.set("key", randomText(16))),
  }),
  trialButton(draft, "webhook"),
  ...toldFields(draft, known, "webhook"),
];
