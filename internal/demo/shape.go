package demo

import (
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

const (
	clicks   = "clicks_hourly"
	rates    = "fx_rates"
	report   = "daily_report"
	rollup   = "monthly_rollup"
	profiles = "customer_profiles"
	model    = "churn_model"

	customerSet = "customers"
)

var regions = []string{"us-east", "us-west", "eu-west", "eu-north", "ap-south", "ap-east", "sa-east", "af-south"}

func (c calendar) declarations() []events.Request {
	start := c.start.Format(time.DateOnly)
	region := partition.Spec{Kind: partition.Static, Keys: regions}
	declare := func(artifact string, keys partition.Schema) events.Request {
		return &events.Declare{Artifact: artifact, Keys: keys}
	}
	return []events.Request{
		declare(clicks, partition.Schema{"hour": {Kind: partition.Hour, Start: start, Due: "45m"}, "region": region}),
		declare(rates, partition.Schema{"date": {Kind: partition.Day, Start: start, Due: "0 7 * * mon-fri", Skip: []string{"sat", "sun"}}}),
		declare(report, partition.Schema{"date": {Kind: partition.Day, Start: start, Due: "7h", Timezone: "America/New_York"}, "region": region}),
		declare(rollup, partition.Schema{"month": {Kind: partition.Month, Start: c.start.Format("2006-01")}}),
		declare(profiles, partition.Schema{"customer": {Kind: partition.Dynamic, Set: customerSet}}),
		declare(model, partition.Schema{}),
	}
}

var (
	reportTrigger = events.TriggerSpec{
		Name: "report", Output: report, Concurrency: parallelRuns, Attempts: 2, BackoffSeconds: 0.1,
		Inputs: []events.Input{
			{Artifact: clicks},
			// A weekend reads Friday's rates; the first days may have none before them.
			{Artifact: rates, Mapping: &partition.Mapping{Kind: partition.MapTimeWindow}, Optional: true},
		},
	}
	rollupTrigger = events.TriggerSpec{Name: "rollup", Output: rollup, Inputs: []events.Input{{Artifact: report}}}
)

// sideTables are artifacts without a time key.
func sideTables() []events.Request {
	customers := []string{"acme", "bluebird", "copperleaf", "dynamo", "evergreen", "foxglove", "granite", "harbor", "ironwood", "juniper", "kestrel", "lumen"}
	requests := []events.Request{&events.KeysAdd{Set: customerSet, Keys: customers}}
	trained := &events.Publish{Artifact: model, URI: "s3://lake/churn_model/model.onnx", Attrs: map[string]string{"auc": "0.91"}}
	for _, customer := range customers {
		if customer != "foxglove" && customer != "lumen" {
			profile := publish(profiles, "customer", customer)
			events.Identify(profile)
			requests = append(requests, profile)
			trained.Parents = append(trained.Parents, events.Ref{Artifact: profiles, Version: profile.Version})
		}
	}
	return append(requests, trained)
}

// publish takes key names and values in turn, and gives the version a Hive-style location.
func publish(artifact string, pairs ...string) *events.Publish {
	p := &events.Publish{Artifact: artifact, Partitions: partition.Values{}, URI: "s3://lake/" + artifact + "/"}
	for i := 0; i < len(pairs); i += 2 {
		p.Partitions[pairs[i]] = partition.Value{Text: pairs[i+1]}
		p.URI += pairs[i] + "=" + pairs[i+1] + "/"
	}
	return p
}
