"""Fields, enum members, declared types, and the methods of types that have no name."""

import pytest

from llmcache.syntax.outline import outline


def members(text, language):
    """Lists each field, and each symbol that has a type, type parameters or a base that it inherits."""
    found = outline(text, language)
    assert not found.unparsed
    return [
        f"{one.generics}{one.qualified}{' <' * bool(one.bases)}{','.join(one.bases)}: {one.type}".rstrip(": ")
        for one in found.symbols
        if one.kind == "field"
        or one.type
        or one.generics
        or (one.bases and one.kind in ("function", "method"))
    ]


SAMPLES = {
    "python": (
        """
Id: TypeAlias = "Key[int]"
MODE: Literal["hunter2", 7] = "hunter2"
class A:
    x: "B" = 1
    def __init__(self, other):
        self.x = self.run = other.no = 2
        self.y: list[B] = []
        self.p, self.q = 1, 2
        def later():
            self.y = self.z = local = 3
    def run(self): ...
def free(self):
    self.nobody = 1
""",
        ['Id: "Key[int]"', 'MODE: Literal["", _]', 'A.x: "B"', "A.y: list[B]", "A.p", "A.q", "A.z"],
    ),
    "javascript": (
        """
class A {
  #x = 1
  constructor() { this.y = 1; this.run = this.run.bind(this); use({ other() { this.no = 1 } }) }
  run() { this.y = 2; later(() => { this.z = 3 }) }
}""",
        ["A.#x", "A.y", "A.z"],
    ),
    "typescript": (
        """
class A { x?: B<C>; constructor(private y: D, readonly z = 1, no: { no: 1 }) {} }
interface I { key: 'hunter2' | `a`; (options: { no: 1 }): void; nested: { no: E } }
type O = { a: A }
type U = I & { b: B }
enum E { One, Two = 'hunter2' }
const one: Base<T> = { m() {}, n: () => 1 }
const two = { m() {} } satisfies ns.Base
const three = { m() {} } as const
""",
        [
            *("A.x: B<C>", "A.y: D", "A.z", 'I.key: "" | ""', "I.nested: { no: E }", "O.a: A"),
            *("U: I & { b: B }", "U.b: B", "E.One", "E.Two", "one: Base<T>", "one.m <Base", "one.n <Base"),
            "two.m <ns.Base",
        ],
    ),
    "go": (
        """package a
type A struct {
	B
	x, y *C `json:"x"`
	In struct{ z int `key:"hunter2"` }
}
type Id B
var one Store = New()
func f() { _ = struct{ no int }{} }
""",
        ["A.x: *C", "A.y: *C", 'A.In: struct{ z int "" }', "A.In.z: int", "Id: B", "one: Store"],
    ),
    "rust": (
        """
struct A<'a, 'b> { x: Pair<'a, 'b> }
struct Id(A, B);
enum E { One, Two(A), Three { y: u8 } }
impl<'a, T: Tr> Tr for &'a str {}
""",
        [
            *("A::x: Pair<'a, 'b>", "Id: (A, B)", "E::One", "E::Two: (A)", "E::Three", "E::Three::y: u8"),
            "<'a, T: Tr>str <Tr: &'a str",
        ],
    ),
    "java": (
        """
class A {
  List<B> x, y;
  Base z = new Base<B>() { int no; void m() {} };
  <T extends B> void f() {}
  record R(int r) {}
  enum E { ONE { void g() {} }, TWO }
}""",
        [
            *("A.x: List<B>", "A.y: List<B>", "A.z: Base", "A.m <Base", "<T extends B>A.f", "A.R.r: int"),
            *("A.E.ONE", "A.E.g <E", "A.E.TWO"),
        ],
    ),
    "c": (
        """
typedef struct { struct b *next; char name[8]; int (*call)(int); } a, *a_ref;
typedef enum { ONE = 1 } e;
typedef struct c { int x; } c;
typedef struct d { int y; } d_t;
extern struct d *last, all[];
void f() { int local; }
""",
        [
            *("a::next: struct b *", "a::name: char", "a::call", "e::ONE", "c::x: int", "d::y: int"),
            *("d_t: d", "last: struct d *", "all: struct d"),
        ],
    ),
    "cpp": (
        "template <class T> class A { B<T> x = 1, &y; void f(); T *g() const; };\nusing C = A<int>;\n",
        ["<class T>A", "A::x: B<T>", "A::y: B<T> &", "C: A<int>"],
    ),
    "csharp": (
        "class A(B b) { List<C> x = new(), y; event Handler Changed; }\nenum E { One = 1 }\n",
        ["A.b: B", "A.x: List<C>", "A.y: List<C>", "A.Changed: Handler", "E.One"],
    ),
    "kotlin": (
        """
class A(val x: B?, no: Int) {
    var y: List<B> = listOf()
    fun f() {
        val local = object : Base(), Other {
            fun m() {}
        }
    }
}
val A.size: Int get() = 1
fun <T> List<T>.second() = this[1]
enum class E {
    ONE {
        fun g() {}
    }
}
""",
        ["A.x: B?", "A.y: List<B>", "A.f.m <Base,Other", "size: A", "<T>second: List<T>", "E.ONE", "E.g <E"],
    ),
    "scala": (
        """
class A(val x: B) { var y: Int = 1; val z = new Base[B](1) with Other { def m() = 1 } }
enum E { case One; case Two(n: Int) }
extension (s: String) def twice = s + s
implicit class R(t: Text) { def loud = t }
""",
        [
            *("A.x: B", "A.y: Int", "A.z", "A.m <Base,Other", "E.One", "E.Two", "E.Two.n: Int"),
            *("twice: String", "R.t: Text", "R.loud: Text"),
        ],
    ),
    "swift": (
        """
struct A { let x: [B], y = 2
  func f() { let local = 1 } }
enum E { case one, two(Int) }
protocol P { var n: Int { get } }
""",
        ["A.x: [B]", "A.y", "E.one", "E.two", "P.n: Int"],
    ),
    "php": (
        """<?php
class A { private ?B $x = null; function __construct(private C $y, $no) {} }
$one = new class extends Base implements Other { function m() {} };
""",
        ["A::x: ?B", "A::y: C", "m <Base,Other"],
    ),
    "ruby": ("class A\n  def f\n    @x = 1\n    @y ||= 2\n    @x = 3\n  end\nend\n", ["A#@x", "A#@y"]),
    "protobuf": (
        "message A {\n  option no = 1;\n  repeated a.B x = 1 [default = 2];\n  enum E { ONE = 0; }\n}\n",
        ["A.x: a.B", "A.E.ONE"],
    ),
}


