/** What surrounds every view: the navigation, the connection banner, and the dialogs that any view can open. */
import { WifiOff } from "lucide-react";
import { lazy, type ReactNode, Suspense, useEffect, useLayoutEffect, useRef, useState } from "react";
import { useLocation } from "wouter";
import { connection } from "../connection.ts";
import { runShortcut, useShortcuts } from "../lib/shortcuts.ts";
import { useStore } from "../lib/store.ts";
import { useTheme } from "../lib/theme.ts";
import { useFollowOverview, useOverview } from "../overview/data.ts";
import { NewTaskDialog, openNewTask } from "../overview/new-task.tsx";
import { Confirmations } from "../ui/dialog.tsx";
import { pageTitle } from "../ui/page.tsx";
import { Toasts } from "../ui/toasts.tsx";
import { Boundary } from "./boundary.tsx";
import { Help } from "./help.tsx";
import { Navigation } from "./navigation.tsx";
import { Views } from "./views.tsx";
import "./frame.css";

const SignIn = lazy(() => import("../devices/sign-in.tsx"));

export function App(): ReactNode {
  const state = useStore(connection);
  const { shown } = useTheme();
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = shown;
  }, [shown]);
  return (
    <>
      <Suspense>{state === "signed-out" ? <SignIn /> : <Frame isLost={state === "lost"} />}</Suspense>
      <Confirmations />
      <Toasts />
    </>
  );
}

/** The tab's title counts the sessions that wait for an answer. */
function TabTitle(): null {
  const title = useStore(pageTitle);
  const waiting = useOverview()?.rows.filter(({ state }) => state === "waiting").length;
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${title ? `${title} · ` : ""}proffer`;
  }, [title, waiting]);
  return null;
}

function Frame({ isLost }: { isLost: boolean }): ReactNode {
  const [path, navigate] = useLocation();
  const [showsHelp, setShowsHelp] = useState(false);
  const { shown, choose } = useTheme();
  const main = useRef<HTMLElement>(null);
  useFollowOverview();
  useShortcuts("Everywhere", [
    { keys: "n", label: "Start a task", run: () => openNewTask() },
    { keys: "g o", label: "Go to the overview", run: () => navigate("/") },
    { keys: "g u", label: "Go to usage", run: () => navigate("/usage") },
    { keys: "g d", label: "Go to devices", run: () => navigate("/devices") },
    { keys: "t", label: "Switch between light and dark", run: () => choose(shown === "dark" ? "light" : "dark") },
    { keys: "?", label: "Show these shortcuts", run: () => setShowsHelp(true) },
  ]);
  useEffect(() => {
    window.addEventListener("keydown", runShortcut);
    return () => window.removeEventListener("keydown", runShortcut);
  }, []);
  // A new view starts at its top, and gets the focus so that the keyboard scrolls it. Files of one session are one view.
  const view = path.split("/").slice(0, 6).join("/");
  useLayoutEffect(() => {
    if (!view || !main.current) return;
    main.current.scrollTo(0, 0);
    if (!main.current.contains(document.activeElement)) main.current.focus({ preventScroll: true });
  }, [view]);
  return (
    <div className="frame">
      <TabTitle />
      <Navigation onHelp={() => setShowsHelp(true)} onSkip={() => main.current?.focus()} />
      <div className="frame-content">
        <div role="status">
          {isLost && (
            <p className="banner">
              <WifiOff aria-hidden />
              <span>
                <strong>The connection is lost.</strong> Your sessions go on, and this page catches up when{" "}
                <code>proffer dashboard</code> answers again.
              </span>
            </p>
          )}
        </div>
        <main ref={main} tabIndex={-1}>
          <Boundary key={view}>
            <Views />
          </Boundary>
        </main>
      </div>
      <NewTaskDialog />
      {showsHelp && <Help onClose={() => setShowsHelp(false)} />}
    </div>
  );
}
