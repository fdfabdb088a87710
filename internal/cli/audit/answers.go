package audit

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"iter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/textfile"
	"github.com/partledger/partledger/partition"
)

// serverCheck adds a server's answers, as of one position, to a comparison.
type serverCheck struct {
	*comparison
	client   *client.Client
	query    client.Query
	progress Progress
	answers  int
}

func (q *serverCheck) answer(t table, key, value []byte) {
	q.note(fromServer, t, key, value, 0)
	q.answers++
}

// askState may run concurrently with checkHistory, because only askState writes to the comparison.
func (q *serverCheck) askState(ctx context.Context) error {
	for _, ask := range []func(context.Context) error{q.askArtifacts, q.askSets, q.askTriggers, q.askRuns} {
		if err := ask(ctx); err != nil {
			return err
		}
	}
	return nil
}

func forEach[T any](items iter.Seq2[T, error], visit func(T) error) error {
	for item, err := range items {
		if err == nil {
			err = visit(item)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (q *serverCheck) askArtifacts(ctx context.Context) error {
	ask := func(name string) error {
		q.answer(artifactTable, []byte(name), present)
		schema, err := q.client.Schema(ctx, name, client.Query{AsOf: q.query.AsOf})
		if err != nil {
			return err
		}
		q.answer(schemaTable, []byte(events.Token(name)), schemaValue(&schema))
		return cmp.Or(q.askPartitions(ctx, name), q.askWaivers(ctx, name), q.askZones(ctx, name))
	}
	retired := q.query
	retired.Retired = true
	return cmp.Or(forEach(q.client.Artifacts(ctx, "", q.query), ask), forEach(q.client.Artifacts(ctx, "", retired), ask))
}

func (q *serverCheck) askWaivers(ctx context.Context, artifact string) error {
	return forEach(q.client.Waived(ctx, artifact, q.query), func(waiver events.Waiver) error {
		q.answer(waiverTable, []byte(events.ViewKey(artifact, waiver.Partitions)), encode(waiver))
		return nil
	})
}

func (q *serverCheck) askPartitions(ctx context.Context, artifact string) error {
	var key []byte
	var decoder jsontext.Decoder
	return forEach(q.client.Items(ctx, q.query, "artifacts", artifact, "partitions"), func(item jsontext.Value) error {
		// Only the key is decoded: the whole item is compared as bytes.
		var partitions partition.Key
		_, rest, _ := bytes.Cut(item, []byte(`"partitions":`))
		decoder.Reset(bytes.NewBuffer(rest), jsontext.AllowDuplicateNames(true))
		if json.UnmarshalDecode(&decoder, &partitions) != nil {
			return differs("the server lists %.200s as a partition of %s", item, artifact)
		}
		key = events.AppendViewKey(key[:0], artifact, partitions)
		q.answer(latestTable, key, item)
		return nil
	})
}

func (q *serverCheck) askSets(ctx context.Context) error {
	return forEach(q.client.Sets(ctx, q.query), func(set string) error {
		return forEach(q.client.Members(ctx, set, q.query), func(member partition.Member) error {
			q.answer(memberTable, []byte(memberKey(set, member.Key)), encode(member))
			return nil
		})
	})
}

func (q *serverCheck) askTriggers(ctx context.Context) error {
	return forEach(q.client.Triggers(ctx, q.query), func(trigger events.Trigger) error {
		q.answer(triggerTable, []byte(trigger.Name), encode(&trigger))
		return nil
	})
}

func (q *serverCheck) askRuns(ctx context.Context) error {
	return forEach(q.client.Runs(ctx, client.RunFilter{}, q.query), func(run events.Run) error {
		q.answer(runTable, []byte(run.ID), runValue(&run))
		return nil
	})
}

// checkHistory compares each event that the server lists with the checksum of that event in the log.
func (q *serverCheck) checkHistory(ctx context.Context, logged *textfile.Spool, last uint64) error {
	sums := bufio.NewReaderSize(logged.Reader(), readBufferBytes)
	var position uint64
	var want [8]byte
	err := forEach(q.client.Items(ctx, q.query, "events"), func(item jsontext.Value) error {
		if position++; position > last {
			return differs("the server's history goes on past position %d, where the log ends", last)
		}
		if _, err := io.ReadFull(sums, want[:]); err != nil {
			return err
		}
		if q.sum(item) != sum(binary.LittleEndian.Uint64(want[:])) {
			return differs("position %d: the server's history shows another event than the log holds; %s", position, mendIndex)
		}
		if position%1000 == 0 {
			q.progress.tell("compare", position, last)
		}
		return nil
	})
	if err == nil && position < last {
		return differs("position %d: the server's history ends before it; %s", position+1, mendIndex)
	}
	return err
}
