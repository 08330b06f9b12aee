import { describeProject } from "./project.js";

describeProject("cargo", {
  files: {
    ".gitignore": "target\n",
    "Cargo.toml": '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\nitoa = "1"\n',
    "src/lib.rs": "pub fn add(a: i32, b: i32) -> String { itoa::Buffer::new().format(a + b).to_owned() }\n",
    "tests/add.rs": '#[test]\nfn adds() { assert_eq!(calc::add(3, 2), "5"); }\n',
  },
  install: "cargo fetch",
  check: "cargo test",
  source: "src/lib.rs",
  failure: /left: `?"1"/,
});

describeProject("Go", {
  files: {
    "go.mod": "module example.com/calc\n\ngo 1.19\n\nrequire github.com/google/uuid v1.6.0\n",
    "sum/sum.go": "package sum\n\nfunc Of(a, b int) int { return a + b }\n",
    "calc_test.go": `package calc

import (
	"example.com/calc/sum"
	"github.com/google/uuid"
	"testing"
)

func TestSum(t *testing.T) {
	if got := sum.Of(3, 2); got != 5 {
		t.Fatal("got", got, uuid.New(), t.TempDir())
	}
}
`,
  },
  install: "go mod tidy",
  check: "go test ./...",
  source: "sum/sum.go",
  failure: /got 1/,
  more: { vets: "go vet ./...", gets: "go get github.com/google/go-cmp@v0.6.0 && git checkout ." },
});

describeProject("CMake", {
  files: {
    ".gitignore": "build\n",
    "CMakeLists.txt": `cmake_minimum_required(VERSION 3.20)
project(calc C)
enable_testing()
add_library(calc calc.c)
add_executable(calc_test calc_test.c)
target_link_libraries(calc_test calc)
add_test(NAME adds COMMAND calc_test)
`,
    "calc.c": "int add(int a, int b) { return a + b; }\n",
    "calc_test.c": `#include <stdio.h>
int add(int a, int b);
int main(void) { printf("got %d", add(3, 2)); return add(3, 2) != 5; }
`,
  },
  install: "cmake -S . -B build",
  check: "cmake -S . -B build && cmake --build build && ctest --test-dir build --output-on-failure",
  source: "calc.c",
  failure: /got 1/,
});
