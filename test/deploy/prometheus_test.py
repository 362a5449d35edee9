"""The dashboard and the alerts, with a real Prometheus and a real daemon."""

import json
import os
import re
import socket
import subprocess
import unittest
import urllib.parse
import urllib.request

from games import GamesTest
from programs import BUILD, MISCOMPILED, SOURCE, numbered_shader, wait_for

TOOLS = SOURCE / ".tools/prometheus/usr/bin"
MONITORING = SOURCE / "deploy/monitoring"
VARIABLES = {"$instance": ".*", "$project": ".*", "$__rate_interval": "10m",
             "$__range": "10m"}
os.environ["no_proxy"] = "127.0.0.1"


def fill_in(text):
    for name, value in VARIABLES.items():
        text = text.replace(name, value)
    return text


class PrometheusTest(GamesTest):
    def work(self, number):
        project = ("--project", 'game "\\\n')
        for flags in ((), (), ("-Os",), ("--farm",)):
            self.compile("a.frag", numbered_shader(number), *project, *flags)
        self.compile("bad.frag", "#version 450\nnonsense", *project)
        self.compile("caught.frag", MISCOMPILED + f"//{number}")

    def api(self, path, **parameters):
        url = (f"http://{self.prometheus}/api/v1/{path}?"
               + urllib.parse.urlencode(parameters))
        with urllib.request.urlopen(url) as answer:
            return json.load(answer)["data"]

    def values(self, query):
        found = self.api("query", query=query)["result"]
        return [float(each["value"][1]) for each in found]

    def closed_port(self):
        """Ours, with nothing listening, until the test ends."""
        held = self.enterContext(socket.socket())
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{held.getsockname()[1]}"

    def start_both(self):
        token = self.execute(BUILD / "bin/shadercached", "--access", "a.toml",
                             "token", "all", "--role", "compile").strip()
        os.environ["SHADERCACHE_TOKEN"] = token
        self.addCleanup(os.environ.pop, "SHADERCACHE_TOKEN")
        self.start_daemon("--access", "a.toml", "--s3", "s3://absent", env={
            **os.environ, "AWS_ACCESS_KEY_ID": "a",
            "AWS_SECRET_ACCESS_KEY": "b",
            "AWS_ENDPOINT_URL_S3": f"http://{self.closed_port()}"})
        self.work(1)
        self.play(None, "--kinds", "compute")
        self.execute(BUILD / "bin/shadercache", "--server", self.server,
                     "glslc", "-E", "a.frag")
        self.write("prometheus.yml", json.dumps({
            "global": {"scrape_interval": "3s", "evaluation_interval": "1s"},
            "rule_files": [str(MONITORING / "alerts.yml")],
            "scrape_configs": [{
                "job_name": "shadercache",
                "authorization": {"credentials": token},
                "static_configs": [{"targets": [self.http]}]}]}))
        self.prometheus = self.closed_port()
        server = self.start(
            TOOLS / "prometheus", "--config.file=prometheus.yml",
            "--storage.tsdb.path=series",
            f"--web.listen-address={self.prometheus}", stderr=subprocess.PIPE)
        self.assertTrue(any("ready to receive" in x for x in server.stderr))

    def test_every_query_has_an_answer(self):
        self.start_both()
        wait_for("a scrape", lambda: self.values("shadercache_entries"))
        self.work(2)
        for _ in range(4):
            self.compile("a.frag", numbered_shader(3), "--project", "new")
        stats = self.command("stats")[0]
        asked = stats["hits"] + stats["misses"] + stats["errors"]
        wait_for("the next", lambda: [asked] == self.values(
            "sum(shadercache_requests_total)"))

        text = (MONITORING / "grafana_dashboard.json").read_text()
        of_new = json.loads(fill_in(text.replace("$project", "new")))
        hit_rate = of_new["panels"][0]["targets"][0]["expr"]
        self.assertEqual(self.values(hit_rate), [0.75])
        dashboard = json.loads(fill_in(text))
        for panel in dashboard["panels"]:
            for target in panel["targets"]:
                numbers = [x for x in self.values(target["expr"]) if x == x]
                self.assertTrue(numbers, target["expr"])
        for variable in dashboard["templating"]["list"][1:]:
            metric, label = re.findall(r"\w+", variable["query"])[1:]
            self.assertTrue(
                self.api(f"label/{label}/values", **{"match[]": metric}))

        def rules():
            found = self.api("rules")["groups"][0]["rules"]
            return all(x["health"] != "unknown" for x in found) and found
        for rule in wait_for("the rules", rules):
            self.assertEqual(rule["health"], "ok", rule)
            # A misspelled name or label would be quiet for ever.
            for selector in re.findall(r"(?:shadercache_\w+|up)(?:\{.*?\})?",
                                       rule["query"]):
                self.assertTrue(self.values(selector), selector)
        wait_for("the alert on S3", lambda: self.values(
            'ALERTS{alertname="ShadercacheLinkDown", link="s3"}'))

    def test_promtool_finds_no_fault_in_the_metrics(self):
        self.start_daemon()
        for round in range(2):
            with urllib.request.urlopen(f"http://{self.http}/metrics") as page:
                text = page.read().decode()
            self.assertIn("shadercache_requests_total{", text)
            self.execute(TOOLS / "promtool", "check", "metrics", input=text)
            self.work(round)

    def test_each_alert_fires_on_its_trouble_and_none_without(self):
        self.execute(TOOLS / "promtool", "check", "config",
                     MONITORING / "prometheus.yml")
        cases = SOURCE / "test/deploy/alerts_test.yml"
        self.execute(TOOLS / "promtool", "test", "rules", cases)
        alerts = (MONITORING / "alerts.yml").read_text()
        for name in re.findall(r"alert: (\w+)", alerts):
            self.assertIn(name, cases.read_text())


if __name__ == "__main__":
    unittest.main()
