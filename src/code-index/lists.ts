export function addTo<K, V>(lists: Map<K, V[]>, key: K, value: V): void {
  if (!lists.get(key)?.push(value)) lists.set(key, [value]);
}

/** Narrows `items` by each wish in turn, but for a wish that none of them meets. */
export function preferring<T>(items: T[], ...preferences: ((item: T) => boolean)[]): T[] {
  return preferences.reduce((left, suits) => (left.some(suits) ? left.filter(suits) : left), items);
}
