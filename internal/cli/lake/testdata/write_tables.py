# mypy: disable-error-code="import-not-found"
"""Write a table with a real tool, step by step, and say what that tool reads back.

    write_tables.py SCENARIO LOCATION        print a line of JSON after each step, and wait for a line of input
    write_tables.py SCENARIO LOCATION ZIP    keep the steps and the table's log, without its data, as a test fixture

`make lake-fixtures` makes the fixtures in this folder again.
"""

import json
import os
import shutil
import sys
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

Row = dict[str, Any]


@dataclass
class Step:
    name: str
    # The table's rows as the tool reads them now, each with the columns that are the artifact's keys, and "n".
    rows: list[Row]
    # The partitions that the tool itself lists, where it can.
    listed: list[Row] | None = None
    # Plain folders cannot tell a compaction from a correction, so these partitions land again with the same rows.
    rewritten: list[Row] = field(default_factory=list)


def row(day: int, region: str | None, n: int) -> Row:
    return {"date": date(2026, 8, day), "region": region, "n": n}


FIRST = [row(1, "us", 1), row(1, "eu", 2), row(2, "us", 3), row(2, "a b/c=d%", 4), row(3, "us", 5), row(3, None, 6)]


def arrow(rows: list[Row]) -> Any:
    import pyarrow as pa

    return pa.Table.from_pylist(rows, pa.schema({"date": pa.date32(), "region": pa.string(), "n": pa.int64()}))


def start_spark() -> Any:
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    builder = builder.config("spark.ui.showConsoleProgress", "false")
    return builder.config("spark.driver.host", "127.0.0.1").config("spark.sql.shuffle.partitions", "2").getOrCreate()


def spark(location: str) -> Iterator[Step]:
    session = start_spark()

    def write(rows: list[Row], mode: str, overwrite: str = "dynamic") -> None:
        frame = session.createDataFrame(rows, "date date, region string, n long")
        frame.write.option("partitionOverwriteMode", overwrite).partitionBy("date", "region").parquet(location, mode)

    def read() -> list[Row]:
        return [r.asDict() for r in session.read.parquet(location).collect()]

    write(FIRST, "error")
    yield Step("create", read())
    write([row(1, "us", 7), row(4, "us", 8)], "append")
    yield Step("append", read())
    write([row(2, "us", 9)], "overwrite")
    yield Step("overwrite one partition", read())
    write([row(1, "us", 1), row(1, "us", 7)], "overwrite")
    yield Step("compact", read(), rewritten=[row(1, "us", 0)])
    write([{**r, "n": r["n"] + 100} for r in read() if r["date"].day != 3], "overwrite", "static")
    yield Step("overwrite the table without a day", read())


def connect_duckdb() -> Any:
    """DuckDB loads only extensions that its makers have signed, which conda-forge's httpfs is not, so s3fs reaches S3."""
    import duckdb
    import s3fs

    db = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
    if endpoint := os.environ.get("AWS_ENDPOINT_URL"):
        key, secret = os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]
        db.register_filesystem(s3fs.S3FileSystem(key=key, secret=secret, endpoint_url=endpoint, use_listings_cache=False))
    return db


def duckdb(location: str) -> Iterator[Step]:
    db = connect_duckdb()

    def write(rows: list[Row], mode: str) -> None:
        db.register("source", arrow(rows))
        db.sql(f"COPY source TO '{location}' (FORMAT parquet, PARTITION_BY (date, region), {mode})")

    def read() -> list[Row]:
        found = db.sql(f"SELECT date, region, n FROM read_parquet('{location}/**/*.parquet', hive_partitioning=true)")
        return [dict(zip(found.columns, values, strict=True)) for values in found.fetchall()]

    write(FIRST, "OVERWRITE_OR_IGNORE")
    yield Step("create", read())
    write([row(1, "us", 7), row(4, "us", 8)], "APPEND")
    yield Step("append", read())
    write([row(2, "us", 9)], "OVERWRITE_OR_IGNORE")
    yield Step("overwrite one partition", read())
    if "://" not in location:  # DuckDB deletes only local files
        kept = [r for r in read() if r["date"].day != 3]
        write(kept, "OVERWRITE")
        yield Step("compact the table without a day", read(), rewritten=kept)


