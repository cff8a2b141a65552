"""The opt-in, the cap, and each provider."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from llmcache.prices import PRICES, price_of
from tests.support.model_api import KEY, ModelApi, module
from tests.support.project import eventually


@pytest.fixture
def api():
    with ModelApi() as api:
        yield api


def today(project):
    (day,) = json.loads((project.state / "spend.json").read_text())["days"].values()
    return day


def test_a_key_that_merely_exists_spends_nothing(project, api):
    project.write({"a.py": module("a"), ".env": "".join(f"{k}={v}\n" for k, v in api.environment.items())})
    for command in (["index"], ["show", "a.py"], ["show", "."], ["summaries", "on", "--dry-run"], ["index"]):
        project.cli(*command, environment=api.environment)
    assert "for the 1 file" in project.cli("index", "--dry-run")
    assert not api.requests
    assert not (project.state / "summaries.json").exists()


def test_on_says_what_goes_where_and_off_forgets_the_key(project, api):
    assert project.error("summaries", "on").startswith("No provider")
    assert "not a URL" in project.error("summaries", "on", environment={"ANTHROPIC_BASE_URL": "localhost:80"})
    assert "CLOUD_ML_REGION" in project.error("summaries", "on", "--provider", "vertex")
    pasted = api.environment | {"LLMCACHE_API_KEY": "sk-ant-\nhalf"}
    assert "Copy it again" in project.error("summaries", "on", environment=pasted)
    for budget in ("-1", "nan", "lots"):
        assert "cap" in project.error("summaries", "on", f"--budget={budget}", environment=api.environment)
    said = project.write({"a.py": module("a")}).cli("summaries", "on", environment=api.environment)
    assert f"To: {api.url}, model claude-haiku-5-5\nCap: $1.00 a day" in said
    assert "Estimate: about $" in said
    assert KEY not in said
    record = project.state / "summaries.json"
    assert record.stat().st_mode & 0o777 == 0o600
    assert KEY in record.read_text()

    assert project.json("summaries", "on", "--budget", "5")["cap"] == 5
    assert project.configure(daily_budget=2).json("summaries", "on")["cap"] == 2
    assert project.json("summaries", "on", environment={"LLMCACHE_DAILY_BUDGET": "3"})["cap"] == 3
    project.cli("summaries", "off")
    assert KEY not in record.read_text()
    project.cli("index")
    assert not api.requests


def test_the_cap_holds_across_workers_restarts_and_databases_for_an_unknown_model(project, api, tmp_path):
    project.write({f"f{n}.py": module(f"f{n}", lines=100) for n in range(60)})
    settings = {"LLMCACHE_SUMMARY_MODEL": "mystery", "LLMCACHE_DAILY_BUDGET": "0.4"}
    assert "no known price" in project.cli("summaries", "on", environment=api.environment | settings)
    assert "The daily cap of $0.40 is reached" in project.cli("index", "-w", "20")
    assert "--budget" in project.cli("status")
    calls = len(api.requests)
    project.cli("stop")
    for environment in ({}, {"LLMCACHE_DB": str(tmp_path / "db")}):
        assert "cap of $0.40 is reached" in project.cli("index", "-w", "20", environment=environment)
        project.cli("stop", environment=environment)
    assert len(api.requests) == calls
    assert 0.25 < max(PRICES.values()).dollars(*api.billed) == pytest.approx(today(project)["dollars"])
    assert (today(project)["dollars"] <= 0.4, today(project)["reserved"]) == (True, 0)

    (project.state / "spend.json").write_text("")
    assert "spend.json is damaged" in project.run("index").stdout
    assert "spend.json is damaged" in project.cli("status")
    assert len(api.requests) == calls


def test_two_daemons_make_one_call_and_a_killed_one_stays_charged(project, api, tmp_path):
    other = {"LLMCACHE_LOG_DIR": str(tmp_path / "logs")}
    project.configure(summary_wait_seconds=0.2).write({"a.py": module("a")})
    project.cli("summaries", "on", environment=api.environment)
    try:
        api.gate.clear()
        project.cli("show", "a.py")
        eventually(lambda: api.requests)
        with ThreadPoolExecutor() as pool:
            second = pool.submit(project.json, "index", environment=other)
            project.cli("show", "a.py", environment=other)
            api.gate.set()
            assert second.result()["summaries"]["calls"] == 0
        assert "Purpose" in project.cli("show", "a.py", environment=other)
        assert len(api.requests) == 1
    finally:
        project.cli("stop", environment=other)

    api.gate.clear()
    project.write({"b.py": module("b")}).cli("show", "b.py")
    eventually(lambda: len(api.requests) == 2)
    os.kill(project.daemon_pid(), signal.SIGKILL)
    assert today(project)["reserved"] > 0


def test_vertex_with_a_dated_model(project, api, tmp_path):
    from cryptography.hazmat.primitives import serialization as pem
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(65537, 2048)
    account = {
        "type": "service_account",
        "client_email": "tests@example.invalid",
        "token_uri": f"{api.url}/token",
        "project_id": "shop",
        "private_key": key.private_bytes(
            pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption()
        ).decode(),
    }
    (tmp_path / "account.json").write_text(json.dumps(account))
    environment = {
        "CLOUD_ML_REGION": "us-east5",
        "ANTHROPIC_VERTEX_PROJECT_ID": "shop",
        "ANTHROPIC_VERTEX_BASE_URL": f"{api.url}/v1",
        "GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "account.json"),
        "LLMCACHE_SUMMARY_MODEL": "claude-haiku-4-5@20251001",
    }
    project.write({"a.py": module("a")}).cli("summaries", "on", environment=environment)
    spent = project.json("index")["summaries"]["dollars"]
    (request,) = api.requests
    assert request.path.startswith("/v1/projects/shop/locations/us-east5/")
    assert (request.model, request.headers["authorization"]) == (
        "claude-haiku-4-5@20251001",
        "Bearer google-token",
    )
    assert spent == pytest.approx((api.billed[0] + 5 * api.billed[1]) / 1e6)


def test_bedrock(project, api):
    environment = {
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "fake-id",
        "AWS_SECRET_ACCESS_KEY": "fake-secret",
        "ANTHROPIC_BEDROCK_BASE_URL": api.url,
    }
    project.write({"a.py": module("a")}).cli("summaries", "on", environment=environment)
    assert project.json("index")["summaries"]["files"] == 1
    (request,) = api.requests
    assert request.path == "/model/us.anthropic.claude-haiku-5-5/invoke"
    assert request.headers["authorization"].startswith("AWS4-HMAC-SHA256 Credential=fake-id/")


@pytest.mark.parametrize(
    "spelling",
    ["claude-haiku-4-5-20251001", "us.anthropic.claude-haiku-4-5-20251001-v1:0", "Claude-Haiku-4.5"],
)
def test_prices_take_any_spelling(spelling):
    assert price_of(spelling) == (1, 5, 0.10, 1.25)
    assert price_of("claude-haiku-4-50") is None


def test_credentials_are_written_owner_only_whatever_the_file_was(project, api):
    project.write({"a.py": module("a")}).cli("summaries", "off")
    record = project.state / "summaries.json"
    record.chmod(0o644)
    project.cli("summaries", "on", environment=api.environment)
    assert record.stat().st_mode & 0o777 == 0o600
