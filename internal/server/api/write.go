package api

import (
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/events"
)

func (s *Server) writeRoutes() []Route {
	return []Route{
		{"POST /v1/events", Write, []string{"dry_run"}, postEvent},
		{"POST /v1/events/batch", Write, []string{"dry_run"}, postBatch},
	}
}

func postEvent(c *call) error {
	body, err := c.body(events.MaxRequestBytes)
	if err != nil {
		return c.replyVerdict(events.Reject(err))
	}
	if isCloudEvent(c.request.Header) {
		return postCloudEvent(c, body)
	}
	verdicts, err := c.submit([][]byte{body})
	if err != nil {
		return err
	}
	return c.replyVerdict(verdicts[0])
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
	verdicts, err := c.submit(documents)
	if err != nil {
		return err
	}
	return c.replyRaw(http.StatusOK, events.AppendVerdicts(make([]byte, 0, 256*len(verdicts)), verdicts))
}

func (c *call) submit(documents [][]byte) ([]events.Verdict, error) {
	dryRun, err := c.flag("dry_run")
	if err != nil {
		return nil, err
	}
	return c.server.Ledger.SubmitJSON(c.ctx(), c.sender(), documents, dryRun)
}

// replyVerdict sends a rejection as a problem document that is a verdict too.
func (c *call) replyVerdict(verdict events.Verdict) error {
	if verdict.Status != events.Rejected {
		return c.replyRaw(verdict.HTTPStatus(), verdict.AppendJSON(make([]byte, 0, 256)))
	}
	body, err := json.Marshal(struct {
		events.Verdict
		Title  string `json:"title"`
		Detail string `json:"detail"`
	}{verdict, http.StatusText(verdict.Code), verdict.Reason}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	send(c.response, verdict.Code, problemType, body)
	return nil
}
