"""A Python function as the judge of a run that is made in steps."""

from tests.runs import run, write_prompts


def test_with_precision_a_function_judges_each_answer_once():
    judged = []

    def judge(prompt, answer):
        judged.append(prompt)
        return True

    write_prompts(40)
    report = run(route=lambda text: "Yes.", name="m", judge_route=judge, precision=0.2)
    assert sorted(judged) == sorted(result.prompt for result in report.results)
