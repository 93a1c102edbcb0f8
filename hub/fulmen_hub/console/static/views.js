// The console's views. Each is a folder with a view.js and a view.css, and one line here.
/** @import { Status } from "./shared/follow.js" */

/**
 * A view's default export. It is given a new, empty element each time that it is opened, and
 * `signal` aborts when the user leaves it. `go` gets the parts of the address after the view's
 * name, at first and whenever they change. `show` gets each status of the hub. `siteChanged` is
 * called when `site` has taken in new settings.
 * @typedef {(page: Page) => {
 *   go?: (...parts: string[]) => void,
 *   show?: (status: Status) => void,
 *   siteChanged?: () => void,
 * }} View
 * @typedef {{ element: HTMLElement, signal: AbortSignal, status: () => Status }} Page
 */

/**
 * By the name in the address, as in /#stations/tower. `key` opens it from the keyboard.
 * @type {Record<string, {
 *   tab?: string, key?: string, adminsOnly?: boolean, code: Promise<{ default: View }>
 * }>}
 */
export const VIEWS = {
  now: { tab: "Now", key: "1", code: import("./now/view.js") },
  stations: { tab: "Stations", key: "2", code: import("./stations/view.js") },
  history: { tab: "History", key: "3", code: import("./history/view.js") },
  replay: { code: import("./history/replay.js") },
  settings: { tab: "Settings", adminsOnly: true, code: import("./settings/view.js") },
  account: { tab: "Account", code: import("./account/view.js") },
};
