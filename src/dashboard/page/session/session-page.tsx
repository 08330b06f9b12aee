import { ListX, Power } from "lucide-react";
import type { ReactNode } from "react";
import { useLocation } from "wouter";
import type { SessionState } from "../../session/shapes.ts";
import { post } from "../lib/api.ts";
import { cost, tokens } from "../lib/format.ts";
import { useAction } from "../lib/hooks.ts";
import { filesPath, projectPath, reviewPath, sessionPath } from "../lib/paths.ts";
import { useShortcuts } from "../lib/shortcuts.ts";
import { useOverview } from "../overview/data.ts";
import { Badge, confirm, Failure, Loading, Menu, Page, StateBadge, Tabs } from "../ui/index.ts";
import { sessionApi } from "./use-session.ts";
import "./session.css";

const frontEnds = { headless: "Unattended", ui: "In a terminal", serve: undefined };

interface SessionPageProps {
  project: string;
  session: string;
  tab: "transcript" | "files";
  state: SessionState | undefined;
  error: Error | undefined;
  children: ReactNode;
}

/** What the transcript and the files have in common: the session's name, its state and its actions. */
export function SessionPage({ project, session, tab, state, error, children }: SessionPageProps): ReactNode {
  const [, navigate] = useLocation();
  const row = useOverview()?.rows.find(({ key }) => key === session);
  const [quit] = useAction(async () => {
    const body = "What is running is interrupted, and its work is saved. A new message resumes the session.";
    if (state?.live?.state === "busy" && !(await confirm({ title: "End this session?", body, action: "End it" })))
      return;
    await post(`${sessionApi(session)}/quit`);
  });
  const [dropQueue] = useAction(() => post(`${sessionApi(session)}/interrupt`, { clear: true }));
  useShortcuts("This session's views", [
    { keys: "g s", label: "Transcript", run: () => navigate(sessionPath(project, session)) },
    { keys: "g f", label: "Files", run: () => navigate(filesPath(project, session)) },
    { keys: "g r", label: "Review", run: () => state?.proposal && navigate(reviewPath(project, state.proposal)) },
  ]);
  const overview = { label: "Overview", href: "/" };
  if (error || !state) {
    return (
      <Page layout="wide" title="Session" crumbs={[overview]}>
        {error ? <Failure error={error} /> : <Loading />}
      </Page>
    );
  }
  const { live, proposal } = state;
  // Once the work is over, the overview knows how it went.
  const atRest = row?.state === "ready" || row?.state === "failed" ? row.state : live ? "idle" : "ended";
  const badge = !live || live.state === "idle" ? atRest : live.questions.length > 0 ? "waiting" : "working";
  const meta = (
    <>
      <span role="status">
        {state.isSuspended ? <Badge tone="warning">Not answering</Badge> : <StateBadge state={badge} />}
      </span>
      {live && frontEnds[live.front_end] && <Badge>{frontEnds[live.front_end]}</Badge>}
      {state.model && <span>{state.model}</span>}
      {state.tokens > 0 && <span>{tokens(state.tokens)} tokens</span>}
      {state.cost !== null && <span>{cost(state.cost)}</span>}
    </>
  );
  const menu = [
    { label: "Interrupt and drop the queue", icon: ListX, disabled: !live?.queue.length, run: dropQueue },
    { label: "End the session", icon: Power, run: quit },
  ];
  const actions = live?.front_end === "serve" && <Menu label="More actions" items={menu} />;
  const tabs = [
    { href: sessionPath(project, session), label: "Transcript", current: tab === "transcript" },
    { href: filesPath(project, session), label: "Files", current: tab === "files" },
    ...(proposal ? [{ href: reviewPath(project, proposal), label: "Review" }] : []),
  ];
  return (
    <Page
      layout="fill"
      title={state.title || "New session"}
      crumbs={state.project ? [overview, { label: state.project, href: projectPath(project) }] : [overview]}
      tabs={<Tabs label="Session" items={tabs} />}
      {...{ meta, actions }}
    >
      {children}
    </Page>
  );
}
