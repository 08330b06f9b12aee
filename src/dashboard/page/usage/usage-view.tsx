/** Cost and tokens by day, model and project. */
import { ChartColumn, Plus } from "lucide-react";
import type { ReactNode } from "react";
import { useSearchParams } from "wouter";
import type { UsageTable } from "../../../sessions/usage.ts";
import { cost, plural, tokens } from "../lib/format.ts";
import { useFetch } from "../lib/hooks.ts";
import { openNewTask } from "../overview/new-task.tsx";
import { Button, Empty, Failure, Loading, Notice, Page, Segmented } from "../ui/index.ts";
import { colourOf, DayChart, dayLabel } from "./day-chart.tsx";
import { addDays, daysBetween, groupsOf, type Measure, type Sum, sumOf, sumsBy, type UsageRow } from "./totals.ts";
import "./usage.css";

const periods = [
  { value: "7", label: "7 days" },
  { value: "30", label: "30 days" },
  { value: "90", label: "90 days" },
  { value: "all", label: "All" },
] as const;
const measures = [
  { value: "cost", label: "Cost" },
  { value: "tokens", label: "Tokens" },
] as const;

/** The chart has a column for each day, and no room for more than these. */
const mostDays = 366;

interface SumTableProps {
  heading: string;
  sums: Array<{ name: string } & Sum>;
  measure: Measure;
  /** The bars are grey without it. */
  colourOf?(name: string): string;
}

