"""The OpenAPI schema tells the truth."""

import subprocess

from service.harness import TWINSERVE


def test_every_request_has_an_example_that_works(client):
    schema = client.get("/openapi.json").json()
    for path, methods in schema["paths"].items():
        bodies = methods["post"]["requestBody"]["content"] if "post" in methods else {}
        if "application/json" in bodies:
            name = bodies["application/json"]["schema"]["$ref"]
            [example] = schema["components"]["schemas"][name.rpartition("/")[2]]["examples"]
            reply = client.post(path, json=example)
            if path == "/v1/chat/completions":  # valid, but GPT-2 does not chat
                assert "has no chat template" in reply.json()["error"]["message"]
            else:
                assert reply.status_code == 200, path


def test_schemathesis_finds_no_500_and_no_reply_outside_the_schema(serve, tmp_path):
    url = serve(max_request_tokens=40).base_url
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    command = [
        TWINSERVE.with_name("schemathesis"),
        "run",
        f"{url}/openapi.json",
        "--checks",
        checks,
    ]
    command += ["--phases", "fuzzing", "--max-examples", "15", "--seed", "1", "--no-color"]
    # Its own generator throws away most values for a path with slashes, as a model's name is.
    command += ["--suppress-health-check", "filter_too_much"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout
