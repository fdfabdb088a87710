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
	batched := http.Header{"Content-Type": {"Application/CloudEvents-Batch+json"}}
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
		{"quoted headers", binary(`"/z%C3%BCrich"`, `"\1"`), publish, 200, `"position":1`},
		{"a quoted specversion", http.Header{"Ce-Specversion": {`"1.0"`}, "Ce-Type": {`"a b"`}, "Ce-Source": {"/bern"}, "Ce-Id": {"1"}}, publish, 200, `"position":2`},
		{"an open quote", binary(`"/bern`, "1"), publish, 400, "ce-source has a quote"},
		{"overlong UTF-8", binary("%C0%A0", "1"), publish, 400, "ce-source is not percent-encoded UTF-8"},
		{"a number for an id", structured, `{"specversion":"1.0","id":1}`, 400, "id is not a valid string"},
		{"an array as one event", structured, "[]", 400, "cloudevents-batch+json"},
		{"an empty batch", batched, "[]", 200, `{"items":[]}`},
		{"a batch", batched, "[" + envelope("1", `"data":`+publish) + ",7," + envelope("6", `"data":`+publish) + "]", 200, `"code":400},{"status":"landed","position":5`},
		{"a batch again", batched, "[" + envelope("6", `"data":`+publish) + "]", 200, `"unchanged","position":5`},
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
