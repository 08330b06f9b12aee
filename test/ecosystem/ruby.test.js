import { join } from "node:path";
import { describeProject } from "./project.js";

const gem = (name, code) => ({
  [`gems/${name}/${name}.gemspec`]: `Gem::Specification.new("${name}", "1.0.0") do |gem|
  gem.summary = gem.author = "Test"
  gem.files = ["lib/${name}.rb"]
end
`,
  [`gems/${name}/lib/${name}.rb`]: code,
});

// The test builds a gem server's files itself, so it needs no rubygems.org. The user has installed checks, and never extra.
describeProject("Bundler", {
  files: {
    ".gitignore": "/.bundle\n/vendor/bundle\n",
    Gemfile: 'source "file://#{ENV.fetch("FEED")}"\ngem "checks"\n',
    "lib/calc.rb": "def add(a, b) = a + b\n",
    "calc_test.rb": 'require "checks"\nrequire_relative "lib/calc"\ncheck(5, add(3, 2))\n',
    ...gem("checks", 'def check(wanted, found) = wanted == found || abort("got #{found}")\n'),
    ...gem("extra", "EXTRA = true\n"),
  },
  env: ({ dir }) => ({ FEED: join(dir, "feed") }),
  install: `mkdir -p "$FEED/gems"
    for name in checks extra; do gem build -C gems/$name $name.gemspec -o "$FEED/gems/$name-1.0.0.gem"; done
    gem generate_index -d "$FEED" && bundle config set --local path vendor/bundle && bundle install`,
  check: "bundle exec ruby calc_test.rb",
  source: "lib/calc.rb",
  failure: /got 1/,
  more: { adds: `bundle add extra && bundle exec ruby -e 'require "extra"' && git checkout .` },
});
