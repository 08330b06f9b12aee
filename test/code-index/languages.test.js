import { expect, test } from "vitest";
import { indexed } from "./harness.js";

/** Checks who calls each name. Every example also holds a call of something else with the same name. */
async function expectCallers(files, expected) {
  const index = indexed(files);
  const found = {};
  for (const name of Object.keys(expected)) found[name] = (await index.callers(name)).join(" ");
  expect(found).toEqual(expected);
  expect((await index.json("outline", "")).skipped).toEqual({});
}

test("TypeScript resolves imports, aliases, receivers, decorators and test blocks", () =>
  expectCallers(
    {
      "tsconfig.json": '{ // comment\n"compilerOptions": { "paths": { "@/*": ["./src/*"] } } }',
      "packages/kit/package.json": '{"name": "@x/kit", "main": "dist/index.js"}',
      "packages/kit/src/index.ts": "export function kit() {}",
      "src/store.ts": `export interface Saver { save(): void }
export class Store implements Saver { constructor(private disk: Disk) {} save() { this.disk.spill() } static open(): Promise<Store> {} }
export class Disk { spill() {} save() {} }
export function load() {}
export function logged(target) {}
export default function start() {}`,
      "src/index.ts": 'export * from "./store.js"; export { load as fetchAll } from "./store";',
      "src/app.ts": `import begin, { Store, load as read, logged, type Saver, Disk } from "@/store";
import * as all from "./index"; import { fetchAll } from "./index"; import { kit } from "@x/kit";
function aliased() { read(); begin(); kit() }
function reExported() { fetchAll() }
function namespaced() { all.load() }
function shadowed(read: () => void) { read(); /* read() */ "read()" }
const closure = () => [1].map(() => \`\${read()}\`);
async function typed() { const store = await Store.open(); store?.save() }
function made() { new Store(new Disk()).save() }
function listed(stores: Store[]) { for (const one of stores) one.save() }
function other(disk: Disk) { disk.save() }
function abstract(saver: Saver) { saver.save() }
function untyped(thing) { thing.spill() }
class Job { @logged run() {} }
test("it loads", () => { read() });`,
    },
    {
      load: '"it loads" aliased closure namespaced reExported',
      start: "aliased",
      kit: "aliased",
      "Store.save": "abstract^ listed made typed",
      "Store.constructor": "made",
      spill: "Store.save untyped?",
      logged: "Job",
    },
  ));

test("TSX counts an element as a call of its component", () =>
  expectCallers(
    {
      "button.tsx": "export const Button = () => <button>Button() isn't code</button>;",
      "page.tsx": 'import { Button } from "./button";\nfunction Page() { return <div><Button a={1} /></div> }',
    },
    { Button: "Page" },
  ));

test("JavaScript follows require, module.exports and prototypes", () =>
  expectCallers(
    {
      "lib/math.js": "function add() {}\nexports.sub = function () {};\nmodule.exports = { add };",
      "lib/shape.js": `function Shape() {}
Shape.prototype.area = function () {};
Shape.prototype.show = function show() { this.area() };
module.exports = Shape;`,
      "index.js": 'module.exports = require("./lib/shape");',
      "main.cjs": `const math = require("./lib/math"); const { add: plus } = require("./lib/math");
const Figure = require("./lib/shape");
function whole() { math.add(); math.sub() }
function part() { plus() }
function inner() { const { add } = require("./lib/math"); add() }
function builtin() { new Set().add(1) }
function draw() { new Figure().area() }
const Outer = require("./");
function passedOn() { Outer() }`,
    },
    { add: "inner part whole", sub: "whole", Shape: "draw passedOn", area: "Shape.show draw" },
  ));

test("Python resolves packages, self, annotations, decorators and comprehensions", () =>
  expectCallers(
    {
      "src/shop/__init__.py": "from .cart import Cart as Cart",
      "src/shop/util.py": "def total(): pass\ndef traced(f): return f",
      "src/shop/cart.py": `from . import util
class Base:
    def price(self): pass
class Cart(Base):
    def __init__(self): self.tax = Tax()
    def price(self):
        super().price()
        return self.tax.rate() + util.total()
class Tax:
    def rate(self): pass
    def price(self): pass`,
      "tests/test_cart.py": `import shop.util
from shop import Cart
from shop.util import total as add_up, traced
@traced
def test_made():
    Cart().price()
def typed(cart: "Cart | None"): cart.price()
def dotted(): return [shop.util.total() for _ in "total()"]
def formatted(): return f"{add_up()}"
def shadowed(add_up): add_up()`,
    },
    {
      total: "Cart.price dotted formatted",
      "Cart.price": "test_made typed",
      "Base.price": "Cart.price",
      "Cart.__init__": "test_made",
      rate: "Cart.price",
      traced: "(top level)",
    },
  ));

