"""Where imports lead, by the manifests, and which are surely from outside the workspace."""

import json

import pytest

from llmcache.features.references.import_graph import ImportGraph
from llmcache.features.references.imports import Locator
from llmcache.features.references.manifests import Manifests, is_manifest
from llmcache.syntax.languages import import_rules, language_for

OUTSIDE, UNKNOWN = "outside", "unknown"


@pytest.fixture
def check(tmp_path):
    def check(manifests, sources, expected):
        """Takes `{"importer module": where it leads}`. The importers exist, as do the sources."""
        for path, content in manifests.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(content if isinstance(content, str) else json.dumps(content))
        files = {*sources.split(), *(case.split()[0] for case in expected)}
        graph, read = ImportGraph(), Manifests(str(tmp_path))
        graph.place(files)
        read.survey(list(filter(is_manifest, manifests)))
        locator = Locator({*files, *graph.folders, *manifests}.__contains__, graph.folders_by_name, read)

        def lead(importer, module):
            arguments = importer, import_rules(language_for(importer)), module
            return OUTSIDE if locator.is_outside(*arguments) else locator.locate(*arguments) or UNKNOWN

        assert {case: lead(*case.split()) for case in expected} == expected
        return locator

    return check


def paths(patterns, **more):
    return {"compilerOptions": {"paths": patterns}, **more}


def test_tsconfig_references_and_bases(check):
    references = [{"path": each} for each in ("./tsconfig.node.json", "tsconfig.app.json", "./other")]
    check(
        {
            "tsconfig.json": {"files": [], "references": references},
            "tsconfig.node.json": paths(
                {"@/*": ["./tools/*"]}, include=["tools/**/*.ts"], references=references
            ),
            "tsconfig.app.json": paths({"@/*": ["./src/*"], "@ui/*": ["./ui/*/src"]}, include=["src"]),
            "other/tsconfig.json": paths({"~/*": ["./*"]}),
            "shared/package.json": {"name": "@shop/config"},
            "shared/base.json": paths({"$lib/*": ["${configDir}/lib/*"]}),
            "shared/rooted.json": {"compilerOptions": {"baseUrl": ".."}},
            "site/tsconfig.json": {"extends": "@shop/config/base.json"},
            "admin/tsconfig.json": paths({"money": ["src/money"]}, extends=["@shop/config/rooted"]),
        },
        "src/money.ts tools/money.ts other/money.ts ui/button/src/index.ts site/lib/money.ts",
        {
            "src/a.ts @/money": "src/money.ts",
            "tools/a.ts @/money": "tools/money.ts",
            "src/a.ts @ui/button": "ui/button/src/index.ts",
            "src/a.ts ~/money": UNKNOWN,
            "site/a.ts $lib/money": "site/lib/money.ts",
            "admin/a.ts money": "src/money.ts",
            "admin/a.ts tools/money": "tools/money.ts",
        },
    )


def test_package_exports_imports_and_dependencies(check):
    exports = {
        ".": {"import": {"types": "./dist/types/main.d.ts", "default": "./dist/esm/main.js"}},
        "./tickets": "./src/server/tickets.ts",
        "./plain": ["./plain.d.ts", "./plain.js"],
        "./features/*.js": {"require": "./build/parts/*.cjs"},
        "./hidden": None,
    }
    versions = {"react": "^19", "@tan/query": "catalog:", "@fair/auth": "1", "near": "file:../near"}
    check(
        {
            "package.json": {"devDependencies": {"vitest": "3"}},
            "app/package.json": {"imports": {"#db/*": {"node": "./dist/db/*.js"}}, "dependencies": versions},
            "auth/package.json": {"name": "@fair/auth", "exports": exports},
            "old/package.json": {"name": "old", "main": "lib/start.js"},
            "odd/package.json": {"name": "odd", "exports": 3, "main": {}},
        },
        "auth/src/main.ts auth/src/index.ts auth/src/server/tickets.ts auth/plain.js auth/plain.d.ts "
        "auth/src/parts/a/b.ts app/src/db/rows.ts old/lib/start.js odd/index.js "
        "app/src/events.ts app/src/tools/path.ts",
        {
            "app/a.ts @fair/auth": "auth/src/main.ts",
            "app/a.ts @fair/auth/tickets": "auth/src/server/tickets.ts",
            "app/a.ts @fair/auth/plain": "auth/plain.js",
            "app/a.ts @fair/auth/features/a/b.js": "auth/src/parts/a/b.ts",
            "app/a.ts #db/rows": "app/src/db/rows.ts",
            "app/a.ts old": "old/lib/start.js",
            "app/a.ts odd": "odd/index.js",
            **{
                f"app/a.ts {module}": OUTSIDE
                for module in ("react/jsx", "@tan/query", "vitest", "node:events", "path", "fs/promises")
            },
            **{
                f"app/a.ts {module}": UNKNOWN
                for module in ("@fair/auth/hidden", "near", "@/x", "~/x", "undeclared", "./gone", "events")
            },
            "auth/a.ts #db/rows": UNKNOWN,
        },
    )


