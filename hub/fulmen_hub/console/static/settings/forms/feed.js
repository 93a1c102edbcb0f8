// A feed: one of the providers that cover the site, or a service that the admin describes.
/**
 * @import { Schema } from "types/api"
 * @import { Draft, Table } from "./draft.js"
 * @import { Known } from "./known.js"
 * @typedef {Schema["ProviderChoice"]} Provider
 */
import { h } from "../../shared/dom.js";
import { duration, sentence } from "../../shared/words.js";
import { cards, folded, group, nameField, pair, secretField, textField, tick } from "./fields.js";
import { listAt, unitOf } from "./known.js";
import { areaFields } from "./places.js";
import { distances, quantityField, times } from "./quantities.js";

const OWN = "own";
const GIVES = { lightning: "Lightning", radar: "Radar, for the forecast", ahead: "The day ahead" };
const KEYS_OF_A_PROVIDER = ["name", "secret", "delay", "every"];

/** @param {Known} known @param {Table} feed */
export const providerOf = (known, { provider, goes }) =>
  known.choices.providers.find(({ name }) => name === (provider ?? `goes-${goes}`));

/** @param {Provider} provider */
export function providerFacts({ gives, delay_s, key, terms }) {
  const delay = gives === "lightning" ? `, up to ${duration(delay_s)} late` : "";
  return `${GIVES[gives]}${delay}. ${key ? "It needs a key. " : ""}${terms.replace(/\.?$/, ".")}`;
}

/** @param {Draft} draft @param {Known} known */
const chosen = (draft, known) =>
  providerOf(known, { provider: draft.get("provider"), goes: draft.get("goes") });

/** The changed keys, less those typed for a source that was not chosen in the end. @param {Draft} draft @param {Known} known @returns {Table} */
export function feedValue(draft, known) {
  const [{ provider: _, accept_late_warnings, ...others }, provider] = [
    draft.value,
    chosen(draft, known),
  ];
  if (draft.saved.name) return draft.value;
  if (!provider) return others;
  return {
    provider: provider.name,
    ...Object.fromEntries(
      Object.entries(others).filter(([key]) => KEYS_OF_A_PROVIDER.includes(key)),
    ),
    ...(provider.lateness && { accept_late_warnings }),
  };
}

/** @param {Draft} draft @param {Known} known */
function sourceField(draft, known) {
  const used = listAt(known, ["feed"]).map((feed) => providerOf(known, feed));
  const offered = known.choices.providers.filter((one) => one.covers && !used.includes(one));
  const options = [
    ...offered.map((one) => ({
      value: one.name,
      title: sentence(one.title),
      about: providerFacts(one),
      badge: one.recommended && "Recommended",
    })),
    {
      value: OWN,
      title: "Another lightning service",
      about: "One that you buy or run, and describe here.",
    },
  ];
  const source = draft.get("provider");
  return group(
    draft,
    "provider",
    "Sources that cover your zones",
    [cards("source", options, source, (to) => draft.set("provider", to))],
    {
      flaw: !source && "Choose one",
      hint: known.choices.limits.join(" "),
    },
  );
}

/** Nothing else in the console sets this key. @param {Draft} draft @param {string} lateness */
export function latenessField(draft, lateness) {
  const accept = tick(
    "I accept that a zone may be called clear on this source alone, though its warnings come late",
    draft.get("accept_late_warnings") ?? false,
    (on) => draft.set("accept_late_warnings", on || null),
  );
  return group(
    draft,
    "accept_late_warnings",
    "This source is late",
    [h("p", sentence(lateness)), accept],
    {
      hint: "Without this it still raises warnings, but an all-clear needs field mills or a quicker feed.",
    },
  );
}

/** @param {Draft} draft @param {Table} usual */
const timingFields = (draft, usual) =>
  pair(
    quantityField(draft, "delay", "Delay", times("s", "min"), {
      usual: usual.delay,
      hint: "The longest that its data takes to appear.",
    }),
    quantityField(draft, "every", "New data comes every", times("s", "min"), {
      usual: usual.every,
    }),
  );

/** @param {Draft} draft @param {Provider} provider */
function providerFields(draft, provider) {
  const key = () =>
    secretField(draft, "secret", "Key", {
      needed: Boolean(provider.key),
      hint: provider.key ? `${sentence(provider.key)}.` : "This source needs none.",
    });
  return [
    provider.key && key(),
    provider.lateness && latenessField(draft, provider.lateness),
    folded(draft, "More about this feed", () => [
      nameField(draft, { usual: draft.saved.name ? "" : provider.name }),
      !provider.key && key(),
      timingFields(draft, { delay: `${provider.delay_s} s` }),
    ]),
  ];
}

/** @param {Draft} draft @param {Known} known */
function describedFields(draft, known) {
  const isStrikes = (draft.get("kind") ?? "strikes") === "strikes";
  const usual = isStrikes ? known.choices.defaults.feed : {};
  const origin = [
    nameField(draft),
    secretField(draft, "url", "Web address", {
      hint: "The hub fills in {start} and {end}. Leave it empty for a feed that comes by MQTT or from a folder.",
    }),
    secretField(draft, "secret", "Key", {
      hint: "Sent as a bearer token, or in place of {secret} in the address.",
    }),
    timingFields(draft, usual),
  ];
  if (!isStrikes) return origin;
  return [
    ...origin,
    ...areaFields(draft, known, "area", "Where it sees all lightning", {
      radiusHint: "It covers a zone only if it spans the zone's watch distance too.",
    }),
    folded(draft, "More about this feed", () => [
      pair(
        quantityField(draft, "window", "Each answer reaches back", times("min", "s"), {
          hint: "Never more than it really does.",
        }),
        quantityField(draft, "uncertainty", "Position error", distances(unitOf(known)), {
          usual: `${usual.uncertainty}`,
        }),
      ),
      pair(
        textField(draft, "username", "Login", { hint: "The key is then its password." }),
        textField(draft, "secret_header", "Header for the key"),
      ),
      pair(
        textField(draft, "records", "Path to the strikes in its JSON", {
          hint: "Such as data.events. Default: the hub finds them.",
        }),
        textField(draft, "complete_through", "Path to the time that it is complete to"),
      ),
    ]),
  ];
}

/** @param {Draft} draft @param {Known} known */
export function feedFields(draft, known) {
  const provider = chosen(draft, known);
  const source = draft.saved.name
    ? provider && h("p", providerFacts(provider))
    : sourceField(draft, known);
  if (provider) return [source, ...providerFields(draft, provider)];
  return [
    source,
    ...(draft.saved.name || draft.get("provider") ? describedFields(draft, known) : []),
  ];
}
