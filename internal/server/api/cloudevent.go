package api

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/events"
)

// contentMode is how a body carries CloudEvents, in the words of their HTTP binding.
type contentMode int

const (
	noCloudEvent contentMode = iota
	binaryMode
	structuredMode
	batchedMode
)

func modeOf(header http.Header) contentMode {
	switch mediaType := strings.ToLower(header.Get("Content-Type")); {
	case strings.HasPrefix(mediaType, "application/cloudevents-batch"):
		return batchedMode
	case strings.HasPrefix(mediaType, "application/cloudevents"):
		return structuredMode
	case header["Ce-Specversion"] != nil:
		return binaryMode
	default:
		return noCloudEvent
	}
}

// parse reads the request in a body, or in one item of a batch.
func (m contentMode) parse(header http.Header, document []byte) (events.Request, error) {
	var event cloudEvent
	var err error
	switch m {
	case noCloudEvent:
		return events.ParseRequest(document)
	case binaryMode:
		event.Data, err = document, event.readHeaders(header)
	case structuredMode, batchedMode:
		err = event.readJSON(document)
	}
	if err != nil {
		return nil, err
	}
	return event.request()
}

// cloudEvent is what the ledger reads of a CloudEvent. Its data is a request.
type cloudEvent struct {
	SpecVersion string         `json:"specversion"`
	ID          string         `json:"id"`
	Source      string         `json:"source"`
	Type        string         `json:"type"`
	Data        jsontext.Value `json:"data,omitzero"`
	DataBase64  []byte         `json:"data_base64,omitzero"`
}

// request names the request after the event's source and id, unless it has a
// name of its own, so that an event delivered twice has one effect.
func (e *cloudEvent) request() (events.Request, error) {
	switch {
	case e.SpecVersion != "1.0":
		return nil, events.Malformed(`the CloudEvent's specversion is %.20q, not "1.0"`, e.SpecVersion)
	case e.ID == "" || e.Source == "" || e.Type == "":
		return nil, events.Malformed("a CloudEvent needs an id, a source and a type")
	case e.Data.Kind() != '{':
		return nil, events.Malformed(`the CloudEvent's data must be a request, such as {"type":"publish",…}`)
	}
	request, err := events.ParseRequest(e.Data)
	if err == nil {
		identifyAs(request, "ce-", url.QueryEscape(e.Source)+" "+e.ID)
	}
	return request, err
}

func (e *cloudEvent) readJSON(document []byte) error {
	if jsontext.Value(document).Kind() != '{' {
		return events.Malformed("a CloudEvent is a JSON object; an array of them has the Content-Type application/cloudevents-batch+json")
	}
	err := json.Unmarshal(document, e)
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return events.Malformed("the CloudEvent's %s is not a valid string for that attribute", wrong.JSONPointer.LastToken())
	}
	if err != nil {
		return events.Malformed("the CloudEvent is malformed JSON: %v", err)
	}
	if e.DataBase64 != nil {
		e.Data = e.DataBase64
	}
	return nil
}

// readHeaders decodes each value as the binding says: quotes first, then percent signs.
func (e *cloudEvent) readHeaders(header http.Header) error {
	for name, attribute := range map[string]*string{"ce-specversion": &e.SpecVersion, "ce-id": &e.ID, "ce-source": &e.Source, "ce-type": &e.Type} {
		encoded, closed := unquote(header.Get(name))
		if !closed {
			return events.Malformed("the header %s has a quote that is not closed", name)
		}
		text, err := url.PathUnescape(encoded)
		if err != nil || !utf8.ValidString(text) {
			return events.Malformed("the header %s is not percent-encoded UTF-8", name)
		}
		*attribute = text
	}
	return nil
}
