package notify

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestNotifications(t *testing.T) {
	const record = `{"Records":[{"s3":{"bucket":{"name":"lake"},"object":{"key":"t%2Fk%3Da+b%253A%2F0"}}}]}`
	const uri = "s3://lake/t/k=a b%3A/0"
	for name, test := range map[string]struct {
		body, authorization string
		status              int
		want                []string
	}{
		"S3 and MinIO":   {record, "Bearer sesame", 200, []string{uri}},
		"SNS":            {`{"Type":"Notification","Message":` + strconv.Quote(record) + `}`, "Basic eDpzZXNhbWU=", 200, []string{uri}},
		"SNS subscribes": {`{"Type":"SubscriptionConfirmation","SubscribeURL":"address"}`, "Bearer sesame", 200, []string{"open address"}},
		"EventBridge":    {`{"detail":{"bucket":{"name":"lake"},"object":{"key":"k=a+b/0"}}}`, "Bearer sesame", 200, []string{"s3://lake/k=a+b/0", "s3://lake/k=a b/0"}},
		"a test event":   {`{"Event":"s3:TestEvent"}`, "Bearer sesame", 200, nil},
		"no secret":      {record, "", 401, nil},
		"a wrong secret": {record, "Bearer sesam", 401, nil},
		"not JSON":       {"hello", "Bearer sesame", 400, nil},
		"too large":      {record + strings.Repeat(" ", MaxBytes), "Bearer sesame", 413, nil},
	} {
		var got []string
		listener := &Listener{Secret: "sesame", Changed: func(uri string) { got = append(got, uri) }, Subscribed: func(address string) { got = append(got, "open "+address) }}
		request, answer := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(test.body)), httptest.NewRecorder()
		request.Header.Set("Authorization", test.authorization)
		if listener.ServeHTTP(answer, request); answer.Code != test.status || !slices.Equal(got, test.want) {
			t.Errorf("%s: got %d and %q", name, answer.Code, got)
		}
	}
}

func TestOnlyLoopbackNeedsNoSecret(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0"} {
		if _, _, err := new(Listener).Start(address); !errors.Is(err, ErrNeedsSecret) {
			t.Errorf("%s: %v", address, err)
		}
	}
	_, stop, err := new(Listener).Start("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	stop()
}
