/** The issue or pull request that a session's task came from, as the trailer `Proffer-Source` names it. */

export interface Source {
  kind: "issue" | "pull request";
  number: number;
  /** The repository on the forge, since a number means something else in any other. */
  project: string;
}

export const sourceText = ({ kind, number, project }: Source): string => `${kind} ${number} of ${project}`;

export function sourceIn(text: string | undefined): Source | undefined {
  const [, kind, number, project] = /^(issue|pull request) (\d{1,10}) of (\S+)$/.exec(text ?? "") ?? [];
  return project ? { kind: kind as Source["kind"], number: Number(number), project } : undefined;
}
