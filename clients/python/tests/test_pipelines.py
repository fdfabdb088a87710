"""Triggers, runs, backfills, definitions, history and files, against the ledger at LEDGER_URL."""

import hashlib
import io
import os
import tempfile
from datetime import date, timedelta
from pathlib import Path
from unittest import mock

from ledger_case import LedgerTest

from partledger import Input, Ledger, LedgerError, NotFound, Range, Rejected, Run, Version

DAY = date(2026, 8, 2)


class Pipelines(LedgerTest):
    """Each test has a trigger that builds a day of `out` from that day's two regions of `raw`."""

    def setUp(self) -> None:
        super().setUp()
        self.raw, self.out = self.name + ".raw", self.name + ".out"
        days = {"kind": "day", "start": str(DAY), "due": "1h"}
        self.ledger.declare(self.raw, {"date": days, "region": ["us", "eu"]}, owner="ingest")
        self.ledger.declare(self.out, {"date": days})
        self.ledger.set_trigger(self.name, self.raw, output=self.out, backoff_seconds=0.01, lease_seconds=600)

    def land(self, *regions: str) -> None:
        for region in regions:
            self.ledger.publish(self.raw, {"date": DAY, "region": region}, uri=region)

    def claim(self) -> Run:
        run = self.ledger.claim(self.name, wait=60)
        assert run is not None
        return run

    def build(self, run: Run) -> None:
        self.ledger.publish(run.output, run.partitions[0], run=run)

    def sources(self, version: Version) -> set[str]:
        return {source.uri for source in self.ledger.lineage(version).upstream}

    def test_a_run_is_cited_by_its_id(self) -> None:
        self.land("us", "eu")
        run = self.claim()
        self.ledger.publish(self.out, {"date": DAY}, run=run.id)
        self.assertEqual((self.latest(self.out).run, self.sources(self.latest(self.out))), (run.id, {"us", "eu"}))

    def test_a_run_is_given_back_handed_over_and_finished(self) -> None:
        self.land("us", "eu")
        self.ledger.release(self.claim(), "the cluster is down")
        self.ledger.work(self.name, lambda run: self.ledger.handover(run, url="https://jobs.example/1"), max_runs=1)
        (run,) = self.ledger.runs(self.name, handed_over=True)
        self.assertEqual((run.state, run.attempt, run.url), ("running", 1, "https://jobs.example/1"))
        self.ledger.finish(run.id, error=OSError("the disk is full"))
        self.assertEqual(self.claim().error, "OSError: the disk is full")

        # The job of attempt 1 is a straggler now, however it names its run.
        with mock.patch.dict(os.environ, LEDGER_RUN=run.id, LEDGER_ATTEMPT="1"):
            for cited in (run.id, self.ledger.current_run(), self.ledger.current_run({"id": run.id, "attempt": 1})):
                with self.assertWarnsRegex(UserWarning, "attempt 1"):
                    self.ledger.publish(self.out, {"date": DAY}, run=cited)
        self.ledger.cancel_run(run)
        with self.assertRaises(LedgerError) as lost:
            self.ledger.heartbeat(run)
        self.assertEqual(lost.exception.status, 409)
        self.ledger.retry_run(run.id)
        self.assertEqual(self.ledger.run(run.id).state, "waiting")

    def test_why_a_day_waits_and_a_waiver_lets_it_run(self) -> None:
        self.land("us")
        eu = {"date": str(DAY), "region": "eu"}
        explanation = self.ledger.explain(self.name, {"date": DAY})
        self.assertEqual((explanation.ready, explanation.inputs[0].missing), (False, [eu]))
        (late,) = self.ledger.late(self.raw, {"date": DAY})
        assert late.window is not None
        self.assertEqual((late.partitions, late.due), (eu, late.window.end + timedelta(hours=1)))
        coverage = self.ledger.coverage(self.raw, {"date": DAY}, by="region")
        self.assertEqual((coverage.landed, coverage.late, coverage.columns[0].first), (1, 1, str(DAY)))
        self.assertEqual([(row.label, row.missing) for row in coverage.rows], [("us", 0), ("eu", 1)])

        self.ledger.waive(self.raw, eu, reason="a holiday")
        self.assertEqual([waiver.reason for waiver in self.ledger.waived(self.raw)], ["a holiday"])
        self.assertEqual(self.ledger.wait(self.raw, {"date": DAY}).waived, 1)
        self.assertEqual(self.claim().waived, {self.raw: [eu]})
        self.ledger.unwaive(self.raw, eu)
        self.assertEqual(self.ledger.waived(self.raw), [])

    def test_why_and_status(self) -> None:
        self.land("us")
        why = self.ledger.why(self.out, {"date": DAY})
        causes = [(cause.artifact, cause.partitions["region"], cause.reason) for cause in why.causes]
        self.assertEqual((why.state, causes), ("late", [(self.raw, "eu", "late")]))
        self.assertIn(("late", self.raw, "ingest"), [(i.kind, i.artifact, i.owner) for i in self.ledger.status()])

    def test_a_stale_output_is_backfilled(self) -> None:
        self.ledger.set_trigger(self.name + ".idle", self.name + ".nothing")
        self.land("us", "eu")
        self.assertEqual(self.ledger.work([self.name + ".idle", self.name], self.build, max_runs=1), 1)
        self.ledger.publish(self.raw, {"date": DAY, "region": "us"}, uri="fix", quiet=True)
        self.assertEqual(self.ledger.stale(self.out), [self.latest(self.out)])
        days = {"date": Range(DAY, DAY + timedelta(1))}
        self.assertEqual(self.ledger.start_backfill(self.name, days, dry_run=True).not_ready, 1)
        backfill = self.ledger.start_backfill(self.name, days, only="stale")
        self.ledger.work(self.name, self.build, max_runs=1)
        self.assertEqual(self.ledger.backfill(backfill.id).progress["succeeded"], 1)
        self.assertIn(backfill.id, [each.id for each in self.ledger.backfills()])
        self.assertEqual(self.sources(self.latest(self.out)), {"fix", "eu"})
        again = self.ledger.start_backfill(self.name, days, only="all")
        self.assertEqual(self.ledger.cancel_backfill(again.id).status, "applied")

    def test_definitions_can_be_sent_back_as_they_are_read(self) -> None:
        source = Input(
            self.raw, {"date": Range(DAY), "region": "us"}, {"kind": "time_window", "offset": -1}, optional=True
        )
        self.ledger.set_trigger(self.name, [source], output=self.out, revision="2")
        trigger = self.ledger.trigger(self.name)
        self.assertEqual((trigger.inputs[0].mapping, trigger.inputs[0].optional), (source.mapping, True))
        again = self.ledger.set_trigger(self.name, trigger.inputs, output=trigger.output, revision=trigger.revision)
        schema = self.ledger.schema(self.raw)
        self.assertEqual((again.status, self.ledger.declare(self.raw, schema.keys).status), ("unchanged", "unchanged"))

        self.ledger.pause_trigger(self.name)
        self.assertTrue(self.ledger.trigger(self.name).paused)
        self.ledger.resume_trigger(self.name)
        self.assertIn(self.name, [each.trigger for each in self.ledger.triggers() if not each.paused])
        self.ledger.remove_trigger(self.name)
        self.ledger.retire(self.raw, reason="moved")
        self.assertEqual(self.ledger.artifacts(self.name, retired=True), [self.raw])
        self.ledger.revive(self.raw)
        self.assertEqual(self.ledger.schema(self.raw), schema)


