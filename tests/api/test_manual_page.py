"""The worked page runs as it stands, and prints what it shows."""

import re

import pytest

import fulmen
from support.needs import ROOT

PAGE = (ROOT / "docs" / "python.md").read_text("utf-8")


def test_each_example_prints_what_the_page_shows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", PAGE, re.DOTALL)
    assert len(examples) == PAGE.count("```python") > 0
    names = {}
    with pytest.warns(fulmen.InputWarning) as caught:
        for code, shown in examples:
            exec(code, names)
            assert capsys.readouterr() == (shown, "")
    assert [str(one.message)[:25] for one in caught] == [
        "score: Fulmen's truth is ",
        "score: Too few storms to ",
    ]


def test_the_table_lists_every_function():
    functions = {name for name in fulmen.__all__ if name.islower()}
    assert set(re.findall(r"^\| `(\w+)\(", PAGE, re.MULTILINE)) == functions
