package changes

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
	"github.com/partledger/partledger/triggers"
)

// snapshot is the ledger's answers at one moment, by artifact.
type snapshot struct {
	moment  client.Moment
	answers map[string]answers
}

type answers struct{ missing, stale []cell }

func (s *simulation) snapshot(moment client.Moment) snapshot {
	ctx, q, shot := s.t.Context(), client.Query{AsOf: moment}, snapshot{moment, map[string]answers{}}
	for _, t := range tables {
		var a answers
		for slot, err := range s.client.Missing(ctx, t.name, q) {
			if client.IsNotFound(err) {
				break
			}
			a.missing = append(a.missing, cellOf(must.Get(slot, err).Partitions))
		}
		for version, err := range s.client.Stale(ctx, t.name, q) {
			if client.IsNotFound(err) {
				break
			}
			a.stale = append(a.stale, cellOf(must.Get(version, err).Partitions))
		}
		shot.answers[t.name] = a
	}
	return shot
}

func (s *simulation) staleByChanges(t table) (cells []cell) {
	view := must.Get(s.server.Ledger.Read(s.t.Context()))
	must.Do(triggers.At(view).StaleByChanges(s.t.Context(), view.FindArtifact(t.name), nil, nil, func(_ []byte, version *events.Version) bool {
		cells = append(cells, cellOf(version.Partitions))
		return true
	}))
	return cells
}

func without(cells, others []cell) (rest []cell) {
	for _, c := range cells {
		if !slices.Contains(others, c) {
			rest = append(rest, c)
		}
	}
	return rest
}

func (s *simulation) equal(got, want any, format string, args ...any) {
	s.t.Helper()
	if g, w := fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want); g != w {
		s.t.Fatalf("%s:\n got %s\nwant %s", fmt.Sprintf(format, args...), g, w)
	}
}

func (s *simulation) sameCells(got, want []cell, format string, args ...any) {
	s.t.Helper()
	if len(got) != len(want) || without(got, want) != nil {
		s.t.Fatalf("%s:\n got %v\nwant %v", fmt.Sprintf(format, args...), got, want)
	}
}

// change makes a dry run of a batch, then sends it, and compares the impact with what happens.
func (s *simulation) change(requests ...events.Request) (before, after snapshot) {
	ctx := s.t.Context()
	before = s.snapshot(s.settle())
	began := must.Get(s.client.Head(ctx, "")).Position
	s.log(requests)
	impact := s.judgeAndSend(requests)
	if s.random.IntN(12) == 0 {
		s.restart()
	}
	after = s.snapshot(s.settle())

	want := events.Impact{}
	runs := must.Get(client.Collect(s.client.Runs(ctx, client.RunFilter{}, client.Query{})))
	for _, name := range []string{"clean", "raw", "rollup", "total", "trend"} {
		was, is := before.answers[name], after.answers[name]
		effect := events.Effect{Missing: int64(len(is.missing) - len(was.missing)), Stale: int64(len(without(is.stale, was.stale)))}
		for _, run := range runs {
			if run.Position <= began || run.Output != name {
				continue
			}
			s.equal(run.State == events.Failed, false, "whether a run of %s has failed (%s)", name, run.Error)
			if effect.Runs++; s.factsOf(name, "").live[cellOf(run.Partitions[0])].ID != "" {
				effect.Reruns++
			}
		}
		if want.Add(effect); effect != (events.Effect{}) {
			want.Artifacts = append(want.Artifacts, events.ArtifactEffect{Artifact: name, Effect: effect})
		}
	}
	s.equal(*impact, want, "the impact")
	s.impacts.Add(want.Effect)
	s.past = append(s.past, after)
	return before, after
}

// judgeAndSend returns the impact. Changes of a set are not always atomic, so that one may supersede the runs of another.
func (s *simulation) judgeAndSend(requests []events.Request) *events.Impact {
	if requests[0].Kind().Info().Owner != events.OwnerSet || len(s.past) == 0 || s.random.IntN(2) == 0 {
		impact := must.Get(s.client.JudgeAtomic(s.t.Context(), requests...)).Impact
		must.Get(s.client.SendAtomic(s.t.Context(), requests...))
		return impact
	}
	s.t.Log("not atomic")
	var lines []byte
	for _, request := range requests {
		lines = append(append(lines, must.Get(events.EncodeRequest(request))...), '\n')
	}
	var answer events.BatchAnswer
	_, body := s.server.Do(http.MethodPost, "/v1/events/batch?dry_run=true", string(lines))
	s.equal(json.Unmarshal([]byte(body), &answer), nil, "reading %s", body)
	must.Get(s.client.SendBatch(s.t.Context(), requests))
	return answer.Impact
}

