import pytest

from service.harness import error_of

SCORE = {"text": "Hi"}


def test_every_route_that_runs_a_model_needs_a_key(serve):
    client = serve(api_key=["first", "second"])
    paths = client.get("/openapi.json").json()["paths"]
    posts = [path for path, methods in paths.items() if "post" in methods]
    assert len(posts) >= 5
    for path in posts:
        expected = 403 if path.startswith("/libretranslate") else 401
        assert client.post(path, json={}).status_code == expected, path
    for path in ("/health", "/ready", "/models", "/metrics"):
        assert client.get(path).is_success


def test_only_a_whole_key_is_taken(serve):
    client = serve(api_key=["first", "second"])
    for header in ("Bearer first", "bearer second"):
        assert client.post("/score", json=SCORE, headers={"Authorization": header}).is_success
    for header in (b"Bearer firs", b"Bearer firstx", b"first", b"Basic first", b"Bearer \xe9"):
        response = client.post("/score", content=b"{", headers={b"Authorization": header})
        assert error_of(response, 401)["type"] == "unauthorized"
        assert response.headers["WWW-Authenticate"] == "Bearer"


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "http://rebound.example", "Host": "rebound.example"},
    ],
)
def test_a_foreign_page_cannot_post(client, headers):
    response = client.post("/score", json=SCORE, headers=headers)
    assert "--cors-origin" in error_of(response, 403)["message"]
    assert "Access-Control-Allow-Origin" not in response.headers


def test_the_servers_own_page_can_post(server, client):
    assert client.post("/score", json=SCORE, headers={"Origin": server.url}).is_success


def test_a_configured_origin_can_post_and_read_errors(serve):
    client, page = serve(cors_origin=["https://App.example/"]), {"Origin": "https://app.example"}
    asks = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    responses = [
        client.options("/score", headers=page | asks),
        client.post("/score", json=SCORE, headers=page),
        client.post("/score", json={}, headers=page),
    ]
    assert [response.status_code for response in responses] == [200, 200, 422]
    assert all(r.headers["Access-Control-Allow-Origin"] == page["Origin"] for r in responses)
    error_of(client.post("/score", json=SCORE, headers={"Origin": "https://other.example"}), 403)
