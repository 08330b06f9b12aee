import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { hiddenPaths } from "../../src/sandbox/hidden.ts";
import { bash, done, world } from "../support/index.js";
import { everyUserIn, linuxTiers } from "./settings.js";

/** Prints the names of those files that the run can read a dummy secret from. */
const readable = (names) => `cd ~; for f in ${names.join(" ")}; do grep -qs dummy "$f" && echo "$f"; done; true`;
const namesIn = (result) => result.split("\n").slice(1);

// The namespace tier shows a home in /tmp through a mount of its own, and any other as it is.
const homes = ["/tmp", "/var/tmp"];
describe.each(everyUserIn(linuxTiers).flatMap((one) => homes.map((place) => ({ ...one, place }))))(
  "in the $tier tier as $user, with a home in $place",
  ({ tier, uid, place }) => {
    test("a store stays hidden when it is replaced, is behind a link, or first appears during the run", async () => {
      const w = await world({ uid, env: { PROFFER_SANDBOX: tier } });
      const home = fs.mkdtempSync(join(place, "proffer-test-home-"));
      onTestFinished(() => fs.rmSync(home, { recursive: true }));
      if (uid) fs.chownSync(home, uid, uid);
      w.env.HOME = home;
      const inHome = (script) => w.sh(`put() { mkdir -p "$(dirname "$1")"; echo dummy >"$1"; }; cd ~; ${script}`);
      const open = ["notes.txt", ".docker/daemon.json", ".config/tool/settings", ".cargo/config.toml", "dots/vimrc"];
      const first = [".git-credentials", ".netrc", ".aws/credentials", ".config/gh/hosts.yml", "dots/pg", "dots/key"];
      inHome(`
        for f in ${[...open, ...first].join(" ")} dots/pypi; do put $f; done
        mkdir .ssh; ln -s ../dots/key .ssh/id_ed25519; ln -s dots/pg .pgpass; ln -s dots/pypi .pypirc
        ln -s dots/vault .vault-token`);
      const later = [".kube/config", ".docker/config.json", ".config/gcloud/token", ".cargo/credentials.toml"];
      const all = [...open, ...first, ...later, ".ssh/id_ed25519", ".pgpass", ".pypirc", ".vault-token", "dots/vault"];
      const replace = () => {
        inHome(`
          printf 'protocol=https\\nhost=example.invalid\\nusername=ann\\npassword=dummy\\n' | git credential-store store
          for f in .netrc dots/pg dots/key .pypirc; do put $f.new; mv $f.new $f; done
          for f in .aws .config/gh; do rm -r $f; done
          for f in .aws/credentials .config/gh/hosts.yml dots/vault ${later.join(" ")}; do put $f; done`);
        return bash(readable(all));
      };
      const script = [
        bash(readable(first)),
        replace,
        bash("kill -9 $PPID"),
        bash(readable(all)),
        bash('touch "$CARGO_HOME/new"'),
        done(),
      ];
      const { results } = await w.run(script);
      expect([0, 1, 3].map((at) => namesIn(results[at]))).toEqual([[], open, open]);
      expect(results[4]).toBe("exit code 0");
    });
  },
);