// checkRun compares what a run is handed with what was live at its cause.
func (s *simulation) checkRun(t table, run events.Run) build {
	cause := client.AtPosition(run.Position)
	b := build{trigger: must.Get(s.client.Trigger(s.t.Context(), t.name, client.Query{AsOf: cause})).TriggerSpec}
	for _, version := range run.Inputs[0].Versions {
		b.versions = append(b.versions, version.ID)
	}
	slices.Sort(b.versions)
	want := s.factsOf(t.input, cause).readBy(s.factsOf(t.name, cause), cellOf(run.Partitions[0]), b.trigger)
	s.equal([]any{b.versions, len(run.Inputs[0].Waived), want.gaps}, []any{want.versions, want.waived, []cell{}},
		"the versions, waivers and gaps that %s %s reads as of %d", t.name, run.Partitions[0], run.Position)
	if len(b.versions) == 0 {
		s.t.Fatalf("%s %s ran on nothing, as of %d", t.name, run.Partitions[0], run.Position)
	}
	return b
}

// world is the facts of every artifact at one moment.
type world struct {
	*simulation
	facts map[string]facts
}

func (s *simulation) world(moment client.Moment) world {
	w := world{s, map[string]facts{}}
	for _, t := range tables {
		w.facts[t.name] = s.factsOf(t.name, moment)
	}
	return w
}

// reads returns what an output reads under a trigger. Its gaps include those that are owed.
func (w world) reads(t table, c cell, trigger events.TriggerSpec) reading {
	input := w.facts[t.input]
	r := input.readBy(w.facts[t.name], c, trigger)
	for _, gap := range r.excusable {
		if w.owed(input.table, gap) {
			r.gaps = append(r.gaps, gap)
		}
	}
	return r
}

// owed reports whether a retired region's gap is still to be built, as its inputs have landed or will.
func (w world) owed(t table, c cell) bool {
	if t.input == "" || w.removed[t.name] {
		return false
	}
	r := w.reads(t, c, w.triggers[t.name])
	return r.versions != nil || slices.ContainsFunc(r.excusable, func(gap cell) bool { return slices.Contains(r.gaps, gap) })
}

func (w world) ready(t table, c cell) bool {
	r := w.reads(t, c, w.triggers[t.name])
	return r.gaps == nil && r.versions != nil
}

func (w world) missing(t table) (cells []cell) {
	for _, c := range t.cells() {
		if admitted, required := w.facts[t.name].standing(c); !w.facts[t.name].settled(c) && (required || admitted && w.owed(t, c)) {
			cells = append(cells, c)
		}
	}
	return cells
}

func (w world) stale(t table) (cells []cell) {
	for c, version := range w.facts[t.name].live {
		built, isBuilt := w.builtFrom[version.ID]
		trigger := w.triggers[t.name]
		if w.removed[t.name] {
			trigger = built.trigger
		}
		if isBuilt && (trigger.Revision != built.trigger.Revision || !slices.Equal(built.versions, w.reads(t, c, trigger).versions)) {
			cells = append(cells, c)
		}
	}
	return cells
}

