// Is loaded into proffer in place of a name server, so that no test asks a real one. Each name below `.test` leads to
// 127.0.0.1, but for those that start with `unknown`. It writes the names that it is asked for to TEST_LOOKUPS.
const dns = require("node:dns");
const { appendFileSync } = require("node:fs");
const { isIP } = require("node:net");

// The run's commands inherit NODE_OPTIONS, and must not know these names.
if (!process.env.PROFFER_RUN_ID) {
  const answer = async (name) => {
    if (isIP(name)) return [{ address: name, family: isIP(name) }];
    appendFileSync(process.env.TEST_LOOKUPS, `${name}\n`);
    if (name.endsWith(".test") && !name.startsWith("unknown")) return [{ address: "127.0.0.1", family: 4 }];
    throw Object.assign(new Error(`getaddrinfo ENOTFOUND ${name}`), { code: "ENOTFOUND" });
  };
  dns.promises.lookup = answer;
  dns.lookup = (name, options, callback = options) =>
    answer(name).then(
      (all) => (options.all ? callback(null, all) : callback(null, all[0].address, all[0].family)),
      callback,
    );
}
