import { describeProject } from "./project.js";

// mise reads a file that sets variables only once the user has trusted it, and records that by the file's path.
describeProject("a trusted mise.toml", {
  files: {
    "mise.toml": '[env]\nWANTED = "5"\n\n[tasks.test]\nrun = "node sum.test.js"\n',
    "sum.js": "exports.sum = (a, b) => a + b;\n",
    "sum.test.js": `const found = require("./sum.js").sum(3, 2);
require("node:assert")(found === Number(process.env.WANTED), "got " + found);
`,
  },
  install: "mise trust",
  check: "mise run test",
  source: "sum.js",
  failure: /got 1/,
  more: { trusts: "mise trust" },
});
