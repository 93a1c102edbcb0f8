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
