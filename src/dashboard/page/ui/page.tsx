import { ChevronRight } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { Link } from "wouter";
import { createStore } from "../lib/store.ts";

/** The frame puts it in the tab's title. */
export const pageTitle = createStore("");

interface PageProps {
  title: string;
  /** The places above this one, the outermost first. */
  crumbs?: ReadonlyArray<{ label: string; href?: string }>;
  /** A line of facts under the title. */
  meta?: ReactNode;
  actions?: ReactNode;
  tabs?: ReactNode;
  /** With `fill`, the content gets exactly the height that is left, and scrolls its own parts. */
  layout?: "narrow" | "wide" | "fill";
  children?: ReactNode;
}

export function Page({ title, crumbs, meta, actions, tabs, layout = "narrow", children }: PageProps): ReactNode {
  useEffect(() => pageTitle.set(title), [title]);
  return (
    <div className={`page page-${layout}`}>
      <header className="page-header">
        <div className="page-heading">
          {crumbs && (
            <nav className="page-crumbs" aria-label="Breadcrumb">
              {crumbs.map(({ label, href }) => (
                <span key={`${href} ${label}`}>
                  {href ? <Link href={href}>{label}</Link> : <span>{label}</span>}
                  <ChevronRight aria-hidden />
                </span>
              ))}
            </nav>
          )}
          <h1 title={title}>{title}</h1>
        </div>
        {actions && <div className="page-actions">{actions}</div>}
        {meta && <div className="page-meta">{meta}</div>}
        {tabs && <div className="page-tabs">{tabs}</div>}
      </header>
      <div className="page-content">{children}</div>
    </div>
  );
}

interface TabsProps {
  label: string;
  items: ReadonlyArray<{ href: string; label: ReactNode; current?: boolean }>;
}

/** Links to the views of one thing. */
export function Tabs({ label, items }: TabsProps): ReactNode {
  return (
    <nav className="tabs" aria-label={label}>
      {items.map(({ href, label, current }) => (
        <Link key={href} href={href} aria-current={current ? "page" : undefined}>
          {label}
        </Link>
      ))}
    </nav>
  );
}
