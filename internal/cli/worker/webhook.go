package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/retry"
)

// maxDeliveries bounds how often one attempt is put off by Retry-After.
const maxDeliveries = 10

// downStatuses say that a receiver is down, or refuses the worker. They say nothing of the run.
var downStatuses = []int{
	http.StatusUnauthorized, http.StatusForbidden, http.StatusGone,
	http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
}

// WebhookConfig says where and how runs are posted.
type WebhookConfig struct {
	URL string
	// Secret signs each post as Standard Webhooks describes. Empty sends it unsigned.
	Secret string
	Header http.Header
	// Template makes the body. Without one it is a CloudEvent whose data is the run.
	Template *Template
	// Accept lists the statuses beyond 2xx that say that the receiver has the run already.
	Accept []int
	// Async has an accepted post hand the run over, and Sync has it succeed.
	// With neither, the runs that have an output are handed over.
	Async, Sync bool
	// Ledger takes the handovers, and Timeout is how long their jobs may take.
	Ledger  *client.Client
	Timeout time.Duration
	// Logger gets the detail of a failure. The run itself keeps only the status,
	// because an address or an answer may hold a secret.
	Logger *slog.Logger
}

// Webhook posts each run to a URL.
type Webhook struct {
	config WebhookConfig
	signer *standardwebhooks.Webhook
	http   *http.Client
}

// NewWebhook checks the URL and the secret.
func NewWebhook(config WebhookConfig) (*Webhook, error) {
	target, err := parseURL("the webhook", config.URL)
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(target.Path, "/create_flow_run") && slices.Contains(config.Accept, http.StatusConflict) {
		config.Logger.Warn("409 is not accepted: Prefect answers it to bad parameters, and never to a duplicate; --prefect also follows the flow to its end")
		config.Accept = slices.DeleteFunc(slices.Clone(config.Accept), func(status int) bool { return status == http.StatusConflict })
	}
	w := &Webhook{config: config, http: newHTTPClient()}
	if config.Secret != "" {
		if w.signer, err = standardwebhooks.NewWebhook(config.Secret); err != nil {
			return nil, errors.New("the webhook secret must be whsec_ and then base64; make one with: echo whsec_$(openssl rand -base64 32)")
		}
	}
	return w, nil
}

// Handle posts the run. Once the receiver has it, the run has succeeded or is handed over.
func (w *Webhook) Handle(ctx context.Context, run *events.Run) error {
	if err := w.post(ctx, run); err != nil {
		return err
	}
	if w.config.Sync || run.Output == "" && !w.config.Async {
		return nil
	}
	if err := handOver(ctx, w.config.Ledger, run, events.HandoverSpec{TimeoutSeconds: jobSeconds(w.config.Timeout), UntilLanded: true}); err != nil {
		return err
	}
	return client.ErrHandedOver
}

// post delivers the run, and again after the wait that a Retry-After asks for.
func (w *Webhook) post(ctx context.Context, run *events.Run) error {
	body, contentType, err := w.body(run)
	if err != nil {
		return err
	}
	for delivery := 1; ; delivery++ {
		after, err := w.deliver(ctx, run, contentType, body)
		if after == 0 {
			return err
		}
		// The last wait is kept too, since the next attempt follows at once.
		if retry.Sleep(ctx, after) != nil {
			return err
		}
		if delivery == maxDeliveries {
			return fmt.Errorf("%w, up to the limit of %d posts in one attempt", err, maxDeliveries)
		}
	}
}

func (w *Webhook) body(run *events.Run) (body []byte, contentType string, err error) {
	if w.config.Template != nil {
		body, err = w.config.Template.Render(run)
		return body, "application/json", err
	}
	body, err = json.Marshal(struct {
		SpecVersion     string      `json:"specversion"`
		ID              string      `json:"id"`
		Source          string      `json:"source"`
		Type            string      `json:"type"`
		Subject         string      `json:"subject"`
		Time            time.Time   `json:"time,omitzero"`
		DataContentType string      `json:"datacontenttype"`
		Data            *events.Run `json:"data"`
	}{"1.0", run.ID, "/partledger/triggers/" + run.Trigger, "partledger.run", run.Trigger, run.Updated, "application/json", run}, json.Deterministic(true))
	return body, "application/cloudevents+json", err
}

// deliver posts once. after is the wait that a refusal asked for, if any.
func (w *Webhook) deliver(ctx context.Context, run *events.Run, contentType string, body []byte) (after time.Duration, err error) {
	request, err := w.request(ctx, run.ID, contentType, body)
	if err != nil {
		return 0, err
	}
	sent := time.Now()
	response, err := w.http.Do(request)
	if err != nil {
		w.config.Logger.Warn("webhook unreachable", "run", run.ID, "error", errors.Unwrap(err))
		switch {
		case ctx.Err() != nil:
			return 0, errors.New("the webhook had not answered")
		case time.Since(sent) >= requestTimeout:
			return 0, errors.New("the webhook did not answer within the limit of a minute")
		}
		return 0, notStarted(errors.New("the webhook cannot be reached; the worker's log has the cause"))
	}
	defer func() { _ = response.Body.Close() }()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 2048)) // the status is the result
	status := response.StatusCode
	accepted := slices.Contains(w.config.Accept, status)
	if status/100 == 2 || accepted && !earlierJobFailed(run) {
		return 0, nil
	}
	w.config.Logger.Warn("webhook refused", "run", run.ID, "status", status, "answer", string(answer))
	after, err = retry.After(response.Header), fmt.Errorf("the webhook answered %d %s", status, http.StatusText(status))
	switch {
	case accepted:
		return 0, fmt.Errorf("the receiver answered %d, so it has only an earlier attempt's job, which failed; name each job by the run's id and attempt", status)
	case status/100 == 3:
		return 0, fmt.Errorf("%w; redirects are not followed, so give the final URL", err)
	case slices.Contains(downStatuses, status), status == http.StatusTooManyRequests && after == 0:
		return after, notStarted(err)
	}
	return after, err
}

// earlierJobFailed tells a retry that follows a failed job from one that follows a
// failed delivery. A quick job can report its failure before the run is handed over,
// so any error counts as a job's unless it is a delivery's, which names the webhook, or a lease's.
func earlierJobFailed(run *events.Run) bool {
	if run.Handover != nil && run.Handover.Attempt < run.Attempt {
		return true
	}
	return run.Attempt > 1 && run.Error != "" && !strings.Contains(run.Error, "the webhook ") && !strings.Contains(run.Error, "lost its lease")
}

func (w *Webhook) request(ctx context.Context, id, contentType string, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.config.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	now := time.Now()
	request.Header.Set("Content-Type", contentType)
	maps.Copy(request.Header, w.config.Header)
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	if w.signer == nil {
		return request, nil
	}
	signature, err := w.signer.Sign(id, now, body)
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return request, err
}
