/** The session's files, read-only: a folder's list beside the file that is open. */
import { CornerLeftUp, File, FileQuestion, FileX, Folder, FolderOpen, Link2, Lock, RefreshCw } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { Link } from "wouter";
import { usePathname } from "wouter/use-browser-location";
import type { FileContent, FileView } from "../../session/shapes.ts";
import { plural } from "../lib/format.ts";
import { useFetch, useLatest } from "../lib/hooks.ts";
import { filesPath, sessionPath } from "../lib/paths.ts";
import { Badge, CopyButton, Empty, Failure, IconButton, LinkButton, Loading, Notice } from "../ui/index.ts";
import { Code } from "./code.tsx";
import { SessionPage } from "./session-page.tsx";
import { sessionApi, useSession } from "./use-session.ts";
import "./files.css";

interface Place {
  project: string;
  session: string;
  path: string;
}

const icons = { folder: Folder, file: File, link: Link2, other: FileQuestion };
const urlOf = (session: string, path: string): string =>
  `${sessionApi(session)}/files?path=${encodeURIComponent(path)}`;
const parentOf = (path: string): string => path.split("/").slice(0, -1).join("/");

function Listing(props: Place & { folder: string; content: Extract<FileContent, { kind: "folder" }> }): ReactNode {
  const { project, session, path, folder, content } = props;
  return (
    <ul>
      {folder && (
        <li>
          <Link href={filesPath(project, session, parentOf(folder))}>
            <CornerLeftUp /> <span>Up one folder</span>
          </Link>
        </li>
      )}
      {content.names.map(({ name, kind, isDenied }) => {
        const own = folder ? `${folder}/${name}` : name;
        const Icon = isDenied ? Lock : icons[kind];
        return (
          <li key={name} data-kind={kind}>
            <Link href={filesPath(project, session, own)} title={name} aria-current={own === path ? "page" : undefined}>
              <Icon role="img" aria-label={isDenied ? "denied" : kind} /> <span>{name}</span>
            </Link>
          </li>
        );
      })}
      {content.more > 0 && <li className="session-remark">{plural(content.more, "more name")}</li>}
    </ul>
  );
}

function Content({ session, path, content }: Place & { content: FileContent }): ReactNode {
  const empty = (icon: typeof File, title: string, text: ReactNode): ReactNode => (
    <Empty {...{ icon, title }}>{text}</Empty>
  );
  switch (content.kind) {
    case "text":
      if (!content.text) return empty(File, "This file is empty", "Pick another from the list.");
      return (
        <>
          {content.isCut && <Notice>This is the start of the file, which has {plural(content.size, "byte")}.</Notice>}
          <Code text={content.text} path={path} />
        </>
      );
    case "image":
      return <img src={`${urlOf(session, path)}&raw=${content.size}`} alt={path} />;
    case "folder":
      return empty(FolderOpen, "Pick a file", "Files can be read here, but not changed.");
    case "binary":
      return empty(File, "This file is not text", `It has ${plural(content.size, "byte")}.`);
    case "link":
      return empty(Link2, "This is a link, and links are not followed", <code>{content.target}</code>);
    case "denied":
      return empty(Lock, "A permission rule denies reading this", "The rule holds here as it does for the model.");
    case "other":
      return empty(
        FileQuestion,
        "This is not a file that can be read",
        "It is a pipe, a socket or a submodule, or its mode forbids it.",
      );
    case "missing":
      return empty(FileX, "There is no such file", "It may have been moved or deleted. Pick another from the list.");
  }
}

/** The files are read again whenever `version` changes. */
function Files({ version, ...place }: Place & { version: string }): ReactNode {
  const { project, session, path } = place;
  const own = useFetch<FileView>(urlOf(session, path));
  const parent = useFetch<FileView>(path ? urlOf(session, parentOf(path)) : null);
  const reload = useLatest(() => Promise.all([own.reload(), parent.reload()]));
  const known = useRef(version);
  useEffect(() => {
    if (known.current !== version) void reload.current();
    known.current = version;
  }, [version, reload]);
  const isFolder = own.data?.content.kind === "folder";
  const source = (own.data ?? parent.data)?.source;
  const listed = (isFolder ? own : parent).data?.content;
  if (source === null) {
    const action = <LinkButton href={sessionPath(project, session)}>Go to the transcript</LinkButton>;
    return (
      <Empty icon={FolderOpen} title="There are no files to show" action={action}>
        The session is not running, and has no proposal. Send it a message, and its worktree appears here.
      </Empty>
    );
  }
  const names = path.split("/").filter(Boolean);
  return (
    <div className="files" data-shows={isFolder ? "folder" : "file"}>
      <div className="files-bar">
        <nav aria-label="Path">
          {["Files", ...names].map((name, depth) => {
            const href = filesPath(project, session, names.slice(0, depth).join("/"));
            return (
              <Link key={href} href={href} aria-current={depth === names.length ? "page" : undefined}>
                {name}
              </Link>
            );
          })}
        </nav>
        {source && (
          <Badge>{source.kind === "worktree" ? "Live worktree" : `Proposal ${source.commit.slice(0, 7)}`}</Badge>
        )}
        {path && <CopyButton text={path} label="Copy the path" />}
        <IconButton size="small" icon={RefreshCw} label="Read again" onClick={() => reload.current()} />
      </div>
      <nav className="files-list" aria-label="Folder">
        {listed?.kind === "folder" && <Listing {...place} folder={isFolder ? path : parentOf(path)} content={listed} />}
      </nav>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: The keyboard must be able to scroll it. */}
      <section key={path} className="files-content" aria-label="File" tabIndex={0}>
        {own.error ? (
          <Failure error={own.error} retry={own.reload} />
        ) : own.data ? (
          <Content {...place} content={own.data.content} />
        ) : (
          <Loading />
        )}
      </section>
    </div>
  );
}

function SessionFiles(place: Place): ReactNode {
  const { shown, error } = useSession(place.session);
  const lastCall = shown?.entries.findLast((entry) => entry.kind === "call" && entry.state === "done");
  return (
    <SessionPage {...place} tab="files" state={shown?.state} error={error}>
      <Files {...place} version={`${shown?.state.live?.state} ${lastCall?.key}`} />
    </SessionPage>
  );
}

/** The router decodes only some characters, after which a name with a `%` in it could not be told from an encoded one. */
function pathIn(pathname: string): string {
  const path = pathname.split("/").slice(6).filter(Boolean).join("/");
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}

export default function FilesView(place: Omit<Place, "path">): ReactNode {
  return <SessionFiles key={place.session} {...place} path={pathIn(usePathname())} />;
}
