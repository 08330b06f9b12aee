export interface PullRequest {
  number: number;
  url: string;
  state: "open" | "closed" | "merged";
  draft: boolean;
  title: string;
  body: string;
  /** The commit at its head. */
  commit: string | undefined;
  target: string | undefined;
  /** Its id in GitHub's GraphQL API. */
  node?: string;
}

export interface Wording {
  title: string;
  body: string;
}

/** One repository's pull requests, which GitLab calls merge requests. Every failure is a refusal. */
export interface Forge {
  /** The longest description, in bytes. */
  bodyLimit: number;
  /** Lists the pull requests from a branch, both open and closed. */
  from(branch: string): Promise<PullRequest[]>;
  create(request: Wording & { branch: string; target: string; draft: boolean }): Promise<PullRequest>;
  /** An update can turn a pull request into a draft, but only a person can mark a draft as ready. */
  update(old: PullRequest, change: Wording & { target?: string; draft: boolean }): Promise<PullRequest>;
}
