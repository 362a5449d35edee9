"""Every link in the manual and the notes leads to a file and a heading."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = ["client", "compiler", "docs", "server", "storage", "test"]


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors_of(page):
    """As GitHub makes them from headings."""
    return {
        re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        for heading in re.findall(r"^#+ (.*)", prose_of(page), re.M)
    }


class ManualTest(unittest.TestCase):
    def test_every_link_leads_somewhere(self):
        pages = list(ROOT.glob("*.md"))
        for folder in SOURCES:
            pages += (ROOT / folder).rglob("*.md")
        self.assertIn(ROOT / "docs/reference.md", pages)
        broken = []
        for page in pages:
            for link in re.findall(r"\]\(([^): ]+)\)", prose_of(page)):
                name, _, anchor = link.partition("#")
                target = page.parent / name if name else page
                if not target.exists() or (
                        anchor and anchor not in anchors_of(target)):
                    broken.append(f"{page.relative_to(ROOT)}: {link}")
        self.assertEqual(broken, [])


if __name__ == "__main__":
    unittest.main()
