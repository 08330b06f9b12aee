// What a session must hold after each action, from the rules in docs/guides/sessions.md. It knows nothing of git or proffer.
import { changedNames, filesFrom, firstFiles, merge, same } from "./files.js";

/** A proposal that nothing of the present work comes from any more. */
const settled = { carried: [], open: false };

export class Model {
  checkout = firstFiles;
  /** The checkout at the last snapshot. */
  baseline = firstFiles;
  /** The baseline with what was applied since. The checkout differs from it by the user's own edits. */
  known = firstFiles;
  agent = firstFiles;
  /** The `subject`, `body`, `verdict` and `verify` of the proposal. A part that is undefined may be anything. */
  message = {};
  /** The number of the present run. Each snapshot starts one. */
  run = 0;
  /** The proposals that have a ref, oldest first. */
  proposals = [];
  /** The one that holds the session's pending changes, even if it has been applied or dropped since the snapshot. */
  standing;
  /** Every prompt of the session, with the agent's files and the message `before` and `after` it. */
  prompts = [];
  /** The prompts that the conversation holds. */
  branch = [];
  modelName = "scripted";
  /** The check that `--verify` set: its `command`, and whether it `passes` on some files. */
  check;
  /** Whether a process serves the session. */
  live = false;
  /** Whether a killed run has changes that await a rescue. */
  unsaved = false;
  /** Whether an apply or a drop has made a new snapshot necessary. */
  outdated = false;
  /** Until a run saves, the session's last proposal is the earlier one. This has what the run's snapshot replaced. */
  #replaced;

  /** Returns the names of the files in which the agent's changes gave way to the user's. */
  snapshot() {
    this.rescue();
    const states = this.prompts.flatMap(({ before, after }) => [before, after]);
    this.#startFromLastSave(states);
    if (this.standing?.dropped && !this.standing.applied) this.agent = this.known;
    // With nothing pending the session starts afresh, and carries nothing of its earlier proposals.
    if (!this.standing || this.standing.dropped || this.standing.applied) {
      for (const proposal of this.proposals) Object.assign(proposal, settled);
    }
    const userEdits = changedNames(this.known, this.checkout);
    for (const proposal of this.proposals) {
      proposal.carried = proposal.carried.filter((name) => !userEdits.includes(name));
    }
    // A rewind keeps the user's edits, so they also go into every state that it can lead to.
    for (const state of states) {
      for (const side of ["baseline", "files"]) state[side] = merge(this.known, state[side], this.checkout).files;
    }
    const { files, conflicts } = merge(this.known, this.agent, this.checkout);
    Object.assign(this, { agent: files, baseline: this.checkout, known: this.checkout, outdated: false });
    this.run++;
    if (same(this.agent, this.baseline)) this.message = {};
    if (this.standing?.applied || this.standing?.dropped) this.standing = undefined;
    return conflicts;
  }

  /** Writes the present run's proposal, or removes it if nothing is pending. */
  save() {
    // A pass counts only for the files that were checked.
    if (this.message.verify?.startsWith("passed") && !same(this.message.verified, this.agent)) {
      this.message = { ...this.message, verify: null };
    }
    const { run, baseline, agent: files, message } = this;
    const changed = changedNames(baseline, files);
    // `carried` names the files whose changes the agent still has, unless it or a rewind has undone them.
    this.standing =
      changed.length > 0 ? { run, baseline, files, message, changed, carried: changed, open: true } : undefined;
    this.proposals = [...this.proposals.filter((proposal) => proposal.run !== run), this.standing ?? []].flat();
    if (!this.standing) {
      this.message = {};
      for (const proposal of this.proposals) proposal.carried = [];
    }
    this.unsaved = false;
    this.#replaced = undefined;
  }

  rescue() {
    if (this.unsaved) this.save();
  }

  /** What a prompt or a rewind in a served session does first. */
  catchUp() {
    if (this.outdated) this.snapshot();
  }

  /** A prompt left `files`. `answer` has the model's subject, body and verdict, unless the prompt was cut short. */
  prompt(text, files, answer) {
    const before = this.#state();
    if (!same(files, this.agent)) {
      this.message = { ...(answer ?? { subject: this.message.subject, verdict: "partial" }), verify: null };
    }
    this.agent = files;
    if (answer && this.check) {
      const verify = `${this.check.passes(files) ? "passed" : "failed (exit 1)"}: ${this.check.command}`;
      this.message = { ...this.message, verify, verified: files };
    }
    const prompt = { text, earlier: this.branch, before, after: this.#state() };
    this.prompts.push(prompt);
    this.branch = [...this.branch, prompt];
  }

  /** Goes to just before a prompt of the conversation, or to the result of one that an earlier rewind left. */
  rewind(prompt) {
    const abandoned = !this.branch.includes(prompt);
    const { baseline, files, message: then } = abandoned ? prompt.after : prompt.before;
    // The message of that time cannot describe a proposal that takes back work which was applied since.
    const takesBack = changedNames(baseline, this.baseline).some((name) => !same(files[name], this.baseline[name]));
    const message = takesBack ? { subject: "Go back to an earlier prompt" } : then;
    Object.assign(this, { agent: files, message, branch: abandoned ? [...prompt.earlier, prompt] : prompt.earlier });
  }

  fork() {
    this.prompts = [...this.branch];
  }

  /** Returns false if apply must refuse. */
  apply(proposal) {
    const { baseline, files, changed, carried } = proposal;
    const fits = (name) => [baseline[name], files[name]].some((values) => same(values, this.checkout[name]));
    if (!changed.every(fits)) return false;
    this.checkout = filesFrom((name) => (changed.includes(name) ? files : this.checkout)[name]);
    // Work that the agent lost to a drop or to the user comes back as if the user had written it.
    const take = (known, names) => filesFrom((name) => (names.includes(name) ? files : known)[name]);
    this.known = take(this.known, carried);
    const saved = this.#replaced?.get(this);
    if (saved) saved.known = take(saved.known, this.#replaced.get(proposal).carried);
    // Once a proposal is applied, the earlier ones are history, and applying one of them is the user's own edit.
    for (const earlier of this.proposals.slice(0, this.proposals.indexOf(proposal))) {
      Object.assign(earlier, settled);
      if (saved) Object.assign(this.#replaced.get(earlier), settled);
    }
    if (proposal === this.standing || (proposal.open && !proposal.applied)) this.outdated = true;
    proposal.applied = true;
    return true;
  }

  /** Applies the standing proposal without one file, whose change the agent then loses. */
  applyExcept(proposal, rejected) {
    const { changed, carried } = proposal;
    const others = (names) => names.filter((name) => name !== rejected);
    Object.assign(proposal, { changed: others(changed), carried: others(carried) });
    const applies = this.apply(proposal);
    Object.assign(proposal, { changed, carried });
    if (applies) this.agent = filesFrom((name) => (name === rejected ? this.known : this.agent)[name]);
    return applies;
  }

  drop(proposal) {
    proposal.dropped = true;
    this.proposals = this.proposals.filter((other) => other !== proposal);
    if (proposal === this.standing) this.outdated = true;
  }

  #startFromLastSave(states) {
    for (const [object, fields] of this.#replaced ?? []) Object.assign(object, fields);
    const { agent, known, message, standing } = this;
    this.#replaced = new Map([
      [this, { agent, known, message, standing }],
      ...states.map((state) => [state, { ...state }]),
      ...this.proposals.map((proposal) => [proposal, { carried: proposal.carried, open: proposal.open }]),
    ]);
  }

  #state() {
    const { baseline, agent: files, message } = this;
    return { baseline, files, message: same(baseline, files) ? {} : message };
  }
}
