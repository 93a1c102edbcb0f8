// The steps of the first start, in order.
/**
 * @import { Schema } from "types/api"
 * @import { Child } from "../shared/dom.js"
 * @import { Draft } from "../settings/forms/draft.js"
 * @import { Answers } from "./answers.js"
 * @typedef {{
 *   name: string, heading: string, about: string, verb?: string,
 *   draft: (answers: Answers) => Draft,
 *   fields: (draft: Draft, answers: Answers) => Child[],
 *   edits?: (answers: Answers) => Schema["Edit"][],
 *   keyOf?: (path: string[]) => string | undefined,
 *   leave?: (answers: Answers) => Promise<unknown>,
 * }} Step `keyOf` gives the draft's key for an error's path, if that is not its last key.
 */
import { latenessField, providerFacts } from "../settings/forms/feed.js";
import {
  choiceField,
  field,
  folded,
  group,
  NEEDED,
  nameField,
  pair,
  secretField,
  textField,
  textInput,
  tick,
} from "../settings/forms/fields.js";
import { pointFields } from "../settings/forms/places.js";
import { positionInWords } from "../settings/forms/positions.js";
import { addressFields } from "../settings/forms/recipient.js";
import { monitorFields, siteFields } from "../settings/forms/site.js";
import { groundFields, presetText } from "../settings/forms/zone.js";
import { send, session } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { sentence } from "../shared/words.js";

const SHORTEST_PASSWORD = 10;

/** @param {(string | false | undefined)[]} lines */
function limits(lines) {
  const said = lines.filter(Boolean).map((line) => h("p", `${line}`));
  return said.length > 0 && h("div", { class: "limits", key: "limits" }, said);
}

/** @param {Draft} draft @param {string} key @param {string} label @param {string | false} flaw */
const passwordField = (draft, key, label, flaw, hint = "") =>
  field(
    draft,
    key,
    label,
    (marks) =>
      textInput(draft.get(key) ?? "", (text) => draft.set(key, text), {
        ...marks,
        type: "password",
        autocomplete: "new-password",
      }),
    { flaw, hint },
  );

/** @param {Draft} draft @param {string} key @param {string} label */
const tickFor = (draft, key, label) =>
  tick(label, draft.get(key) ?? false, (on) => draft.set(key, on || null), { key });

/** @type {Step} */
const admin = {
  name: "Admin",
  heading: "Welcome to Fulmen",
  about: "A few questions set up your site. First, make the account that will look after it.",
  draft: (answers) => answers.admin,
  fields(draft) {
    const password = draft.get("password") ?? "";
    const length = `${SHORTEST_PASSWORD} characters or more`;
    return [
      textField(draft, "code", "Code from the hub's machine", {
        needed: true,
        hint: "The hub printed it when it started. It is also in the file first-start-code.txt, in the hub's folder.",
      }),
      textField(draft, "name", "Your name", {
        needed: true,
        input: { autocomplete: "username" },
        hint: "You log in with it, and the log names you by it.",
      }),
      pair(
        passwordField(
          draft,
          "password",
          "Password",
          password.length < SHORTEST_PASSWORD && `Use ${length}`,
          `${length}.`,
        ),
        passwordField(
          draft,
          "again",
          "Password again",
          draft.get("again") !== password && "This is not the same password",
        ),
      ),
    ];
  },
  async leave({ admin }) {
    const { code, name, password } = admin.changes;
    const { csrf_token } = await send("POST", "first-start/claim", { code, name, password });
    Object.assign(session, { name, csrf_token });
  },
};

/** @type {Step} */
const position = {
  name: "Position",
  heading: "Where is the site?",
  about: "Its time zone, its units and its free sources of lightning follow from this.",
  draft: (answers) => answers.place,
  fields: (draft, { known, maps }) => [
    choiceField(
      draft,
      "map",
      "Map",
      maps.map(({ name, title }) => [name, title]),
      {
        usual: "Coasts, borders and towns (built in)",
        hint: known.ground.map
          ? `Browsers fetch it from the internet, here and in the console. ${known.ground.map.terms}`
          : "Streets or aerial pictures make the site easier to find. They need the internet.",
      },
    ),
    ...pointFields(draft, known, { label: "The middle of the site" }),
  ],
  leave: (answers) => answers.lookAround(),
};

/** @type {Step} */
const rules = {
  name: "Rules",
  heading: "Which rules do you follow?",
  about: "They set how near lightning may come. You can change every figure later, in Settings.",
  draft: (answers) => answers.site,
  fields: (draft, { known, choices }) => [
    limits([
      !choices.locality?.country &&
        "This position is at sea. If that is wrong, go back: latitude comes first, and south and west are negative.",
    ]),
    ...siteFields(draft, known),
  ],
  edits: (answers) => answers.siteEdits,
  // Wider rules need a source that sees further.
  leave: (answers) => answers.lookAround(),
};

/** @param {Draft} draft @param {Schema["ProviderChoice"]} provider */
function sourceCard(draft, provider) {
  const { name, title, recommended } = provider;
  const label = h("span", [
    h("strong", sentence(title)),
    recommended && h("span", { class: "badge" }, "Recommended"),
    h("small", providerFacts(provider)),
  ]);
  return tick(label, draft.get(name) ?? false, (on) => draft.set(name, on || null), { key: name });
}

