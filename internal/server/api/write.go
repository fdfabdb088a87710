package api

import (
	"bytes"
	"context"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/ledger"
	"github.com/partledger/partledger/internal/writer"
)

func (s *Server) writeRoutes() []Route {
	dryRun := []string{"dry_run"}
	return []Route{
		{Pattern: "POST /v1/events", Role: events.RoleWrite, Params: dryRun, confine: byHandler, handle: postEvent},
		{Pattern: "POST /v1/events/batch", Role: events.RoleWrite, Params: append(dryRun, "atomic", "impact"), confine: byHandler, handle: postBatch},
	}
}

func postEvent(c *call) error {
	if modeOf(c.request.Header) == batchedMode {
		return postBatch(c)
	}
	body, err := c.body(events.MaxRequestBytes)
	if err != nil {
		return c.replyVerdict(events.Reject(err))
	}
	answer, err := c.submit([][]byte{body}, modeOf(c.request.Header))
	if err != nil {
		return err
	}
	verdict := answer.Items[0]
	if verdict.Status != events.Rejected {
		verdict.Impact = answer.Impact
	}
	return c.replyVerdict(verdict)
}

func postBatch(c *call) error {
	body, err := c.body(events.MaxBatchBytes)
	if err != nil {
		return err
	}
	documents, err := events.SplitBatch(body)
	if err == nil {
		err = c.reserveBody(int64(events.Weight(len(body), len(documents))))
	}
	if err != nil {
		return err
	}
	mode := modeOf(c.request.Header)
	if mode != batchedMode {
		mode = noCloudEvent
	}
	answer, err := c.submit(documents, mode)
	if err != nil {
		return err
	}
	if answer.Impact != nil {
		return c.reply(http.StatusOK, answer)
	}
	return c.replyRaw(http.StatusOK, events.AppendVerdicts(make([]byte, 0, 256*len(answer.Items)), answer.Items))
}

func (c *call) submit(documents [][]byte, mode contentMode) (*events.BatchAnswer, error) {
	dryRun, err := c.flag("dry_run")
	if err != nil {
		return nil, err
	}
	atomic, err := c.flag("atomic")
	if err != nil {
		return nil, err
	}
	key, err := c.idempotencyKey()
	if err != nil {
		return nil, err
	}
	sender := c.sender()
	sender.Parse = func(i int, document []byte) (events.Request, error) {
		request, err := mode.parse(c.request.Header, document)
		if err == nil {
			key.identify(request, i)
		}
		return request, err
	}
	answer := new(events.BatchAnswer)
	submit := func(ctx context.Context, s writer.Submission) ([]events.Verdict, error) {
		return c.submitWithImpact(ctx, s, answer)
	}
	answer.Items, err = c.server.Ledger.SubmitJSON(c.ctx(), sender, documents, ledger.Options{DryRun: dryRun, Atomic: atomic, Submit: submit})
	return answer, err
}

// readRequest fills in a request from the body, which may be empty.
func (c *call) readRequest(request events.Request) error {
	body, err := c.body(events.MaxRequestBytes)
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return err
	}
	return events.DecodeStrict(body, request)
}

// admit names and validates a request that a route has put together, and checks that the caller may make it.
func (c *call) admit(request events.Request) error {
	key, err := c.idempotencyKey()
	if err != nil {
		return err
	}
	key.identify(request, 0)
	if err := events.Check(request); err != nil {
		return err
	}
	return c.permit(request)
}

// postAbout submits the request in the body, whose field subject is the id in the path.
func (c *call) postAbout(request events.Request, subject *string) error {
	err := c.readRequest(request)
	if id := c.path("id"); err == nil && *subject != "" && *subject != id {
		err = events.Malformed("%s: the body names %q, and the path %q", request.Kind(), *subject, id)
	} else if *subject = id; err == nil {
		err = c.admit(request)
	}
	if err != nil {
		return c.replyVerdict(events.Reject(err))
	}
	verdict, err := c.server.Ledger.SubmitOne(c.ctx(), c.caller.Actor, request, false)
	if err != nil {
		return err
	}
	return c.replyVerdict(verdict)
}

// rejection is a problem document that is a verdict too.
type rejection struct {
	events.Verdict
	Title  string `json:"title"`
	Detail string `json:"detail"`
}

func (c *call) replyVerdict(verdict events.Verdict) error {
	if verdict.Status != events.Rejected {
		return c.replyRaw(verdict.HTTPStatus(), verdict.AppendJSON(make([]byte, 0, 256)))
	}
	body, err := json.Marshal(rejection{verdict, http.StatusText(verdict.Code), verdict.Reason}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	send(c.response, verdict.Code, problemType, body)
	return nil
}