// checkReads compares missing, stale, coverage, wait, explain and lineage with the model.
func (s *simulation) checkReads() {
	ctx, shot := s.t.Context(), s.snapshot(s.settle())
	w := s.world(shot.moment)
	for _, t := range tables {
		f, missing := w.facts[t.name], w.missing(t)
		s.sameCells(shot.answers[t.name].missing, missing, "missing in %s", t.name)
		s.sameCells(shot.answers[t.name].stale, w.stale(t), "stale in %s", t.name)
		s.sameCells(s.staleByChanges(t), w.stale(t), "stale in %s, searched as if it were large", t.name)

		want := events.Counts{Missing: int64(len(missing))}
		for _, c := range t.cells() {
			admitted, _ := f.standing(c)
			if admitted && f.live[c].ID != "" {
				want.Landed++
			} else if admitted && f.waived[c] {
				want.Waived++
			}
			if admitted && slices.Contains(shot.answers[t.name].stale, c) {
				want.Stale++
			}
		}
		want.Defined = want.Missing + want.Landed + want.Waived
		got := must.Get(s.client.Coverage(ctx, t.name, partition.TableSpec{}, client.Query{})).Counts
		got.Running, got.Failed = 0, 0
		s.equal(got, want, "the coverage of %s", t.name)
		s.equal(len(must.Get(client.Collect(s.client.Defined(ctx, t.name, client.Query{})))), want.Defined, "the defined partitions of %s", t.name)

		if status, answer := s.server.Do(http.MethodGet, "/v1/artifacts/"+t.name+"/wait?timeout=0s", ""); want.Defined > 0 {
			s.equal(status == http.StatusOK, missing == nil, "whether a wait for %s is over (%s)", t.name, answer)
		}
		if t.input != "" && !s.removed[t.name] {
			w.checkOutput(t, pick(s, t.cells()...))
			w.checkPassedOn(t)
		}
	}
	s.past = append(s.past, shot)
}

func (w world) checkOutput(t table, c cell) {
	ctx, output := w.t.Context(), w.facts[t.name]
	if admitted, _ := output.standing(c); admitted {
		explained := must.Get(w.client.Explain(ctx, t.name, client.Query{Where: must.Get(partition.ParseArgs(t.args(c)))}))
		r, input := w.reads(t, c, w.triggers[t.name]), explained.Inputs[0]
		w.equal([]any{explained.Ready, input.PresentCount, input.MissingCount, input.WaivedCount}, []any{w.ready(t, c), len(r.versions), len(r.gaps), r.waived},
			"whether %s %v is ready, and its present, missing and waived inputs", t.name, c)
	}
	if version := output.live[c]; version.ID != "" {
		var upstream []string
		for _, parent := range must.Get(w.client.Lineage(ctx, t.name, version.ID, 1, client.Query{})).Upstream {
			upstream = append(upstream, parent.ID)
		}
		slices.Sort(upstream)
		w.equal(upstream, w.builtFrom[version.ID].versions, "the lineage of %s %v", t.name, c)
	}
}

// checkPassedOn holds that an output of which every input is waived is not left missing, unless a person has asked for that.
func (w world) checkPassedOn(t table) {
	for _, c := range w.missing(t) {
		if slices.Contains(w.unwaived, t.name+" "+strings.Join(t.args(c), " ")) {
			continue
		}
		if r := w.reads(t, c, w.triggers[t.name]); r.waived > 0 && r.versions == nil && r.gaps == nil {
			w.t.Fatalf("%s %v is missing, though all that it reads is waived", t.name, c)
		}
	}
}

// backfill holds that a backfill of what is missing runs just the missing partitions that are ready.
func (s *simulation) backfill(t table) {
	if s.removed[t.name] {
		return
	}
	s.work(1000)
	ctx, w := s.t.Context(), s.world(s.settle())
	s.t.Log("backfill", t.name)
	id := must.Get(s.client.StartBackfill(ctx, events.BackfillSpec{Trigger: t.name})).ID
	s.settle()
	var got []cell
	for _, run := range must.Get(client.Collect(s.client.Runs(ctx, client.RunFilter{Backfill: id}, client.Query{}))) {
		got = append(got, cellOf(run.Partitions[0]))
	}
	s.sameCells(got, slices.DeleteFunc(w.missing(t), func(c cell) bool { return !w.ready(t, c) }), "the runs of a backfill of %s", t.name)
}

// checkPast asks the earlier questions again as of their moments, and verifies the whole ledger.
func (s *simulation) checkPast() {
	s.checkReads()
	for _, then := range s.past {
		s.equal(s.snapshot(then.moment), then, "the answers as of %s", then.moment)
	}
	var output bytes.Buffer
	if cli.Run(s.t.Context(), []string{"audit", "verify", "--url", s.server.URL, "--nats", s.server.NATSURL}, nil, &output, &output) != 0 {
		s.t.Fatalf("audit verify:\n%s", &output)
	}
}
