// The console's frame: the bar, the headline, the keys, and which view is open.
import { accountView } from "./account.js";
import { acknowledge, drill, hold, mayAct, thunder } from "./actions.js";
import { sound, soundButton } from "./alarm.js";
import { insist, session } from "./api.js";
import { $, button, h, render } from "./dom.js";
import { follow } from "./follow.js";
import { historyView } from "./history.js";
import { headline } from "./levels.js";
import { nowView } from "./now.js";
import { replayView } from "./replay.js";
import { clock, sentence, site } from "./site.js";
import { stationsView } from "./stations.js";
import { needsAcknowledging } from "./zones.js";

Object.assign(session, await insist("session"));

let status = null;
let current = null;

const makers = {
  now: nowView,
  replay: replayView,
  stations: stationsView,
  history: historyView,
  account: accountView,
};
const views = new Map(
  Object.entries(makers).map(([name, make]) => [
    name,
    make(
      () => current === name,
      () => status,
    ),
  ]),
);

function route() {
  const [name, ...parts] = location.hash.slice(1).split("/");
  views.get(current)?.close?.();
  current = views.has(name) ? name : "now";
  const view = views.get(current);
  for (const section of document.querySelectorAll("main > section"))
    section.hidden = section.id !== view.section;
  draw();
  view.open(...parts);
}

function switchTheme() {
  const { dataset } = document.documentElement;
  localStorage.theme = dataset.theme = dataset.theme === "dark" ? "light" : "dark";
  draw();
}

function bar() {
  const tab = (name, words) =>
    h("a", { href: `#${name}`, "aria-current": name === current ? "page" : null }, words);
  const troubled = status.troubled.length;
  return h("div", { class: "bar-row" }, [
    h("h1", { class: "brand" }, [h("img", { src: "/static/bolt.svg", alt: "Fulmen" }), site.title]),
    h("nav", [
      tab("now", "Now"),
      tab("stations", [
        "Stations",
        troubled > 0 && h("b", { class: "count", title: `${troubled} in trouble` }, troubled),
      ]),
      tab("history", "History"),
      h("a", { href: "/kiosk" }, "Kiosk"),
      tab("account", "Account"),
    ]),
    h(
      "time",
      { id: "clock", title: site.time_zone },
      status.lost ? "--:--:--" : clock(status.timeS),
    ),
    soundButton(),
    button(document.documentElement.dataset.theme === "dark" ? "Light" : "Dark", switchTheme),
  ]);
}

function actions() {
  if (!mayAct() || status.lost) return [];
  const keyed = (label, key, act, more) =>
    button(label, () => act(), { key, "aria-keyshortcuts": key, ...more });
  return [
    status.zones.some(needsAcknowledging) &&
      keyed("Acknowledge all", "A", acknowledge, { class: "solid" }),
    keyed("I heard thunder", "T", thunder),
    keyed("Hold", "H", hold),
    button("Drill", drill, { key: "drill" }),
  ].filter(Boolean);
}

function draw() {
  const { word, node } = headline(status, actions());
  const faults = Object.entries(status.lost ? {} : status.faults).map(([name, problem]) =>
    h("li", [h("strong", `⚠ ${sentence(name)}: `), problem]),
  );
  render(
    h("div", [node, faults.length > 0 && h("ul", { class: "faults" }, faults)]),
    $("#headline"),
  );
  render(bar(), $("#top"));
  document.title = `${word.toUpperCase()} · ${site.title}`;
  views.get(current)?.show?.(status);
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if ($("dialog").open || event.target.matches("select, input:not([type=range], [type=checkbox])"))
    return;
  const key = event.key.toUpperCase();
  const selector = {
    1: "[href='#now']",
    2: "[href='#stations']",
    3: "[href='#history']",
    S: "#sound",
  }[key];
  const target = $(selector ?? `[aria-keyshortcuts="${CSS.escape(key)}"]`);
  if (target) event.preventDefault();
  target?.click();
});

follow((latest) => {
  status = latest;
  sound(status);
  if (current) return draw();
  $("#headline").replaceChildren();
  addEventListener("hashchange", route);
  route();
});
