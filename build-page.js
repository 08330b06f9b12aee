// Bundles the dashboard's page into dist/page/.
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { build } from "esbuild";

const source = "src/dashboard/page";
const addressOf = (file) => file.replace("dist/page", "");
const integrityOf = (file) => `sha256-${createHash("sha256").update(fs.readFileSync(file)).digest("base64")}`;

export async function buildPage() {
  const bundle = await build({
    entryPoints: [`${source}/main.tsx`],
    outdir: "dist/page/assets",
    entryNames: "[name]-[hash]",
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    target: ["chrome120", "firefox120", "safari17"],
    metafile: true,
    legalComments: "none",
    logLevel: "warning",
  });
  const { outputs } = bundle.metafile;
  const [entry, { cssBundle, imports }] = Object.entries(outputs).find(
    ([, { entryPoint }]) => entryPoint === `${source}/main.tsx`,
  );
  const files = Object.keys(outputs);
  // The entry's style sheet has the rules of all views, so those of the views themselves are never loaded.
  for (const file of files) if (file.endsWith(".css") && file !== cssBundle) fs.rmSync(file);
  // A view that loads on demand may be asked for while another program has the port, so its hash is fixed here.
  const integrity = Object.fromEntries(
    files.filter((file) => file.endsWith(".js")).map((file) => [addressOf(file), integrityOf(file)]),
  );
  const link = (attribute, file) => `${attribute}="${addressOf(file)}" integrity="${integrityOf(file)}"`;
  const tags = [
    `<script type="importmap">${JSON.stringify({ integrity })}</script>`,
    ...(cssBundle ? [`<link rel="stylesheet" ${link("href", cssBundle)}>`] : []),
    `<script type="module" ${link("src", entry)}></script>`,
    ...imports
      .filter(({ kind }) => kind === "import-statement")
      .map(({ path }) => `<link rel="modulepreload" ${link("href", path)}>`),
  ];
  const html = fs.readFileSync(`${source}/index.html`, "utf8");
  fs.writeFileSync(
    "dist/page/index.html",
    html.replace("</head>", () => `${tags.join("\n")}\n</head>`),
  );
  return bundle;
}
