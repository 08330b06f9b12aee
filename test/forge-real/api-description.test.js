// Holds all that passes between proffer and the mock against GitHub's published descriptions of its API.
import { readFileSync } from "node:fs";
import Ajv from "ajv";
import { expect, test } from "vitest";
import { forgeWorld } from "../forge/forge.js";
import { inTools } from "./tools.js";

/** With references followed, and no field allowed that is not described. The mock may leave a reply's fields out. */
function tightened(description, node, isReply) {
  if (node.$ref) {
    const target = node.$ref
      .split("/")
      .slice(1)
      .reduce((parent, name) => parent[name], description);
    return tightened(description, target, isReply);
  }
  const inner = (part) => tightened(description, part, isReply);
  const { properties, items, schema, required, nullable, type, name, content } = node;
  if (content) return inner(content["application/json"].schema);
  if (schema) return { name, ...inner(schema) };
  const fields = properties && Object.fromEntries(Object.entries(properties).map(([key, part]) => [key, inner(part)]));
  return {
    ...(type && { type: nullable ? [type, "null"] : type }),
    ...(node.enum && { enum: node.enum }),
    ...(items && { items: inner(items) }),
    ...(fields && { properties: fields, additionalProperties: false, required: (!isReply && required) || [] }),
  };
}

function faultsOf(description, { method, url, body, status, reply }) {
  const path = url.pathname
    .replace("/api/v3/repos/acme/widgets", "/repos/{owner}/{repo}")
    .replace(/(?<=pulls\/)\d+/, "{pull_number}")
    .replace(/(?<=issues\/)\d+$/, "{issue_number}")
    .replace(/(?<=jobs\/)\d+/, "{job_id}")
    .replace(/(?<=commits\/)\w+/, "{ref}");
  const { parameters, requestBody, responses } = description.paths[path][method.toLowerCase()];
  const described = parameters.map((one) => tightened(description, one)).map(({ name, ...schema }) => [name, schema]);
  const check = (schema, value, coerceTypes) => {
    const validate = new Ajv({ strict: false, coerceTypes }).compile(schema);
    return validate(value) ? [] : validate.errors;
  };
  return [
    ...check(
      { properties: Object.fromEntries(described), additionalProperties: false },
      Object.fromEntries(url.searchParams),
      true,
    ),
    ...(body ? check(tightened(description, requestBody), body) : []),
    ...(status === 302 && responses[302] ? [] : check(tightened(description, responses[status], true), reply)),
  ];
}

test("requests and the mock's replies fit the descriptions of github.com, Enterprise Server and GraphQL", async () => {
  const w = await forgeWorld();
  await w.propose("echo 1 > b.txt");
  w.forge.fault = ({ method }, proceed) => (method === "POST" ? proceed() && proceed() : undefined);
  await w.pr();
  w.forge.fault = undefined;
  await w.pr(["--draft", "--target", "main"]);
  await w.pr(["--branch", "second"]);
  const rest = w.forge.calls.filter(({ url }) => url.pathname !== "/api/graphql");
  const kinds = new Set(rest.map(({ method, status }) => `${method} ${status}`));
  expect([...kinds].sort()).toEqual(["GET 200", "PATCH 200", "POST 201", "POST 422"]);

  for (const file of ["api.github.com.json", "ghes-3.17.json"]) {
    const description = JSON.parse(readFileSync(inTools(file), "utf8"));
    for (const call of rest) expect(faultsOf(description, call), `${call.method} in ${file}`).toEqual([]);
    const created = rest.find(({ status }) => status === 201);
    expect(faultsOf(description, { ...created, body: { ...created.body, target: "main" } }).length).toBe(1);
    expect(faultsOf(description, { ...created, reply: { ...created.reply, number: "one" } }).length).toBe(1);
  }
  const { validate } = await import(inTools("node_modules/@octokit/graphql-schema/index.js"));
  const { query } = w.forge.calls.find((call) => !rest.includes(call)).body;
  expect([validate(query), validate(query.replace("pullRequestId", "id")).length > 0]).toEqual([[], true]);
});

test("what --from-issue and --from-pr ask, and the mock answers, fits those descriptions too", async () => {
  const w = await forgeWorld();
  w.git("push", "-q", "origin", "HEAD:topic");
  w.forge.add({ branch: "topic", target: "main", title: "Theirs", body: "", draft: false });
  w.forge.reviews.push({ user: { login: "reviewer" }, state: "COMMENTED", body: "Why?", commit_id: null });
  w.forge.issues[2] = { title: "Broken", body: null };
  w.forge.checks.push({ name: "tests", failed: true, log: "no" });
  w.forge.statuses.push({ context: "lint", state: "failure", description: null, target_url: null });
  await w.propose("true", ["--from-issue", "2"]);
  await w.propose("true", ["--from-pr", "1"]);
  const [graph, ...rest] = w.forge.calls.toSorted((one, other) => other.method.localeCompare(one.method));
  expect(rest.map(({ status }) => status)).toEqual([200, 200, 200, 200, 200, 302]);
  for (const file of ["api.github.com.json", "ghes-3.17.json"]) {
    const description = JSON.parse(readFileSync(inTools(file), "utf8"));
    for (const call of rest) expect(faultsOf(description, call), `${call.url} in ${file}`).toEqual([]);
  }
  const { validate } = await import(inTools("node_modules/@octokit/graphql-schema/index.js"));
  expect(validate(graph.body.query)).toEqual([]);
});
