export function addTo<K, V>(lists: Map<K, V[]>, key: K, value: V): void {
  if (!lists.get(key)?.push(value)) lists.set(key, [value]);
}

/** Filters `items` by each preference in turn, and skips any preference that would leave none. */
export function preferring<T>(items: T[], ...preferences: ((item: T) => boolean)[]): T[] {
  return preferences.reduce((left, suits) => (left.some(suits) ? left.filter(suits) : left), items);
}
