// Package orchestrators tests the built programs against a real Airflow and a
// real Prefect. Run `make test-integrations`, which installs them.
package orchestrators
