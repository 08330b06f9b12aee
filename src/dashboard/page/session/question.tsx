import { MessageCircleQuestion, ShieldQuestion } from "lucide-react";
import { type FormEvent, type ReactNode, useEffect, useId, useState } from "react";
import type { Question } from "../../session/shapes.ts";
import { post } from "../lib/api.ts";
import { useAction } from "../lib/hooks.ts";
import { Button, Input, toast } from "../ui/index.ts";
import { DiffLines, linesOfDiff } from "./diff-lines.tsx";
import { sessionApi } from "./use-session.ts";

/** Characters that are invisible, or that reorder the text, could make a command look like another. */
const visible = (text: string): string =>
  text.replace(
    /(?![\n\t]|\r$)[\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029]/gmu,
    (one) => `\\u{${one.codePointAt(0)?.toString(16)}}`,
  );

/** The second half of a double click must not approve the question that comes next, in the same place. */
const guardMs = 500;

interface QuestionProps {
  session: string;
  question: Question;
  /** The terminal UI takes answers only from its own keyboard. */
  canAnswer: boolean;
}

/** It never takes the focus, so that a key which was meant for the message cannot approve anything. */
export function QuestionCard({ session, question, canAnswer }: QuestionProps): ReactNode {
  const { question_id, text, kind, choices = [], free, from, diff } = question;
  const [words, setWords] = useState("");
  const [isNew, setNew] = useState(true);
  useEffect(() => {
    const timer = setTimeout(setNew, guardMs, false);
    return () => clearTimeout(timer);
  }, []);
  const headingId = useId();
  const [answer] = useAction(async (given: { yes?: boolean; value?: string }) => {
    const body = { question_id, seen: { text, diff }, ...given };
    const { answered } = await post<{ answered: boolean }>(`${sessionApi(session)}/answer`, body);
    if (!answered) toast("That question had been answered already.");
  });
  const isApproval = from === "approval";
  const [heading, ...detail] = isApproval ? visible(text).split("\n") : [text];
  const submit = (event: FormEvent): void => {
    event.preventDefault();
    void answer({ value: words });
  };
  const yesOrNo = (
    <div className="session-answers">
      <Button variant="primary" disabled={isNew} onClick={() => answer({ yes: true })}>
        {isApproval ? "Allow" : "Yes"}
      </Button>
      <Button onClick={() => answer({ yes: false })}>{isApproval ? "Deny" : "No"}</Button>
    </div>
  );
  const choice = (
    <>
      {choices.length > 0 && (
        <div className="session-choices">
          {[...new Set(choices)].map((value) => (
            <Button key={value} onClick={() => answer({ value })}>
              {value}
            </Button>
          ))}
        </div>
      )}
      <form className="session-answers" onSubmit={submit}>
        {(kind === "input" || free) && (
          <>
            <Input
              aria-label="Your answer"
              placeholder={free ? "Or in your own words" : "Your answer"}
              required={free}
              value={words}
              onChange={({ target }) => setWords(target.value)}
            />
            <Button type="submit" variant="primary">
              Answer
            </Button>
          </>
        )}
        <Button variant="ghost" onClick={() => answer({ yes: false })}>
          Skip
        </Button>
      </form>
    </>
  );
  return (
    <section className="session-question" aria-labelledby={headingId}>
      <h2 id={headingId}>
        {isApproval ? <ShieldQuestion /> : <MessageCircleQuestion />}
        <span role="alert">{heading}</span>
      </h2>
      {(detail.length > 0 || diff) && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: The keyboard must be able to scroll it.
        <div className="session-box" tabIndex={0}>
          {detail.length > 0 && <pre className="session-input">{detail.join("\n")}</pre>}
          {diff && <DiffLines lines={linesOfDiff(visible(diff))} />}
        </div>
      )}
      {canAnswer ? kind ? choice : yesOrNo : <p>Answer this in the terminal where the session is open.</p>}
    </section>
  );
}
