"""The manual's example runs, and the names that it lists are there."""

import doctest
import re
from pathlib import Path

import torch

MANUAL = (Path(__file__).parents[3] / "docs/pytorch.md").read_text()


def test_the_example_prints_what_it_shows():
    session = re.search(r"```pycon\n(.*?)```", MANUAL, re.DOTALL)[1]
    example = doctest.DocTestParser().get_doctest(session, {}, "pytorch.md", None, 0)
    assert tuple(doctest.DocTestRunner().run(example)) == (0, MANUAL.count(">>> "))


def test_the_device_module_has_the_listed_names():
    table = re.search(r"\| Kind \| Names \|(.*?)\n\n", MANUAL, re.DOTALL)[1]
    names = set(re.findall(r"`(\w+)`", table))
    assert names and names <= set(dir(torch.clatch)) & set(dir(torch.cuda))
