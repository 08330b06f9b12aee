import { expect, test } from "vitest";
import { toolEnvironment } from "../../src/sandbox/environment.ts";

const options = { runId: "r", worktree: "/w/tree", scratch: "/w/tmp", gitConfig: "/w/gitconfig", passed: [] };
const isKept = (name, value = "x", passed = []) =>
  toolEnvironment({ [name]: value }, { ...options, passed })[name] === value;

test.each([
  ...["PROFFER_API_KEY", "ANTHROPIC_API_KEY", "GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "MYSQL_PWD"],
  ...["npm_config__authToken", "SENTRY_DSN", "SSH_AUTH_SOCK", "GIT_DIR", "GIT_INDEX_FILE", "GITHUB_ENV"],
])("the value of %s is withheld", (name) => {
  expect(isKept(name)).toBe(false);
});

test.each(["PATH", "HOME", "LANG", "JAVA_HOME", "GOPATH", "TOKENIZERS_PARALLELISM", "MAX_TOKENS", "GIT_SSL_CAINFO"])(
  "%s is kept",
  (name) => {
    expect(isKept(name)).toBe(true);
  },
);

test("a credential is left empty, and a variable that leads outside is not set at all", () => {
  const { NPM_TOKEN, GIT_DIR } = toolEnvironment({ NPM_TOKEN: "x", GIT_DIR: "x" }, options);
  expect([NPM_TOKEN, GIT_DIR]).toEqual(["", undefined]);
});

test("a URL is withheld when it holds a password", () => {
  expect(isKept("DATABASE_URL", "postgres://ann:dummy@localhost/app")).toBe(false);
  expect(isKept("DATABASE_URL", "postgres://ann@localhost:5432/app")).toBe(true);
});

test("the settings can pass a credential on by name", () => {
  expect(isKept("NPM_TOKEN", "dummy", ["NPM_TOKEN"])).toBe(true);
});
