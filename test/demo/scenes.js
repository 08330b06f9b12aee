// The projects of the dashboard's demo, and what its scripted model does for each task.
import { bash, call, calls, refuse, say } from "../support/gateway.js";

const manifest = '{ "type": "module", "scripts": { "test": "node --test --test-reporter=tap" } }\n';
const testFile = (imports, body) =>
  `import assert from "node:assert";\nimport test from "node:test";\n${imports}\n\n${body}\n`;

export const projects = {
  shop: {
    "package.json": manifest,
    "README.md": "# Shop\n\nThe cart and the checkout of a small shop.\n",
    "src/cart.js": `import { formatPrice } from "./money.js";

/** The price of all items, in cents. */
export function total(items) {
  return items.reduce((sum, item) => sum + item.price * item.count, 0);
}

export function receipt(items) {
  const lines = items.map((item) => \`\${item.count} × \${item.name}\`);
  lines.push(\`Total: \${formatPrice(total(items))}\`);
  return lines.join("\\n");
}
`,
    "src/money.js": `export function formatPrice(cents) {\n  return "$" + cents / 100;\n}\n`,
    "src/shipping.js": "export function shipping(cents) {\n  return 499;\n}\n",
    "test/cart.test.js": testFile(
      'import { total } from "../src/cart.js";',
      `test("counts each item as often as it was bought", () => {
  assert.equal(total([{ price: 300, count: 2 }, { price: 500, count: 1 }]), 1100);
});`,
    ),
  },
  blog: {
    "package.json": manifest,
    "README.md": "# Blog\n\nTurns Markdown posts into a site.\n",
    "src/slug.js": 'export function slug(title) {\n  return title.toLowerCase().replace(/[^a-z0-9]+/g, "-");\n}\n',
    "src/feed.js": "export function feed(posts) {\n  return posts.map(({ title, date }) => ({ title, date }));\n}\n",
  },
};

const report = (title, text) => say(`Title: ${title}\nStatus: done\n${text}`);
const thinking = (text, step) => ({ ...step, thinking: text });

const discounts = `const codes = new Map([
  ["WELCOME10", { percent: 10 }],
  ["FIVEOFF", { cents: 500 }],
]);

/** How many cents a code takes off. It is never more than the amount. */
export function discount(cents, code) {
  if (code === undefined) return 0;
  const rule = codes.get(code.trim().toUpperCase());
  if (!rule) throw new RangeError(\`There is no discount code \${code}.\`);
  return Math.min(cents, rule.cents ?? Math.round((cents * rule.percent) / 100));
}
`;
const discountTests = testFile(
  'import { total } from "../src/cart.js";',
  `const items = [{ price: 400, count: 1 }];

test("takes a percentage off", () => assert.equal(total(items, "welcome10"), 360));
test("never goes below zero", () => assert.equal(total(items, "FIVEOFF"), 0));
test("refuses an unknown code", () => assert.throws(() => total(items, "FREE"), RangeError));`,
);
const priceFormats = [
  '"$" + (cents / 100).toFixed(2)',
  'new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" }).format(cents / 100)',
];
let priceAttempts = 0;