@pytest.mark.parametrize("language", SAMPLES)
def test_members_and_their_declared_types(language):
    text, expected = SAMPLES[language]
    assert members(text, language) == expected


def test_a_kotlin_constructor_may_start_a_line():
    text = "open class B\ninternal actual constructor(\n  val d: Int,\n) : C {\n  val e: E = f()\n}\n"
    assert members(text, "kotlin") == ["B.d: Int", "B.e: E"]


def test_mixins_come_in_the_order_of_lookup():
    (found,) = outline("class A < Base\n  include B\n  include C\nend\n", "ruby").symbols
    assert found.bases == ("C", "B", "Base")


def test_an_enum_that_only_its_typedef_names_is_an_enum():
    assert outline("typedef enum { ONE } e;", "c").symbols[0].kind == "enum"


def test_using_a_namespace_imports_all_of_it():
    imports = outline("using namespace a::b;\nusing c::D;\n", "cpp").imports
    assert [(each.module, each.name) for each in imports] == [("a::b", "*"), ("c", "D")]


def test_a_type_too_long_to_name_anything_is_left_out():
    assert members(f"interface I {{ x: {' | '.join(['Name'] * 60)} }}", "typescript") == ["I.x"]


@pytest.mark.parametrize("wrapped", ["React.memo(%s)", "memo(forwardRef(%s))", "observer(%s, options)"])
def test_a_wrapped_function_with_its_variables_name_is_one_definition(wrapped):
    (found,) = outline(f"export const Gauge = {wrapped % 'function Gauge({ level }) {}'}", "tsx").symbols
    assert (found.kind, found.signature) == ("function", "Gauge({ level })")
