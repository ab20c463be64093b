"""The typed keyword arguments, and their list in the reference, are the settings."""

import inspect
import re
from pathlib import Path

from vse.answers.base.format import formats_by_option
from vse.config.keywords import DataKeywords, Keywords, RunKeywords
from vse.config.settings import INTERNAL_SETTINGS, Settings
from vse.runs.launch import prepare_run


def test_every_setting_is_a_keyword():
    settings = Settings.model_fields.keys() - set(INTERNAL_SETTINGS)
    assert Keywords.__annotations__.keys() == {*settings, *formats_by_option(), "witness", "policy", "preset"}


def test_every_option_of_a_run_is_a_keyword():
    own = inspect.signature(prepare_run).parameters.keys() - {"data", "out", "options"}
    assert RunKeywords.__annotations__.keys() == {*own, *Keywords.__annotations__, *DataKeywords.__annotations__}


def test_the_reference_lists_them():
    page = (Path(__file__).parents[1] / "docs" / "reference" / "python.md").read_text(encoding="utf-8")
    assert RunKeywords.__annotations__.keys() - set(re.findall(r"`(\w+)`", page)) == set()
