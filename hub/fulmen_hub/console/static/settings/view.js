// The settings: a list of sections, and the page that the address names.
/**
 * @import { Schema } from "types/api"
 * @import { Child } from "../shared/dom.js"
 * @import { Table } from "./forms/draft.js"
 * @import { Known } from "./forms/known.js"
 * @typedef {Known & Schema["WrittenSettings"] & {
 *   log: Schema["SettingsChange"][], advice: Schema["Advice"][], maps: Schema["TileProvider"][],
 *   version: string,
 * }} Saved
 */
import { causeOf, get } from "../shared/api.js";
import { button, h, render } from "../shared/dom.js";
import { site } from "../shared/site.js";
import { sentence } from "../shared/words.js";
import { changesPage } from "./changes_page.js";
import { importPage } from "./import_page.js";
import * as kinds from "./kinds.js";
import { link, pagesOf } from "./lists.js";
import { notice, notices } from "./notices.js";
import { bullets, changeList, Review } from "./review.js";
import { unsavedIn } from "./unsaved.js";
import { publicPage, sitePage, watchingPage } from "./whole_site.js";

/** @type {Record<string, { title: string, draw: (editor: Editor) => Child[] }>} */
const SECTIONS = {
  zones: pagesOf("Zones", kinds.zones),
  stations: pagesOf("Stations", kinds.stations),
  feeds: pagesOf("Feeds", kinds.feeds),
  recipients: pagesOf("Recipients", kinds.recipients),
  horns: pagesOf("Horns", kinds.horns),
  webhooks: pagesOf("Webhooks", kinds.webhooks),
  schedules: pagesOf("Schedules", kinds.schedules),
  public: publicPage,
  watching: watchingPage,
  site: sitePage,
  changes: changesPage,
};

/** What the pages share. It is drawn only when the admin or the settings change something. */
export class Editor {
  /** The part of the address after #settings/. */
  address = "";
  /** What the open page remembers. @type {Table} */
  screen = {};
  review = new Review(this);
  /** @type {Saved | undefined} */
  #known;
  /** @type {{ address: string, applied: Schema["Applied"] } | undefined} */
  #saved;
  #problem = "";
  #asked = 0;
  #answered = 0;
  #signal;

  /** @param {HTMLElement} element @param {AbortSignal} signal */
  constructor(element, signal) {
    this.element = element;
    this.#signal = signal;
    signal.addEventListener("abort", () => render(null, element));
  }

  /** Pages are drawn only once this is loaded. */
  get known() {
    return /** @type {Saved} */ (this.#known);
  }

  get lastChange() {
    return this.known.log[0]?.number ?? 0;
  }

  /** Reads the settings afresh, and returns what it read. */
  async reload() {
    const asked = ++this.#asked;
    // The settings come first, so that the log holds every change that is in them.
    const written = await get("settings");
    const version = `${written.revision} ${site.edition}`;
    const known = this.#known?.version === version ? this.#known : undefined;
    const [choices, log, advice, maps] = await Promise.all([
      known?.choices ?? get("settings/choices"),
      known?.log ?? get("settings/changes"),
      get("advice"),
      this.#known?.maps ?? get("map/providers"),
    ]);
    const { map, tiles, tiles_credit, distance_unit } = site;
    const ground = { map, tiles, tiles_credit, distance_unit };
    if (asked > this.#answered) {
      this.#answered = asked;
      this.#known = { ...written, version, choices, log, advice, maps, ground };
    }
    this.#problem = "";
    // While a change is being saved, the page would take it for someone else's.
    if (!this.review.saving) this.redraw();
    return this.known;
  }

  /** As `reload`, but a failure is shown above the page, which stays as it is. */
  refresh = () => this.reload().catch((error) => this.fail(causeOf(error)));

  /** @param {string} problem */
  fail(problem) {
    this.#problem = problem;
    this.redraw();
  }

  /** @param {string} address */
  open(address) {
    location.hash = `settings/${address}`;
    this.go(address);
  }

  /** @param {string} wanted */
  go(wanted) {
    const address = Object.hasOwn(SECTIONS, wanted.split("/")[0]) ? wanted : "zones";
    const moved = address !== this.address;
    if (this.#saved?.address !== address) this.#saved = undefined;
    if (moved) [this.address, this.screen] = [address, {}];
    this.review.withdraw();
    this.redraw();
    if (moved) this.refresh();
    this.element.querySelector("h2")?.focus({ preventScroll: true });
    this.element.scrollIntoView();
  }

  /** After a change is saved. @param {Schema["Applied"]} applied @param {string} [next] The page to open. */
  async finish(applied, next) {
    await this.refresh();
    this.#saved = { address: next ?? this.address, applied };
    if (next && !this.#signal.aborted) this.open(next);
    else this.redraw();
  }

  redraw = () => {
    if (this.#signal.aborted) return;
    const section = this.address.split("/")[0];
    const draw = this.address === "zones/import" ? importPage : SECTIONS[section].draw;
    const page = this.#known
      ? draw(this)
      : [!this.#problem && h("p", { "aria-busy": "true" }, "Loading…")];
    const tabs = Object.entries(SECTIONS).map(([name, { title }]) =>
      link(name, [title, unsavedIn(name).length > 0 && h("i", { title: "Not saved" })], {
        "aria-current": name === section ? "page" : null,
      }),
    );
    const { applied } = this.#saved ?? {};
    render(
      h("div", { class: "settings" }, [
        h("nav", { "aria-label": "Settings" }, tabs),
        h("div", { class: "settings-page" }, [
          h("div", { class: "notices", role: "status" }, [
            this.#problem &&
              notice(
                h("span", { class: "problem" }, `${sentence(this.#problem)} `),
                button("Try again", this.refresh),
              ),
            ...(this.#known ? notices(this) : []),
            applied &&
              h("div", { class: "panel notice saved" }, [
                h("strong", "Saved."),
                changeList(applied.changes),
                bullets(applied.effects),
              ]),
          ]),
          h(
            "div",
            { class: "settings-page", key: this.address, "data-address": this.address },
            page,
          ),
        ]),
      ]),
      this.element,
    );
  };
}

/** @type {import("../views.js").View} */
const settingsView = ({ element, signal }) => {
  const editor = new Editor(element, signal);
  return {
    go: (...parts) => editor.go(parts.join("/")),
    siteChanged: editor.refresh,
  };
};
export default settingsView;
