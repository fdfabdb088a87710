"""The DAGs that the tests in internal/test/orchestrators give to Airflow."""

from airflow.sdk import dag, task
from job import obey

from partledger import Range
from partledger import airflow as ledger


@dag
def report() -> None:
    @task
    def build(date: str) -> None:
        obey(ledger.current_run())
        ledger.publish(f"{ledger.inputs('raw')[0].uri}/report/{date}")

    build("{{ dag_run.conf.date }}")


@dag
def sensing() -> None:
    where = {"date": Range("{{ dag_run.conf.date }}", "2026-09-02")}
    ledger.PartitionSensor(task_id="wait", artifact="rates", where=where, poke_interval=1)


report()
sensing()
