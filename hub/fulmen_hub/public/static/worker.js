// The service worker: it shows messages. It has no fetch handler, so it can serve no old page.
/**
 * @typedef {{
 *   order: number, time: number, rank: number, title: string, lines: string[],
 *   clear: string, sender: string,
 * }} Message `lines` are of the zones that are not clear, and `rank` is that of the gravest.
 */

// A push service keeps an all-clear for 60 s. The rest allows for the phone's clock.
const FRESH_S = 120;
// No message is on its way for longer, so after this the last one's order proves nothing.
const REMEMBER_MS = 7 * 3_600_000;
const LATE = "Open the page to see the level now. Until then, treat as unsafe.";

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const { scope } = worker.registration;
/** Messages are taken one at a time, since each is compared with the last. */
let queue = Promise.resolve();

/**
 * Returns the message to show, and whether it is news. One that was overtaken gives way to the one
 * that overtook it, unless it is the graver.
 * @param {Message} message @returns {Promise<[Message, boolean]>}
 */
async function newest(message) {
  const store = await caches.open(scope);
  const kept = await (await store.match("last"))?.json();
  /** @type {Message | undefined} */
  const last = kept && Date.now() - kept.atMs < REMEMBER_MS ? kept.message : undefined;
  if (last && message.order <= last.order && message.rank <= last.rank) return [last, false];
  if (last && message.order <= last.order) message = { ...message, order: last.order, clear: "" };
  await store.put("last", new Response(JSON.stringify({ message, atMs: Date.now() })));
  // The hub sends a message again when it cannot know that the first arrived.
  const words = (/** @type {Message} */ one) => [one.title, one.lines, one.clear].join();
  const again = last && words(last) === words(message) && message.time - last.time < FRESH_S;
  return [message, !again];
}

/** Every push must show something, or the browser ends the subscription. @param {PushEvent} event */
async function show({ data }) {
  let [title, lines, isNews, inOrder] = ["Lightning", [LATE], true, true];
  try {
    /** @type {Message} */
    const sent = data?.json();
    let message = sent;
    try {
      [message, isNews] = await newest(sent);
    } catch {
      // With no storage a danger is still shown, but an all-clear might have been overtaken.
      inOrder = false;
    }
    const fresh = inOrder && Math.abs(Date.now() / 1000 - message.time) <= FRESH_S;
    const all = [...message.lines, ...(fresh && message.clear ? [message.clear] : [])];
    if (all.length) title = message.title;
    lines = [...(all.length ? all : lines), message.sender];
  } catch {
    // What cannot be read is shown as a call to look at the page.
  }
  const options = { body: lines.join("\n"), tag: "level", renotify: isNews, icon: "icon.png" };
  await worker.registration.showNotification(title, options);
}

/** Moves the zones over when the browser replaces a subscription. @param {PushSubscriptionChangeEvent} event */
async function renew({ oldSubscription: old, newSubscription }) {
  /** @param {string} path @param {object} body */
  async function call(path, body) {
    const posted = { method: "POST", headers: { "Content-Type": "application/json" } };
    const response = await fetch(`push/${path}`, { ...posted, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${path} answered ${response.status}`);
    return response.json();
  }
  try {
    if (!old) throw new Error("the old subscription is not known");
    const { zones } = await call("check", old);
    const own = newSubscription ?? (await worker.registration.pushManager.subscribe(old.options));
    await call("subscribe", { ...own.toJSON(), zones });
    await call("leave", old).catch(() => {});
  } catch {
    const body = "Open the page to turn them on again.";
    await worker.registration.showNotification("Lightning alerts have stopped", { body });
  }
}

worker.addEventListener("install", () => worker.skipWaiting());
worker.addEventListener("push", (event) => {
  queue = queue.then(() => show(event)).catch(reportError);
  event.waitUntil(queue);
});
worker.addEventListener("pushsubscriptionchange", (event) => event.waitUntil(renew(event)));
worker.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(worker.clients.openWindow(scope));
});
