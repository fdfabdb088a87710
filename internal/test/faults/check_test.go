//go:build slow && linux

package faults

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
)

// registers models each cell as holding the version that was last written to it.
var registers = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		byCell := make([][]porcupine.Operation, cells)
		for _, operation := range history {
			cell := operation.Input.(call).cell
			byCell[cell] = append(byCell[cell], operation)
		}
		return byCell
	},
	Init: func() any { return "" },
	Step: func(state, input, output any) (bool, any) {
		if written := input.(call).version; written != "" {
			return true, written
		}
		return output == state, state
	},
}

// check holds what the clients were told against the ledger, once they have stopped.
func (l *load) check() {
	t := l.d.t
	if result := porcupine.CheckOperationsTimeout(registers, l.history, waitLimit); result != porcupine.Ok {
		t.Errorf("no order of the reads and writes explains their answers: %s", result)
	}
	var landings []events.Version
	for _, name := range ledgerds {
		landings = l.checkVersions(name)
	}
	runs := l.checkRuns(landings)
	l.checkFeed(landings, runs)
	revisions := l.checkRevisions()
	l.checkDeadlines()
	l.audit()
	t.Logf("checked %d reads and writes, %d versions, %d runs and %d KV revisions", len(l.history), len(landings), len(runs), revisions)
}

// checkVersions finds each acknowledged version once, where it was said to be, and no other.
func (l *load) checkVersions(server string) (all []events.Version) {
	t, c := l.d.t, l.d.client(server)
	for _, artifact := range []string{"cells", "bulk", "beats"} {
		eventually(t, server+" lists "+artifact, func() error {
			versions, err := client.Collect(c.Versions(t.Context(), artifact, client.Query{PageSize: events.MaxLimit}))
			if err == nil {
				all = append(all, versions...)
			}
			return err
		})
	}
	for _, version := range all {
		if told := l.acknowledged[version.ID]; told != version.Position {
			t.Fatalf("%s has version %s at position %d; its producer was told %d", server, version.ID, version.Position, told)
		}
	}
	slices.SortFunc(all, func(a, b events.Version) int { return int(a.Position) - int(b.Position) })
	all = slices.CompactFunc(all, func(a, b events.Version) bool { return a.Position == b.Position })
	if len(all) != len(l.acknowledged) {
		t.Fatalf("%s has %d versions, and %d were acknowledged", server, len(all), len(l.acknowledged))
	}
	return all
}

// checkRuns finds one run for each landing in cell 0, executed and succeeded.
func (l *load) checkRuns(landings []events.Version) (runs []events.Run) {
	t, c := l.d.t, l.d.client(ledgerds...)
	var want, got []uint64
	for _, version := range landings {
		if version.Artifact == "cells" && version.Partitions[0].Text == "0" {
			want = append(want, version.Position)
		}
	}
	eventually(t, "every run has succeeded", func() (err error) {
		runs, err = client.Collect(c.Runs(t.Context(), client.RunFilter{Trigger: "each"}, client.Query{PageSize: events.MaxLimit}))
		if open := slices.IndexFunc(runs, func(run events.Run) bool { return run.State != events.Succeeded }); open >= 0 {
			time.Sleep(200 * time.Millisecond)
			return fmt.Errorf("run %d of %d is %+v", open, len(runs), runs[open])
		}
		if len(runs) < len(want) {
			return errors.Join(err, fmt.Errorf("there are %d runs for %d landings", len(runs), len(want)))
		}
		return err
	})
	executions := map[string]int{}
	for _, id := range strings.Fields(string(must(os.ReadFile(l.executions)))) {
		executions[id]++
	}
	for _, run := range runs {
		if got = append(got, run.Position); executions[run.ID] < 1 || executions[run.ID] > run.Attempt {
			t.Errorf("run %s had %d attempts and was executed %d times", run.ID, run.Attempt, executions[run.ID])
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) || len(executions) != len(runs) {
		t.Errorf("%d landings made %d runs, and %d different runs were executed", len(want), len(runs), len(executions))
	}
	return runs
}

// checkFeed reads the feed as a user would, and finds each landing and each success once, in order.
func (l *load) checkFeed(landings []events.Version, runs []events.Run) {
	t := l.d.t
	js := must(jetstream.New(l.d.dial("reader")))
	var consumer jetstream.Consumer
	eventually(t, "the feed has a consumer", func() (err error) {
		consumer, err = js.OrderedConsumer(t.Context(), "LEDGER_FEED", jetstream.OrderedConsumerConfig{})
		return err
	})
	messages := must(consumer.Messages())
	defer messages.Stop()
	succeeded, last := map[string]bool{}, uint64(0)
	for len(landings) > 0 || len(succeeded) < len(runs) {
		msg, err := messages.Next(jetstream.NextMaxWait(waitLimit))
		if err != nil {
			t.Fatalf("the feed ends after position %d, lacking %d landings and %d successes: %v", last, len(landings), len(runs)-len(succeeded), err)
		}
		var entry struct {
			Position uint64 `json:"id,string"`
			Type     string `json:"type"`
			Data     struct {
				Version string `json:"version"`
				Run     string `json:"id"`
			} `json:"data"`
		}
		if err := json.Unmarshal(msg.Data(), &entry); err != nil || entry.Position <= last {
			t.Fatalf("after position %d the feed has %s (%v)", last, msg.Data(), err)
		}
		switch last = entry.Position; entry.Type {
		case "partledger.landed":
			if len(landings) == 0 || landings[0].ID != entry.Data.Version {
				t.Fatalf("the feed skips or repeats a landing at %s", msg.Data())
			}
			landings = landings[1:]
		case "partledger.run.succeeded":
			if succeeded[entry.Data.Run] {
				t.Fatalf("run %s succeeded twice", entry.Data.Run)
			}
			succeeded[entry.Data.Run] = true
		}
	}
}

// checkRevisions finds that each later value of a KV key was a later version.
func (l *load) checkRevisions() (count int) {
	for cell, seen := range l.revisions {
		var last uint64
		for _, revision := range slices.Sorted(maps.Keys(seen)) {
			if seen[revision] <= last {
				l.d.t.Errorf("cell %d went from position %d to %d in the bucket", cell, last, seen[revision])
			}
			last = seen[revision]
		}
		count += len(seen)
	}
	if count == 0 {
		l.d.t.Error("nothing was ever read from the bucket")
	}
	return count
}

func (l *load) audit() {
	audit := l.d.ledgerctl("audit", "audit", "verify")
	audit.start()
	<-audit.exited
	if report := string(must(os.ReadFile(audit.log))); audit.running.ProcessState.Success() {
		l.d.t.Log("audit verify: ", report)
	} else {
		l.d.t.Error("audit verify failed: ", report)
	}
}

// checkAlerts finds each metric that an alert names: a rule on any other would never fire.
func (d *deployment) checkAlerts() {
	rules := string(must(os.ReadFile(filepath.Join(root, "deploy", "alerts.yml"))))
	eventually(d.t, "the alerts' metrics exist", func() error {
		writer, _ := d.metrics(d.writer())
		projector, _ := d.metrics(d.projector())
		for _, metric := range regexp.MustCompile(`ledger_\w+`).FindAllString(rules, -1) {
			if !regexp.MustCompile(`\n` + metric + `[ {]`).MatchString(writer + projector) {
				return fmt.Errorf("nothing exports %s", metric)
			}
		}
		return nil
	})
}