/** A scene with `args` is a `-p` run that ends before the dashboard opens. The others are started through the dashboard. */
export const scenes = [
  {
    project: "shop",
    task: "Add discount codes to the cart",
    args: ["--verify", "npm test"],
    steps: [
      thinking(
        "The total is the one place that adds prices up, so a code belongs there.",
        call("read", "src/cart.js", "src/money.js"),
      ),
      calls(
        ["write", "src/discounts.js", discounts],
        ["write", "test/discounts.test.js", discountTests],
        [
          ...[
            "replace",
            "src/cart.js",
            "import { formatPrice }",
            'import { discount } from "./discounts.js";\nimport { formatPrice }',
          ],
          ...[
            "all items, in cents.",
            "all items, in cents, less the discount.",
            "total(items) {",
            "total(items, code) {",
          ],
          "  return items.reduce((sum, item) => sum + item.price * item.count, 0);",
          "  const full = items.reduce((sum, item) => sum + item.price * item.count, 0);\n  return full - discount(full, code);",
          ...["receipt(items) {", "receipt(items, code) {", "(total(items))", "(total(items, code))"],
        ],
        ["replace", "README.md", "small shop.\n", "small shop.\n\nDiscount codes are listed in `src/discounts.js`.\n"],
      ),
      bash("npm test"),
      report(
        "Add discount codes to the cart",
        "`total()` and `receipt()` take an optional code.\n\n- A code takes off a percentage or a fixed amount, and never more than the total.\n- An unknown code throws a `RangeError`.",
      ),
    ],
  },
  {
    project: "shop",
    task: "Show prices with two decimals",
    args: ["--attempts", "2", "--verify", "npm test"],
    steps: [
      () => call("replace", "src/money.js", '"$" + cents / 100', priceFormats[priceAttempts++ % priceFormats.length]),
      report("Show prices with two decimals", "`formatPrice(1150)` gave $11.5, and now gives $11.50."),
    ],
  },
  {
    project: "blog",
    task: "Keep accented letters in slugs",
    args: [],
    steps: [
      call(
        "replace",
        "src/slug.js",
        "title.toLowerCase()",
        'title.normalize("NFD").replace(/\\p{M}/gu, "").toLowerCase()',
      ),
      report("Turn accented letters into plain ones in slugs", "“Crème brûlée” now gives `creme-brulee`."),
    ],
  },
  {
    project: "blog",
    task: "Move the feed to Atom",
    args: [],
    steps: [
      call("read", "src/feed.js"),
      refuse(400, "The demo's gateway refuses this request, to show a failed session."),
    ],
  },
  {
    project: "shop",
    task: "Make shipping free for large orders",
    steps: [
      thinking(
        "The task names no threshold, and that is for the shop's owner to say.",
        call("read", "src/shipping.js"),
      ),
      call("ask", "From which amount is shipping free?", "$25", "$50", "$100"),
      ({ results }) => {
        const dollars = Number(/\d+/.exec(results.at(-1))?.[0] ?? 50);
        return call("replace", "src/shipping.js", "return 499;", `return cents >= ${dollars * 100} ? 0 : 499;`);
      },
      report("Make shipping free for large orders", "`shipping()` gives 0 from the amount that you chose."),
    ],
  },
  {
    project: "blog",
    task: "Check every post for broken links",
    steps: [
      call("tasks", "[x] Find the posts", "[>] Check their links", "[ ] Write down the result"),
      ...["2021", "2022", "2023", "2024", "2025"].map((year) =>
        bash(`for post in $(seq 50); do echo "checked ${year}/post-$post.md"; sleep 1; done`),
      ),
      call("write", "LINKS.md", "# Links\n\nThe demo only pretends to check them.\n"),
      report("Note the result of the link check", "The result is in `LINKS.md`."),
    ],
  },
];

const textOf = ({ content }) => (typeof content === "string" ? content : content.map(({ text = "" }) => text).join(""));

/** Whatever the user types is noted in a file, so that every message has a change to review. */
function improvise(messages) {
  const last = messages.at(-1);
  if (Array.isArray(last.content) && last.content.some(({ type }) => type === "tool_result"))
    return report("Note the request in TODO.md", "The demo's model is scripted, so it only wrote your words down.");
  const words = textOf(last).split("\n", 1)[0].slice(0, 200).replaceAll("'", "’");
  return bash(`printf -- '- %s\\n' '${words}' >> TODO.md`);
}

/** The gateway's script. It keeps no state, so sessions can run at once and be resumed. */
export async function play(request) {
  const { messages } = request.body;
  const scene = scenes.find(({ task }) => textOf(messages[0]).startsWith(task));
  const step = scene?.steps[messages.filter(({ role }) => role === "assistant").length] ?? improvise(messages);
  const reply = typeof step === "function" ? step(request) : step;
  return {
    ...reply,
    usage: { input: Math.ceil(request.raw.length / 4), output: Math.ceil(JSON.stringify(reply).length / 4) },
  };
}
