"""Each call is answered from the folder of the agent that made it."""

import pytest

from tests.support.agent import Agent
from tests.support.project import Project


@pytest.fixture
def tree(workspace):
    """A worktree in which `pay` has another body, and a use."""
    workspace.write({"shop.py": "def pay():\n    return 'main'\n", ".gitignore": ".claude/"}).commit()
    workspace.git("worktree", "add", "-q", ".claude/worktrees/w")
    files = {"shop.py": "def pay():\n    return 'branch'\n", "till.py": "from shop import pay\npay()\n"}
    return Project(workspace.root / ".claude/worktrees/w", workspace.home, git=False).write(files).root


def test_calls_that_are_interleaved_each_get_their_own_checkout(workspace, tree):
    with Agent(workspace, roots=[workspace.root]) as agent:
        calls = [agent.announce(folder) for folder in (tree, workspace.root, tree, workspace.root)]
        assert "No uses" in agent.answer(calls[3], "find_references", symbol="pay")
        assert "\ntill.py\n" in agent.answer(calls[2], "find_references", symbol="pay")
        source = "shop.py L1-2 pay\n1\tdef pay():\n2\t    return '{}'"
        assert agent.answer(calls[1], "get_file_detail", symbol="pay") == source.format("main")
        assert agent.answer(calls[0], "get_file_detail", symbol="pay").startswith(source.format("branch"))


def test_with_no_hook_the_roots_decide_and_the_reply_names_the_checkout(workspace, tree):
    with Agent(workspace, roots=[workspace.root]) as agent:
        assert f"This is the checkout {workspace.root}." in agent.text("get_file_detail", symbol="pay")
        assert "\n.claude/worktrees/w/till.py\n" in agent.text(
            "find_references", symbol="pay", path=str(tree)
        )
        agent.roots = [tree]
        reply = agent.text("get_file_detail", symbol="pay")
    assert "branch" in reply
    assert f"This is the checkout {tree}." in reply


async def test_the_roots_are_asked_for_in_the_protocol_of_2026(workspace, tree):
    from mcp_types import ListRootsResult, Root

    async def roots(_):
        return ListRootsResult(roots=[Root(uri=tree.as_uri())])

    async with workspace.mcp(list_roots_callback=roots) as client:
        assert client.protocol_version.startswith("2026")
        assert "branch" in await client.text("get_file_detail", symbol="pay")


def test_the_terminal_is_answered_from_the_checkout_that_it_names(workspace, tree):
    assert "worktrees/w/till.py" in workspace.cli("refs", "pay", tree / "shop.py")


def test_a_client_that_starts_servers_elsewhere_gives_roots_or_a_folder(workspace, tmp_path):
    workspace.write({"a.py": "def pay(): ...\n"})
    other = Project(tmp_path / "other", workspace.home).write({"b.py": "def refund(): ...\n"})
    with Agent(workspace, "/", roots=[workspace.root, other.root]) as agent:
        assert agent.text("search_code", query="pay").startswith("a.py\n")
        assert agent.text("search_code", query="refund", path=str(other.root)).startswith("../other/b.py\n")
    with Agent(workspace, "/", roots=[other.root], options=["--root", workspace.root]) as agent:
        assert agent.text("search_code", query="pay").startswith("a.py\n")
        assert "outside the workspace" in agent.text("understand_file", path=str(other.root / "b.py"))
    assert "is not a folder" in workspace.error("mcp", "--root", "missing")


def test_paths_start_where_the_agent_is_in_requests_and_replies(workspace):
    workspace.write({"utils.py": "def top(): ...\n", "svc/utils.py": "def inner(): ...\n", "top.py": ""})
    workspace.cli("index")
    with Agent(workspace, roots=[workspace.root]) as agent:

        def ask(tool, **arguments):
            return agent.answer(agent.announce(workspace.root / "svc"), tool, **arguments)

        assert ask("understand_file", path="utils.py").startswith("utils.py (1 line; whole text)\ndef inner")
        assert (
            ask("understand_file", path="top.py") == "ERROR: top.py does not exist. Did you mean ../top.py?"
        )
        assert ask("search_code", query="top").startswith("../utils.py\n")
        assert ask("understand_package", path=".") == "./ (1 source file)\nutils.py (1 line): [inner]"


def test_a_step_into_a_submodule_keeps_the_whole_workspace_in_view(workspace):
    inner = Project(workspace.root / "lib", workspace.home).write({"shop.py": "def pay(): ...\n"})
    workspace.write({"till.py": "from lib.shop import pay\npay()\n"})
    with Agent(workspace, roots=[workspace.root]) as agent:
        assert "\n../till.py\n" in agent.answer(agent.announce(inner.root), "find_references", symbol="pay")
