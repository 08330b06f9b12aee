/** The attempts at one task: how each did, and any two of them side by side, file by file. */
import { GitCompareArrows } from "lucide-react";
import { Fragment, type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { Attempt, Review } from "../../../operations/review.ts";
import { duration } from "../../../presentation/words.ts";
import { verificationOf } from "../../../proposal/verification.ts";
import { cost, plural } from "../lib/format.ts";
import { useFetch } from "../lib/hooks.ts";
import { reviewPath } from "../lib/paths.ts";
import { Badge, DiffStat, Failure, LinkButton, Loading, Select } from "../ui/index.ts";
import { FileCard, pathText } from "./file-card.tsx";
import { StandingBadge } from "./standing.tsx";

function Verified({ verify }: Attempt): ReactNode {
  const verification = verificationOf(verify);
  if (!verification) return <span className="muted">Not verified</span>;
  if (!verification.passed) return <Badge tone="danger">Failed</Badge>;
  return verification.undelivered ? (
    <Badge tone="warning">Passed, with undelivered changes</Badge>
  ) : (
    <Badge tone="success">Passed</Badge>
  );
}

const rows: ReadonlyArray<readonly [string, (attempt: Attempt) => ReactNode]> = [
  ["Proposal", ({ subject }) => subject],
  ["Run", ({ run_id }) => <code key="">{run_id}</code>],
  ["By", ({ author }) => author ?? "–"],
  ["Verification", (attempt) => <Verified key="" {...attempt} />],
  ["Report", ({ verdict }) => verdict ?? "–"],
  [
    "Size",
    ({ size }) => (
      <>
        {plural(size.files, "file")} <DiffStat added={size.added} removed={size.removed} />
      </>
    ),
  ],
  ["Flags", ({ flags }) => [...new Set(flags.map(({ reason }) => reason))].join(", ") || "None"],
  ["Time", ({ elapsed_ms }) => (elapsed_ms === null ? "–" : duration(elapsed_ms))],
  ["Cost", (attempt) => cost(attempt.cost)],
  ["State", ({ state, rejected }) => <StandingBadge key="" {...{ state, rejected }} />],
];

function Pair({ project, run, attempts }: { project: string; run: string; attempts: Attempt[] }): ReactNode {
  const [runs, setRuns] = useState(() => [run, attempts.find(({ run_id }) => run_id !== run)?.run_id ?? run]);
  const [left, right] = runs.map((id) => attempts.find(({ run_id }) => run_id === id));
  const addressOf = (one?: Attempt): string | null =>
    one ? `/api${reviewPath(project, one.run_id)}?commit=${one.commit}` : null;
  const sides = [useFetch<Review>(addressOf(left)), useFetch<Review>(addressOf(right))];
  const paths = [...new Set(sides.flatMap(({ data }) => data?.files?.map(({ path }) => path) ?? []))].sort();
  const nameOf = (id?: string): string => {
    const at = attempts.findIndex(({ run_id }) => run_id === id);
    return [`Attempt ${at + 1}`, attempts[at]?.author].filter(Boolean).join(" · ");
  };
  const error = sides.find((side) => side.error)?.error;
  return (
    <>
      <div className="row review-pair-head">
        <h2>Side by side</h2>
        <span className="spacer" />
        {left && right && left !== right && (
          <LinkButton icon={GitCompareArrows} href={`${reviewPath(project, left.run_id)}?since=${right.commit}`}>
            Only the differences
          </LinkButton>
        )}
      </div>
      {error && <Failure error={error} />}
      <div className="review-pair">
        {(["Left", "Right"] as const).map((side, at) => (
          <Select
            key={side}
            aria-label={`${side} attempt`}
            value={runs[at]}
            onChange={({ target }) => setRuns(runs.with(at, target.value))}
          >
            {attempts.map(({ run_id }) => (
              <option key={run_id} value={run_id}>
                {nameOf(run_id)}
              </option>
            ))}
          </Select>
        ))}
        {paths.map((path) => (
          <Fragment key={path}>
            {(["left", "right"] as const).map((side, at) => {
              const files = sides[at]?.data?.files;
              const file = files?.findLast((one) => one.path === path);
              const lacking = files
                ? `Leaves ${pathText(path)} as it is.`
                : files === null
                  ? "Its diff is over 8 MB."
                  : "";
              return (
                <div key={side + sides[at]?.data?.commit}>
                  <p className="review-pair-name">{nameOf(runs[at])}</p>
                  {file ? (
                    <FileCard file={file} blobs={`/api/p/${project}/blobs`} sideBySide={false} />
                  ) : (
                    <p className="review-nothing review-absent">{lacking}</p>
                  )}
                </div>
              );
            })}
          </Fragment>
        ))}
      </div>
    </>
  );
}

export function Attempts({ project, run }: { project: string; run: string }): ReactNode {
  const { data, error, reload } = useFetch<Attempt[]>(`/api${reviewPath(project, run)}/attempts`, { everyMs: 10_000 });
  if (!data) return error ? <Failure error={error} retry={reload} /> : <Loading />;
  return (
    <>
      <div className="review-attempts">
        <table>
          <caption className="sr-only">How each attempt did</caption>
          <thead>
            <tr>
              <td />
              {data.map(({ run_id, won }, at) => (
                <th key={run_id} scope="col">
                  <Link href={reviewPath(project, run_id)}>Attempt {at + 1}</Link>{" "}
                  {run_id === run && <Badge>This one</Badge>} {won && <Badge tone="accent">Ranked first</Badge>}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map(([name, cellOf]) => (
              <tr key={name}>
                <th scope="row">{name}</th>
                {data.map((attempt) => (
                  <td key={attempt.run_id}>{cellOf(attempt)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <Pair {...{ project, run }} attempts={data} />
    </>
  );
}
