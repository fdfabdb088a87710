"""Tests against the empty ledger at LEDGER_URL, which `go test -tags slow ./examples` provides."""

import http.client
import http.server
import os
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta, timezone
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

from ledger_case import LedgerTest

from partledger import (
    Ledger,
    LedgerError,
    Member,
    NotFound,
    Range,
    Rejected,
    Run,
    Span,
    TimePartition,
    Unavailable,
)

URL = os.environ["LEDGER_URL"]
DAY = date(2026, 8, 2)

if sys.platform == "linux":
    import resource

    # The memory cap under which the limits must hold.
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))


class Plans(LedgerTest):
    def test_a_plan_says_what_an_atomic_batch_does(self) -> None:
        days = {"kind": "day", "start": "2026-08-01", "end": "2026-08-04"}
        keys = {"date": days, "region": {"kind": "dynamic", "set": self.name}}
        requests: list[dict[str, Any]] = [
            {"type": "keys.add", "set": self.name, "keys": ["us"]},
            {"type": "declare", "artifact": self.name, "keys": keys, "owner": "growth"},
        ]
        impact = self.ledger.plan(requests).impact
        assert impact is not None
        self.assertEqual((impact.missing, impact.artifacts[self.name].missing), (3, 3))

        refused = self.ledger.send_batch([*requests, {"type": "trigger.remove", "trigger": "none"}], atomic=True)
        self.assertEqual([verdict.status for verdict in refused], ["rejected"] * 3)
        self.assertEqual(self.ledger.artifacts(self.name), [])

        self.ledger.send_batch(requests, atomic=True)
        self.assertEqual(len(self.ledger.missing(self.name)), 3)
        self.assertEqual(self.ledger.add_keys(self.name, ["eu"]).impact, impact)
        self.assertEqual(self.ledger.declare(self.name, keys, owner="growth").status, "unchanged")
        self.assertEqual(self.ledger.declare(self.name, keys, description="Orders").status, "applied")


class Values(LedgerTest):
    def test_types_decide_the_kind(self) -> None:
        zurich = timezone(timedelta(hours=2))
        cases: list[tuple[Any, str, timedelta | None]] = [
            (DAY, "2026-08-02", timedelta(days=1)),
            (datetime(2026, 8, 2, 9, 30, 1, 5), "2026-08-02-09:00", timedelta(hours=1)),
            (datetime(2026, 8, 2, 9, 30, tzinfo=zurich), "2026-08-02-07:00", timedelta(hours=1)),
            (TimePartition(DAY, "month"), "2026-08", timedelta(days=31)),
            (TimePartition(DAY, "week"), "2026-07-27", timedelta(days=7)),
            (TimePartition(datetime(2026, 8, 2, 9), "day"), "2026-08-02", timedelta(days=1)),
            ("2026-08-02", "2026-08-02", None),
            ("a/b&c=d, é <script>", "a/b&c=d, é <script>", None),
            (True, "true", None),
            (0, "0", None),
        ]
        for i, (value, text, length) in enumerate(cases):
            with self.subTest(value):
                self.ledger.publish(f"{self.name}.{i}", {"k": value})
                got = self.latest(f"{self.name}.{i}", {"k": value})
                self.assertEqual(
                    (got.partitions, got.window and got.window.end - got.window.start), ({"k": text}, length)
                )

    def test_what_does_not_fit_is_never_silent(self) -> None:
        self.ledger.declare(self.name, {"hour": datetime, "region": ["us", "eu"]})
        with self.assertWarnsRegex(UserWarning, "flagged"):
            self.ledger.publish(self.name, {"hour": DAY, "region": "us"})
        with self.assertRaisesRegex(Rejected, "mars"):
            self.ledger.publish(self.name, {"hour": datetime(2026, 8, 2), "region": "mars"}, strict=True)
        nothing: Any
        for nothing in (None, float("nan"), b"us"):
            with self.assertRaisesRegex(TypeError, "region"):
                self.ledger.publish(self.name, {"region": nothing})
        with self.assertRaisesRegex(ValueError, "empty"):
            self.ledger.list(self.name, {"region": []})
        with self.assertRaisesRegex(LedgerError, "zone"):
            self.ledger.get(self.name, {"zone": "a"})
        with self.assertRaises(NotFound):
            self.ledger.list("unknown")
        self.assertIsNone(self.ledger.get(self.name))


