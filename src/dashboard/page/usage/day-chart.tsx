import { type KeyboardEvent, type PointerEvent, type ReactNode, useState } from "react";
import { cost, shortDate, tokens } from "../lib/format.ts";
import { usePhone } from "../lib/hooks.ts";
import { groupsOf, type Measure, roundStep, sumOf, type UsageRow } from "./totals.ts";

const formats = { cost, tokens };
export const dayLabel = (day: string): string => shortDate(new Date(`${day}T12:00`));

/** There are five colours. With more models than that, all after the fourth share the last. */
const colours = 5;
export const colourOf = (place: number): string => `var(--chart-${Math.min(place + 1, colours)})`;

interface DayChartProps {
  rows: readonly UsageRow[];
  days: readonly string[];
  /** All models, in the order of their colours. */
  models: readonly string[];
  measure: Measure;
}

/** A column for each day, divided by model. To the keyboard and to a screen reader it is a slider over the days. */
export function DayChart({ rows, days, models, measure }: DayChartProps): ReactNode {
  const [pointedAt, setPointedAt] = useState<number>();
  const labels = usePhone() ? 4 : 8;
  const format = formats[measure];
  const series = (models.length > colours ? [...models.slice(0, colours - 1), "Other models"] : models).map(
    (name, place) => ({
      name,
      colour: colourOf(place),
      has: ({ model }: UsageRow): boolean => Math.min(models.indexOf(model), colours - 1) === place,
    }),
  );
  const byDay = groupsOf(rows, "day");
  const columns = days.map((day) => {
    const own = byDay.get(day) ?? [];
    const parts = series.map((one) => ({ ...one, value: sumOf(own.filter(one.has))[measure] ?? 0 }));
    return { day, total: sumOf(own)[measure] ?? 0, parts: parts.filter(({ value }) => value > 0) };
  });
  const greatest = Math.max(...columns.map(({ total }) => total));
  const step = roundStep(greatest, 4, measure === "cost" ? 0.01 : 1);
  const ticks = Array.from({ length: Math.max(1, Math.ceil(greatest / step)) + 1 }, (_, index) => index * step);
  const heightOf = (value: number): string => `${(100 * value) / (ticks.at(-1) ?? 1)}%`;
  const last = days.length - 1;
  const at = Math.min(pointedAt ?? last, last);
  const { day = "", total = 0, parts = [] } = columns[at] ?? {};
  const labelEvery = Math.ceil(days.length / labels);

  const pointAt = (index: number): void => setPointedAt(Math.max(0, Math.min(last, index)));
  const followPointer = ({ clientX, currentTarget }: PointerEvent): void => {
    const { left, width } = currentTarget.getBoundingClientRect();
    pointAt(Math.floor(((clientX - left) / width) * days.length));
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const next = { ArrowLeft: at - 1, ArrowDown: at - 1, ArrowRight: at + 1, ArrowUp: at + 1, Home: 0, End: last }[
      event.key
    ];
    if (event.key === "Escape") setPointedAt(undefined);
    if (next === undefined) return;
    event.preventDefault();
    pointAt(next);
  };
  const side =
    at < days.length / 2
      ? { left: `${(100 * (at + 1)) / days.length}%` }
      : { right: `${100 - (100 * at) / days.length}%` };
  return (
    <>
      <div
        className="chart"
        role="slider"
        tabIndex={0}
        aria-label={`${measure === "cost" ? "Cost" : "Tokens"} by day`}
        aria-valuemin={0}
        aria-valuemax={last}
        aria-valuenow={at}
        aria-valuetext={[
          `${dayLabel(day)}: ${format(total)}`,
          ...parts.map(({ name, value }) => `${name} ${format(value)}`),
        ].join(", ")}
        onKeyDown={onKeyDown}
        onFocus={() => pointAt(at)}
        onBlur={() => setPointedAt(undefined)}
        onPointerDown={followPointer}
        onPointerMove={followPointer}
        onPointerLeave={({ pointerType }) => pointerType === "mouse" && setPointedAt(undefined)}
      >
        {ticks.map((tick) => (
          <div key={tick} className="chart-tick" style={{ bottom: heightOf(tick) }}>
            <span>{step >= 1 ? format(tick).replace(/\.00$/, "") : format(tick)}</span>
          </div>
        ))}
        {columns.map((column, index) => (
          <div key={column.day} className={`chart-day${index === pointedAt ? " chart-day-pointed" : ""}`}>
            <div className="chart-column" style={{ height: heightOf(column.total) }}>
              {column.parts.map(({ name, colour, value }) => (
                <div key={name} style={{ flexGrow: (1000 * value) / column.total, background: colour }} />
              ))}
            </div>
            {(last - index) % labelEvery === 0 && <span className="chart-label">{dayLabel(column.day)}</span>}
          </div>
        ))}
        {pointedAt !== undefined && (
          <div className="chart-tip" style={side}>
            <strong className="row">
              {dayLabel(day)}
              <span className="spacer" />
              {format(total)}
            </strong>
            {parts.map(({ name, colour, value }) => (
              <span key={name} className="row">
                <i className="chart-swatch" style={{ background: colour }} />
                <span className="truncate spacer">{name}</span>
                {format(value)}
              </span>
            ))}
          </div>
        )}
      </div>
      <ul className="chart-legend" aria-label="Models">
        {series.map(({ name, colour }) => (
          <li key={name} className="row">
            <i className="chart-swatch" style={{ background: colour }} />
            <span className="truncate">{name}</span>
          </li>
        ))}
      </ul>
    </>
  );
}