/** @type {Step} */
const sources = {
  name: "Sources",
  heading: "Where will it learn of lightning?",
  about: "These public sources cover the position. The hub needs the internet to reach them.",
  draft: (answers) => answers.sources,
  fields(draft, { choices, providers }) {
    const offered = choices.providers.filter((one) => one.covers);
    const cards = (/** @type {boolean} */ recommended) =>
      h(
        "div",
        { class: "cards" },
        offered
          .filter((one) => one.recommended === recommended)
          .map((one) => sourceCard(draft, one)),
      );
    const blind = !providers.some(({ gives }) => gives === "lightning");
    const understood = "I understand that it warns of nothing until I add a field mill or a feed";
    return [
      limits(choices.limits),
      offered.some((one) => one.recommended) && cards(true),
      folded(draft, "Other sources, some of them paid", () => [cards(false)]),
      ...providers.flatMap(({ name, title, key, lateness }) => [
        key &&
          secretField(draft, `${name} key`, `Key for ${title}`, {
            needed: true,
            hint: `${sentence(key)}.`,
          }),
        lateness && latenessField(draft, lateness),
      ]),
      blind &&
        group(
          draft,
          "blind",
          "The site has no source of lightning",
          [tickFor(draft, "blind", understood)],
          {
            hint: "Its zones are then unknown, which is never safe.",
            flaw: !draft.get("blind") && "Choose a source of lightning, or tick this",
          },
        ),
    ];
  },
  edits: (answers) => answers.feedEdits,
  keyOf: ([list, name, key]) => (list === "feed" && key === "secret" ? `${name} key` : undefined),
};

/** @type {Step} */
const zone = {
  name: "Zone",
  heading: "Where are the people?",
  about: "A zone is ground that is warned as one. Draw the first now, and others in Settings.",
  draft: (answers) => answers.zone,
  fields: (draft, { known }) => groundFields(draft, known),
  edits: (answers) => [answers.zoneEdit],
  keyOf: ([list, , key]) =>
    list !== "zone" ? undefined : ["title", "radius"].includes(key) ? key : "shape",
};

/** @type {Step} */
const messages = {
  name: "Messages",
  heading: "Who is told when Fulmen is blind?",
  about:
    "When a source fails, nobody is warned, so someone must learn of it. They get the warnings too. Send a test before you go on.",
  draft: (answers) => answers.recipient,
  fields: (draft) => [
    ...(draft.get("nobody")
      ? []
      : [nameField(draft, { hint: "A person or a group." }), ...addressFields(draft)]),
    tickFor(draft, "nobody", "Tell nobody for now"),
    folded(draft, "Learn when the hub itself stops", () => monitorFields(draft)),
  ],
  edits: (answers) => answers.outputEdits,
  keyOf: (path) => (path[1] === "dead_man_url" ? path.join(".") : path.at(-1)),
};

/** @param {Answers} answers */
function summary({ known, place, site, zone, recipient, providers }) {
  const { lat, lon } = place.get("shape");
  const facts = {
    Site: [site.get("title"), positionInWords([lat, lon])].filter(Boolean).join(", at "),
    "Time zone": site.get("time_zone") ?? "UTC",
    Rules: presetText(known, site.get("preset") ?? "default"),
    Sources: providers.map(({ title }) => sentence(title)).join("; ") || "None",
    Zone: zone.get("title"),
    Messages: recipient.get("nobody") ? "Nobody" : recipient.get("name"),
    Admin: session.name,
  };
  return h(
    "dl",
    Object.entries(facts).flatMap(([name, text]) => [h("dt", name), h("dd", text)]),
  );
}

/** @param {Answers} answers */
function shortcomings({ providers, sources, recipient }) {
  const lightning = providers.filter(({ gives }) => gives === "lightning");
  const onlyLate = lightning.length > 0 && lightning.every(({ lateness }) => lateness);
  return limits(
    [
      lightning.length === 0 && "It has no source of lightning, so it will warn of nothing.",
      onlyLate && lightning[0].lateness,
      onlyLate &&
        (sources.get("accept_late_warnings")
          ? "You have accepted that, so it can give an all-clear alone."
          : "You have not accepted that, so the zone will get warnings and never be clear."),
      recipient.get("nobody")
        ? "Nobody will be told of a warning or a fault, unless they watch the console."
        : !recipient.screen.trial?.ok && "No test message has gone through yet.",
    ].map((line) => line || false),
  );
}

/** @type {Step} */
const start = {
  name: "Start",
  heading: "Ready to start",
  about:
    "The zone is unknown until the hub has seen a quiet half hour, which most sources give from their recent past.",
  verb: "Start the hub",
  draft: (answers) => answers.start,
  fields: (draft, answers) => [
    summary(answers),
    shortcomings(answers),
    tickFor(draft, "network", "Field mills, relays or horns on other machines will connect to it"),
    draft.get("network") &&
      textField(draft, "host", "This hub's name or address on your network", {
        flaw: !draft.get("host") && NEEDED,
        hint: "It must not change, since each device is given it. This sets up Mosquitto, which must be installed on the hub's machine.",
      }),
  ],
};

export const STEPS = [admin, position, rules, sources, zone, messages, start];
