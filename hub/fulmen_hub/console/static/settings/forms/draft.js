// What an admin has typed into one form and not yet saved.

/** A table of the settings, with the keys of hub.toml. @typedef {Record<string, any>} Table */

const NO_SHAPE = { lat: null, lon: null, radius: null, polygon: null };

/** @param {unknown} a @param {unknown} b */
export const same = (a, b) => JSON.stringify(a ?? null) === JSON.stringify(b ?? null);

/** A form takes the keys of a place as one, `shape`, since they change together. @param {Table} table */
export function withShape({ lat, lon, radius, polygon, ...others }) {
  return { ...others, shape: polygon || lat !== undefined ? { lat, lon, radius, polygon } : null };
}

/** Only the keys that were changed are ever sent, so those that a form does not know stay. */
export class Draft {
  /** Tells its form from another's, so that no map or focus passes between them. */
  id = Symbol();
  /** The table as the hub has it. It is empty for a new one. @type {Table} */
  saved;
  /** Called after each change. @type {() => void} */
  changed;
  /** Draws the form again, with nothing changed. @type {() => void} */
  redraw;
  /**
   * All that was typed, as JSON holds it. `before` has each key as it was saved when the admin
   * first changed it. `texts` has what was typed in another form than the settings take.
   * @type {{
   *   typed: Table, before: Table, texts: Record<string, { text: any, value: unknown }>,
   *   began?: { saved: Table, lastChange: number },
   * }}
   */
  work = { typed: {}, before: {}, texts: {} };
  /** The hub's objections, by key. @type {Record<string, string>} */
  errors = {};
  /** The fields on screen, and what each finds wrong. @type {Map<string, {label: string, flaw?: string}>} */
  fields = new Map();
  /** What the screen remembers and no setting holds, such as an open fold. @type {Table} */
  screen = {};
  #checked = false;

  /** @param {Table} saved @param {() => void} redraw */
  constructor(saved, redraw, changed = redraw) {
    [this.saved, this.redraw, this.changed] = [saved, redraw, changed];
  }

  /** @param {string} key */
  get(key) {
    return (key in this.work.typed ? this.work.typed : this.saved)[key] ?? undefined;
  }

  /** Null leaves the key to its default. @param {string} key @param {unknown} value */
  set(key, value) {
    const { typed, before } = this.work;
    if (!(key in typed)) before[key] = this.saved[key] ?? null;
    typed[key] = value ?? null;
    if (same(value, this.saved[key])) delete typed[key];
    delete this.errors[key];
    this.changed();
  }

  /** For a table that has gone: the whole of it, as it was and as it was changed, is now new. */
  startAnew() {
    const { id: _, ...was } = this.work.began?.saved ?? {};
    // A saved secret has gone with its table.
    const keys = Object.entries({ ...was, ...this.work.typed }).filter(
      ([, value]) => !value?.hidden,
    );
    Object.assign(this.work, { typed: Object.fromEntries(keys), before: {} });
    if (this.work.began) this.work.began.saved = {};
  }

  /**
   * What was typed to give `value`, such as a position in minutes and seconds. It lapses when
   * something else changes the value, as a click on the map does.
   * @param {string} name @param {unknown} value
   */
  textFor(name, value) {
    const kept = this.work.texts[name];
    return kept && same(kept.value, value) ? kept.text : undefined;
  }

  /** @param {string} name @param {unknown} value @param {unknown} text */
  keepText(name, value, text) {
    this.work.texts[name] = { text, value: value ?? null };
  }

  /** The changed keys. @returns {Table} */
  get changes() {
    const typed = Object.entries(this.work.typed);
    return Object.fromEntries(typed.filter(([key, value]) => !same(value, this.saved[key])));
  }

  /** What a new table's form starts with does not count. */
  get hasChanges() {
    return Boolean(this.work.began) && Object.keys(this.changes).length > 0;
  }

  /** The changed keys, as an edit takes them. @returns {Table} */
  get value() {
    const { shape, ...others } = this.changes;
    if (!shape) return others;
    return { ...NO_SHAPE, ...JSON.parse(JSON.stringify(shape)), ...others };
  }

  /** The changed keys that someone else has changed too. */
  get clashes() {
    return Object.keys(this.changes).filter((key) => !same(this.work.before[key], this.saved[key]));
  }

  /** Whether every field on screen is in order. From now on, those that are not say so. */
  check() {
    this.#checked = true;
    return ![...this.fields.values()].some(({ flaw }) => flaw);
  }

  /** @param {string} key */
  problemAt(key) {
    return (this.#checked && this.fields.get(key)?.flaw) || this.errors[key];
  }

  /** The hub names keys, and people know the fields by their labels. @param {string} message */
  inWords(message) {
    if (message === "Field required") return "Fill this in";
    return message.replace(/\b[a-z]+(_[a-z]+)+\b/g, (key) => {
      const label = this.fields.get(key)?.label;
      return label ? `“${label}”` : key;
    });
  }
}
