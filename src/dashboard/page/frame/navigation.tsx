/** The side bar, which on a phone becomes a bar at the bottom. */
import {
  ChartColumn,
  FolderGit2,
  Inbox,
  Keyboard,
  Monitor,
  MonitorSmartphone,
  Moon,
  PanelLeft,
  Plus,
  Sun,
} from "lucide-react";
import type { ReactNode } from "react";
import { Link, useLocation, useSearchParams } from "wouter";
import type { Row } from "../../overview/rows.ts";
import { useMedia, usePhone, useStored } from "../lib/hooks.ts";
import { projectPath } from "../lib/paths.ts";
import { useShortcuts } from "../lib/shortcuts.ts";
import { useTheme } from "../lib/theme.ts";
import { hrefOf, type OverviewData, pathsOf, projectLabel, titleOf, useOverview } from "../overview/data.ts";
import { openNewTask } from "../overview/new-task.tsx";
import { Button, IconButton, Kbd, Segmented, StateIcon, stateLabel } from "../ui/index.ts";

const places = [
  { href: "/", label: "Overview", icon: Inbox },
  { href: "/usage", label: "Usage", icon: ChartColumn },
  { href: "/devices", label: "Devices", icon: MonitorSmartphone },
];

const themes = [
  { value: "system", label: "As the system", icon: Monitor },
  { value: "light", label: "Light", icon: Sun },
  { value: "dark", label: "Dark", icon: Moon },
] as const;

const shortLists = [
  { title: "Active", states: ["waiting", "working"], limit: 8 },
  { title: "To review", states: ["ready"], limit: 6 },
];

function ShortList({ title, rows, limit }: { title: string; rows: Row[]; limit: number }): ReactNode {
  const [path] = useLocation();
  if (rows.length === 0) return null;
  const isCurrent = (row: Row): boolean => pathsOf(row).some((own) => `${path}/`.startsWith(`${own}/`));
  return (
    <nav aria-label={title}>
      <p className="side-title">
        {title}
        <span className="numeric">{rows.length.toLocaleString("en-US")}</span>
      </p>
      {rows.slice(0, limit).map((row) => (
        <Link
          key={row.key}
          href={hrefOf(row)}
          className="side-link"
          title={titleOf(row)}
          aria-current={isCurrent(row) || undefined}
        >
          <StateIcon state={row.state} />
          <span className="sr-only">{stateLabel(row.state)}: </span>
          <span className="truncate">{titleOf(row)}</span>
        </Link>
      ))}
    </nav>
  );
}

/** Each leads to the overview of that project alone. */
function ProjectList({ projects }: OverviewData): ReactNode {
  const [path] = useLocation();
  const [params] = useSearchParams();
  if (projects.length < 2) return null;
  return (
    <nav aria-label="Projects">
      <p className="side-title">Projects</p>
      {projects
        .toSorted((one, other) => one.name.localeCompare(other.name))
        .map((project) => (
          <Link
            key={project.id}
            href={projectPath(project.id)}
            className="side-link"
            title={project.root}
            aria-current={(path === "/" && params.get("project") === project.id) || undefined}
          >
            <FolderGit2 aria-hidden />
            <span className="truncate">{projectLabel(project, projects)}</span>
          </Link>
        ))}
    </nav>
  );
}

export function Navigation({ onHelp, onSkip }: { onHelp(): void; onSkip(): void }): ReactNode {
  const [path] = useLocation();
  const overview = useOverview();
  const rows = overview?.rows ?? [];
  const { choice, shown, choose } = useTheme();
  const [isFolded, setFolded] = useStored("side-bar-folded", false);
  const hasRoom = useMedia("(min-width: 1100px)");
  const isPhone = usePhone();
  const form = isPhone ? "bar" : isFolded || !hasRoom ? "rail" : "full";
  const fold = (): void => setFolded(!isFolded);
  useShortcuts("Everywhere", hasRoom ? [{ keys: "\\", label: "Fold or unfold the side bar", run: fold }] : []);
  const waiting = rows.filter(({ state }) => state === "waiting").length;
  const other = shown === "dark" ? "light" : "dark";
  const ThemeIcon = shown === "dark" ? Sun : Moon;
  return (
    <aside className={`side side-${form}`} aria-label="Navigation">
      <Button className="skip-link" onClick={onSkip}>
        Skip to the content
      </Button>
      <div className="side-top">
        <Link href="/" className="side-brand" aria-label="proffer">
          <svg viewBox="0 0 24 24" aria-hidden="true">
            <rect width="24" height="24" rx="7" />
            <path d="M12 5.5l6.5 6.5-6.5 6.5L5.5 12z" />
          </svg>
          <span className="side-label">proffer</span>
        </Link>
      </div>
      <Button className="side-new" icon={Plus} title="New task" onClick={() => openNewTask()}>
        <span className="side-label">New task</span>
        {form === "full" && (
          <span className="side-key" aria-hidden>
            <Kbd keys="n" />
          </span>
        )}
      </Button>
      <nav className="side-places" aria-label="Views">
        {places.map(({ href, label, icon: Icon }) => (
          <Link
            key={href}
            href={href}
            className="side-link"
            title={label}
            aria-current={path === href ? "page" : undefined}
          >
            <Icon aria-hidden />
            <span className="side-label">{label}</span>
            {href === "/" && waiting > 0 && (
              <span className="side-count">
                {waiting}
                <span className="sr-only"> waiting for you</span>
              </span>
            )}
          </Link>
        ))}
      </nav>
      <div className="side-lists">
        {form === "full" &&
          shortLists.map(({ title, states, limit }) => (
            <ShortList
              key={title}
              title={title}
              limit={limit}
              rows={rows.filter(({ state }) => states.includes(state))}
            />
          ))}
        {form === "full" && overview && <ProjectList {...overview} />}
      </div>
      <div className="side-bottom">
        {form === "full" ? (
          <Segmented label="Theme" value={choice} options={themes} onChange={choose} />
        ) : (
          <button type="button" className="side-link" title={`Switch to ${other}`} onClick={() => choose(other)}>
            <ThemeIcon aria-hidden />
            <span className="side-label">{other === "dark" ? "Dark" : "Light"}</span>
          </button>
        )}
        {form === "full" && <span className="spacer" />}
        {!isPhone && <IconButton icon={Keyboard} label="Keyboard shortcuts" onClick={onHelp} />}
        {hasRoom && (
          <IconButton icon={PanelLeft} label={isFolded ? "Unfold the side bar" : "Fold the side bar"} onClick={fold} />
        )}
      </div>
    </aside>
  );
}
