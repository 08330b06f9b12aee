// The lines that sum up the scores.
const sum = (scores, pick) => scores.reduce((total, score) => total + Number(pick(score) ?? 0), 0);

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

function totals(scores) {
  const total = (field) => sum(scores, (score) => score[field]);
  const scored = sum(scores, (score) => score.solved !== null);
  const errors = sum(scores, (score) => "error" in score);
  const models = [...new Set(scores.flatMap(({ model }) => model ?? []))].join(", ") || "No model";
  const bytes = total("request_bytes") > 0 ? `${total("request_bytes")} request bytes, ` : "";
  return [
    `Solved ${total("solved")} of ${scored} scored; ${scores.length - scored - errors} without a test command; ${errors} could not run.`,
    `${models}: ${total("tokens")} tokens, ${total("turns")} turns, ${bytes}${total("seconds").toFixed(1)} s.`,
  ];
}

/** proffer's figures over pi's, on the tasks that both could run, solved or not. */
function ratios(scores) {
  const of = (agent) => scores.filter((score) => score.agent === agent && !("error" in score));
  const pairs = of("proffer").flatMap((ours) => {
    const theirs = of("pi").find(({ id }) => id === ours.id);
    return theirs ? [{ ours, theirs }] : [];
  });
  if (pairs.length === 0) return ["No task ran behind both agents."];
  const times = (ratio) => `${ratio.toFixed(2)}×`;
  const lines = ["turns", "request_bytes"].map((field) => {
    const each = pairs.map(({ ours, theirs }) => ours[field] / theirs[field]);
    const overall = sum(pairs, ({ ours }) => ours[field]) / sum(pairs, ({ theirs }) => theirs[field]);
    const range = `${times(Math.min(...each))} to ${times(Math.max(...each))}`;
    return `  ${field.replace("_", " ")}: ${times(overall)} in total; by task, median ${times(median(each))}, range ${range}`;
  });
  return [`proffer over pi, on the ${pairs.length} that both could run:`, ...lines];
}

export function report(scores, agents) {
  if (agents.length === 1) return totals(scores).join("\n");
  const sections = agents.flatMap((agent) => [
    `${agent}:`,
    ...totals(scores.filter((score) => score.agent === agent)).map((line) => `  ${line}`),
  ]);
  return [...sections, ...ratios(scores)].join("\n");
}
