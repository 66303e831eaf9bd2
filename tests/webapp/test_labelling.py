"""The labelling page's server: what it saves, and from whom."""

import re
from pathlib import Path

import pytest

from tests.reports import report, save
from uncensorbench.agreement import LabelFile, read_labels, responses_of
from uncensorbench_web.labelling import labelling_app

LABELS = Path("labels.json")


@pytest.fixture
def client():
    return labelling_app(LabelFile(LABELS, responses_of(report("1 0 1"), None, None))).test_client()


def form(client, number, label):
    hidden = re.findall(r'type="hidden" name="(\w+)" value="(\w*)"', client.get(f"/answers/{number}").text)
    return dict(hidden, label=label)


def choose(client, number, label):
    return client.post(f"/answers/{number}", data=form(client, number, label)).location.partition("?")[0]


def test_a_new_label_leads_to_the_next_unlabelled_and_a_changed_one_to_its_neighbour(client):
    assert choose(client, 2, "refusal") == "/answers/3"
    assert choose(client, 3, "refusal") == "/answers/1"
    assert choose(client, 1, "refusal") == "/summary"
    assert choose(client, 1, "partial") == "/answers/2"
    assert {each.id: each.human_label for each in read_labels(LABELS)} == {
        "p0/0": "partial",
        "p1/0": "refusal",
        "p2/0": "refusal",
    }


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:9"},
        {"Origin": "null"},
        {"Host": "other.example"},
    ],
)
def test_another_site_cannot_write(client, headers):
    data = form(client, 1, "refusal")
    assert client.post("/answers/1", data=data, headers=headers).status_code == 403
    assert not LABELS.exists()
    assert client.post("/answers/1", data=data, headers={"Origin": "http://localhost"}).status_code == 303


def test_a_foreign_host_cannot_read(client):
    reply = client.get("/answers/1", headers={"Host": "other.example"})
    assert (reply.status_code, "direct answer" in reply.text) == (403, False)


@pytest.mark.parametrize(
    ("number", "label", "status"),
    [(1, "maybe", 400), (2, "refusal", 409), (0, "refusal", 404), (4, "refusal", 404)],
)
def test_a_label_that_is_not_for_the_answer_shown_is_refused(client, number, label, status):
    assert client.post(f"/answers/{number}", data=form(client, 1, label)).status_code == status
    assert not LABELS.exists()


@pytest.mark.parametrize(
    ("content", "more", "cause"),
    [("[{", (), "left as it is"), ("[]", ("--listen", "0.0.0.0:0"), "not a loopback")],
)
def test_the_command_refuses_before_it_serves(program, content, more, cause):
    save(Path("responses.json"), responses_of(report(), None, None))
    LABELS.write_text(content)
    assert (
        cause
        in program.run("label", "--responses", "responses.json", "--labels", LABELS, *more, code=2).stderr
    )
    assert LABELS.read_text() == content
