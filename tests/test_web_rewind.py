"""The rewind routes: choosing by id, taking a rewind back, and following one by its ticket."""

import json
import os
from urllib.parse import urlencode

import pytest
from support import LINES, notes

from gitless_rewind import Conversation, Restore, SessionInfo, Settings, Workspace
from gitless_rewind._web.api import Api


class Client:
    def __init__(self, project):
        self.project = project
        self.fork_with = None

    def answer(self, method, route, **fields):
        api = Api(lambda: Workspace(self.project.root, Settings.load(self.project.env)), self.fork_with)
        if method == "GET":
            return api.answer(method, route, urlencode(fields, doseq=True))[1]
        return api.answer(method, route, "", json.dumps(fields).encode())[1]

    def get(self, **fields):
        return self.answer("GET", "rewind", **fields)

    def post(self, **fields):
        return self.answer("POST", "rewind", **fields)

    def rewind(self, **fields):
        preview = self.get(**fields)
        done = self.post(**fields, plan=preview["plan"])
        assert (done["archived"], done["revived"]) == (preview["archived"], preview["revived"])
        return done

    def ids(self, **fields):
        return {change["path"]: change["id"] for change in self.get(ids=1, **fields)["changes"]}


@pytest.fixture
def client(project):
    return Client(project)


@pytest.fixture
def turns(project):
    made = []
    for name in ("one", "two", "three"):
        with project.turn("A", f"add {name}") as checkpoint:
            project.write(name)
        made.append(checkpoint.id)
    return made


def archived(project):
    return {branch.session for branch in project.ws.timeline(project=True).branches if branch.archived}


def test_taking_back_a_fork_revives_the_original_and_can_itself_be_taken_back(project, client, turns):
    assert client.get(checkpoint=turns[0])["later_turns"] == 2
    rewound = client.rewind(checkpoint=turns[1], fork=True)
    fork = rewound["session"]
    assert rewound["archived"] == "A"
    back = client.rewind(action="revert", checkpoint=rewound["rescue"])
    assert (back["revived"], back["archived"], archived(project)) == ("A", fork, {fork})
    assert project.paths() == {"one", "two", "three"}
    assert client.get(action="unfork", session=fork)["error"]["code"] == "already-taken-back"
    assert set(notes(project.ws.preview(Restore(action="undo")).changes)) == {"three"}

    again = client.rewind(action="revert", checkpoint=back["rescue"])
    assert (again["revived"], archived(project), project.paths()) == (fork, {"A"}, {"one"})
    assert set(notes(project.ws.preview(Restore(action="undo")).changes)) == {"one"}
    assert client.rewind(action="unfork", session=fork)["revived"] == "A"
    assert project.paths() == {"one", "two", "three"}
    assert (project.redo().revived, archived(project), project.paths()) == (fork, {"A"}, {"one"})


def test_taking_back_after_later_turns_keeps_their_work_and_their_session(project, client, turns):
    rewound = client.rewind(checkpoint=turns[1], fork=True)
    fork = rewound["session"]
    with project.turn(fork):
        project.write("later")
        project.write("three", "in its place\n")
    request = {"action": "unfork", "session": fork}
    assert [row["path"] for row in client.get(**request)["conflicts"]] == ["three"]
    back = client.rewind(**request, skip_conflicts=True)
    assert (back["revived"], back["complete"], archived(project)) == ("A", False, set())
    assert (project.paths(), project.read("three")) == ({"one", "two", "three", "later"}, "in its place\n")
    project.restore(turns[1], session="A")
    assert project.paths() == {"one", "three", "later"}