def test_cargo_libraries_renamings_and_crate_roots(check):
    locator = check(
        {
            "Cargo.toml": '[workspace.dependencies]\nshared = { package = "shop-core", path = "core" }\n'
            'log = "1"',
            "core/Cargo.toml": '[package]\nname = "shop-core"\n[lib]\nname = "shop"\npath = "code/top.rs"',
            "app/Cargo.toml": '[package]\nname = "app"\n[dependencies]\nserde-json = "1"\n'
            "log.workspace = true\n"
            '[target.x.dev-dependencies]\nown = { package = "shop-core" }\nshop = { package = "rand" }',
        },
        "core/code/top.rs app/src/lib.rs app/src/log.rs app/tests/common/data.rs app/src/bin/tool/part.rs",
        {
            "core/tests/a.rs shop::money": "core/code/money.rs",
            "core/code/money.rs crate": "core/code/top.rs",
            "core/code/money.rs super": "core/code/top.rs",
            "core/code/top.rs self::money": "core/code/money.rs",
            "app/src/main.rs own": "core/code/top.rs",
            "app/src/main.rs shared::money": "core/code/money.rs",
            "app/src/main.rs crate": "app/src/main.rs",
            "app/src/main.rs app": "app/src/lib.rs",
            "app/tests/a.rs crate": "app/tests/a.rs",
            "app/tests/a.rs crate::common": "app/tests/common/mod.rs",
            "app/tests/common/mod.rs crate::common::data": "app/tests/common/data.rs",
            "app/tests/common/mod.rs crate": UNKNOWN,
            "app/src/bin/one.rs crate": "app/src/bin/one.rs",
            "app/src/bin/tool/main.rs crate::part": "app/src/bin/tool/part.rs",
            **{f"app/tests/a.rs {each}": OUTSIDE for each in ("std::fs", "serde_json", "log", "shop::money")},
            **{f"app/src/lib.rs {each}": UNKNOWN for each in ("log", "Kind", "crate::gone", "app::gone")},
        },
    )
    assert locator.submodule("app/tests/a.rs", import_rules("rust"), "common") == "app/tests/common/mod.rs"


def test_go_replacements(check):
    check(
        {
            "app/go.mod": "module shop.test/app\nreplace old.test/one v1.0.0 => ../one\n"
            "replace (\n\told.test/two => ./two // forked\n\told.test/far => new.test/far v1.0.0\n)\n",
        },
        "one/sub/a.go app/two/a.go app/errors/a.go app/vendor/kept.test/x/a.go",
        {
            "app/a.go old.test/one/sub": "one/sub/",
            "app/a.go old.test/two": "app/two/",
            "app/a.go kept.test/x": "app/vendor/kept.test/x/",
            "app/a.go shop.test/app/generated": UNKNOWN,
            **{f"app/a.go {each}": OUTSIDE for each in ("errors", "old.test/far", "other.test/errors")},
            "loose/a.go any.test/one/sub": UNKNOWN,
        },
    )


def test_a_package_is_outside_only_if_no_file_or_folder_may_be_it(check):
    check(
        {},
        "shop/__init__.py shop/json.py scripts/queue.py tools/tasks.py api/basket.proto "
        "src/main/java/org/shop/util/A.java",
        {
            **{f"shop/a.py {each}": OUTSIDE for each in ("json", "os.path", "requests.adapters")},
            **{
                f"shop/a.py {each}": UNKNOWN
                for each in ("queue", "tasks", "basket_pb2", ".gone", "shop.gone")
            },
            **{f"src/main/java/B.java {each}": OUTSIDE for each in ("java.util", "org.junit")},
            "src/main/java/B.java org.shop.generated": UNKNOWN,
            "run.sh $SETTINGS": UNKNOWN,
        },
    )


def test_packages_that_folders_do_not_spell_are_in_doubt(check):
    check({}, "src/Money.kt", {"src/A.kt com.acme": UNKNOWN, "src/A.kt kotlin.math": OUTSIDE})
