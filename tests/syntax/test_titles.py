"""Tests and routes, which are known by a title or a path."""

import pytest

from llmcache.syntax.outline import outline

TESTS = {
    "typescript": (
        """describe('fares', () => {
  function helper() {}
  it.skip("is 1.5, or more", async () => {
    app.get('/in-a-test', () => {})
  })
  test.each([1, 2])(`adds %i`, (n) => {})
  context.on('close', () => {})
  pattern.test('text', () => {})
})""",
        ["1-9 fares", "3-5 fares > is 1.5, or more", "6-6 fares > adds %i"],
    ),
    "ruby": (
        """RSpec.describe Shop::Fare do
  it "halves" do
  end
  other.context("no") { }
end
class FareTest
  test 'adds' do
  end
end""",
        ["1-5 Shop::Fare", "2-3 Shop::Fare > halves", "7-8 FareTest > adds"],
    ),
    "go": (
        """package a
func TestFare(t *testing.T) {
	t.Run("adds", func(t *testing.T) {
	})
	e.GET("/in-a-test", handler)
	job.Run("no", func() {})
}""",
        ["3-4 TestFare > adds"],
    ),
    "rust": (
        """rgtest!(adds, |dir| {
    go();
});
mod tests {
    matches!(halves, "a");
    thread_local! { static NO: u8 = 1; }
    fn f() { test_only!(no); }
}""",
        ["1-3 adds", "5-5 tests > halves"],
    ),
    "cpp": (
        """TEST_CASE("adds (twice)", "[fare]") {
  SECTION("part") { go(); }
}
TEST_CASE_METHOD(Fixture,
                 "halves")
{
  go();
}  // (see above)
BOOST_FIXTURE_TEST_CASE(rounds, Fixture) {}
TEST(Fare, IsAFunction) {}
""",
        ["1-3 adds (twice)", "4-8 halves", "9-9 rounds"],
    ),
    "c": (
        "TEST(fare, adds) {\n  go();\n}\nSTART_TEST(halves)\n{\n  go();\n}\nEND_TEST\n\nint main() {}\n",
        ["1-3 adds", "4-7 halves"],
    ),
    "kotlin": (
        'class A : FunSpec({\n    test("adds") {\n    }\n    "halves" {\n    }\n})\n',
        ["2-3 A > adds", "4-5 A > halves"],
    ),
    "scala": (
        'class A {\n  test("adds") { go() }\n  it should "halve" in { go() }\n}\n',
        ["2-2 A > adds", "3-3 A > halve"],
    ),
    "php": ("<?php\nit('adds', function () {\n});\n", ["2-3 adds"]),
    "lua": (
        'describe("fares", function()\n  it("adds", function() end)\nend)',
        ["1-3 fares", "2-2 fares > adds"],
    ),
}
ROUTES = {
    "javascript": (
        """router.post('/rooms/:id', auth, async (req, res) => {
})
app.get('/named', rooms.list)
new Hono()
  .get('/a', (c) => 1)
  .put('/b', wrapped((c) => 2))
router.route('/c').get(show).post(save)
axios.get('/no', options)
$.get('/no', function () {})
cache.get('no', () => {})""",
        ["1-2 POST /rooms/:id", "3-3 GET /named", "5-5 GET /a", "6-6 PUT /b", "7-7 ANY /c"],
    ),
    "typescript": (
        "@Controller('cats')\nexport class A {\n  @Get()\n  all() {}\n  @Post(':id')\n  save() {}\n}",
        ["3-4 GET /cats", "5-6 POST /cats/:id"],
    ),
    "python": (
        """@app.route("/a")
@app.route("/b", methods=["GET", "POST"])
def both(): ...
@router.delete("")
def root(): ...
@mock.patch("shop.no")
def other(): ...""",
        ["1-3 GET /a", "1-3 GET|POST /b", "4-5 DELETE /"],
    ),
    "go": (
        """package a
func routes() {
	mux.HandleFunc("PUT /a/{id}", func(w W, r *R) {
	})
	http.Handle("/b", files)
	e.GET("/c", show)
	client.Get("/no", options)
}""",
        ["3-4 PUT /a/{id}", "5-5 ANY /b", "6-6 GET /c"],
    ),
    "java": (
        """@RequestMapping("/api") class A {
  @GetMapping void all() {}
  @RequestMapping(method = RequestMethod.PUT, path = "/{id}") void put() {}
  @POST @Path("b") void post() {}
  @ValueMapping(source = "no") void other() {}
}""",
        ["2-2 GET /api", "3-3 PUT /api/{id}", "4-4 POST /api/b"],
    ),
    "kotlin": (
        'class A {\n    @GetMapping("/a")\n    fun a() {}\n}\nfun routes() {\n    post("/b") {\n    }\n}\n',
        ["2-3 GET /a", "6-7 POST /b"],
    ),
    "csharp": (
        """app.MapGet("/a", () => 1);
[Route("api")] class A {
  [HttpPut("{id}")] void Put() {}
  [HttpGet] [Route("b")] void Get() {}
}""",
        ["1-1 GET /a", "3-3 PUT /api/{id}", "4-4 GET /api/b"],
    ),
    "rust": (
        '#[get("/a")]\nasync fn a() {}\nfn app() {\n    r.route("/b", get(show).post(save));\n}\n',
        ["1-2 GET /a", "4-4 GET|POST /b"],
    ),
    "ruby": (
        "get '/a' do\nend\npost '/b', to: 'b#save'\nget '/no', params: 1\n",
        ["1-2 GET /a", "3-3 POST /b"],
    ),
    "php": (
        """<?php
Route::get('/a', [A::class, 'show']);
class A { #[Route('/b', methods: ['POST'])] function save() {} }""",
        ["2-2 GET /a", "3-3 POST /b"],
    ),
}


def titles(text, language):
    found = outline(text, language)
    assert not found.unparsed
    lines = text.split("\n")
    assert all(lines[one.name_line - 1].startswith(one.name, one.name_column) for one in found.symbols)
    return [
        f"{one.first}-{one.last} {one.qualified}" for one in found.symbols if one.kind in ("test", "route")
    ]


@pytest.mark.parametrize("language", TESTS)
def test_a_test_is_a_definition_under_its_title(language):
    text, expected = TESTS[language]
    assert titles(text, language) == expected


@pytest.mark.parametrize("language", ROUTES)
def test_a_route_has_its_method_and_its_path(language):
    text, expected = ROUTES[language]
    assert titles(text, language) == expected


def test_a_title_is_no_part_of_the_names_inside_it():
    suite, helper, *_ = outline(TESTS["typescript"][0], "typescript").symbols
    assert (suite.label, helper.qualified, helper.parent) == ('describe "fares"', "helper", 0)
