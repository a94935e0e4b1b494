"""The manual covers the public names, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

import refbayes
import refbayes.strategies
import refbayes.testing

ROOT = Path(__file__).parent.parent


def test_the_api_page_has_every_public_name():
    listed = set(re.findall(r"`(\w+)", (ROOT / "docs" / "api.md").read_text(encoding="utf-8")))
    modules = (refbayes, refbayes.testing, refbayes.strategies)
    assert {name for module in modules for name in module.__all__} <= listed


@pytest.mark.parametrize(
    "page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
