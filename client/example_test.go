package client_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

var quiet = slog.New(slog.DiscardHandler)

// throwawayLedger stands in for client.New(client.ConfigFromEnv()).
func throwawayLedger() (ledger *client.Client, stop func()) {
	data := must.Get(os.MkdirTemp("", "ledger"))
	server := must.Get(daemon.Start(context.Background(), daemon.Config{Data: data, Listen: "127.0.0.1:0", NATSListen: "127.0.0.1:0", Logger: quiet}))
	ledger = must.Get(client.New(client.Config{URLs: []string{server.URL}}))
	return ledger, func() {
		ledger.Close()
		_ = server.Close()
		_ = os.RemoveAll(data)
	}
}

func Example() {
	ctx := context.Background()
	ledger, stop := throwawayLedger()
	defer stop()

	us := partition.Values{"date": {Text: "2026-08-02"}, "region": {Text: "us"}}
	first := must.Get(ledger.Publish(ctx, events.Publish{Artifact: "raw_events", Partitions: us, URI: "s3://lake/a.parquet"}))
	must.Get(ledger.Publish(ctx, events.Publish{Artifact: "raw_events", Partitions: us, URI: "s3://lake/corrected.parquet"}))

	august := partition.Selection{"date": {From: "2026-08-01", To: "2026-08-31"}}
	for version, err := range ledger.Partitions(ctx, "raw_events", client.Query{Where: august}) {
		if err != nil {
			panic(err)
		}
		fmt.Println(version.Partitions, version.URI)
	}

	before := must.Get(ledger.Latest(ctx, "raw_events", client.Query{AsOf: client.AtPosition(first.Position)}))
	fmt.Println("before the correction:", before.URI)
	// Output:
	// date=2026-08-02 region=us s3://lake/corrected.parquet
	// before the correction: s3://lake/a.parquet
}

func ExampleClient_Work() {
	ctx := context.Background()
	ledger, stop := throwawayLedger()
	defer stop()

	daily := partition.Schema{"date": {Kind: partition.Day}}
	must.Get(ledger.Declare(ctx, "clicks", daily))
	must.Get(ledger.Declare(ctx, "report", daily))
	must.Get(ledger.SetTrigger(ctx, events.TriggerSpec{Name: "build", Output: "report", Inputs: []events.Input{{Artifact: "clicks"}}}))
	must.Get(ledger.Publish(ctx, events.Publish{Artifact: "clicks", Partitions: partition.Values{"date": {Text: "2026-08-02"}}, URI: "s3://lake/clicks"}))

	build := func(ctx context.Context, run *events.Run) error {
		fmt.Println("building", run.Partitions[0], "from", run.Inputs[0].Versions[0].URI)
		_, err := ledger.Publish(ctx, client.Cite(run, events.Publish{Artifact: run.Output, Partitions: run.Partitions[0].Values()}))
		return err
	}
	if err := ledger.Work(ctx, "build", build, client.WorkOptions{MaxRuns: 1, Logger: quiet}); err != nil {
		panic(err)
	}
	// Output: building date=2026-08-02 from s3://lake/clicks
}
