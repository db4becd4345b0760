"""The question bank, read as Moodle's importer reads it."""

import html
import re
from xml.etree import ElementTree

import pytest

from symbayes.errors import InputError
from symbayes.exam import make_exam


def bank(exam, **options):
    quiz = ElementTree.fromstring(exam.files(moodle=True, **options)["moodle.xml"].encode())
    assert quiz.tag == "quiz" and {child.tag for child in quiz} == {"question"}
    categories = {}
    for question in quiz:
        if question.get("type") == "category":
            members = categories.setdefault(question.findtext("category/text"), [])
        else:
            members.append(question)
    return categories


def test_each_number_is_a_category_of_numerical_questions(claims):
    categories = bank(claims)
    ends = ["(a)", "(b)", "(c)", "(d), lower end", "(d), upper end"]
    assert list(categories) == [f"$course$/top/Examination/Question 1/Part {end}" for end in ends]
    laws, means, _, lows, _ = categories.values()
    assert [question.get("type") for question in laws + means] == ["essay"] * 5 + ["numerical"] * 5
    assert [question.findtext("defaultgrade") for question in lows] == ["4.5"] * 5
    for question, (version,) in zip(means, claims.papers):
        values, data = version.model.numbers.values, version.model.numbers.data[0].columns["x"]
        mean = float((values["alpha"] + sum(data)) / (values["beta"] + len(data)))
        (answer,) = question.findall("answer")
        assert answer.get("fraction") == "100"
        assert float(answer.findtext("text")) == pytest.approx(mean)
        assert abs(float(f"{mean:.4g}") - mean) < float(answer.findtext("tolerance")) < 0.002 * mean


def test_the_solution_is_the_feedback_and_stands_alone(claims):
    for question in (question for members in bank(claims).values() for question in members):
        assert question.findtext("name/text")
        assert question.find("questiontext").get("format") == question.find("generalfeedback").get("format") == "html"
        assert r"\boxed" not in question.findtext("questiontext/text")
        assert r"L(\theta;x)" in (feedback := question.findtext("generalfeedback/text"))
        assert "By part" not in feedback
        assert not re.search("<(?!/?p>)", feedback)


def test_an_authors_part_comes_with_the_parts_before_it(coin):
    exam = make_exam(coin(ask='[[ask]]\nfind = "posterior_risk"\nquestion = "How good is this estimate?"'))
    _, (question,) = bank(exam).values()
    assert re.search(
        r"\(a\) Find the Bayes rule.*\(b\) How good.*part \(b\) only", question.findtext("questiontext/text")
    )


def test_a_verdict_is_true_or_false(problem):
    text = 'likelihood = "Poisson(t)"\nparameter = "t"\nprior = "Gamma(a, b)"\n[[ask]]\nfind = "is_conjugate"'
    ((question,),) = bank(make_exam(problem(text))).values()
    assert question.get("type") == "truefalse"
    assert {a.findtext("text"): a.get("fraction") for a in question.findall("answer")} == {"true": "100", "false": "0"}


def test_the_tolerance_is_a_share_of_the_answer(coin):
    exam = make_exam(coin(ask='target = "-p"'))
    ((question,),) = bank(exam, tolerance=0.05).values()
    assert float(question.findtext("answer/tolerance")) == pytest.approx(0.05 * 5 / 17, rel=1e-3)
    with pytest.raises(InputError, match="tolerance"):
        exam.files(tolerance=5)


def test_an_authors_text_stays_text(coin):
    words = r"<script>alert(1)</script> & ]]> \( costs"
    exam = make_exam(coin(f"title = '<i>A</i>'\nquestion = '''{words} \uffff\n\nif $a<b$'''"), title="May/June")
    ((category, (question,)),) = bank(exam).items()
    asked = question.findtext("questiontext/text")
    assert "<script" not in asked and r"\(a&lt;b\)" in asked and r"\( costs" not in asked
    assert words in html.unescape(re.sub("</?(span|p)>", "", asked))
    assert "<" not in question.findtext("name/text")
    assert category.startswith("$course$/top/May//June/")
