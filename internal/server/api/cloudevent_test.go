package api_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/partledger/partledger/internal/test/ledgertest"
)

func TestCloudEvents(t *testing.T) {
	s := ledgertest.Start(t)
	const publish = `{"type":"publish","artifact":"a","partitions":{"date":"2026-08-02"}}`
	structured := http.Header{"Content-Type": {"application/cloudevents+json; charset=utf-8"}}
	binary := func(source, id string) http.Header {
		return http.Header{"Ce-Specversion": {"1.0"}, "Ce-Type": {"t"}, "Ce-Source": {source}, "Ce-Id": {id}}
	}
	envelope := func(id, data string) string {
		return fmt.Sprintf(`{"specversion":"1.0","type":"t","source":"/zürich","id":%q,"traceparent":"x",%s}`, id, data)
	}
	for _, c := range []struct {
		name   string
		header http.Header
		body   string
		status int
		want   string
	}{
		{"structured", structured, envelope("1", `"data":`+publish), 201, `"position":1`},
		{"delivered again", structured, envelope("1", `"data":`+publish), 200, `"position":1`},
		{"again, as binary", binary("/z%C3%BCrich", "1"), publish, 200, `"position":1`},
		{"again, in base64", structured, envelope("1", `"data_base64":"`+base64.StdEncoding.EncodeToString([]byte(publish))+`"`), 200, `"position":1`},
		{"another source", binary("/bern", "1"), publish, 201, `"position":2`},
		{"the same id for other data", binary("/bern", "1"), strings.Replace(publish, "02", "03", 1), 409, "rejected"},
		{"its own version", binary("/bern", "2"), `{"type":"publish","artifact":"b","version":"v1"}`, 201, `"version":"v1"`},
		{"not a publish", binary("/bern", "3"), `{"type":"keys.add","set":"s","keys":["k"]}`, 201, "applied"},
		{"no id", binary("/bern", ""), publish, 400, "needs an id"},
		{"no data", structured, envelope("4", `"subject":"x"`), 400, "data must be a request"},
		{"a typo in the data", structured, envelope("5", `"data":{"type":"publish","artifact":"a","urx":"x"}`), 400, "urx"},
		{"an old version", structured, `{"specversion":"0.3"}`, 400, "specversion"},
		{"a batch", http.Header{"Content-Type": {"application/cloudevents-batch+json"}}, "[]", 400, "one CloudEvent"},
	} {
		request, err := http.NewRequest("POST", s.URL+"/v1/events", strings.NewReader(c.body))
		if err != nil {
			t.Fatal(err)
		}
		request.Header = c.header
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		answer, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if response.StatusCode != c.status || !strings.Contains(string(answer), c.want) {
			t.Errorf("%s: got %d %s, want %d with %s", c.name, response.StatusCode, answer, c.status, c.want)
		}
	}
}