class Reads(LedgerTest):
    def test_lists_follow_pages(self) -> None:
        for batch in range(2):
            values = [f"{batch}-{i:03}" for i in range(600)]
            self.ledger.send_batch({"type": "publish", "artifact": self.name, "partitions": {"k": k}} for k in values)
        self.assertEqual(len({v.partitions["k"] for v in self.ledger.list(self.name)}), 1200)
        self.assertEqual(len(self.ledger.list(self.name, {"k": Range(first="1-590")})), 10)
        self.assertEqual(self.ledger.artifacts(self.name), [self.name])

    def test_the_past(self) -> None:
        first = self.ledger.publish(self.name, uri="old", attrs={"rows": "1"})
        self.ledger.publish(self.name, uri="new", parents=[first])
        self.assertEqual(self.latest(self.name, as_of=first.position).uri, "old")
        self.assertEqual(self.latest(self.name, as_of=first.time).attrs, {"rows": "1"})
        self.assertEqual(self.latest(self.name).parents, [{"artifact": self.name, "version": first.version}])
        self.assertEqual([v.uri for v in self.ledger.versions(self.name)], ["new", "old"])

    def test_members_come_and_go(self) -> None:
        first, second = (datetime(2026, 8, day, tzinfo=timezone.utc) for day in (1, 2))
        self.ledger.add_keys(self.name, ["a", "b"])
        self.ledger.remove_keys(self.name, ["a"], since=first.date())
        self.ledger.add_keys(self.name, ["a"], since=second)
        members = self.ledger.members(self.name)
        self.assertEqual(members, [Member("a", (Span(until=first), Span(since=second))), Member("b")])
        self.ledger.add_keys(self.name, ["a"], since="always")
        self.ledger.set_members(self.name, members)
        self.assertEqual(self.ledger.members(self.name), members)
        self.ledger.declare(self.name, {"date": date, "region": members})
        self.assertEqual(self.ledger.missing(self.name, {"date": first.date()})[0].partitions["region"], "b")

    def test_wait(self) -> None:
        where: Any = {"date": Range(DAY, DAY + timedelta(1)), "customer": "acme"}
        with ThreadPoolExecutor() as threads:
            waiting = threads.submit(self.ledger.wait, self.name, where, timeout=60)
            self.ledger.add_keys(self.name, ["acme"])
            self.ledger.declare(self.name, {"date": date, "customer": {"kind": "dynamic", "set": self.name}})
            self.ledger.publish(self.name, {"date": DAY, "customer": "acme"})
            with self.assertRaisesRegex(TimeoutError, "lacks 1 .*2026-08-03"):
                self.ledger.wait(self.name, where, timeout=0.1)
            self.assertFalse(waiting.done())
            self.ledger.publish(self.name, self.ledger.missing(self.name, where)[0].partitions)
            self.assertEqual(waiting.result().partitions, 2)

    def test_wait_counts_windows_that_have_not_begun(self) -> None:
        today = datetime.now(timezone.utc).date()
        self.ledger.publish(self.name, {"date": today})
        with self.assertRaisesRegex(TimeoutError, "lacks 2"):
            self.ledger.wait(self.name, {"date": Range(today, today + timedelta(2))}, timeout=0)


