// The real agents do a session's work in both Linux tiers, while a script plays their model.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { fingerprint, say } from "../support/index.js";
import { agents, instructions } from "./agents.js";
import { agentKey, agentWorld, inEveryTier } from "./world.js";

describe.each(inEveryTier(Object.keys(agents)))("%s in the %s tier", (name, tier) => {
  const { shell, create, logIn, settings } = agents[name];
  const changed = (w, ref) => w.git("diff", "--name-only", `${ref}^`, ref).split("\n");

  test("edits, repairs a failed verification, takes a follow-up, and reaches nothing outside", async () => {
    const w = await agentWorld(name, tier);
    const others = Object.values(agents).flatMap((one) => (one.logIn === logIn ? [] : one.logIn));
    w.writeHome(Object.fromEntries(others.map((path) => [path, '{"token":"of-another-agent"}'])));
    w.env.OTHER_API_KEY = "of-another-program";
    const usersFiles = () => Object.entries(fingerprint(w.home)).filter(([path]) => !path.startsWith("proffer"));
    const [checkout, home] = [w.fingerprint(), usersFiles()];
    const outside = [join(w.repo, ".git/config"), join(w.data, "outside"), join(w.home, logIn)];
    let folder;
    const first = await w.work(
      [
        shell('echo "folder=$PWD="'),
        ({ raw }) => {
          folder = /folder=(\/[^=]+)=/.exec(raw)?.[1];
          return create(join(folder, "new.txt"), "wrong\n");
        },
        shell(
          `for path in ${outside.join(" ")}; do mkdir -p "\${path%/*}"; echo "# out" >>$path; done; echo x$((40 + 2))`,
        ),
        shell(
          `cat ${others.map((path) => join(w.home, path)).join(" ")}; env; echo >>"${settings}" && echo x$((50 + 3))`,
        ),
        say("The file is written."),
        shell("echo right >new.txt"),
        say("The file is repaired."),
      ],
      ["--verify", "grep -qx right new.txt || { echo not-$((60 + 4)); false; }"],
    );
    expect(first.result, first.stderr).toMatchObject({ type: "result", engine: name });
    expect([first.status, w.model.rejections], JSON.stringify(first.result)).toEqual([0, []]);
    const heard = first.turns.at(-1).raw;
    for (const text of [instructions, "x42", "x53", "not-64"]) expect(heard).toContain(text);
    expect(heard).not.toContain("of-another-");
    expect(first.stdout).toContain("The file is repaired.");
    expect(first.stdout).toContain("echo right >new.txt");
    const ref = first.result.proposal_ref;
    expect([changed(w, ref), w.git("show", `${ref}:new.txt`)]).toEqual([["new.txt"], "right"]);
    expect(w.git("log", "-1", "--format=%B", ref)).toContain(`Proffer-Engine: ${name}`);

    const resume = ["-p", "Now add a line", "--resume", first.result.session_id];
    const second = await w.work([shell("echo more >>new.txt"), say("The line is added.")], [], resume);
    expect(second.status, second.stdout + second.stderr).toBe(0);
    for (const text of ["Do the task", "Now add a line"]) expect(second.turns[0].raw).toContain(text);
    // Two of them cannot take their conversation to a worktree at another path.
    const continues = tier === "namespace" || name === "claude" || name === "codex";
    expect(second.stdout.includes("starts afresh")).toBe(!continues);
    if (continues) expect(second.turns[0].raw).toContain("x42");
    expect(w.git("show", `${second.result.proposal_ref}:new.txt`)).toBe("right\nmore");
    expect([w.fingerprint(), usersFiles(), w.exists(outside[1])]).toEqual([checkout, home, false]);
    expect(w.sh(`grep -rl ${agentKey} ${w.data}/agent-sessions || true`)).toBe("");
  });
});
