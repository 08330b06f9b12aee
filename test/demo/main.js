// `npm run demo` does one task in the terminal, and `npm run demo -- --dashboard` opens the dashboard on several.
await import(process.argv.includes("--dashboard") ? "./dashboard.js" : "./one-task.js");
