"""The manual's examples run, and it names all that the package has."""

import doctest
import re
from pathlib import Path

import clatch

MANUAL = (Path(__file__).parents[3] / "docs/python.md").read_text()


def test_the_examples_print_what_they_show(as_default, torch):
    sessions = "\n".join(re.findall(r"```pycon\n(.*?)```", MANUAL, re.DOTALL))
    examples = doctest.DocTestParser().get_doctest(sessions, {}, "python.md", None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert (failed, attempted) == (0, MANUAL.count(">>> "))


def test_every_public_name_is_mentioned():
    mentioned = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", MANUAL))))
    public = {name for name in dir(clatch) if not name.startswith("_")}
    assert public - mentioned - set(clatch._native.ops) == set()


def test_the_package_has_its_types():
    folder = Path(clatch.__file__).parent
    assert (folder / "py.typed").exists() and (folder / "_native.pyi").exists()
