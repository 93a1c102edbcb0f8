// Turning alerts on this phone on and off.
/** @import { Board } from "./page.js" */
import { $ } from "./elements.js";
import { onBoard } from "./page.js";

const CONFIRM_MS = 1500;
const CONFIRM_TIMES = 20;
const MOST_NAMED = 5;

const fields = $("#alerts fieldset");
/** The keys of the zones that the page offers. @type {string[]} */
let offered = [];
/** By key, for every zone that has been offered or followed. @type {Map<string, string>} */
const titles = new Map();
/** The keys of the zones that the hub has for this phone. @type {string[]} */
let followed = [];
let [listed, busy, turn] = ["", false, 0];

/** @param {string} text */
function say(text) {
  $("#said").textContent = text;
}

/** @param {string} path @param {object} [body] */
async function call(path, body) {
  const posted = { method: "POST", headers: { "Content-Type": "application/json" } };
  const response = await fetch(new URL(`push/${path}`, import.meta.url), {
    ...(body && { ...posted, body: JSON.stringify(body) }),
    signal: AbortSignal.timeout(15_000),
  }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (!response?.ok || !answer) throw new Error(answer?.detail ?? "No contact. Try again.");
  return answer;
}

/** The worker only shows messages. It answers no request, so it can serve no old page. */
async function pushManager() {
  const registration = await navigator.serviceWorker.register(
    new URL("worker.js", import.meta.url),
  );
  while (!registration.active) {
    const worker = registration.installing ?? registration.waiting;
    if (!worker) throw new Error("This browser could not set alerts up. Try again.");
    await new Promise((resolve) => worker.addEventListener("statechange", resolve, { once: true }));
  }
  return registration.pushManager;
}

async function subscription() {
  const registration = await navigator.serviceWorker.getRegistration(new URL(".", import.meta.url));
  return (await registration?.pushManager.getSubscription()) ?? null;
}

const ticked = () =>
  [...fields.querySelectorAll("input")].flatMap((box) => (box.checked ? [box.value] : []));

/** @param {string[]} keys */
const inOrder = (keys) =>
  keys
    .flatMap((key) => (titles.has(key) ? [{ key, title: `${titles.get(key)}` }] : []))
    .sort((a, b) => a.title.localeCompare(b.title, undefined, { numeric: true }));

/** A zone that is ticked stays in the list, whatever is searched for next. @param {string[]} keys Those to tick. */
function list(keys) {
  const labels = inOrder([...new Set([...keys, ...offered])]).map(({ key, title }) => {
    const label = document.createElement("label");
    const box = { type: "checkbox", value: key, checked: keys.includes(key) };
    label.append(Object.assign(document.createElement("input"), box), title);
    return label;
  });
  $("#choices").replaceChildren(...labels);
  if (!offered.length) $("#choices").append("Search above, or open a group, to choose zones.");
}

/** Shows what the hub has for this phone. Returns whether that is settled. */
async function check() {
  const [own, mine] = [await subscription(), turn];
  const { zones: keys = [], worked, titles: known = {} } = own ? await call("check", own) : {};
  if (mine !== turn) return true;
  followed = keys;
  for (const key of keys) {
    if (key in known) titles.set(key, known[key]);
    else titles.delete(key);
  }
  const named = inOrder(keys).map(({ title }) => title);
  const more = named.length > MOST_NAMED ? ` and ${named.length - MOST_NAMED} more` : "";
  $("#join").textContent = keys.length ? "Save my zones" : "Turn on alerts";
  $("#leave").hidden = !keys.length;
  if (!keys.length)
    say(own ? "Alerts are off: messages did not reach this phone." : "Alerts are off.");
  else if (!named.length) say("The zones that you chose have no alerts any more.");
  else if (worked) say(`Alerts are on for ${named.slice(0, MOST_NAMED).join(", ")}${more}.`);
  else say("Alerts do not work yet. Waiting to send a first message…");
  return worked || !keys.length;
}

async function confirm() {
  for (let left = CONFIRM_TIMES; left && !(await check()); left--)
    await new Promise((resolve) => setTimeout(resolve, CONFIRM_MS));
}

async function join() {
  const keys = ticked();
  if (!keys.length) throw new Error("Choose at least one zone.");
  // Safari asks only if this comes straight from the tap.
  if ((await Notification.requestPermission()) !== "granted")
    throw new Error("Notifications are blocked. Allow them for this page in the phone's settings.");
  const [manager, { key }] = [await pushManager(), await call("key")];
  // One that the hub does not have is dead, or was made with another key.
  const old = await manager.getSubscription();
  if (old && !(await call("check", old)).zones.length) await old.unsubscribe();
  const own = await manager
    .subscribe({ userVisibleOnly: true, applicationServerKey: key })
    .catch(() => {
      throw new Error("This browser could not reach its push service. Try again, or try another.");
    });
  await call("subscribe", { ...own.toJSON(), zones: keys });
}

async function leave() {
  const own = await subscription();
  if (!own) return;
  // Either is enough: the hub drops a subscription that its push service says is gone.
  const results = await Promise.allSettled([call("leave", own.toJSON()), own.unsubscribe()]);
  if (results.every(({ status }) => status === "rejected"))
    throw new Error("No contact. Try again.");
}

/** @param {() => Promise<void>} change */
const acting = (change) => async (/** @type {Event} */ event) => {
  event.preventDefault();
  if (busy) return;
  [busy, turn] = [true, turn + 1];
  say("One moment…");
  try {
    await change().finally(() => {
      busy = false;
    });
    await confirm();
  } catch (error) {
    say(/** @type {Error} */ (error).message);
  }
};

/** @param {Board} board */
async function showChoices({ choices, total }) {
  const [before, now] = [
    listed,
    JSON.stringify(choices.map(({ key, title }) => [key, title]).sort()),
  ];
  if (before === now) return;
  listed = now;
  offered = choices.map(({ key }) => key);
  // Every public zone is on offer, so any other is public no more.
  const whole = choices.length === total;
  if (whole) titles.clear();
  for (const { key, title } of choices) titles.set(key, title);
  if (before) list(ticked());
  if (before && !whole) return;
  await check().catch(() => say("Whether alerts are on could not be checked."));
  const meant = choices.flatMap(({ key, chosen }) => (chosen ? [key] : []));
  if (!before) list(followed.length ? followed : meant);
  fields.hidden = false;
}

if (!isSecureContext) say("Alerts are not available here, because this page is not on HTTPS.");
else if (!("serviceWorker" in navigator && "PushManager" in window && "Notification" in window))
  say("This browser cannot take alerts. On an iPhone, add this page to the Home Screen first.");
else {
  $("#alerts").addEventListener("submit", acting(join));
  $("#leave").addEventListener("click", acting(leave));
  onBoard(showChoices);
}