describe.each(linuxTiers)("in the %s tier", (tier) => {
  /** The repository is the home folder, and holds proffer's data too. */
  async function dotfiles(files) {
    const w = await world({ files: { ".bashrc": "one\n", ...files }, env: { PROFFER_SANDBOX: tier } });
    Object.assign(w.env, { HOME: w.repo, PROFFER_HOME: "" });
    return w;
  }
  const search = "grep -rl --exclude-dir=.git dummy .; git status --short";

  test("untracked and staged stores in a checkout are left out and named", async () => {
    const w = await dotfiles();
    const stores = [".ssh/id_ed25519", ".netrc", ".config/proffer/settings.json"];
    w.write(Object.fromEntries([...stores, "notes.txt"].map((name) => [name, '{"language": "dummy"}'])));
    w.git("add", ".netrc");
    const rewrite = () => {
      w.sh("echo dummy >new; mv new .netrc");
      return bash(`cat ~/.netrc ~/.ssh/id_ed25519 2>/dev/null; echo two >.bashrc`);
    };
    const { results, stdout } = await w.run([bash(search), rewrite, done()]);
    expect(results).toEqual(["exit code 0\n./notes.txt", "exit code 0"]);
    expect(w.git("ls-tree", "-r", "--name-only", w.proposals()[0])).toBe(".bashrc\nnotes.txt");
    for (const name of stores) expect(stdout).toContain(`${name} (credentials`);
  });

  test.each([[[]], [["--base", "HEAD"]]])("a committed store is kept as it was committed, with %j", async (args) => {
    const w = await dotfiles({ ".ssh/id_ed25519": "dummy, old\n", ".ssh/.gitignore": "*.tmp\n" });
    w.write({ ".ssh/id_ed25519": "dummy, new\n" });
    const edit = "echo agent >.bashrc";
    const { results, stdout, status } = await w.run([bash(search), bash(edit), done()], { args: [...args, "--apply"] });
    expect([status, results[0]]).toEqual([0, "exit code 0"]);
    expect(stdout).toContain("what git has stored of it can still be read");
    expect(w.git("diff", "--name-only", "HEAD", w.proposals()[0])).toBe(".bashrc");
    expect([w.read(".bashrc"), w.read(".ssh/id_ed25519"), w.exists(".netrc")]).toEqual([
      "agent\n",
      "dummy, new\n",
      false,
    ]);
  });

  test("what the agent writes at a store's path is named, and never reaches the user's store", async () => {
    const w = await dotfiles({ ".netrc": "dummy\n" });
    const edit = "mkdir .ssh; for f in .ssh/authorized_keys .netrc .bashrc; do echo agent >$f; done";
    const { stdout, status } = await w.run([bash(edit), done()], { args: ["--apply"] });
    expect(w.git("diff", "--name-only", "HEAD", w.proposals()[0])).toBe(".bashrc");
    expect([status, w.read(".netrc"), w.exists(".ssh")]).toEqual([0, "dummy\n", false]);
    expect(stdout).toMatch(/Left out of the proposal: \.netrc \(credentials.*\.ssh\/authorized_keys \(credentials/);
  });

  test("a file that has become a store since the last run leaves the pooled worktree", async () => {
    const w = await dotfiles({ cluster: "dummy\n" });
    expect((await w.run([bash(search), done()])).results).toEqual(["exit code 0\n./cluster"]);
    const { results } = await w.run([bash(search), done()], { env: { KUBECONFIG: w.path("cluster") } });
    expect(results).toEqual(["exit code 0"]);
  });

  test("a store is not lent, and the rest of its folder is", async () => {
    const w = await dotfiles({ ".gitignore": ".aws\n.docker\n", ".worktreeinclude": ".aws\n.docker\n" });
    w.write({ ".aws/credentials": "dummy", ".docker/config.json": "dummy", ".docker/daemon.json": "dummy" });
    const { results, stdout } = await w.run([bash(search), done()]);
    expect(results).toEqual(["exit code 0\n./.docker/daemon.json"]);
    expect(stdout).toMatch(/Not lent.*\.aws.*\.docker\/config\.json/);
  });

  test("a store that is linked into the checkout cannot be read by any path once it is replaced", async () => {
    const w = await world({ env: { PROFFER_SANDBOX: tier } });
    w.write({ netrc: "dummy" });
    fs.symlinkSync(w.path("netrc"), join(w.home, ".netrc"));
    const rewrite = () => {
      w.sh("echo dummy >new; mv new netrc");
      return bash(`cat netrc ~/.netrc ${w.data}/workspace/runs/*/user/checkout/{netrc,a.txt} 2>/dev/null`);
    };
    expect((await w.run([bash("true"), rewrite, done()])).results[1]).toBe("exit code 1\none");
  });
});

test("links that loop, lead to /dev/null or lead to the home folder hide nothing else", async () => {
  const w = await world({ files: null });
  w.sh("cd ~; ln -s .aws .aws; ln -s /dev/null .netrc; mkdir .ssh; ln -s .. .ssh/up");
  const hidden = hiddenPaths({ home: w.home, data: w.data, settingsFile: join(w.data, "settings.json") }, {});
  expect(hidden).toEqual(expect.arrayContaining([".aws", ".netrc", ".kube"].map((name) => join(w.home, name))));
  expect(hidden.filter((path) => ["/dev/null", w.home].includes(path))).toEqual([]);
});