/** A table whose rows are also the bars of a chart. */
function SumTable({ heading, sums, measure, colourOf }: SumTableProps): ReactNode {
  const greatest = Math.max(...sums.map((sum) => sum[measure] ?? 0)) || 1;
  return (
    <table className="usage-table" aria-label={`By ${heading.toLowerCase()}`}>
      <thead>
        <tr>
          <th scope="col">{heading}</th>
          <th scope="col" className="desktop-only">
            Requests
          </th>
          <th scope="col">Tokens</th>
          <th scope="col">Cost</th>
        </tr>
      </thead>
      <tbody>
        {sums.map((sum) => (
          <tr key={sum.name}>
            <th scope="row">
              <div className="truncate" title={sum.name}>
                {sum.name}
              </div>
              <div className="usage-bar">
                <div
                  style={{ width: `${(100 * (sum[measure] ?? 0)) / greatest}%`, background: colourOf?.(sum.name) }}
                />
              </div>
            </th>
            <td className="desktop-only muted">{sum.requests.toLocaleString("en-US")}</td>
            <td className={measure === "tokens" ? undefined : "muted"}>{tokens(sum.tokens)}</td>
            <td className={measure === "cost" ? undefined : "muted"}>
              {sum.cost === null ? "no price" : cost(sum.cost)}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Totals({ total, activeDays }: { total: Sum; activeDays: number }): ReactNode {
  const figures = [
    [
      "Cost",
      cost(total.cost),
      total.cost === null ? "No price is known" : `${cost(total.cost / activeDays)} per day of use`,
    ],
    ["Input tokens", tokens(total.input), `${Math.round((100 * total.cached) / (total.input || 1))}% from the cache`],
    ["Output tokens", tokens(total.output), `${tokens(Math.round(total.output / total.requests))} per request`],
    ["Requests", total.requests.toLocaleString("en-US"), `on ${plural(activeDays, "day")}`],
  ];
  return (
    <dl className="usage-totals">
      {figures.map(([name, figure, remark]) => (
        <div key={name} className="card">
          <dt>{name}</dt>
          <dd className="usage-figure">{figure}</dd>
          <dd>{remark}</dd>
        </div>
      ))}
    </dl>
  );
}

function Charts({ rows, days, measure }: { rows: UsageRow[]; days: string[]; measure: Measure }): ReactNode {
  const total = sumOf(rows);
  // A model keeps its colour when the measure changes.
  const models = sumsBy(rows, "model", "tokens").map(({ name }) => name);
  const byDay = [...groupsOf(rows, "day")].sort(([one], [other]) => other.localeCompare(one));
  return (
    <div className="stack">
      <Totals total={total} activeDays={byDay.length} />
      <section className="card usage-card">
        <h2>
          {measure === "cost" ? "Cost" : "Tokens"} by day
          {days.length > mostDays && <span className="muted">, for the last year</span>}
        </h2>
        <DayChart rows={rows} days={days.slice(-mostDays)} models={models} measure={measure} />
        <details>
          <summary>Show as a table</summary>
          <SumTable
            heading="Day"
            sums={byDay.map(([day, own]) => ({ name: `${dayLabel(day)}, ${day.slice(0, 4)}`, ...sumOf(own) }))}
            measure={measure}
          />
        </details>
      </section>
      <div className="usage-pair">
        <section className="card usage-card">
          <h2>By model</h2>
          <SumTable
            heading="Model"
            sums={sumsBy(rows, "model", measure)}
            measure={measure}
            colourOf={(name) => colourOf(models.indexOf(name))}
          />
        </section>
        <section className="card usage-card">
          <h2>By project</h2>
          <SumTable heading="Project" sums={sumsBy(rows, "project", measure)} measure={measure} />
        </section>
      </div>
      <p className="usage-remark">
        Costs are estimates in US dollars, from the sessions that are stored.
        {total.unpriced > 0 && ` They leave out ${plural(total.unpriced, "request")} to models with no known price.`}
      </p>
    </div>
  );
}

export default function UsageView(): ReactNode {
  const { data, error, reload } = useFetch<UsageTable>("/api/usage", { everyMs: 60_000 });
  const [params, setParams] = useSearchParams();
  const setParam = (name: string) => (value: string) =>
    setParams({ ...Object.fromEntries(params), [name]: value }, { replace: true });
  if (!data) return <Page title="Usage">{error ? <Failure error={error} retry={reload} /> : <Loading />}</Page>;

  const period = periods.find(({ value }) => value === params.get("days"))?.value ?? "30";
  const used = data.rows.map(({ day }) => day).sort();
  // The days are those of the server, whose clock may be ahead of this one.
  const today = [new Date().toLocaleDateString("sv"), ...used].sort().at(-1) as string;
  const first = period === "all" ? (used[0] ?? today) : addDays(today, 1 - Number(period));
  const rows = data.rows.filter(({ day }) => day >= first);
  const measure =
    measures.find(({ value }) => value === params.get("by"))?.value ?? (sumOf(rows).cost ? "cost" : "tokens");
  const actions = used.length > 0 && (
    <div className="row usage-choices">
      <Segmented label="Measure" value={measure} options={measures} onChange={setParam("by")} />
      <Segmented label="Period" value={period} options={periods} onChange={setParam("days")} />
    </div>
  );
  return (
    <Page title="Usage" actions={actions}>
      {data.damaged.length > 0 && (
        <Notice tone="warning" title={`${plural(data.damaged.length, "stored session")} could not be read in full.`}>
          What could be read is counted. <code>proffer usage</code> names the files.
        </Notice>
      )}
      {rows.length > 0 ? (
        <Charts rows={rows} days={daysBetween(first, today)} measure={measure} />
      ) : used.length > 0 ? (
        <Empty
          icon={ChartColumn}
          title={`No requests in the last ${period} days`}
          action={<Button onClick={() => setParam("days")("all")}>Show all days</Button>}
        >
          The last one was on {dayLabel(used.at(-1) ?? today)}.
        </Empty>
      ) : (
        <Empty
          icon={ChartColumn}
          title="No usage yet"
          action={
            <Button variant="primary" icon={Plus} onClick={() => openNewTask()}>
              Start a task
            </Button>
          }
        >
          Once a task has run, its cost and tokens are shown here by day, model and project.
        </Empty>
      )}
    </Page>
  );
}