test("Go resolves packages, receivers, embedding and interfaces", () =>
  expectCallers(
    {
      "go.mod": "module example.com/app\n",
      "db/db.go": `package db
type Conn struct{}
type Pool struct { *Conn; spare []*Conn }
type Pinger interface { Ping() error }
type Other struct{}
func Dial() (*Conn, error) { return nil, nil }
func (c *Conn) Ping() error { return nil }
func (o Other) Ping(times int) {}
func Each[T any](x T) {}
`,
      "db/pool.go":
        "package db\nfunc (p *Pool) check() { p.Ping() }\nfunc (p *Pool) all() { for _, c := range p.spare { c.Ping() } }\n",
      "main.go": `package main
import ( "net"; store "example.com/app/db" )
func result() { c, _ := store.Dial(); defer func() { c.Ping() }() }
func literal() { c := &store.Conn{}; c.Ping(); store.Each[int](1) }
func abstract(p store.Pinger) { p.Ping() }
func outside() { net.Dial() }
func other(o store.Other) { o.Ping(1) }
`,
    },
    { Dial: "result", "Conn.Ping": "Pool.all Pool.check abstract^ literal result", Each: "literal" },
  ));

test("Rust resolves modules, crates, impl blocks, traits and calls inside macros", () =>
  expectCallers(
    {
      "core/Cargo.toml": '[package]\nkeywords = ["grid"]\nname = "my-core"\n',
      "core/src/lib.rs":
        "pub mod grid;\npub use crate::grid::Grid;\n#[macro_export]\nmacro_rules! sized { () => { $crate::grid::area() } }",
      "core/src/grid.rs": `pub struct Grid { cell: Option<Box<Cell>> }
pub struct Cell;
pub trait Draw { fn draw(&self); }
impl Cell { fn width(&self) {} fn paint(&self) {} }
impl Grid { pub fn load() -> Result<Self, ()> {} pub fn width(&self) { self.cell.as_ref().unwrap().paint() } }
impl Draw for Grid { fn draw(&self) { Self::load(); } }
cfg_any! {
    pub fn area() {}
}
mod tests { use super::*; #[test] fn checks() { assert_eq!(area(), Grid::load().unwrap().width()); } }`,
      "app/src/main.rs": `use my_core::{grid::{self, area as size, Draw}, Grid};
fn tried() { let grid = Grid::load()?; println!("{} area()", grid.width()); grid::area(); }
fn renamed() { let f = || size(); sized![]; }
fn generic<T: Draw>(item: &T) { item.draw() }`,
    },
    {
      area: "renamed sized tests.checks tried",
      "Grid.width": "tests.checks tried",
      paint: "Grid.width",
      "Grid.draw": "generic^",
      sized: "renamed",
    },
  ));

test("Java resolves packages, static imports, inheritance, overloads and method references", () =>
  expectCallers(
    {
      "a/Shape.java": `package a;
public class Shape {
  public Shape(int sides) {}
  public int size() { return 0; }
  public int size(int scale) { return size(); }
  public static Shape unit() { return new Shape(1); }
}`,
      "c/Shape.java": "package c;\nclass Shape { int size() { return 1; } int own() { return size(); } }",
      "b/Box.java": `package b;
import a.Shape; import static a.Shape.unit; import java.util.List;
class Box extends Shape {
  Shape inner; List<Shape> all;
  Box() { super(4); }
  void inherited() { int size = size(); }
  void field() { Runnable r = () -> inner.size(); }
  void scaled() { unit().size(2); }
  void element() { all.get(0).size(); }
  void list() { all.size(); }
  void cast(Object o) { ((Shape) o).size(); }
  void reference() { run(Shape::unit); }
}`,
    },
    {
      "a/Shape.java:4": "Box.cast Box.element Box.field Box.inherited Shape.size",
      "a/Shape.java:5": "Box.scaled",
      "a/Shape.java:3": "Box.Box Shape.unit",
      unit: "Box.reference Box.scaled",
    },
  ));

