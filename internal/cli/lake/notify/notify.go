// Package notify receives the notifications that S3 and MinIO post when an object changes.
package notify

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
)

// MaxBytes is the size of the largest notification.
const MaxBytes = 1 << 20

// ErrNeedsSecret refuses to listen where other machines could connect, without a secret.
var ErrNeedsSecret = errors.New("beyond loopback the listener needs a secret")

// Listener serves notifications at any path.
type Listener struct {
	// Secret, if set, must come as a bearer token, or as the password of basic authentication.
	Secret string
	// Changed is told the s3:// uri of each object.
	Changed func(uri string)
	// Subscribed is told the address that a person must open for Amazon SNS to start sending.
	Subscribed func(address string)
}

// Start serves until stop is called, and returns the address that it has bound.
func (l *Listener) Start(address string) (bound net.Addr, stop func(), err error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, nil, err
	}
	if l.Secret == "" && !resolved.IP.IsLoopback() {
		return nil, nil, ErrNeedsSecret
	}
	socket, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, nil, err
	}
	server := &http.Server{Handler: l, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 16 << 10}
	go func() { _ = server.Serve(socket) }() // it ends with Close, and a lost hint does no harm
	return socket.Addr(), func() { _ = server.Close() }, nil
}

func (l *Listener) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !l.admits(r) {
		// Amazon SNS sends its password only after a challenge.
		w.Header().Set("WWW-Authenticate", `Basic realm="ledgerctl sync"`)
		http.Error(w, "send the listener's secret as a bearer token, or as a password", http.StatusUnauthorized)
		return
	}
	if r.Method != http.MethodPost { // MinIO asks with HEAD whether its target is up
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, "the notification is past the limit of "+events.FormatBytes(MaxBytes), http.StatusRequestEntityTooLarge)
		return
	}
	if err == nil {
		err = l.take(body)
	}
	if err != nil {
		http.Error(w, fmt.Sprintf("the body is not an S3 notification: %v", err), http.StatusBadRequest)
	}
}

func (l *Listener) admits(r *http.Request) bool {
	given := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if _, password, isBasic := r.BasicAuth(); isBasic {
		given = password
	}
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(l.Secret))
	return l.Secret == "" || subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

type object struct {
	Bucket struct {
		Name string `json:"name"`
	} `json:"bucket"`
	Object struct {
		Key string `json:"key"`
	} `json:"object"`
}

// notification has the members of all the forms that are taken.
type notification struct {
	Records []struct {
		S3 object `json:"s3"`
	} `json:"Records"`
	// Detail is Amazon EventBridge's form.
	Detail *object `json:"detail"`
	// Type, Message and SubscribeURL are Amazon SNS's wrapping.
	Type         string `json:"Type"`
	Message      string `json:"Message"`
	SubscribeURL string `json:"SubscribeURL"`
}

// take accepts a test event, which names no object.
func (l *Listener) take(body []byte) error {
	var n notification
	if err := json.Unmarshal(events.TrimByteOrderMark(body), &n); err != nil {
		return err
	}
	switch {
	case n.Type == "SubscriptionConfirmation":
		l.Subscribed(n.SubscribeURL)
	case n.Type == "Notification":
		return l.take([]byte(n.Message))
	case n.Detail != nil:
		// A hint for a folder that is not there is harmless, so both readings of the key are given.
		l.Changed("s3://" + n.Detail.Bucket.Name + "/" + n.Detail.Object.Key)
		l.changed(*n.Detail)
	}
	for _, record := range n.Records {
		l.changed(record.S3)
	}
	return nil
}

// changed takes a key that is escaped as a form's value is.
func (l *Listener) changed(o object) {
	if key, err := url.QueryUnescape(o.Object.Key); err == nil {
		o.Object.Key = key
	}
	l.Changed("s3://" + o.Bucket.Name + "/" + o.Object.Key)
}
