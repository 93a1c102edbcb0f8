// Sorting things into lists. It needs no site, so the first start can use it too.

/**
 * `Map.groupBy`, which phones from before 2024 lack.
 * @template T, K
 * @param {T[]} items @param {(item: T) => K} keyOf
 */
export function groupBy(items, keyOf) {
  /** @type {Map<K, T[]>} */
  const groups = new Map(items.map((item) => [keyOf(item), []]));
  for (const item of items) groups.get(keyOf(item))?.push(item);
  return groups;
}

/** Without capitals or accents. @param {string} text */
const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

/**
 * The items whose text holds the search, or if none does, all of its words.
 * @template T
 * @param {T[]} items @param {string} search @param {(item: T) => string} textOf
 */
export function searched(items, search, textOf) {
  const words = plain(search).trim().split(/\s+/);
  if (!words[0]) return items;
  const texts = items.map((item) => plain(textOf(item)));
  /** @param {string[]} parts */
  const having = (parts) => items.filter((_, at) => parts.every((one) => texts[at].includes(one)));
  const whole = having([words.join(" ")]);
  return whole.length ? whole : having(words);
}
