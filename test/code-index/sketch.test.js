import { expect, test } from "vitest";
import { labelOf, sketch, spanOf } from "../../src/code-index/sketch.ts";

test.for([
  [
    "a.py",
    'class A:\n    @cached\n    def m(\n        self,\n    ):\n        return """\ndef no():\n"""\n\nX = 1',
    ["A 1-8", "A.m 2-8", "X 10"],
  ],
  ["a.go", "// M does.\nfunc (a *A) M() {\n\tif x() {\n\t}\n}\n\ntype A struct {\n\tn int\n}", ["A.M 1-5", "A 7-9"]],
  [
    "a.rs",
    "impl<T> Show for A<T> {\n    pub fn m<'a>(&self)\n    where\n        T: B,\n    {\n        x()\n    }\n}",
    ["A 1-8", "A.m 2-7"],
  ],
  [
    "a.ts",
    "export class A {\n  async m(x: number): Promise<void> {\n    each(function () {\n    });\n  }\n}",
    ["A 1-6", "A.m 2-5"],
  ],
  ["a.js", 'A.prototype.m = function () {\n};\nit("works", () => {\n  m();\n});', ["A.m 1-2", '"works" 3-5']],
  ["a.c", "int f(void);\nAPI(char *) g(int x)\n{\n#if A\n    f();\n#endif\nout:\n    return 0;\n}", ["g 2-9"]],
  [
    "A.java",
    "class A {\n    /** Doc. */\n    public List<B> m()\n        throws E {\n        new C();\n    }\n}",
    ["A 1-7", "A.m 2-6"],
  ],
  ["a.rb", "module A\n  def self.m?\n    x\n  rescue E\n    y\n  end\nend", ["A 1-7", "A.m? 2-6"]],
  ["a.md", "def f():\n  pass", []],
])("the definitions of %s", ([path, text, expected]) => {
  expect(sketch(path, text.split("\n")).map((one) => `${labelOf(one)} ${spanOf(one)}`)).toEqual(expected);
});
