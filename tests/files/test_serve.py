"""The exporter on the running kernel, with clients of every kind on loopback."""

import http.client
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
import unittest
from contextlib import suppress
from pathlib import Path

from common import Case

DEPLOY = Path(__file__).resolve().parents[2] / "deploy"
PATIENCE_S = 120
LABEL = r'([a-z_]+)="((?:[^"\\\n]|\\["\\])*)"'
GET = b"GET /metrics HTTP/1.1\r\nHost: ktoll\r\n\r\n"
# The exporter's limits.
CLIENTS = 128
SHEETS = 4
FRESH_S = 0.11


def parse(text):
    """Fails on a line that is not well formed, and on a series that comes twice."""
    series = {}
    for line in text.split("\n")[:-1]:
        if not line.startswith("# "):
            found = re.fullmatch(rf"([a-z_]+)(?:{{((?:{LABEL},?)+)}})? ([0-9.]+)", line)
            key = found[1], tuple(re.findall(LABEL, found[2] or ""))
            assert key not in series, key
            series[key] = float(found[5])
    return series


def total(series, family, **labels):
    return sum(value for (name, own), value in series.items()
               if name == family and labels.items() <= dict(own).items())


def read_all(client):
    data = b""
    with suppress(ConnectionResetError):
        while more := client.recv(1 << 16):
            data += more
    return data


class Usage(Case):
    def test_a_wrong_address_says_what_is_wrong(self):
        for address, text in (("::1:80", "in brackets"), ("[::1", "not [ADDRESS]:PORT"),
                              ("[::1]80", "not [ADDRESS]:PORT"), (":65536", "up to 65535"),
                              (":-1", "'-1' is no port"), ("localhost:", "'' is no port"),
                              (":http", "'http' is no port"), ("web:80", "'web' is no IP address"),
                              ("0:80", "'0' is no IP address")):
            self.refuses(text, "serve", "--listen", address, status=2)

    def test_a_busy_port_is_named(self):
        with socket.create_server(("127.0.0.1", 0)) as holder:
            port = holder.getsockname()[1]
            self.refuses(f"cannot listen on 127.0.0.1:{port}: Address already in use; stop",
                         "serve", "--listen", f":{port}")