def deltalake(location: str) -> Iterator[Step]:
    from deltalake import DeltaTable, QueryBuilder, write_deltalake

    def step(name: str) -> Step:
        import pyarrow as pa

        table = DeltaTable(location)
        rows = pa.table(QueryBuilder().register("t", table).execute("SELECT * FROM t").read_all()).to_pylist()
        return Step(name, rows, table.partitions())

    def write(rows: list[Row], mode: str = "append", **options: Any) -> None:
        write_deltalake(location, arrow(rows), mode=mode, partition_by=["date", "region"], **options)

    write(FIRST, configuration={"delta.logRetentionDuration": "interval 0 seconds"})
    yield step("create")
    write([row(1, "us", 7), row(2, "us", 8), row(4, "us", 9)])
    yield step("append")
    DeltaTable(location).optimize.compact()
    yield step("compact")
    write([row(1, "eu", 10)], "overwrite", predicate="date = '2026-08-01' AND region = 'eu'")
    yield step("overwrite one partition")
    DeltaTable(location).delete("date = '2026-08-03'")
    yield step("delete a day")
    write([row(4, "us", 11)])
    yield step("append again")
    DeltaTable(location).update({"n": "12"}, predicate="n = 11")
    DeltaTable(location).optimize.compact()
    yield step("update a row, then compact")
    DeltaTable(location).restore(DeltaTable(location).version() - 4)
    yield step("restore the deleted day")
    DeltaTable(location).create_checkpoint()
    DeltaTable(location).cleanup_metadata()
    yield step("checkpoint, and clean up the log")
    DeltaTable(location).delete("n = 7")
    yield step("delete a row")
    if "://" not in location:
        split_checkpoint(Path(location, "_delta_log"))
        yield step("have Spark write the checkpoint again, in two parts")


def split_checkpoint(log: Path) -> None:
    (whole,) = log.glob("*.checkpoint.parquet")
    start_spark().read.parquet(str(whole)).repartition(2).write.parquet(str(log / "parts"))
    for number, part in enumerate(sorted((log / "parts").glob("*.parquet")), 1):
        part.rename(log / whole.name.replace(".parquet", f".{number:010}.{2:010}.parquet"))
    shutil.rmtree(log / "parts")
    whole.unlink()
    (log / "_last_checkpoint").unlink()


def create_iceberg(location: str, schema: Any, version: int) -> Any:
    from pyiceberg.catalog.sql import SqlCatalog

    settings = {"uri": "sqlite:///:memory:", "warehouse": location}
    if endpoint := os.environ.get("AWS_ENDPOINT_URL"):
        settings |= {"s3.endpoint": endpoint, "s3.region": "us-east-1", "s3.resolve-region": "false"}
        settings["s3.access-key-id"] = os.environ["AWS_ACCESS_KEY_ID"]
        settings["s3.secret-access-key"] = os.environ["AWS_SECRET_ACCESS_KEY"]
    catalog = SqlCatalog("test", **settings)
    catalog.create_namespace("db")
    return catalog.create_table("db.t", schema, location=location, properties={"format-version": str(version)})


def compact_iceberg(table: Any, where: str) -> None:
    """pyiceberg has no compaction, so this has its writer commit a rewrite as Spark's does: as a `replace`."""
    from pyiceberg.io.pyarrow import _dataframe_to_data_files
    from pyiceberg.table.snapshots import Operation, Summary

    scan = table.scan(row_filter=where)
    with table.transaction() as transaction, transaction.update_snapshot().overwrite() as rewrite:
        for task in scan.plan_files():
            rewrite.delete_data_file(task.file)
        for file in _dataframe_to_data_files(table.metadata, scan.to_arrow(), table.io):
            rewrite.append_data_file(file)
        summarize = rewrite._summary
        rewrite._summary = lambda extra: Summary(Operation.REPLACE, **summarize(extra).additional_properties)


def pyiceberg(location: str) -> Iterator[Step]:
    table = create_iceberg(location, arrow([]).schema, 2)
    with table.update_spec() as spec:
        spec.add_identity("date").add_identity("region")

    def step(name: str) -> Step:
        return Step(name, table.scan().to_arrow().to_pylist(), table.inspect.partitions()["partition"].to_pylist())

    table.append(arrow(FIRST))
    yield step("create")
    table.append(arrow([row(1, "us", 7), row(2, "us", 8), row(4, "us", 9)]))
    yield step("append")
    compact_iceberg(table, "date = '2026-08-01' AND region = 'us'")
    yield step("compact")
    table.overwrite(arrow([row(1, "eu", 10)]), "date = '2026-08-01' AND region = 'eu'")
    yield step("overwrite one partition")
    before_delete = table.current_snapshot().snapshot_id
    table.delete("date = '2026-08-03'")
    yield step("delete a day")
    table.overwrite(arrow([row(2, "us", 11)]), "n = 8")
    compact_iceberg(table, "date = '2026-08-02' AND region = 'us'")
    yield step("update a row, then compact")
    table.manage_snapshots().set_current_snapshot(before_delete).commit()
    yield step("roll back")
    table.manage_snapshots().create_branch(before_delete, "audit").commit()
    table.append(arrow([row(9, "us", 12)]), branch="audit")
    yield step("append to another branch")
    table.maintenance.expire_snapshots().older_than(datetime.now(UTC)).commit()
    yield step("expire the old snapshots")
    table.delete("n = 7")
    yield step("delete a row")