test("C links by name, keeps static functions apart and reads macro bodies", () =>
  expectCallers(
    {
      "list.h": 'char *grow(int n);\n#define DOUBLE(n) grow((n) * 2) + sizeof("grow()")\n',
      "list.c": '#include "list.h"\nstatic void check(void) {}\nchar *grow(int n) { check(); return 0; }\n',
      "main.c": `#include "list.h"
static void check(void) {}
int main(void) { check(); grow(1); return DOUBLE(2); }
void pointer(char *(*grow)(int)) { grow(1); }
`,
    },
    { grow: "DOUBLE main", "list.c::check": "grow", DOUBLE: "main" },
  ));

test("C++ resolves namespaces, methods outside their class, smart pointers and test macros", () =>
  expectCallers(
    {
      "car.hpp": `namespace road { class ROAD_EXPORT Engine { public: void start(); };
class Car { std::unique_ptr<Engine> engine; public: void start(); void drive(); }; int limit(); }`,
      "car.cpp": `namespace road { void Engine::start() {} void Car::start() { engine->start(); }
void Car::drive() { start(); limit(); } int limit() { return 1; } }`,
      "test.cpp": "TEST(Car, Starts) { road::Car car; car.start(); EXPECT_EQ(road::limit(), 1); }",
    },
    {
      "Car::start": "TEST(Car, Starts) road.Car.drive",
      "Engine::start": "road.Car.start",
      limit: "TEST(Car, Starts) road.Car.drive",
    },
  ));

test("C# resolves namespaces, partial classes, properties and lambdas", () =>
  expectCallers(
    {
      "Bank.cs": `namespace App.Bank;
public partial class Account { public void Pay() {} public Ledger Book { get; } }
public class Ledger { public void Pay() {} public void Note<T>() {} }`,
      "More.cs": "namespace App.Bank { partial class Account { void Twice() { Pay(); } } }",
      "Usings.cs": "global using App.Bank;",
      "Program.cs": `class Program {
  void Made() { var account = new Account(); Run(() => account?.Pay()); }
  void Through(Account a) { a.Book.Pay(); a.Book.Note<int>(); }
}`,
    },
    { "Account.Pay": "Account.Twice Program.Made", "Ledger.Pay": "Program.Through", Note: "Program.Through" },
  ));

test("Ruby resolves calls without parentheses, mixins, instance variables and examples", () =>
  expectCallers(
    {
      "lib/shop.rb": `module Shop
  module Taxed
    def tax; end
  end
  class Till
    def total; end
  end
  class Cart
    include Taxed
    def initialize
      @till = Till.new
    end
    def total
      @till.total + tax
    end
    def empty?
      [1].each { total }
    end
    def local
      total = 1
      total
    end
  end
end`,
      "spec/cart_spec.rb": 'it "is empty" do\n  cart = Shop::Cart.new\n  cart.empty?\nend',
    },
    {
      "Cart#total": "Shop.Cart.empty?",
      "Till#total": "Shop.Cart.total",
      tax: "Shop.Cart.total",
      "empty?": '"is empty"',
      "Cart#initialize": '"is empty"',
    },
  ));

test("PHP resolves namespaces, aliases, promoted properties and static calls", () =>
  expectCallers(
    {
      "src/Mail.php": `<?php namespace App\\Mail;
class Mailer { function send() {} static function make(): self { return new Mailer(); } }
class Queue { function send() {} }
function quote() {}`,
      "src/Signup.php": `<?php namespace App;
use App\\Mail\\{Mailer as Post, Queue};
use function App\\Mail\\quote;
class Signup {
  function __construct(private Post $post) {}
  function field() { $this->post->send(); }
  function made() { $m = Post::make(); $f = fn() => $m?->send() . quote(); }
  function other(Queue $q) { $q->send(); \\App\\Mail\\quote(); }
}`,
    },
    { "Mailer::send": "Signup.field Signup.made", quote: "Signup.made Signup.other", make: "Signup.made" },
  ));
