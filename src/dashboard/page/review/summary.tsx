/** What a reviewer should know before the diff: the agent's report, the verification and the flags. */
import { CircleCheck, CircleDashed, CircleX, Flag, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { printable } from "../../../base/text.ts";
import type { Review } from "../../../operations/review.ts";
import { plural } from "../lib/format.ts";
import { Markdown } from "../ui/markdown.tsx";
import { pathText } from "./file-card.tsx";
import { goToCard } from "./files.tsx";

// biome-ignore lint/suspicious/noControlCharactersInRegex: These are a terminal's colours.
const colours = /\x1b\[[\d;]*m/g;

function Verification({ verify }: Pick<Review, "verify">): ReactNode {
  if (!verify) {
    return (
      <div className="review-check">
        <div className="review-check-line">
          <CircleDashed size={16} className="muted" aria-hidden />
          <strong>Not verified</strong>
          <span className="muted">proffer ran no verify command on these files.</span>
        </div>
      </div>
    );
  }
  const { passed, undelivered, exit_code, command, output } = verify;
  const [Icon, tone, title] = !passed
    ? [
        CircleX,
        "danger",
        exit_code === null ? "Verification was stopped" : `Verification failed with exit code ${exit_code}`,
      ]
    : undelivered
      ? [TriangleAlert, "warning", "Passed with changes that are not delivered"]
      : [CircleCheck, "success", "Verification passed"];
  return (
    <details className="review-check" open={tone !== "success"}>
      <summary className="review-check-line">
        <Icon size={16} className={`review-${tone}`} aria-hidden />
        <strong>{title}</strong>
        <code className="truncate">{command}</code>
      </summary>
      {undelivered && <p>The command could see these files, which the proposal lacks: {undelivered.join(", ")}.</p>}
      {output?.trim() ? (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: It scrolls, so the keyboard has to reach it.
        <div className="review-output" tabIndex={0}>
          <pre>{printable(output.replace(colours, "").trimEnd())}</pre>
        </div>
      ) : (
        <p className="muted">{output === null ? "Its output was not stored." : "It printed nothing."}</p>
      )}
    </details>
  );
}

function Flags({ flags, files }: Review): ReactNode {
  return (
    <details className="review-check" open>
      <summary className="review-check-line">
        <Flag size={16} className="review-warning" aria-hidden />
        <strong>{plural(flags.length, "flag")}</strong>
        <span className="muted">Read these first.</span>
      </summary>
      <ul className="review-flags">
        {flags.map(({ path, reason }) => {
          const at = files?.findIndex((file) => file.path === path || file.oldPath === path) ?? -1;
          return (
            <li key={`${path} ${reason}`}>
              <button type="button" className="review-link mono" disabled={at < 0} onClick={() => goToCard(at)}>
                {pathText(path)}
              </button>{" "}
              <span className="muted">{reason}</span>
            </li>
          );
        })}
      </ul>
    </details>
  );
}

export function Summary({ review }: { review: Review }): ReactNode {
  const report = review.description
    .replace(/^.*/, "")
    .replace(/^Status: \w+$/m, "")
    .trim();
  return (
    <div className="review-summary">
      {report && (
        <div className="review-report">
          <Markdown text={report} />
        </div>
      )}
      <Verification verify={review.verify} />
      {review.flags.length > 0 && <Flags {...review} />}
    </div>
  );
}
