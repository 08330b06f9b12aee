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
  branch: string | undefined;
  /** Whether its branch is in another repository than the one that proffer pushes to. */
  isFork: boolean;
  /** The id of GitLab's latest pipeline for it. */
  pipeline?: number;
  /** Its id in GitHub's GraphQL API. */
  node?: string;
}

export interface Wording {
  title: string;
  body: string;
}

/** A review's conversation about one place. */
export interface Thread {
  path?: string;
  line?: number | null;
  outdated?: boolean;
  /** The lines of the diff that it is about. */
  code?: string;
  comments: Array<{ author: string; body: string }>;
}

export interface FailedCheck {
  name: string;
  summary?: string;
  /** Gives the last part of its log, if the forge has one. */
  readLog?(): Promise<string>;
  log?: string;
}

/** One repository's pull requests, which GitLab calls merge requests. Every failure is a refusal. */
export interface Forge {
  /** The longest description, in bytes. */
  bodyLimit: number;
  /** The repository's name on the forge. */
  project: string;
  issue(number: number): Promise<Wording>;
  pull(number: number): Promise<PullRequest>;
  /** The ref under which the repository has a pull request's head. */
  headRef(number: number): string;
  /** Lists the conversations that are not resolved. */
  threads(request: PullRequest): Promise<Thread[]>;
  failedChecks(request: PullRequest): Promise<FailedCheck[]>;
  /** Lists the pull requests from a branch, both open and closed. */
  from(branch: string): Promise<PullRequest[]>;
  create(request: Wording & { branch: string; target: string; draft: boolean }): Promise<PullRequest>;
  /** An update can turn a pull request into a draft, but only a person can mark a draft as ready. */
  update(old: PullRequest, change: Wording & { target?: string; draft: boolean }): Promise<PullRequest>;
}
