package api

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/events"
)

const cloudEventTypes = "application/cloudevents"

// cloudEvent is what the ledger reads of a CloudEvent. Its data is a request.
type cloudEvent struct {
	SpecVersion string         `json:"specversion"`
	ID          string         `json:"id"`
	Source      string         `json:"source"`
	Type        string         `json:"type"`
	Data        jsontext.Value `json:"data"`
	DataBase64  []byte         `json:"data_base64"`
}

func isCloudEvent(header http.Header) bool {
	return header["Ce-Specversion"] != nil || isStructured(header)
}

func isStructured(header http.Header) bool {
	return strings.HasPrefix(strings.ToLower(header.Get("Content-Type")), cloudEventTypes)
}

func postCloudEvent(c *call, body []byte) error {
	dryRun, err := c.flag("dry_run")
	if err != nil {
		return err
	}
	request, err := cloudEventRequest(c.request.Header, body)
	if err == nil {
		err = c.permit(request)
	}
	if err != nil {
		return c.replyVerdict(events.Reject(err))
	}
	verdict, err := c.server.Ledger.SubmitOne(c.ctx(), c.caller.Actor, request, dryRun)
	if err != nil {
		return err
	}
	return c.replyVerdict(verdict)
}

// cloudEventRequest names a request after its event's source and id, unless it
// has a name of its own, so that an event delivered twice has one effect.
func cloudEventRequest(header http.Header, body []byte) (events.Request, error) {
	event, err := readCloudEvent(header, body)
	switch {
	case err != nil:
		return nil, err
	case event.SpecVersion != "1.0":
		return nil, events.Malformed(`the CloudEvent's specversion is %.20q, not "1.0"`, event.SpecVersion)
	case event.ID == "" || event.Source == "" || event.Type == "":
		return nil, events.Malformed("a CloudEvent needs an id, a source and a type")
	case event.Data.Kind() != '{':
		return nil, events.Malformed(`the CloudEvent's data must be a request, such as {"type":"publish",…}`)
	}
	request, err := events.ParseRequest(event.Data)
	if err == nil && *request.Identity() == "" {
		*request.Identity() = "ce-" + events.Hash([]byte(url.QueryEscape(event.Source) + " " + event.ID))[:32]
	}
	return request, err
}

func readCloudEvent(header http.Header, body []byte) (event cloudEvent, err error) {
	if isStructured(header) {
		if err := json.Unmarshal(body, &event); err != nil {
			return event, events.Malformed("the body is not one CloudEvent in JSON: %v", err)
		}
		if event.DataBase64 != nil {
			event.Data = event.DataBase64
		}
		return event, nil
	}
	for name, attribute := range map[string]*string{"ce-specversion": &event.SpecVersion, "ce-id": &event.ID, "ce-source": &event.Source, "ce-type": &event.Type} {
		if *attribute, err = url.PathUnescape(header.Get(name)); err != nil {
			return event, events.Malformed("the header %s is not percent-encoded: %v", name, err)
		}
	}
	event.Data = body
	return event, nil
}