@unittest.skipIf(os.geteuid(), "it takes root")
class Serving(Case):
    def start(self, *words, before=()):
        self.exporter = self.hold(subprocess.Popen(
            [*before, "ktoll", "serve", "--listen", ":0", *words], stderr=subprocess.PIPE,
            text=True))
        self.addCleanup(self.exporter.kill)
        said = self.exporter.stderr.readline()
        self.assertRegex(said, r"http://127.0.0.1:\d+/metrics to this host only")
        self.port = int(re.search(r":(\d+)/", said)[1])

    def stop(self, number=signal.SIGTERM):
        self.exporter.send_signal(number)
        self.assertEqual(self.exporter.wait(PATIENCE_S), 0)

    def hold(self, manager):
        self.addCleanup(manager.__exit__, None, None, None)
        return manager.__enter__()

    def ask(self, path, method="GET"):
        client = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        client.request(method, path)
        with client.getresponse() as reply:
            return reply.status, reply.read().decode()

    def scrape(self):
        time.sleep(FRESH_S)
        status, text = self.ask("/metrics")
        self.assertEqual(status, 200)
        return parse(text)

    def connect(self, data=b""):
        client = self.hold(socket.socket())
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.settimeout(PATIENCE_S)
        client.connect(("127.0.0.1", self.port))
        with suppress(ConnectionError):
            client.sendall(data)
        return client

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)

    def connections(self):
        count = -1
        for fd in Path(f"/proc/{self.exporter.pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                count += os.readlink(fd).startswith("socket:")
        return count

    def own_cgroup(self):
        """In the hierarchy that ktoll bills by."""
        mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
        roots = [m[1] for m in mounts if m[2] == "cgroup" and "cpu" in m[3].split(",")]
        own = Path((roots or [m[1] for m in mounts if m[2] == "cgroup2"])[0]) / self.folder.name
        own.mkdir()
        self.addCleanup(lambda: [os.rmdir(at) for at, _, _ in os.walk(own, topdown=False)])
        return own

    def run_in(self, cgroup, *argv):
        cgroup.mkdir(parents=True)
        return subprocess.check_output(
            ["sh", "-c", 'echo 0 >"$0/cgroup.procs" && exec "$@"', cgroup, *argv])

    def test_a_load_of_known_size_shows_and_no_counter_falls(self):
        self.start()
        own, before = self.own_cgroup(), self.scrape()
        load = json.loads(self.run_in(own / "sender", "ktoll-load", "udp", "20000x"))
        after = self.scrape()
        gains = {key: after[key] - before.get(key, 0) for key in after
                 if re.search("_(total|bucket|sum|count)$", key[0])}
        self.assertGreaterEqual(min(gains.values()), 0)
        self.assertGreaterEqual(total(gains, "ktoll_work_runs_total", name="NET_RX"), 19_000)
        self.assertAlmostEqual(total(after, "ktoll_work_run_seconds_count", name="NET_RX"),
                               total(after, "ktoll_work_runs_total", name="NET_RX"), delta=100)
        paid = {kind: total(after, f"ktoll_cgroup_{kind}_seconds_total",
                            cgroup=f"/{own.name}/sender") for kind in ("cpu", "inline", "toll")}
        self.assertGreater(sum(paid.values()), 0.9 * load["cpu_ns"] / 1e9)
        self.assertGreater(paid["inline"], 0)
        self.assertGreater(total(gains, "ktoll_cpu_seconds_total", cpu="0"), load["wall_ns"] / 1e9)
        self.assertGreater(total(gains, "process_cpu_seconds_total"), 0)
        self.assertGreater(total(after, "ktoll_bpf_memory_bytes"), 1 << 20)
        version = self.ktoll("--version").stdout.decode().split()[1]
        self.assertEqual(total(after, "ktoll_build_info", version=version), 1)
        self.assertNotRegex(str(after), "ffff[0-9a-f]{12}|0x")
        self.stop(signal.SIGINT)

    def test_the_manual_the_alerts_and_the_dashboard_name_what_is_served(self):
        self.start()
        served = set(re.findall(r"# TYPE (\S+)", self.ask("/metrics")[1]))
        served.add("ktoll_probe_seconds_total")

        def names(path):
            found = re.findall(r"\b(?:ktoll|process)_[a-z_]+", path.read_text())
            return {name.removesuffix("_bucket") for name in found}

        self.assertEqual(names(DEPLOY.parent / "docs/serve.md"), served)
        self.assertLessEqual(names(DEPLOY / "alerts.yml") | names(DEPLOY / "dashboard.json"),
                             served)

    def test_odd_cgroup_names_stay_text_and_distinct(self):
        self.start()
        own = self.own_cgroup()
        names = {'a"} 1': r'a\"} 1', "\udcff": r"\\xff", r"\xff": r"\\x5cxff",
                 "\r\x1b": r"\\x0d\\x1b", "é": "é"}
        for name in names:
            self.run_in(own / name, "ktoll-load", "timer", "100x")
        series = self.scrape()
        for label in names.values():
            self.assertGreater(
                total(series, "ktoll_cgroup_cpu_seconds_total", cgroup=f"/{own.name}/{label}"), 0)

    def test_cgroups_beyond_the_limit_count_as_other(self):
        self.start("--max-cgroups", "3")
        own = self.own_cgroup()
        for number in range(8):
            self.run_in(own / str(number), "ktoll-load", "timer", "100x")
        series = self.scrape()
        self.assertEqual(sum(name == "ktoll_cgroup_cpu_seconds_total" for name, _ in series), 4)
        self.assertGreater(total(series, "ktoll_cgroup_cpu_seconds_total", cgroup="[other]"), 0)

    def test_paths_and_methods(self):
        self.start()
        self.assertEqual(self.ask("/healthz"), (200, "ok\n"))
        self.assertEqual(self.ask("/"), (200, "ktoll serves /metrics and /healthz\n"))
        self.assertEqual(self.ask("/etc/passwd")[0], 404)
        self.assertEqual(self.ask("/metrics", "POST")[0], 405)
        self.assertIn("ktoll_build_info", self.ask("/metrics?x=1")[1])
        self.assertRegex(read_all(self.connect(b"HEAD /metrics HTTP/1.1\r\n\r\n")),
                         rb"(?s)^HTTP/1.1 200 .*\r\n\r\n\Z")
        client = self.connect(b"GET /metrics HTTP/1.0\r\n\r\n")
        client.shutdown(socket.SHUT_WR)
        self.assertIn(("ktoll_scrape_duration_seconds", ()),
                      parse(read_all(client).split(b"\r\n\r\n")[1].decode()))

    def test_malformed_and_oversized_requests_are_refused(self):
        self.start()
        head = b"GET /metrics HTTP/1.1\r\n"
        for request in (b"\x16\x03\x01\x00\xff\r\n\r\n", b"GET\r\n\r\n", b"GET / HTTP/9.9\r\n\r\n",
                        b"BREW / HTTP/1.1\r\n\r\n", head + b"no colon\r\n\r\n",
                        b"GET /" + b"x" * 9000 + b" HTTP/1.1\r\n\r\n", b"x" * 5_000_000,
                        head + b"A: b\r\n" * 100_000, head + b"Content-Length: -1\r\n\r\n",
                        head + b"Content-Length: 9999999999\r\n\r\n",
                        head + b"Transfer-Encoding: chunked\r\n\r\n" + b"0" * 5_000_000):
            # A refusal can be lost when the rest of the request resets the connection.
            self.assertRegex(read_all(self.connect(request)), rb"^(HTTP/1.\d (400|413|501) |\Z)")
        self.assertTrue(self.scrape())
        self.stop()

    def test_a_request_that_trickles_is_cut_off(self):
        self.start()
        silent, slow = self.connect(), self.connect(b"GET /metrics HTTP/1.1\r\nA: ")
        self.assertTrue(self.scrape())
        with self.assertRaises(ConnectionError):
            self.until(lambda: slow.sendall(b"x"))
        self.assertEqual(read_all(silent), b"")

    def test_a_crowd_of_clients_takes_a_bounded_number_of_descriptors(self):
        self.start(before=["prlimit", "--nofile=256"])
        for _ in range(4 * CLIENTS):
            self.connect(b"GET /met")
        self.assertTrue(self.scrape())
        self.assertLessEqual(self.connections(), CLIENTS + 1)
        self.stop()
        self.assertNotIn("accept", self.exporter.stderr.read())

    def test_readers_that_stall_make_way_for_those_that_read(self):
        self.start()
        own = self.own_cgroup()
        for number in range(60):
            self.run_in(own / f"{number:0200}", "ktoll-load", "timer", "100x")
        stalled = []
        for _ in range(3 * SHEETS):
            stalled.append(self.connect(GET + b"GET / HTTP/1.1\r\n\r\n" * 10))
            stalled[-1].recv(1)
            self.assertGreaterEqual(total(self.scrape(), "ktoll_listed_cgroups"), 60)
        self.until(lambda: self.connections() <= SHEETS)
        self.assertFalse(read_all(stalled[0]).endswith(b"\r\n0\r\n\r\n"))
        self.assertTrue(read_all(stalled[-1]).endswith(b"\r\n0\r\n\r\n"))
        stalled[-2].close()
        self.stop()

    def test_health_follows_the_tables(self):
        self.start(before=["unshare", "-m"])
        inside = ["nsenter", "-m", "-t", str(self.exporter.pid)]
        cpus = "/sys/devices/system/cpu"
        subprocess.run([*inside, "mount", "-t", "tmpfs", "none", cpus], check=True)
        self.until(lambda: self.ask("/metrics")[0] == 503)
        status, text = self.ask("/healthz")
        self.assertEqual(status, 503)
        self.assertIn(cpus, text)
        while "scrapes fail" not in (said := self.exporter.stderr.readline()):
            self.assertIn("note:", said)
        subprocess.run([*inside, "umount", cpus], check=True)
        self.until(lambda: self.ask("/healthz")[0] == 200)
        self.assertTrue(self.scrape())
        self.stop()
        self.assertNotIn("scrapes fail", self.exporter.stderr.read())


class Deploy(Case):
    @unittest.skipUnless(shutil.which("promtool"), "there is no promtool")
    def test_the_alert_rules_pass_their_tests(self):
        done = subprocess.run(["promtool", "test", "rules", DEPLOY / "alerts_test.yml"],
                              capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    @unittest.skipUnless(shutil.which("systemd-analyze"), "there is no systemd-analyze")
    def test_systemd_accepts_the_unit_and_finds_it_hardened(self):
        text = (DEPLOY / "ktoll.service").read_text()
        unit = self.save(text.replace("=ktoll serve", f"={shutil.which('ktoll')} serve"),
                         "ktoll.service")
        for words in ["verify"], ["security", "--offline=true", "--threshold=20"]:
            done = subprocess.run(["systemd-analyze", *words, unit], capture_output=True, text=True)
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
            self.assertNotIn("ktoll.service", done.stderr)
