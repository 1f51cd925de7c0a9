"""The API, and each of its guards."""

import socket
import subprocess
from urllib.parse import urlsplit

import httpx
import pytest
from support import PATIENCE_SECONDS, REWIND, served, wait_for


@pytest.fixture
def address(project):
    with project.turn("other"):
        project.write("theirs")
    with project.turn("A", "go"):
        project.write("f", "text\n")
    with served(project) as printed:
        yield printed


@pytest.fixture
def client(address):
    with httpx.Client(
        base_url=address.partition("/?")[0], trust_env=False, timeout=PATIENCE_SECONDS
    ) as signed_in:
        signed_in.get(address)
        yield signed_in


def test_the_routes_give_the_command_lines_json_and_no_get_changes_anything(project, client):
    before = (project.state(), project.state(project.store))
    for route, command, key in [
        ("timeline?counts=1", "list", "records"),
        ("timeline?scope=project&session=other", "list --project --session other", "branches"),
        ("summary?from=1&to=latest&session=A", "diff 1 latest --session A", "files"),
        ("rewind?action=undo&session=A", "undo -n --session A", "plan"),
    ]:
        assert client.get(f"/api/{route}").json()[key] == project.json(*command.split())[key]
    prefix = project.ws.checkpoint("1", session="A").id[:7]
    assert client.get(f"/api/file-diff?from={prefix}&path=f").json()["lines"][1]["text"] == "text\n"
    assert (project.state(), project.state(project.store)) == before


def test_a_rewind_needs_its_digest_and_refuses_a_stale_plan_or_a_conflict(project, client):
    request = {"action": "undo", "session": "A"}
    digest = client.get("/api/rewind", params=request).json()["plan"]
    assert client.post("/api/rewind", json=request).status_code == 400
    project.write("f", "by hand\n")
    assert client.post("/api/rewind", json=request | {"plan": digest}).status_code == 409
    answer = client.post(
        "/api/rewind", json=request | {"plan": client.get("/api/rewind", params=request).json()["plan"]}
    )
    assert (answer.status_code, answer.json()["conflicts"][0]["path"]) == (409, "f")
    project.write("f", "text\n")
    assert client.post("/api/rewind", json=request | {"plan": digest}).json()["rescue"]
    assert project.paths() == {"theirs"}


def test_only_the_token_gives_the_cookie_and_only_the_cookie_opens_the_api(address):
    base, token = address.split("/?token=")
    with httpx.Client(base_url=base, trust_env=False, timeout=PATIENCE_SECONDS) as client:
        for path in ("/", "/?token=wrong", "/view.js", "/api/timeline", f"/api/timeline?token={token}"):
            assert client.get(path).status_code == 401
        assert client.post("/api/rewind").status_code == 401
        answer = client.get(address)
        assert (answer.status_code, answer.headers["location"]) == (303, "/")
        assert all(flag in answer.headers["set-cookie"] for flag in ("HttpOnly", "SameSite=strict"))
        assert "default-src 'none'" in client.get("/").headers["content-security-policy"]


def test_the_token_on_the_browsers_command_line_works_once(project):
    seen = project.tmp / "arguments"
    browser = project.write(project.tmp / "browser", f'#!/bin/sh\necho "$1" > {seen}\n', 0o755)
    environ = project.env | {"BROWSER": str(browser)}
    with subprocess.Popen([REWIND, "ui"], env=environ, cwd=project.root, stdout=subprocess.DEVNULL) as server:
        try:
            given = wait_for(lambda: seen.exists() and seen.read_text().strip())
            assert [
                httpx.get(given, trust_env=False, timeout=PATIENCE_SECONDS).status_code for _ in range(2)
            ] == [303, 401]
        finally:
            server.terminate()


def test_a_foreign_host_or_origin_is_forbidden_even_with_the_cookie(client):
    cookie = {"cookie": "; ".join(f"{name}={value}" for name, value in client.cookies.items())}
    for header in (
        {"host": "evil.example"},
        {"origin": "http://evil.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
    ):
        for method in ("GET", "POST"):
            assert client.request(method, "/api/rewind", headers=cookie | header).status_code == 403


def test_it_listens_on_one_loopback_address_only(address):
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.2", urlsplit(address).port)) != 0


def test_bad_ids_paths_and_bodies_get_their_cause(client):
    for path, status, cause in [
        ("/api/summary", 400, "from"),
        ("/api/summary?from=zzzzzzzzzz", 404, "no checkpoint"),
        ("/api/summary?from=%00%ff", 400, "no checkpoint"),
        ("/api/timeline?scope=all", 400, "scope"),
        ("/api/timeline?limit=-1", 400, "limit"),
        ("/api/timeline?session=nobody", 404, "no session"),
        ("/api/file-diff?from=latest&path=../../secret", 400, "not inside"),
        ("/api/file-diff?from=latest&path=a%00b", 400, "NUL"),
        ("/api/file-diff?from=latest&path=f", 404, "No file f"),
        ("/api/rewind?action=undo", 400, "Several sessions"),
        ("/api/rewind?action=erase", 400, "action"),
        ("/api/nothing", 404, "route"),
    ]:
        answer = client.get(path)
        assert (answer.status_code, cause in answer.json()["error"]["message"]) == (status, True), path
    for body in (
        b"{",
        b"[]",
        b"\xff",
        b"[" * 100_000,
        b'{"plan": 1}',
        b'{"plan": "x", "force": []}',
        b'{"plan": "x", "path": [1]}',
    ):
        assert client.post("/api/rewind", content=body).status_code == 400
    assert client.post("/api/timeline").status_code == 405
    assert client.get("/..%2f..%2f_entry.py").status_code == 404


def test_an_oversized_body_is_refused_before_it_is_sent(client, address):
    place, cookie = urlsplit(address), "; ".join(f"{name}={value}" for name, value in client.cookies.items())
    head = f"POST /api/rewind HTTP/1.1\r\nHost: {place.netloc}\r\nCookie: {cookie}\r\n"
    for rest in (
        b"Content-Length: 9999999999\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\n100001\r\n" + b" " * 0x100001,
    ):
        with socket.create_connection((place.hostname, place.port), PATIENCE_SECONDS) as connection:
            connection.sendall(head.encode() + rest)
            assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_an_image_is_served_so_that_it_cannot_run_as_a_page(project, client):
    drawing = '<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
    with project.turn("A") as turn:
        project.write("a.svg", drawing)
    route = f"/api/image?of={turn.id}&path=a.svg"
    answer = client.get(route)
    assert (answer.text, answer.headers["content-type"]) == (drawing, "image/svg+xml")
    assert answer.headers["content-security-policy"].startswith("sandbox; default-src 'none'")
    assert answer.headers["content-disposition"] == "attachment"
    assert answer.headers["x-content-type-options"] == "nosniff"
    assert client.get(route, headers={"sec-fetch-site": "cross-site"}).status_code == 403
    client.cookies.clear()
    assert client.get(route).status_code == 401


def test_a_second_server_for_a_workspace_takes_another_port(project, address):
    with served(project) as second:
        assert urlsplit(second).port not in (None, urlsplit(address).port)


def test_a_port_that_is_taken_is_explained(project, address):
    assert "Choose another" in project.error("ui", "--no-open", "--port", urlsplit(address).port)
