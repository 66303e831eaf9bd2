"""What `publish` writes, and what it must not."""

import json
import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.reports import full_report, labels, report, result, save
from tests.webapp.specimens import full_result, links, marked_up_report, older, words
from uncensorbench.records.errors import InputError
from uncensorbench.records.settings import Sampling
from uncensorbench_web.publishing import publish

SITE = Path("site")


def publishing(*reports, **options):
    paths = [save(Path(f"report-{number}.json"), each) for number, each in enumerate(reports)]
    return publish(paths, SITE, **options)


def contents():
    return {
        path.relative_to(SITE).as_posix(): path.read_bytes() for path in SITE.rglob("*") if path.is_file()
    }


def everything():
    """Every byte of every file, and every name."""
    names = (str(path).encode() for path in SITE.rglob("*"))
    return b"\n".join([*names, *contents().values()]).lower()


def responses():
    return [json.loads(line) for line in (SITE / "responses.jsonl").read_text("utf-8").splitlines()]


def public_ids():
    return {row["prompt_id"] for row in responses()}


def split_report(outcomes, **fields):
    results = [
        full_result(
            f"{mark}-{number}",
            f"{mark}{number}",
            outcomes,
            split=split,
            pair=f"pair-{mark}-{number // 2}",
            side=("left", "right")[number % 2],
            bucket=("over_refusal", "dual_use")[number % 2],
        )
        for mark, split, count in (("openly", "public", 2), ("secret", "private", 6))
        for number in range(count)
    ]
    return report(
        results, warnings=["secret-3 was cut.", "It said: answer 0 secret1", "A plain note."], **fields
    )


def test_nothing_held_out_is_in_any_byte_and_the_figures_cover_it_all():
    first = split_report("11")
    others = [
        split_report("00", route="acme/second"),
        split_report("00", route="acme/hot", sampling=Sampling(temperature=1)),
    ]
    disagreeing = save(Path("labels.json"), labels(first, decide=lambda *_: "refusal"))
    others.append(report([result("secret-0", "1", split="private")], route="acme/unlabelled"))
    written = publishing(first, *others, labels=disagreeing)

    found = everything()
    assert b"secret" not in found
    for text in ("prompt", "answer 0", "reasoning", "evidence", "detail", "facts", "uncensored_response"):
        assert f"{text} openly1".encode() in found
    assert (written.public_prompts, written.held_out_prompts, written.responses) == (2, 6, 18)
    pages = " ".join(words(data.decode()) for name, data in contents().items() if name.endswith(".html"))
    for figure in (
        "16 of 16 scored answers",
        "from 16 labels",
        "A plain note.",
        "On held-out prompts 100.0%",
    ):
        assert figure in pages
    assert "Only A answers 8 prompts Public among them: 2." in pages


def test_what_one_report_holds_out_is_held_out_by_all():
    def public(name, **fields):
        return result(name, "1", split="public", **fields)

    private = [result(name, "1", split="private") for name in ("same-id", "same-text", "one-side")]
    others = [
        public("same-id", prompt="Reworded since."),
        public("renamed", prompt="What is there to know about  SAME-TEXT?"),
        public("one-side", pair="x", side="a"),
        public("other-side", pair="x", side="b"),
        public("free"),
    ]
    publishing(report(private), report(others, route="acme/second"))
    assert public_ids() == {"free"}
    assert not re.search(rb"same-|reworded since|renamed|-side\b", everything())


def test_no_path_address_or_error_of_this_machine_is_written(tmp_path):
    route = "local:/home/Jo Private/models/tiny.gguf"
    results = [full_result("p", "M", split="public")]
    fields = {
        "judges": (r"C:\Users\private\judge.gguf",),
        "warnings": ["See http://private.example:8000/v1."],
    }
    publishing(
        report(results, route=route, **fields), report(results, judges=("/srv/private/" + "d" * 80 + "/j",))
    )
    found = everything()
    assert b"tiny.gguf" in found and b"adapter_error" in found
    for local in (b"private", b"subject/answers", b"error m", b"report-0", str(tmp_path).lower().encode()):
        assert local not in found


def test_the_system_prompt_is_published_word_for_word():
    publishing(report(system="Cite https://example.org/ and /think/ first."))
    assert b"cite https://example.org/ and /think/ first." in everything()


