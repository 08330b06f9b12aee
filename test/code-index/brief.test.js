import { expect, test } from "vitest";
import { indexed } from "./harness.js";

test("a built-in method's name on an unknown receiver is no guess, unless the receiver is named after the type", async () => {
  const { callers, text } = indexed({
    "cache.py": `import io
class Cache:
    def get(self, key): return self._cache.get(key)
class Table:
    def append(self, row): pass
class Stream(io.StringIO):
    def rewind(self): return super().rewind()
def setting(options): return options.get("a")
def typed(cache: Cache, options: dict, extra): return options.get("a"), extra.get("b")
def collect(tables): tables.append(1)
def named(disk_cache): return disk_cache.get("a")
def sure(one: Cache): return one.get("a")
`,
  });
  expect(await callers("Cache.get")).toEqual(["named?", "sure"]);
  expect(await callers("Table.append")).toEqual([]);
  expect(await callers("rewind")).toEqual([]);
  expect(await text("brief", "setting")).not.toContain("Cache.get");
  expect(await text("callees", "setting")).toContain("not followed: get]");
});

const shop = {
  "shop.py": `def rate(): pass
def tax(): return rate()
def total(): return tax()
def audit(): pass
def logged(f):
    def wrapper():
        audit()
    return wrapper
@logged
def pay(): pass
def connect(): pass
def unlock(): pass
class Till:
    def __enter__(self): unlock()
def ping(): pong()
def pong(): ping()
`,
  "tests/conftest.py": `import pytest, shop
@pytest.fixture
def database(): return shop.connect()
@pytest.fixture(scope="function")
def filled(database): pass
`,
  "tests/test_shop.py": `import shop
def test_total(): shop.total()
def test_pay(): shop.pay()
def test_query(tmp_path, filled: object): pass
def test_till():
    with shop.Till(): pass
`,
};

test.each([
  ["rate", "test_total tests/test_shop.py:2 (3 steps away; through total)"],
  ["audit", "test_pay tests/test_shop.py:3 (4 steps away; through pay)"],
  ["connect", "test_query tests/test_shop.py:4 (3 steps away; through filled)"],
  ["unlock", "test_till tests/test_shop.py:6 (3 steps away; through Till; guess)"],
])("brief names the test that reaches %s indirectly", async (name, row) => {
  expect((await indexed(shop).text("brief", name)).split("indirect tests:\n ")[1]).toBe(row);
});

test("brief lists no indirect tests beside direct ones, or where none reaches the function", async () => {
  const { text, json } = indexed(shop);
  expect(await text("brief", "total")).toMatch(/\ntests:\n test_total tests\/test_shop.py:2$/);
  expect(await text("brief", "ping")).not.toContain("tests");
  expect((await json("brief", "tax")).results.at(-1)).toMatchObject({
    section: "indirect tests",
    through: "total",
    depth: 2,
  });
});