class Requests(LedgerTest):
    def test_sets(self) -> None:
        self.ledger.add_keys(self.name, ["a"])
        self.ledger.send({"type": "keys.add", "set": self.name, "keys": ["b"]}, dry_run=True)
        self.assertEqual([self.ledger.has_key(self.name, key) for key in "ab"], [True, False])
        self.assertEqual((self.ledger.keys_of(self.name), self.name in self.ledger.sets()), (["a"], True))
        self.ledger.declare(self.name, {"k": {"kind": "dynamic", "set": self.name}})
        self.assertEqual([slot.partitions for slot in self.ledger.defined(self.name)], [{"k": "a"}])

    def test_if_latest(self) -> None:
        first = self.ledger.publish(self.name, if_latest="")
        self.ledger.publish(self.name, if_latest=first.version)
        for overtaken in ("", first.version):
            with self.assertRaises(Rejected) as caught:
                self.ledger.publish(self.name, if_latest=overtaken)
            self.assertEqual(caught.exception.status, 412)

    def test_history_watch_and_diff(self) -> None:
        first = self.ledger.publish(self.name, {"k": "a"}, uri="old")
        watch = self.ledger.watch(self.name, types="publish")
        second = self.ledger.publish(self.name, {"k": "a"}, uri="new")
        self.assertEqual(next(watch).position, second.position)
        self.ledger.delete(self.name, first.version, reason="bad")
        self.ledger.publish(self.name, {"k": "b"})
        self.assertEqual(next(watch).partitions, {"k": "b"})

        self.assertEqual([e.type for e in self.ledger.history(self.name, {"k": "a"})], ["publish", "publish", "delete"])
        self.assertEqual(self.ledger.values(self.name, "k"), ["a", "b"])
        (change,) = self.ledger.diff(first.position, self.name, as_of=second.position)
        self.assertEqual((change.before and change.before.uri, change.after and change.after.uri), ("old", "new"))
        self.assertEqual(
            [v.deleted.reason for v in self.ledger.versions(self.name, deleted=True) if v.deleted], ["bad"]
        )
        self.assertGreaterEqual(self.ledger.head().position, second.position)

    def test_a_watch_resumes_after_a_line_that_is_cut_short(self) -> None:
        first = self.ledger.publish(self.name)
        second = self.ledger.publish(self.name)
        watch = self.ledger.watch(self.name, after=0)
        whole = f'data: {{"type":"publish","position":{first.position},"time":"2026-08-02T00:00:00Z"}}\n\n'
        with mock.patch.object(self.ledger._transport, "open", return_value=io.BytesIO(f"{whole}data: {{".encode())):
            self.assertEqual(next(watch).position, first.position)
        self.assertEqual(next(watch).position, second.position)

    def test_files(self) -> None:
        content, copy = os.urandom(3 << 20), io.BytesIO()
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "report").write_bytes(content)
            file = self.ledger.upload(Path(folder, "report"))
        self.assertEqual(
            (file, file.digest), (self.ledger.upload(content), "sha256:" + hashlib.sha256(content).hexdigest())
        )
        self.assertEqual(self.ledger.reclaim_files(dry_run=True).recent, 1)
        self.ledger.publish(self.name, uri=file.uri, digest=file.digest)
        self.ledger.download(self.latest(self.name).digest, copy)
        self.assertEqual(copy.getvalue(), content)
        with self.assertRaises(NotFound):
            self.ledger.download("sha256:" + "0" * 64, copy)
        cut_short = mock.patch.object(self.ledger._transport, "open", return_value=io.BytesIO(content[:-1]))
        with cut_short, self.assertRaisesRegex(LedgerError, "arrived with the digest"):
            self.ledger.download(file.digest, copy)

    def test_a_backup_after_a_head_is_shorter(self) -> None:
        self.ledger.publish(self.name)
        with self.ledger.open_backup() as whole, self.ledger.open_backup(self.ledger.head()) as rest:
            self.assertGreater(len(whole.read()), len(rest.read()))

    def test_tokens(self) -> None:
        token = self.ledger.create_token(self.name, "write", prefixes=[self.name])
        self.assertIn(self.name, [each.name for each in self.ledger.tokens()])
        with Ledger(token=token.secret) as confined:
            confined.publish(self.name)
            with self.assertRaises(LedgerError):
                confined.publish("elsewhere")
            self.ledger.revoke_token(self.name)
            with self.assertRaises(LedgerError) as caught:
                confined.get(self.name)
        self.assertEqual(caught.exception.status, 401)
