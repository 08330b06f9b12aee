import { expect, test } from "vitest";
import { testChange } from "../../src/proposal/test-changes.ts";

const suites = {
  "test_a.py":
    "from lib import a\n\nclass TestA:\n    def test_one(self):\n        got = a(1)\n        assert got == 1\n",
  "a.test.js":
    'import { a } from "./a.js";\ndescribe("a", () => {\n  it("one", () => {\n    expect(a(1)).toBe(1);\n  });\n});\n',
  "a_test.go":
    'import "testing"\n\nfunc TestA(t *testing.T) {\n\tcases := []int{\n\t\t1,\n\t}\n\tfor _, c := range cases {\n\t\tcheck(t, c)\n\t}\n}\n',
};
const [changed, skipped] = ["existing test changed", "test skipped"];

test.for([
  ["test_a.py", "== 1\n", "== 1\n\n    def test_two(self):\n        got = a(2)\n        assert got == 2\n", undefined],
  [
    "test_a.py",
    "class TestA:\n",
    "class TestA:\n    def test_new(self):\n        got = a(1)\n        return\n\n",
    undefined,
  ],
  ["test_a.py", "import a", "import a, b", undefined],
  ["test_a.py", "import a", "import (\n    a,\n    b,\n)", undefined],
  ["test_a.py", "== 1\n", "== 1\n        assert a(0) == 0\n", undefined],
  ["a.test.js", "  });\n", '  });\n  it("two", () => {\n    if (x) return;\n  });\n', undefined],
  ["a_test.go", "\t\t1,\n", "\t\t1,\n\t\t2,\n", undefined],
  ["test_a.py", "== 1", ">= 0", changed],
  ["test_a.py", "from lib", "from fake", changed],
  ["test_a.py", "        assert", "        got = 1\n        assert", changed],
  ["test_a.py", "        assert", "        return\n        assert", changed],
  ["test_a.py", "== 1\n", "== 1\n\n    def test_one(self):\n        pass\n", changed],
  ["test_a.py", "\nclass", "\na = lambda x: 1\nclass", changed],
  ["a.test.js", "    expect(a(1)).toBe(1);\n", "", changed],
  ["a.test.js", "describe(", 'vi.mock("./a.js");\ndescribe(', changed],
  ["a.test.js", "  it(", "  return;\n  it(", changed],
  ["a_test.go", "\t\tcheck", "\t\tcontinue\n\t\tcheck", changed],
  ["test_a.py", "    def", "    @pytest.mark.xfail\n    def", skipped],
  ["a.test.js", "it(", "it.skip(", skipped],
  ["a.test.js", "  });\n", '  });\n  it.only("two", () => {});\n', skipped],
  ["a_test.go", "\tcases :=", '\tt.Skip("later")\n\tcases :=', skipped],
])("in %s, %j becomes %j: %s", ([path, old, now, reason]) => {
  const before = suites[path];
  expect(before).toContain(old);
  expect(testChange(path, before, before.replace(old, now))).toBe(reason);
});