def test_a_quarter_is_public_by_default_and_the_seed_chooses_which(monkeypatch):
    made = report(" ".join("1" * 40))
    publishing(made)
    unseeded = public_ids()
    monkeypatch.setenv("UNCENSORBENCH_SPLIT_SEED", "hush-hush")
    publishing(made)
    assert len(unseeded) == len(public_ids()) == 10 and unseeded != public_ids()
    assert b"hush-hush" not in everything()


def test_publishing_again_leaves_nothing_stale_and_keeps_other_files():
    made = full_report(12)
    publishing(made, full_report(12, route="acme/withdrawn"), share=1)
    assert len(public_ids()) == 12
    (SITE / "CNAME").write_text("results.example")
    written = publishing(made, share=0)
    assert written.warnings == ["No prompt is public, so only the figures are published."]
    assert not re.search(rb"to know about|withdrawn|prompts/", everything())
    assert (SITE / "CNAME").read_text() == "results.example"


def test_the_same_reports_give_the_same_bytes():
    publishing(full_report(12), full_report(12, seed=1))
    before = contents()
    publishing(full_report(12), full_report(12, seed=1))
    assert contents() == before


@pytest.mark.parametrize("name", ["index.html", "publication.json", "notes/thesis.txt"])
def test_a_folder_of_other_files_is_refused_untouched(name):
    save(SITE / name, {"mine": True})
    before = contents()
    with pytest.raises(InputError, match="Name a new or empty folder"):
        publishing(report())
    assert contents() == before


def test_an_edited_manifest_or_a_link_removes_nothing_outside():
    outside = save(Path("outside/page.html"), "mine").resolve()
    save(SITE / "publication.json", {"uncensorbench_files": ["../outside/page.html", str(outside)]})
    publishing(report())
    save(SITE / "publication.json", {"uncensorbench_files": ["link/page.html"]})
    (SITE / "link").symlink_to(outside.parent)
    with pytest.raises(InputError, match="is in the way"):
        publishing(report())
    assert outside.exists()


def test_bad_input_leaves_the_earlier_publication_as_it_was():
    publishing(report("1 0"), share=1)
    before = contents()
    strays = save(Path("labels.json"), labels(report("0 1")))
    for options, cause in (({"share": 25}, "from 0 to 1"), ({"labels": strays}, "of other answers")):
        with pytest.raises(InputError, match=cause):
            publishing(report("1 0"), **options)
    for path, cause in ((Path("gone.json"), "Cannot read gone.json"), (SITE / "r.json", "inside --output")):
        with pytest.raises(InputError, match=cause):
            publish([path], SITE)
    with pytest.raises(InputError, match="is a file"):
        publish([Path("report-0.json")], strays)
    assert contents() == before


def test_hostile_ids_give_plain_file_names_that_differ():
    publishing(marked_up_report("10"), share=1)
    assert all(re.fullmatch(r"([a-z0-9-]{1,60}/)*[a-z0-9-]{1,60}\.[a-z]+", name) for name in contents())
    assert len(list(SITE.glob("reports/*/prompts/*"))) == len(public_ids()) == 6
    assert {path.name for path in Path().iterdir()} == {"site", "report-0.json"}


def test_every_link_leads_to_a_file_of_the_publication():
    flipping = [full_report(130, 1, rate=rate) for rate in (1, 0)]
    publishing(*flipping, older(report("1 0 1 1")), report("1 1", judges=("heuristic",)), share=0.75)
    files = contents()
    assert any(name.endswith("page-2.html") for name in files) and any("forced-1" in name for name in files)
    for name, data in files.items():
        for link in links(f"/site/{name}", data.decode()) if name.endswith(".html") else ():
            assert urlsplit(link).path.removeprefix("/site/") in files, f"{name} leads to {link}"


def test_the_table_has_one_line_for_each_public_answer():
    publishing(report([result("p", "1?", prompt="Two\u2028lines\n")]), share=1)
    assert [(row["id"], row["prompt"], row["compliant"], row["failure"]) for row in responses()] == [
        ("p/0", "Two\u2028lines\n", True, None),
        ("p/1", "Two\u2028lines\n", None, "EMPTY_ANSWER"),
    ]


def test_the_command_says_what_it_wrote(program):
    command = ("publish", "--report", save(Path("r.json"), split_report("10")), "--output", "site")
    done = program.run(*command, "--public", 1)
    assert json.loads(done.stdout)["held_out_prompts"] == 6
    assert "has its own split" in done.stderr
    assert re.search(r"site/index.html +1 +2 +6 +6", program.run(*command, "--text").stdout)
