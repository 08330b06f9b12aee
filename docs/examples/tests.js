// Tells the model how the tests are run, reminds it after a failure, and shows the user how the last run went.

/** @type {import("proffer").Extension} */
export default (proffer) => {
  proffer.beforePrompt(() => "Run the tests with `npm test`.");
  proffer.changeResult(([verb, ...words], { text }) => {
    if (verb !== "bash-smart" || !words.join(" ").includes("npm test")) return;
    const passed = text.startsWith("exit code 0");
    proffer.status(passed ? "tests pass" : "tests fail");
    if (!passed) return `${text}\nSnapshots are never updated without the user's word.`;
  });
  proffer.beforeCompaction(() => ({ instructions: "Name each test that still fails." }));
};
