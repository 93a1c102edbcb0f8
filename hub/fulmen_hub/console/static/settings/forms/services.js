// The services that the form can write an Apprise URL for, and the questions that each needs.
/**
 * @typedef {Record<string, string>} Answers
 * @typedef {{
 *   name: string, label: string, hint?: string, optional?: boolean, secret?: boolean,
 *   options?: string[][], flaw?: (text: string, answers: Answers) => string | false | undefined,
 * }} Question
 * @typedef {{
 *   title: string, schemes: string[], about?: string, start?: () => Answers,
 *   questions: Question[], url: (answers: Answers) => string,
 * }} Service
 */
import { randomText } from "./fields.js";

const quoted = encodeURIComponent;
/** Apprise reads a + in a query as itself, so URLSearchParams will not do. @param {Answers} values */
const query = (values) =>
  Object.entries(values)
    .filter(([, value]) => value)
    .map(([key, value]) => `${key}=${quoted(value)}`)
    .join("&");

/** @param {string} text */
const addressesIn = (text) => text.split(/[\s,;]+/).filter(Boolean);
/** @param {string} text */
const numbersIn = (text) =>
  text
    .split(/[,;]/)
    .map((one) => one.replace(/\(0\)|[\s().-]/g, ""))
    .filter(Boolean);

/** Apprise would drop a mistyped one and send to the rest. @param {string[]} items @param {RegExp} form @param {string} what */
function firstNot(items, form, what) {
  const bad = items.length ? items.find((one) => !form.test(one)) : "";
  return bad !== undefined && `“${bad}” is not ${what}`;
}

const ADDRESS = /^[^\s@<>,;]+@[^\s@<>,;]+\.\w+$/;
const NUMBER = /^\+[1-9]\d{7,14}$/;
const A_NUMBER = "a number with its country code, such as +1 555 010 0199";

/** @type {Question} */
const PHONES = {
  name: "phones",
  label: "Phone numbers",
  hint: "Each with + and its country code. Put commas between them.",
  flaw: (text) => firstNot(numbersIn(text), NUMBER, A_NUMBER),
};

/** @type {Record<string, Service>} */
export const SERVICES = {
  email: {
    title: "E-mail",
    schemes: ["mailto", "mailtos"],
    about:
      "The hub sends from a mail account of yours. Whoever runs your mail can give you its server.",
    start: () => ({ security: "starttls" }),
    questions: [
      {
        name: "to",
        label: "Send to",
        hint: "One or more e-mail addresses, with commas between them.",
        flaw: (text) => firstNot(addressesIn(text), ADDRESS, "an e-mail address"),
      },
      {
        name: "from",
        label: "Send from",
        flaw: (text) => firstNot([text], ADDRESS, "an e-mail address"),
      },
      {
        name: "server",
        label: "Outgoing mail server",
        hint: "Such as smtp.gmail.com. Add :2525 or the like for an unusual port.",
        flaw: (text) => firstNot([text], /^[a-z\d.-]+(:\d{1,5})?$/i, "a server's name"),
      },
      {
        name: "security",
        label: "Encryption",
        options: [
          ["starttls", "STARTTLS (port 587)"],
          ["ssl", "SSL or TLS (port 465)"],
          ["insecure", "None (port 25), for a server on your own network"],
        ],
      },
      {
        name: "login",
        label: "Mail login",
        optional: true,
        hint: "Default: the address that it sends from.",
      },
      {
        name: "password",
        label: "Mail password",
        optional: true,
        secret: true,
        hint: "Gmail and many others need an app password, which you make in the account's security settings.",
      },
    ],
    url({ to, from, server, security, login, password }) {
      const account = password ? `${quoted(login || from)}:${quoted(password)}@` : "";
      const options = {
        smtp: server.split(":")[0],
        mode: security,
        from,
        to: addressesIn(to).join(),
      };
      return `${security === "insecure" ? "mailto" : "mailtos"}://${account}${server}?${query(options)}`;
    },
  },
  twilio: {
    title: "Text message, by Twilio",
    schemes: ["twilio"],
    about:
      "It needs a paid Twilio account. The last three are on the first page of Twilio's console.",
    questions: [
      PHONES,
      {
        name: "sender",
        label: "Your Twilio number",
        flaw: (text) => firstNot([numbersIn(text).join()], NUMBER, A_NUMBER),
      },
      {
        name: "sid",
        label: "Account SID",
        flaw: (text) => !/^AC[\da-f]+$/i.test(text) && "It begins with AC",
      },
      { name: "token", label: "Auth token", secret: true },
    ],
    url: ({ phones, sender, sid, token }) =>
      `twilio://${sid}:${quoted(token)}@${numbersIn(`${sender},${phones}`).map(quoted).join("/")}`,
  },
  clicksend: {
    title: "Text message, by ClickSend",
    schemes: ["clicksend"],
    about: "It needs a paid ClickSend account.",
    questions: [
      PHONES,
      { name: "user", label: "ClickSend user name" },
      { name: "key", label: "API key", secret: true },
    ],
    url: ({ phones, user, key }) =>
      `clicksend://${quoted(user)}:${quoted(key)}@${numbersIn(phones).map(quoted).join("/")}`,
  },
  ntfy: {
    title: "The ntfy app on phones (free)",
    schemes: ["ntfy", "ntfys"],
    about:
      "Each person installs ntfy and subscribes to the topic. Note the topic now: it is hidden once saved.",
    start: () => ({ topic: `lightning-${randomText(8)}`, host: "https://ntfy.sh" }),
    questions: [
      {
        name: "topic",
        label: "Topic",
        hint: "On a public server, anyone who knows it can read it and post to it.",
        flaw: (text) => !/^[\w-]{1,64}$/.test(text) && "Use up to 64 letters, digits, - and _",
      },
      {
        name: "host",
        label: "ntfy server",
        flaw: (text) =>
          firstNot(
            [text],
            /^(https?:\/\/)?[a-z\d.-]+(:\d{1,5})?\/?$/i,
            "an address such as https://ntfy.sh",
          ),
      },
      {
        name: "access",
        label: "Access token",
        optional: true,
        secret: true,
        hint: "Only if the topic is protected.",
      },
    ],
    url({ topic, host, access }) {
      const scheme = /^http:/i.test(host) ? "ntfy" : "ntfys";
      const server = host.replace(/^\w+:\/\/|\/$/g, "");
      return `${scheme}://${server}/${topic}?${query({ mode: "private", token: access })}`;
    },
  },
  other: {
    title: "Another service",
    schemes: [],
    questions: [
      {
        name: "url",
        label: "Apprise URL",
        hint: "Slack, Teams, Telegram and over a hundred more. Apprise's manual gives the URL of each.",
      },
    ],
    url: ({ url }) => url,
  },
};

/** What a saved URL sends by, from the start of it that the hub shows. @param {{ hidden: string }} url */
export function serviceOf({ hidden }) {
  const scheme = hidden.split("://")[0];
  return Object.values(SERVICES).find(({ schemes }) => schemes.includes(scheme))?.title ?? scheme;
}