def pyiceberg_evolving(location: str) -> Iterator[Step]:
    """A table that moves from format version 1 to 2, and from days to hours, read by day."""
    import pyarrow as pa
    import pyarrow.parquet as pq
    from pyiceberg.transforms import DayTransform, HourTransform

    schema = pa.schema({"ts": pa.timestamp("us", "UTC"), "sales region": pa.string(), "n": pa.int64()})
    table = create_iceberg(location, schema, 1)
    with table.update_spec() as spec:
        spec.add_field("ts", DayTransform(), "ts_day").add_identity("sales region")

    # Without its Rust core, pyiceberg applies a time transform only to files that are added whole.
    def add(day: int, hour: int, n: int) -> None:
        name = f"{location}/data/{n}.parquet"
        values = {"ts": datetime(2026, 8, day, hour, tzinfo=UTC), "sales region": "us", "n": n}
        with table.io.new_output(name).create() as file:
            pq.write_table(pa.Table.from_pylist([values], schema), file)
        table.add_files([name])

    def step(name: str) -> Step:
        return Step(name, [row(r["ts"].day, r["sales region"], r["n"]) for r in table.scan().to_arrow().to_pylist()])

    add(1, 0, 1)
    add(2, 23, 2)
    yield step("create")
    with table.transaction() as transaction:
        transaction.upgrade_table_version(2)
    with table.update_spec() as spec:
        spec.remove_field("ts_day").add_field("ts", HourTransform(), "ts_hour")
    yield step("move from days to hours")
    add(2, 5, 3)
    add(3, 0, 4)
    add(3, 23, 5)
    yield step("append hours")


def spell(partition: Row) -> str | None:
    if partition["region"] in (None, "null"):  # deltalake lists a null as text
        return None
    return f"{partition['date']}|{partition['region']}"


def describe(steps: Iterator[Step]) -> Iterator[dict[str, Any]]:
    """Say after each step which partitions are live, and which of them have other rows than before."""
    before: dict[str, list[int]] = {}
    for step in steps:
        now: dict[str, list[int]] = defaultdict(list)
        for r in sorted(step.rows, key=lambda r: r["n"]):
            if name := spell(r):
                now[name].append(r["n"])
        live = set(now) if step.listed is None else {name for p in step.listed if (name := spell(p))}
        rewritten = {spell(p) for p in step.rewritten}
        changed = [name for name in now if now[name] != before.get(name) or name in rewritten]
        yield {"step": step.name, "live": sorted(live), "changed": sorted(changed)}
        before = now


def record(steps: Iterator[dict[str, Any]], root: Path, target: str) -> None:
    """A log's files never change, so each is kept once, and each step lists those that it had."""
    lines = []
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for step in steps:
            logs = [*root.glob("_delta_log/0*"), *root.glob("metadata/*")]
            step["files"] = sorted(str(path.relative_to(root)) for path in logs)
            for name in sorted(set(step["files"]) - set(archive.namelist())):
                archive.write(root / name, name)
            lines.append(json.dumps(step) + "\n")
        archive.writestr("steps.jsonl", "".join(lines))


def serve_sql() -> None:
    """Answer each line of DuckDB's SQL with a line of JSON."""
    db = connect_duckdb()
    for statement in sys.stdin:
        print(json.dumps(db.execute(statement).fetchall(), default=str), flush=True)


def overwrite_slowly(location: str) -> None:
    """Have Spark overwrite a table for each line of input. It deletes the table, and then holds its task until told."""
    session = start_spark()
    for line in sys.stdin:
        gate = line.strip()

        def hold(rows: Iterator[Any], gate: str = gate) -> Iterator[Any]:
            import time

            while not os.path.exists(gate):
                time.sleep(0.05)
            return rows

        rows = session.sparkContext.parallelize([tuple(r.values()) for r in FIRST], 1).mapPartitions(hold)
        frame = session.createDataFrame(rows, "date date, region string, n long")
        frame.write.partitionBy("date", "region").parquet(location, "overwrite")
        print("[]", flush=True)


SCENARIOS: dict[str, Callable[[str], Iterator[Step]]] = {
    scenario.__name__: scenario for scenario in (spark, duckdb, deltalake, pyiceberg, pyiceberg_evolving)
}


def main(name: str, location: str = "", fixture: str = "") -> None:
    if name == "serve_sql":
        serve_sql()
    elif name == "overwrite_slowly":
        overwrite_slowly(location)
    elif fixture:
        record(describe(SCENARIOS[name](location)), Path(location), fixture)
    else:
        for step in describe(SCENARIOS[name](location)):
            print(json.dumps(step), flush=True)
            sys.stdin.readline()
        print("{}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
