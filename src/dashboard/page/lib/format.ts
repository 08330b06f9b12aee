/** How numbers and times read in every view. */
const dollars = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1 });
const monthAndDay = new Intl.DateTimeFormat("en-US", { month: "short", day: "numeric" });
const monthAndYear = new Intl.DateTimeFormat("en-US", { month: "short", year: "numeric" });

/** A dash stands for a model that has no known price. */
export function cost(amount: number | null | undefined): string {
  if (amount === null || amount === undefined) return "–";
  return amount > 0 && amount < 0.005 ? "<$0.01" : dollars.format(amount);
}

export const tokens = (amount: number): string => compact.format(amount);

export const plural = (amount: number, noun: string): string =>
  `${amount.toLocaleString("en-US")} ${noun}${amount === 1 ? "" : "s"}`;

export const shortDate = (date: Date): string => monthAndDay.format(date);

export function ago(time: string, now = Date.now()): string {
  const date = new Date(time);
  const minutes = Math.floor((now - date.getTime()) / 60_000);
  const hours = Math.floor(minutes / 60);
  if (Number.isNaN(minutes)) return "";
  if (minutes < 1) return "just now";
  if (hours < 1) return `${minutes}m ago`;
  if (hours < 24) return `${hours}h ago`;
  if (hours < 24 * 30) return `${Math.floor(hours / 24)}d ago`;
  return hours < 24 * 300 ? shortDate(date) : monthAndYear.format(date);
}
