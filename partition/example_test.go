package partition_test

import (
	"fmt"
	"log"
	"time"

	"github.com/partledger/partledger/partition"
)

func Example() {
	events, err := partition.Compile(partition.Schema{
		"date":   {Kind: partition.Day, Start: "2026-08-07", Skip: []string{"sat", "sun"}},
		"region": {Kind: partition.Static, Keys: []string{"us", "eu"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	tuesday := time.Date(2026, 8, 11, 12, 0, 0, 0, time.UTC)
	space, err := events.Defined(nil, partition.At(tuesday))
	if err != nil {
		log.Fatal(err)
	}
	for key := range space.Ended(tuesday).Keys(nil) {
		fmt.Println(key)
	}
	// Output:
	// date=2026-08-07 region=us
	// date=2026-08-07 region=eu
	// date=2026-08-10 region=us
	// date=2026-08-10 region=eu
}

func ExampleDefinition_Resolve() {
	report, err := partition.Compile(partition.Schema{"date": {Kind: partition.Day, Timezone: "America/New_York"}})
	if err != nil {
		log.Fatal(err)
	}
	key, err := report.Resolve(partition.Values{"date": {Text: "2026/11/1"}}, nil)
	if err != nil {
		log.Fatal(err)
	}
	window, _ := key.Window()
	fmt.Println(key, "lasts", window.End.Sub(window.Start))

	_, err = report.Resolve(partition.Values{"date": {Text: "2026-11-01T09:30"}}, nil)
	fmt.Println(err)
	// Output:
	// date=2026-11-01 lasts 25h0m0s
	// key date: "2026-11-01T09:30" is not the start of a window; it falls in the day window 2026-11-01
}

func ExampleDefinition_Select() {
	ticks, err := partition.Compile(partition.Schema{"at": {Kind: partition.Cron, Cron: "*/10 * 9-16 * * mon-fri"}})
	if err != nil {
		log.Fatal(err)
	}
	filter, err := ticks.Select(partition.Selection{"at": {From: "2026-01-01T09", To: "2125-12"}})
	if err != nil {
		log.Fatal(err)
	}
	space, err := ticks.Defined(filter, partition.At(partition.MaxTime))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(space.Count()) // worked out, not walked
	// Output: 75133440
}

func ExampleEdge() {
	days, err := partition.Compile(partition.Schema{"date": {Kind: partition.Day}})
	if err != nil {
		log.Fatal(err)
	}
	trailing, err := partition.NewEdge(days, days, &partition.Mapping{Kind: partition.MapOverlap, From: -2}, nil)
	if err != nil {
		log.Fatal(err)
	}
	day, err := days.Resolve(partition.Values{"date": {Text: "2026-08-01"}}, nil)
	if err != nil {
		log.Fatal(err)
	}
	world := partition.At(time.Date(2026, 8, 2, 0, 0, 0, 0, time.UTC))

	inputs, err := trailing.Inputs(day, world)
	if err != nil {
		log.Fatal(err)
	}
	for key := range inputs.Keys(nil) {
		fmt.Println("reads", key)
	}
	outputs, err := trailing.Outputs(day, world)
	if err != nil {
		log.Fatal(err)
	}
	for key := range outputs.Keys(nil) {
		fmt.Println("is read by", key)
	}
	// Output:
	// reads date=2026-07-30
	// reads date=2026-07-31
	// reads date=2026-08-01
	// is read by date=2026-08-01
	// is read by date=2026-08-02
	// is read by date=2026-08-03
}
