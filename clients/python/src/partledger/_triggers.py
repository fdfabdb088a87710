"""Triggers and backfills."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from ._client import Client, Moment, given, identified, query
from ._decode import Json, decode
from ._records import Verdict
from ._run_records import Backfill, Explanation, Input, Trigger
from ._transport import route
from ._values import Where, encode_selection


class Triggers(Client):
    def set_trigger(
        self,
        trigger: str,
        inputs: str | Iterable[str | Input] = (),
        *,
        output: str | None = None,
        on: Literal["landed", "late", "ended"] | None = None,
        on_republish: Literal["latest", "each", "ignore"] | None = None,
        attempts: int | None = None,
        concurrency: int | None = None,
        lease_seconds: float | None = None,
        backoff_seconds: float | None = None,
        delay_seconds: float | None = None,
        revision: str | None = None,
    ) -> Verdict:
        """Create or replace a trigger. It sees the events from now on; the past runs only by a backfill."""
        return self.send(
            {
                "type": "trigger.set",
                "trigger": trigger,
                "inputs": [_encode_input(each) for each in ([inputs] if isinstance(inputs, str) else inputs)],
                "output": output,
                "on": on,
                "on_republish": on_republish,
                "attempts": attempts,
                "concurrency": concurrency,
                "lease_seconds": lease_seconds,
                "backoff_seconds": backoff_seconds,
                "delay_seconds": delay_seconds,
                "revision": revision,
            }
        )

    def pause_trigger(self, trigger: str) -> Verdict:
        """Keep a trigger's runs waiting."""
        return self.send({"type": "trigger.pause", "trigger": trigger})

    def resume_trigger(self, trigger: str) -> Verdict:
        """Let a paused trigger's runs start."""
        return self.send({"type": "trigger.resume", "trigger": trigger})

    def remove_trigger(self, trigger: str) -> Verdict:
        """Remove a trigger, and cancel its open runs."""
        return self.send({"type": "trigger.remove", "trigger": trigger})

    def trigger(self, trigger: str, *, as_of: Moment | None = None) -> Trigger:
        """Return one trigger."""
        return self._get(Trigger, route("triggers", trigger), query(as_of=as_of))

    def triggers(self, *, as_of: Moment | None = None) -> list[Trigger]:
        """Return the triggers, by name."""
        return [*self._each(Trigger, route("triggers"), query(as_of=as_of))]

    def explain(self, trigger: str, where: Where | None = None, *, as_of: Moment | None = None) -> Explanation:
        """Say why one output partition waits, or why it ran."""
        return self._get(Explanation, route("triggers", trigger, "explain"), query(where, as_of=as_of))

    def start_backfill(
        self,
        trigger: str,
        where: Where | None = None,
        *,
        only: Literal["missing", "stale", "failed", "all"] | None = None,
        strategy: Literal["per_partition", "single_run", "per_key"] | None = None,
        by: Sequence[str] | None = None,
        order: Literal["oldest", "newest"] | None = None,
        concurrency: int | None = None,
        dry_run: bool = False,
    ) -> Backfill:
        """Run a trigger over past partitions or, with `dry_run`, only plan that."""
        request = {
            "trigger": trigger,
            "where": encode_selection(where),
            "only": only,
            "strategy": strategy,
            "by": by,
            "order": order,
            "concurrency": concurrency,
            "dry_run": dry_run,
        }
        return decode(Backfill, self._transport.call("POST", route("backfills"), body=identified(request)))

    def backfill(self, backfill: str, *, as_of: Moment | None = None) -> Backfill:
        """Return a backfill's plan and progress."""
        return self._get(Backfill, route("backfills", backfill), query(as_of=as_of))

    def backfills(self, *, as_of: Moment | None = None) -> Iterator[Backfill]:
        """Yield the backfills."""
        return self._each(Backfill, route("backfills"), query(as_of=as_of))

    def cancel_backfill(self, backfill: str) -> Verdict:
        """Cancel a backfill's open runs."""
        return self.send({"type": "backfill.cancel", "backfill": backfill})


def _encode_input(source: str | Input) -> Json:
    if isinstance(source, str):
        return {"artifact": source}
    options = {"mapping": source.mapping, "optional": source.optional, "wait_until": source.wait_until or None}
    return {"artifact": source.artifact, "where": encode_selection(source.where), **given(options)}
