/** The reviewer's comments until they are sent. Every keystroke is stored in the browser. */
import { useEffect, useMemo, useState } from "react";
import type { Comment } from "../../../session/review/comments.ts";
import { readStored, useStored } from "../lib/hooks.ts";

export interface Draft extends Comment {
  id: string;
}

export interface DraftActions {
  /** Starts a comment, and returns its id. */
  add(comment: Comment): string;
  change(id: string, changes: Partial<Comment>): void;
  /** Opens a comment for writing, or with undefined closes the open one. Empty ones are removed. */
  edit(id: string | undefined): void;
  remove(ids: readonly string[]): void;
}

export interface Drafts {
  all: Draft[];
  editing: string | undefined;
  actions: DraftActions;
}

export const isWritten = ({ text }: Comment): boolean => text.trim() !== "";

/** `owner` is the session, so that comments stay with the work when a follow-up carries it into a new proposal. */
export function useDrafts(owner: string): Drafts {
  const key = `review.v1.comments.${owner}`;
  const [all, setAll] = useStored<Draft[]>(key, []);
  useEffect(() => {
    // Without this, a second tab would write its own list over the comments of the first.
    const adopt = (event: StorageEvent): unknown => event.key?.endsWith(key) && setAll(readStored(key, []));
    addEventListener("storage", adopt);
    return () => removeEventListener("storage", adopt);
  }, [key, setAll]);
  const [editing, setEditing] = useState<string>();
  const actions = useMemo(
    (): DraftActions => ({
      add(comment) {
        const id = `${Date.now()}-${Math.random()}`;
        setAll((drafts) => [...drafts.filter(isWritten), { ...comment, id }]);
        setEditing(id);
        return id;
      },
      change: (id, changes) => setAll((drafts) => drafts.map((one) => (one.id === id ? { ...one, ...changes } : one))),
      edit(id) {
        setAll((drafts) => drafts.filter(isWritten));
        setEditing(id);
      },
      remove: (ids) => setAll((drafts) => drafts.filter(({ id }) => !ids.includes(id))),
    }),
    [setAll],
  );
  return { all: all.filter((one) => isWritten(one) || one.id === editing), editing, actions };
}
