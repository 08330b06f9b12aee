/** The variables that lead a run's programs to the proxy. They are a convenience: the sandbox leaves no other way out. */
import type { Env } from "../base/programs.ts";

/** These name the user's own proxy, which a run cannot reach, and whose password it must not see. */
const usersOwn = /^((https?|ftp|all|no)_|npm_config_(https?[-_]|no_?)?|(yarn|cargo)_https?_|pip_)proxy$/i;

export function throughProxy(env: Env, port: number): Env {
  const url = `http://127.0.0.1:${port}`;
  // The run's own servers, and the listed ports of this machine, are reached directly.
  const direct = "localhost,127.0.0.1,::1,0.0.0.0";
  const usual = { http_proxy: url, https_proxy: url, all_proxy: url, no_proxy: direct };
  const java = [
    ...["http", "https"].map((scheme) => `-D${scheme}.proxyHost=127.0.0.1 -D${scheme}.proxyPort=${port}`),
    // Maven 3.9 ignores the properties above without this one.
    "-Daether.connector.http.useSystemProperties=true",
    // Java would connect to ::ffff:127.0.0.1, which Seatbelt does not take for localhost.
    ...(process.platform === "darwin" ? ["-Djava.net.preferIPv4Stack=true"] : []),
  ];
  return {
    ...Object.fromEntries(Object.entries(env).filter(([name]) => !usersOwn.test(name))),
    ...usual,
    ...Object.fromEntries(Object.entries(usual).map(([name, value]) => [name.toUpperCase(), value])),
    // These come before a proxy in the user's configuration files.
    ...{ npm_config_proxy: url, npm_config_https_proxy: url, npm_config_noproxy: direct, CARGO_HTTP_PROXY: url },
    // Yarn 2 and later, Java, and Node's own `fetch` and `http` do not heed the usual ones by themselves.
    ...{ YARN_HTTP_PROXY: url, YARN_HTTPS_PROXY: url, NODE_USE_ENV_PROXY: "1" },
    JAVA_TOOL_OPTIONS: [env.JAVA_TOOL_OPTIONS ?? [], java].flat().join(" "),
  };
}
