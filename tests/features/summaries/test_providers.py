"""What the providers' own documents ask of a client."""

import json

import pytest

from llmcache.features.summaries.provider.endpoints import provider_from
from tests.support.model_api import ModelApi, message, module


@pytest.mark.parametrize(
    ("place", "area"),
    [
        ({"AWS_REGION": "us-east-1"}, "us"),
        ({"AWS_REGION": "us-gov-west-1"}, "us-gov"),
        ({"AWS_DEFAULT_REGION": "eu-west-1"}, "eu"),
        ({"AWS_REGION": "sa-east-1", "AWS_DEFAULT_REGION": "eu-west-1"}, "global"),
        ({"AWS_PROFILE": "work"}, "global"),
    ],
)
def test_bedrock_is_asked_for_an_inference_profile_of_its_region(place, area):
    assert provider_from(place, "bedrock").default_model == f"{area}.anthropic.claude-haiku-5-5"


def test_a_reply_that_failed_its_schema_is_paid_for_but_not_kept(project):
    with ModelApi() as api:
        api.respond = message('{"summary": "Looks right.", "definitions": []}', "schema_enforcement_failed")
        project.write({"a.py": module("a")}).cli("summaries", "on", environment=api.environment)
        project.run("index")
    assert project.json("summaries") == []
    (day,) = json.loads((project.state / "spend.json").read_text())["days"].values()
    assert [day["input_tokens"], day["output_tokens"]] == api.billed != [0, 0]