def test_a_fork_of_the_chat_alone_is_taken_back_without_a_file(project, client, turns):
    project.ws.describe_session("by-host", SessionInfo(parent="A", inherited_turns=1))
    fork = client.rewind(checkpoint=turns[1], session="A", fork=True, files=False)["session"]
    assert client.get(action="unfork", session="by-host")["error"]["code"] == "not-made-by-rewind"
    back = client.rewind(action="unfork", session=fork)
    assert (back["revived"], back["rescue"], archived(project)) == ("A", None, {fork})
    assert project.paths() == {"one", "two", "three"}
    assert client.get(action="unfork", session=fork)["error"]["code"] == "already-taken-back"


def test_some_files_of_a_fork_come_back_with_the_original_only_on_request(project, client, turns):
    rewound = client.rewind(checkpoint=turns[1], fork=True)
    request = {"action": "revert", "checkpoint": rewound["rescue"], "path": ["two"]}
    assert client.get(**request)["revived"] is None
    assert client.rewind(**request, revive=True)["revived"] == "A"
    assert project.paths() == {"one", "two"}


def test_after_a_plain_rewind_is_taken_back_undo_takes_only_the_last_turn(project, client, turns):
    back = client.rewind(action="revert", checkpoint=client.rewind(checkpoint=turns[1])["rescue"])
    assert back["revived"] is None
    assert set(notes(project.undo().changes)) == {"three"}


def test_ids_apply_what_was_seen_and_nothing_that_came_since(project, client):
    project.write("tool", "a file\n")
    project.write("text", LINES)
    with project.turn() as turn:
        project.remove("tool")
        for name in ("tool/a", "kept", "text"):
            project.write(name)
    request = {"checkpoint": turn.id, "scope": "workspace"}
    ids = client.ids(**request)
    chosen = request | {"ids": True, "hunk": [ids["tool"], ids["tool/a"], ids["text"]]}
    project.write("tool/unseen")
    before = project.state()
    assert client.post(**chosen)["error"]["code"] == "unchosen-path-needed"
    assert project.state() == before
    project.remove("tool/unseen")
    project.write("text", "saved since\n")
    assert client.post(**chosen)["error"]["code"] == "no-such-hunk"
    project.write("text")
    project.write("kept", "saved since\n")
    project.write("unseen")
    assert client.post(**chosen)["complete"]
    assert (project.paths(), project.read("text")) == ({"tool", "text", "kept", "unseen"}, LINES)


def test_git_goes_back_with_chosen_ids_only_if_its_own_is_among_them(project, client):
    project.git("init", "-q")
    project.git("commit", "-q", "--allow-empty", "-m", "first")
    with project.turn() as turn:
        project.write("f")
        project.git("branch", "made")
    request = {"checkpoint": turn.id, "also": ["git"]}
    client.post(**request, ids=True, hunk=[client.ids(**request)["f"]])
    assert (project.paths(), b"made" in project.git("branch")) == (set(), True)
    client.post(**request, ids=True, hunk=[client.ids(**request)[".git/"]])
    assert b"made" not in project.git("branch")


def test_a_ticket_gives_the_progress_and_the_result_and_applies_once(project, client, turns):
    ticket, reports = os.urandom(8).hex(), []

    def fork(_):
        reports.append(client.answer("GET", "rewind-progress", ticket=ticket, lost=1))
        return Conversation("fork")

    client.fork_with = fork
    request = {"checkpoint": turns[1], "fork": True, "ticket": ticket}
    request["plan"] = client.get(**request)["plan"]
    done = client.post(**request)
    assert client.post(**request) == done == client.answer("GET", "rewind-progress", ticket=ticket)["result"]
    assert [(report["state"], report["stage"]) for report in reports] == [("running", "Restoring")]


def test_a_request_that_the_page_has_given_up_never_applies(project, client, turns):
    ticket = os.urandom(8).hex()
    assert client.answer("GET", "rewind-progress", ticket=ticket, lost=1)["state"] == "failed"
    late = client.post(checkpoint=turns[0], plan=client.get(checkpoint=turns[0])["plan"], ticket=ticket)
    assert (late["error"]["code"], project.paths()) == ("never-arrived", {"one", "two", "three"})
