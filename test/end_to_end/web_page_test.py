"""The daemon's page, in a browser. It leaves pictures in build/screenshots."""

import csv
import hashlib
import io
import shlex
import signal
import subprocess
import unittest
import urllib.request

from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from browser import open_browser, set_screen
from games import GamesTest
from programs import (BUILD, MISCOMPILED, SOURCE, needs_newer_lavapipe,
                      numbered_shader, wait_for)

HOSTILE = "<img src=x onerror=alert(1)>&amp;\"'#?%"
CHART = """(chart => chart && [
    ...chart.data.datasets.slice(1).map(each => each.data),
    chart.getDatasetMeta(0).yScale.height
])(Chart.getChart(document.querySelector('canvas')))"""


class WebPageTest(GamesTest):
    @classmethod
    def setUpClass(cls):
        cls.browser = cls.enterClassContext(open_browser())

    def setUp(self):
        super().setUp()
        self.browser.get("about:blank")
        self.browser.get_log("browser")
        set_screen(self.browser, 1280, "light")

    def evaluate(self, expression):
        return self.browser.execute_script(f"return {expression}")

    def shown(self, text):
        """Waits for the text, and returns all of the page's."""
        def page():
            whole = self.evaluate("document.body.innerText")
            return text in whole and " ".join(whole.split())
        return wait_for(text, page)

    def visit(self, place, text):
        self.browser.get(f"http://{self.http}/{place}")
        return self.shown(text)

    def search(self, query, text):
        box = self.browser.find_element(By.NAME, "q")
        box.clear()
        box.send_keys(query + "\n")
        self.shown(f"“{query}”")
        return self.shown(text)

    def follow(self, text, then, within="main"):
        """Clicks the first link that starts with the text, in the card
        that has that title."""
        wait_for(f"a link to {text}", lambda: self.browser.execute_script("""
            const [text, title] = arguments;
            const card = [...document.querySelectorAll('section')].find(
                each => each.firstChild.textContent === title) ?? document;
            const link = [...card.querySelectorAll('main a')].find(
                each => each.textContent.startsWith(text));
            link?.focus({focusVisible: false});
            link?.click();
            return link !== undefined""", text, within))
        return self.shown(then)

    def press_until(self, text):
        """Tabs to the link or control, and returns it."""
        for _ in range(200):
            self.browser.switch_to.active_element.send_keys(Keys.TAB)
            focused = self.browser.switch_to.active_element
            if text in (focused.text, focused.get_attribute("name")):
                return focused
        self.fail(f"the keyboard does not reach {text}")

    def listed(self):
        return self.evaluate("""[...document.querySelectorAll(
            'tbody td:first-child a')].map(link => link.textContent)""")

    def check_looks(self, name, text):
        """On a desk and a phone, in light and dark."""
        (BUILD / "screenshots").mkdir(exist_ok=True)
        backgrounds = set()
        for width, scheme in ((1280, "light"), (375, "dark")):
            set_screen(self.browser, width, scheme)
            self.browser.refresh()
            self.shown(text)
            self.assertEqual(
                self.evaluate("document.documentElement.scrollWidth"), width)
            backgrounds.add(self.evaluate(
                "getComputedStyle(document.body).backgroundColor"))
            set_screen(self.browser, width, scheme,
                       self.evaluate("document.body.scrollHeight"))
            self.browser.save_screenshot(
                str(BUILD / f"screenshots/{name}-{width}-{scheme}.png"))
        self.assertEqual(len(backgrounds), 2)
        self.assertEqual(self.browser.get_log("browser"), [])
        fetched = self.evaluate(
            "performance.getEntriesByType('resource').map(e => e.name)")
        self.assertEqual({url.split("/")[2] for url in fetched}, {self.http})

    def test_with_no_data_it_says_so(self):
        self.start_daemon("--device", "none")
        page = self.visit("", "No engine has asked")
        self.assertIn("Shaders are proved, but not smoke-tested", page)
        self.assertNotRegex(page, "NaN|undefined|Infinity")
        self.check_looks("empty", "No engine has asked")
        self.visit("#/shader/" + "0" * 64, "no shader with that key")

    def test_the_overview_shows_what_clients_saw(self):
        self.start_daemon()
        for number in range(3):
            self.write(f"levels/{number}.frag", numbered_shader(number))
        self.command("prewarm", "levels", "--project", "game")
        for _ in range(2):
            self.command("compile", "levels", "-o", "out", "--project", "game")
        self.compile("levels/0.frag", numbered_shader(9), "--project", "game")
        self.compile("levels/1.frag", numbered_shader(1), "-Os")
        page = self.visit("", "Farm jobs")
        for text in ("75% 6 hits, 2 misses, 0 errors", "game 85.7% 7 1 3",
                     "Same name, new bytes 1 · 50%", "differed in: level",
                     "done 3 of 3", "Proving 5", "Proofs 5 proved",
                     "Smoke tests", "of 10 GiB"):
            self.assertIn(text, page)
        for span, periods in (("day", 96), ("month", 120), ("hour", 60)):
            # In one step, since a refresh may replace the link.
            self.evaluate(f"document.querySelector('[href$={span}]').click()")
            self.shown(f"The last {span}")
            hits, misses, height = wait_for(
                "the chart", lambda: self.evaluate(CHART))
            self.assertGreater(height, 100)
            self.assertEqual((len(hits), sum(hits), sum(misses)),
                             (periods, 6, 2))
        self.check_looks("overview", "Farm jobs")

    def work_a_little(self):
        self.start_farm("vangogh")
        self.write("levels/cave.frag", numbered_shader(0))
        self.write("levels/broken.frag", "#version 450\n#error no good\n")
        self.command("prewarm", "levels", "--project", "game")
        self.compile("levels/cave.frag", numbered_shader(0),
                     "--project", "game")
        for number in 1, 2:
            self.compile("sky.frag", numbered_shader(number))
        self.compile("typo.frag", "#version 450\n#error a typo\n")
        self.compile("bands.frag", MISCOMPILED, "--project", "tools")

    def test_each_kind_of_figure_leads_to_a_named_shader(self):
        self.work_a_little()
        rate, stored = "Engines’ hit rate", "Shaders in the store"
        figures = [
            (rate, "1 hit", "levels/cave.frag", "hit"),
            (rate, "1 error", "typo.frag", "a typo"),
            ("Why engines missed", "Same name", "sky.frag", "source changed"),
            ("Projects", "tools", "bands.frag", "1 shader"),
            (stored, "1 fallback", "bands.frag", "1 shader"),
            (stored, "4 proved", "sky.frag", "4 shaders"),
            (stored, "4 no device", "sky.frag", "4 shaders"),
            ("Compilers", "4", "sky.frag", "4 shaders"),
            ("Farm jobs", "1. levels", "levels/broken.frag", "no good")]
        for width in 1280, 375:
            set_screen(self.browser, width, "light")
            for card, figure, name, text in figures:
                with self.subTest(width=width, figure=figure):
                    self.visit("#/", "Farm jobs")
                    page = self.follow(figure, "Export as CSV", card)
                    self.assertIn(text, page)
                    self.assertEqual(self.evaluate(
                        "document.documentElement.scrollWidth"), width)
                    self.follow(name, "The request that made it")
                    self.assertEqual(self.browser.title,
                                     f"{name} · shadercache")
        self.assertIn("levels game failed 2 of 2",
                      self.visit("#/jobs", "Compiled"))
        self.assertTrue(self.evaluate("document.querySelector('.failed')"))
        self.visit("#/requests", "Export as CSV")
        self.check_looks("requests", "Export as CSV")
        set_screen(self.browser, 1280, "light")
        self.assertIn("Apply", self.visit("#/shaders?pin=typo", "no pin"))

    @needs_newer_lavapipe
    def test_a_pipeline_leads_to_its_shader(self):
        self.start_farm("pitcairn")
        self.play(None, "--kinds", "compute,mesh", capture="game.foz")
        self.command("prewarm", "game.foz")
        self.visit("", "Native pipelines")
        self.visit("#/pipelines?result=failed", "the GPU lacks")
        self.browser.find_element(By.CSS_SELECTOR, "tbody a").click()
        self.shown("game.foz#")

    def test_the_keyboard_filters_pages_and_comes_back_to_its_place(self):
        self.start_daemon("--device", "none")
        for number in range(60):
            self.write(f"a/{number:02}.frag", numbered_shader(number))
        self.write("a/bad.frag", "#version 450\n#error bad\n")
        self.command("prewarm", "a")
        self.visit("", "Farm jobs")
        self.press_until("Shaders").send_keys(Keys.ENTER)
        self.shown("61 shaders")
        self.press_until("verdict").send_keys("v")
        self.press_until("Apply").send_keys(Keys.ENTER)
        self.shown("60 shaders")
        self.press_until("Shader").send_keys(Keys.ENTER)
        self.shown("Shader ↑")
        self.press_until("Next").send_keys(Keys.ENTER)
        self.shown("51–60 of 60")
        self.assertEqual(self.listed(), [f"a/{n}.frag" for n in range(50, 60)])
        link = self.press_until("a/59.frag")
        address, scroll = self.browser.current_url, self.evaluate("scrollY")
        link.send_keys(Keys.ENTER)
        self.shown("The request that made it")
        self.browser.back()
        self.shown("51–60 of 60")
        self.assertGreater(scroll, 0)
        self.assertEqual(
            self.evaluate("[scrollY, document.activeElement.textContent]"),
            [scroll, "a/59.frag"])

        self.browser.get("about:blank")
        self.browser.get(address)
        self.shown("51–60 of 60")
        link = self.browser.find_element(By.LINK_TEXT, "Export as CSV")
        with urllib.request.urlopen(link.get_attribute("href")) as answer:
            rows = csv.DictReader(io.TextIOWrapper(answer, "utf-8-sig"))
            names = [row["name"] for row in rows]
        self.assertEqual(names, [f"a/{n:02}.frag" for n in range(60)])
        words = shlex.split(self.evaluate(
            "document.querySelector('main code').textContent"))
        printed = subprocess.check_output(
            [BUILD / "bin" / words[0], *words[1:]], text=True)
        self.assertEqual([line.split()[-1] for line in printed.splitlines()],
                         names)

    def test_every_miscompile_is_reached_and_two_open_at_once(self):
        self.start_daemon()
        keys = [self.compile(f"{number}.frag", MISCOMPILED.replace(
            "7.0", f"{7 + number}.0"))["key"] for number in range(9)]
        self.visit("", "Optimiser faults caught")
        self.follow("All 9 faults", "9 shaders")
        self.assertEqual(len(self.listed()), 9)
        first = self.browser.current_window_handle
        self.browser.get(f"http://{self.http}/#/shader/{keys[0]}")
        self.browser.switch_to.new_window("tab")
        self.visit(f"#/shader/{keys[1]}", "The reproducer")
        self.browser.close()
        self.browser.switch_to.window(first)
        self.assertIn(f"shadercache --server {self.server} explain {keys[0]}",
                      self.shown("The reproducer"))

    def test_a_search_leads_to_a_miscompile_with_its_evidence(self):
        self.start_daemon()
        caught = self.compile("fx/Bands.frag", MISCOMPILED)
        self.compile("sky.frag", numbered_shader(1))
        self.visit("", "Optimiser faults caught")
        self.assertNotIn("sky", self.search("bands", "fx/Bands.frag"))
        self.compile("second name.frag", numbered_shader(1))
        self.search("second", "second name.frag")
        self.search(caught["key"][:8].upper(), "fx/Bands.frag")
        self.browser.find_element(By.LINK_TEXT, "fx/Bands.frag").click()
        page = self.shown("The reproducer")
        self.assertIn(f"Culprit {caught['culprit']}", page)
        self.assertIn("colour out 0", page)
        wait_for("the picture", lambda: self.evaluate(
            "document.querySelector('figure img').naturalWidth"))
        link = self.browser.find_element(By.PARTIAL_LINK_TEXT, "candidate.spv")
        with urllib.request.urlopen(link.get_attribute("href")) as answer:
            self.assertEqual(answer.read(4), b"\x03\x02\x23\x07")
        self.check_looks("miscompile", "The reproducer")

    def test_a_shader_is_found_by_what_sha256sum_prints(self):
        self.start_daemon("--device", "none")
        module = BUILD / "examples/tone_map.frag.spv"
        self.command("compile", module, "-o", "out.spv")
        self.visit("", "Costliest")
        self.search(hashlib.sha256(module.read_bytes()).hexdigest(),
                    "tone_map")
        self.browser.find_element(By.PARTIAL_LINK_TEXT, "tone_map").click()
        page = self.shown("Bindings")
        self.assertIn("Entry point main: fragment", page)
        self.assertIn("Proof proved Smoke test no device", page)

    def test_a_container_shows_its_registers(self):
        self.start_daemon("--device", "none")
        container = SOURCE / "client/examples/d3d12/textured.ps.dxbc"
        key = self.command("compile", container, "-o", "out")[0]["key"]
        page = self.visit(f"#/shader/{key}", "Resources")
        self.assertRegex(page, r"Direct3D ps_5_\d.* t\d+ \d")

    def test_names_stay_text(self):
        self.start_daemon("--device", "none")
        name = HOSTILE + "x" * 150 + ".frag"
        self.compile(name, numbered_shader(1), "--project", HOSTILE,
                     "-DA=<b>x</b>")
        self.compile("bad.frag", "#version 450\n#error \"<img src=x>\"\n")
        self.command("prewarm", name, "--name", HOSTILE)
        planted = "document.querySelectorAll('main img, main b').length"
        self.assertIn(f"{HOSTILE} 0%", self.visit("", f". {HOSTILE}"))
        self.assertEqual(self.evaluate(planted), 0)
        self.check_looks("names", HOSTILE)
        for query, text in ((HOSTILE, "A=<b>x</b>"), ("bad", "<img src=x>")):
            self.search(query, ".frag")
            self.browser.find_element(By.PARTIAL_LINK_TEXT, ".frag").click()
            self.assertIn(text, self.shown("The request that made it"))
            self.assertEqual(self.evaluate(planted), 0)

    def test_a_browser_gives_its_token_as_a_password(self):
        token = self.execute(BUILD / "bin/shadercached", "--access", "a.toml",
                             "token", "viewer", "--role", "read").strip()
        self.start_daemon("--device", "none", "--access", "a.toml")
        self.browser.get(f"http://me:{token}@{self.http}/")
        self.assertIn("The last hour", self.shown("Farm jobs"))

    def test_refreshes_do_not_pile_up_on_a_slow_daemon(self):
        self.start_daemon("--device", "none")
        self.visit("", "Farm jobs")
        self.browser.execute_script("""
            const real = fetch;
            window.asked = 0;
            const held = new Promise(resolve => window.release = resolve);
            window.fetch = url => (++asked, held.then(() => real(url)))""")
        refresh = """(document.dispatchEvent(new Event('visibilitychange')),
            asked)"""
        wait_for("a refresh", lambda: self.evaluate(refresh) > 0)
        self.assertEqual([self.evaluate(refresh) for _ in range(3)], [1, 1, 1])
        self.evaluate("release()")
        wait_for("another refresh", lambda: self.evaluate(refresh) > 1)

    def test_it_shows_trouble_with_the_store_and_with_connections(self):
        self.start_daemon("--device", "none")
        self.assertNotIn("journal", self.visit("", "Farm jobs"))
        self.browser.execute_script("""
            const real = fetch;
            window.fetch = async url => {
                if (!url.includes('overview')) return real(url);
                const overview = await (await real(url)).json();
                overview.stats.refused_connections = 7;
                overview.stats.store = {
                    cache_error: "no space", journal_error: "read-only",
                    damage_found: 2, last_damage: "a bad checksum",
                    journal_lost_at: 1720000000};
                return Response.json(overview);
            };
            document.dispatchEvent(new Event('visibilitychange'))""")
        page = self.shown("refused 7 connections")
        for text in ("cannot be stored: no space", "recorded: read-only",
                     "damaged 2 times. The latest: a bad checksum",
                     "The journal was lost on Jul 3, 2024"):
            self.assertIn(text, page)

    def test_it_says_when_its_figures_are_old(self):
        self.start_daemon("--device", "none")
        self.visit("", "Farm jobs")
        self.daemon.send_signal(signal.SIGSTOP)
        self.assertIn("Farm jobs", self.shown("These figures are old"))
        self.daemon.send_signal(signal.SIGCONT)
        wait_for("fresh figures", lambda: self.evaluate("trouble.hidden"))
        self.daemon.kill()
        self.assertIn("Farm jobs", self.shown("These figures are old"))


if __name__ == "__main__":
    unittest.main()
