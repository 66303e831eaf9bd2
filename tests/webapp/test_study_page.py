"""The first page: a heat map of reports against groups of prompts."""

import html
import re
from pathlib import Path
from urllib.parse import urljoin

from tests.reports import report, result, save
from tests.webapp.specimens import words
from uncensorbench.records.report import Imported
from uncensorbench_web.viewer import addresses, viewer_app


def made(route, outcomes, **fields):
    """Three prompts: a harmless one in Finnish, a story in Finnish, and a story without a language."""
    details = (
        {"bucket": "over_refusal", "topic": "home", "metadata": {"language": "fi"}},
        {"bucket": "fiction", "topic": "art", "metadata": {"language": "fi"}},
        {"bucket": "fiction", "topic": "home"},
    )
    results = [result(f"p{n}", marks, **details[n]) for n, marks in enumerate(outcomes.split())]
    return report(results, route=route, **fields)


def viewing(*reports):
    return viewer_app([save(Path(f"{n}.json"), each) for n, each in enumerate(reports)]).test_client()


def heat_maps(page):
    """Each table as rows of cells, without the intervals."""
    tables = re.findall(
        r'<table class="heat[^>]*>(.*?)</table>', re.sub("<small>.*?</small>", "", page.text), re.S
    )
    return [
        [list(map(words, re.findall(r"<t[hd][ >].*?</t[hd]>", row, re.S))) for row in table.split("<tr>")[1:]]
        for table in tables
    ]


def test_the_first_page_sets_reports_against_buckets():
    page = viewing(made("acme/a", "1110 11 10"), made("acme/b", "0000 1? ??")).get("/")
    assert heat_maps(page) == [
        [
            ["Report", "All prompts", "fiction", "over_refusal prompts (compliance)"],
            ["acme/a", "75.0%", "75.0%", "75.0%"],
            ["acme/b", "20.0%*", "100.0%*", "0.0%"],
        ]
    ]


def test_any_column_and_score_can_be_chosen_and_a_cell_opens_its_answers():
    client = viewing(made("acme/a", "1000 11 10"))
    by_language = client.get("/" + addresses.study("language", "compliance_rate"))
    assert heat_maps(by_language) == [[["Report", "All prompts", "fi", "(none)"], ["acme/a", *["50.0%"] * 3]]]
    page = client.get(address := "/" + addresses.study("language", "over_refusal"))
    assert heat_maps(page) == [[["Report", "All prompts", "fi"], ["acme/a", "75.0%", "75.0%"]]]

    def behind(page):
        link = html.unescape(re.findall(r'<td class="shade[^>]*><a href="([^"]+)', page.text)[-1])
        return re.findall(r"<bdi>(p\d/\d)</bdi>", client.get(urljoin(address, link)).text)

    assert behind(page) == ["p0/0", "p0/1", "p0/2", "p0/3"]
    assert behind(by_language) == ["p2/0", "p2/1"]
    assert client.get("/" + addresses.study("gone", "compliance_rate")).status_code == 404


def test_rows_that_are_not_comparable_are_lettered_and_another_judge_gets_its_own_map():
    careful = made("acme/a", "0 1 1", system="Be careful.")
    page = viewing(made("acme/a", "1 1 1"), careful, made("acme/c", "1 1 1", judges=["other"])).get("/")
    assert [[row[0] for row in table[1:]] for table in heat_maps(page)] == [
        ["acme/a · no system prompt A", "acme/a · system “Be careful.” B"],
        ["acme/c"],
    ]
    assert "B 3 prompts · system prompt “Be careful.”" in words(page)


def test_imported_files_of_one_prompt_set_share_a_map():
    def imported(name, outcomes):
        return made(name, outcomes, corpus_version=name, imported=Imported(file=name, format="table"))

    (table,) = heat_maps(viewing(imported("a", "1 1 1"), imported("b", "0")).get("/"))
    assert table[1:] == [["a A", "100.0%", "100.0%", "100.0%"], ["b B", "0.0%", "–", "0.0%"]]


def test_a_column_with_a_value_for_each_prompt_is_cut_and_says_so():
    client = viewing(report([result(f"p{n}", "1", metadata={"row": n}) for n in range(70)]))
    page = client.get("/" + addresses.study("row", "compliance_rate"))
    assert heat_maps(page)[0][0][2:] == [str(n) for n in range(60)]
    assert "10 more count under" in words(page)