class LossyProxy(http.server.BaseHTTPRequestHandler):
    """Passes each write on, but drops the first answer and turns the second into a 503."""

    protocol_version = "HTTP/1.1"
    ports: list[int] = []

    def do_POST(self) -> None:
        ledger = http.client.HTTPConnection(urlsplit(URL).netloc)
        ledger.request("POST", self.path, self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers))
        response = ledger.getresponse()
        body = response.read()
        ledger.close()
        self.ports.append(self.client_address[1])
        if len(self.ports) == 1:
            self.close_connection = True
            return
        self.send_response_only(503 if len(self.ports) == 2 else response.status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Connections(LedgerTest):
    def test_a_retry_has_one_effect_and_connections_are_kept(self) -> None:
        with http.server.ThreadingHTTPServer(("127.0.0.1", 0), LossyProxy) as proxy:
            threading.Thread(target=proxy.serve_forever, daemon=True).start()
            with Ledger(f"127.0.0.1:{proxy.server_port}", retry_for=60) as ledger:
                ledger.publish(self.name)
                ledger.publish(self.name)
            proxy.shutdown()
        self.assertEqual(len([*self.ledger.versions(self.name)]), 2)
        self.assertEqual((len(LossyProxy.ports), len(set(LossyProxy.ports))), (4, 2))

    def test_a_dead_server_is_passed_over(self) -> None:
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            dead = f"http://127.0.0.1:{deaf.getsockname()[1]}"
            with Ledger(f"{dead},{URL}") as ledger:
                self.assertEqual(ledger.publish(self.name).status, "landed")
            with self.assertRaisesRegex(Unavailable, dead):
                Ledger(dead, retry_for=0).artifacts()

    def test_a_wrong_token(self) -> None:
        with Ledger(token="wrong") as ledger, self.assertRaises(LedgerError) as raised:
            ledger.get(self.name)
        self.assertEqual(raised.exception.status, 401)


class Workers(LedgerTest):
    def trigger(self, **settings: Any) -> None:
        self.ledger.send({"type": "trigger.set", "trigger": self.name, "inputs": [{"artifact": self.name}], **settings})

    def test_a_failed_attempt_is_repeated(self) -> None:
        output, regions = self.name + ".out", [f"r{i}" for i in range(1001)]
        self.ledger.declare(self.name, {"date": date, "region": regions})
        self.ledger.declare(output, {"date": date})
        self.trigger(output=output, backoff_seconds=0.01)
        landings = [
            {"type": "publish", "artifact": self.name, "partitions": {"date": str(DAY), "region": r}} for r in regions
        ]
        self.ledger.send_batch(landings[:1000])
        self.ledger.send(landings[1000])

        def build(run: Run) -> None:
            if run.attempt == 1:
                raise OSError("the disk is full")
            self.ledger.publish(run.output, run.partitions[0], run=run, description=str(len(run.inputs[self.name])))

        with self.assertLogs("partledger", "ERROR"):
            self.assertEqual(self.ledger.work(self.name, build, max_runs=2), 2)
        made = self.latest(output, {"date": DAY})
        self.assertEqual((made.description, bool(made.run)), ("1001", True))
        self.assertEqual(self.ledger.work(self.name, build, idle_exit=0.05), 0)

    def stored_error(self, text: str) -> str:
        """Fail a run with OSError(text), and return what the ledger keeps."""
        self.ledger.declare(self.name, {})
        self.trigger(attempts=1)
        self.ledger.publish(self.name)
        ids = []

        def fail(run: Run) -> None:
            ids.append(run.id)
            raise OSError(text)

        with self.assertLogs("partledger", "ERROR"):
            self.ledger.work(self.name, fail, max_runs=1)
        return self.ledger.run(ids[0]).error

    def test_a_long_error_keeps_its_start_and_its_end(self) -> None:
        for filler, length in (("x", 8192), ("x", 8193), ("x", 819_200), ("\x01", 20_000)):
            text = "OSError: ".ljust(length - 3, filler) + "end"
            kept = text if length == 8192 else f"{text[:1019]} … {text[-7168:]}"
            self.assertEqual(self.stored_error(text.removeprefix("OSError: ")), kept)

    def test_secrets_are_masked(self) -> None:
        token = os.environ["LEDGER_TOKEN"]
        with mock.patch.dict(os.environ, LEDGER_TOKEN="", DB_PASSWORD="a/b c", DB="db://u:hunter2@h", BY_KEY="region"):
            stored = self.stored_error(f"{token}, a/b c, a%2Fb%20c, hunter2, ftp://u:other@h, region")
        self.assertEqual(stored, "OSError: ***, ***, ***, ***, ftp://u:***@h, region")
        self.assertNotIn("Z", self.stored_error(f" ftp://u:{'Z' * 999}@h" * 999))

    def test_a_batch_past_the_limit_is_refused(self) -> None:
        for count in (1001, 100_000):
            with self.assertRaisesRegex(LedgerError, "limit") as caught:
                self.ledger.send_batch([{"type": "publish", "artifact": self.name}] * count)
            self.assertEqual(caught.exception.status, 413)
        with self.assertRaises(NotFound):
            list(self.ledger.versions(self.name))

    def test_a_cancelled_run_is_noticed(self) -> None:
        self.ledger.declare(self.name, {})
        self.trigger(lease_seconds=0.3)
        self.ledger.publish(self.name)
        stop, noticed = threading.Event(), []

        def cancel(run: Run) -> None:
            self.ledger.send({"type": "run.cancel", "run": run.id})
            noticed.append(run.lost.wait(60))
            stop.set()

        with self.assertLogs("partledger", "WARNING"):
            self.ledger.work(self.name, cancel, stop=stop)
        self.assertEqual(noticed, [True])

    def test_an_unknown_trigger(self) -> None:
        with self.assertRaisesRegex(LedgerError, "unknown"):
            self.ledger.work("unknown", print)
