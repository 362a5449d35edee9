"""The folders of server/ depend on one another only as the manual says."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]


def documented_layers():
    text = (ROOT / "docs/architecture.md").read_text()
    rows = text.split("| In `server/` |")[1].split("\n\n")[0].splitlines()[2:]
    return {
        folder: layer
        for layer, row in enumerate(rows)
        for folder in re.findall(r"`(\w+)/`", row.split("|")[1])
    }


class LayersTest(unittest.TestCase):
    def test_the_manual_lists_every_folder(self):
        folders = [each.name for each in ROOT.glob("server/*")
                   if each.is_dir()]
        self.assertCountEqual(documented_layers(), folders)

    def test_a_folder_includes_only_those_above_it(self):
        layers = documented_layers()
        for path in (ROOT / "server").glob("*/*.[ch]*"):
            own = path.parent.name
            used = re.findall(r'#include "server/(\w+)/', path.read_text())
            for other in set(used) - {own}:
                self.assertLess(layers[other], layers[own],
                                f"{path} includes {other}/")


if __name__ == "__main__":
    unittest.main()
