"""The outline of a settings file, and a key by its path."""

import json

from inline_snapshot import snapshot

FILES = {
    "deploy.yaml": f"""
        # {"A long comment. " * 40}
        version: VALUE
        fleet:
          ferry:
            port: VALUE
            stops:
              - VALUE
              - VALUE
          barge:
            port: VALUE
        """,
    "pyproject.toml": "[tool.lint]\nwidth = 1\n[tool.lint.rules]\nall = true\n[other]\n",
    "rows.json": json.dumps([{"id": n, "owner": {"name": "VALUE"}} for n in range(2000)], indent=1),
}


def test_keys_are_outlined_without_values_and_given_by_path(workspace):
    with workspace.write(FILES).bridge().initialize_mcp() as client:

        def detail(path, symbol):
            return client.text("get_file_detail", path=path, symbol=symbol)

        assert client.text("understand_file", path="deploy.yaml") == snapshot("""\
deploy.yaml (10 lines)
L2-2 version
L3-10 fleet
  L4-8 ferry
    keys: port
    L6-8 stops (2 items)
  L9-10 barge
    keys: port\
""")
        assert client.text("understand_file", path="pyproject.toml").startswith(
            "pyproject.toml (5 lines; whole text)\n[tool.lint]"
        )
        rows = client.text("understand_file", path="rows.json")
        assert len(rows) < 8200
        assert "VALUE" not in rows
        assert rows.split("\n")[-1] == snapshot("1,758 more keys, in the outline of rows.json:1454")
        assert client.text("understand_file", path=rows.split()[-1]).split("\n")[1] == snapshot(
            "L1454-1459 [242]"
        )
        assert detail("deploy.yaml", "fleet.barge, ferry.stops[1]") == snapshot("""\
deploy.yaml L9-10 fleet.barge
9	  barge:
10	    port: VALUE

deploy.yaml L8-8 fleet.ferry.stops[1]
8	      - VALUE\
""")
        assert detail("deploy.yaml", "port") == snapshot("""\
deploy.yaml L5-5 fleet.ferry.port
5	    port: VALUE
deploy.yaml L10-10 fleet.barge.port
10	    port: VALUE\
""")
        assert detail("pyproject.toml", "tool.lint") == snapshot("""\
pyproject.toml L1-2 tool.lint
1	[tool.lint]
2	width = 1
pyproject.toml L3-4 tool.lint.rules
3	[tool.lint.rules]
4	all = true\
""")
        assert detail("rows.json", "[7].owner.name") == snapshot("""\
rows.json L47-47 [7].owner.name
47	   "name": "VALUE"\
""")
        assert detail("deploy.yaml", "fleet.tug") == snapshot(
            "ERROR: fleet.tug is not a key in deploy.yaml. Keys of fleet: ferry, barge"
        )
