package uploader

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/sethvargo/go-retry"

	"github.com/wherefrom/wherefrom/internal/client"
	"github.com/wherefrom/wherefrom/internal/model"
)

var passingStatuses = []int{
	http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
	http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
}

// isPassing reports whether the same request may succeed later.
func isPassing(err error) bool {
	if problem, ok := errors.AsType[*model.Problem](err); ok {
		return slices.Contains(passingStatuses, problem.Status)
	}
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	return errors.Is(err, client.ErrNoAnswer) && !badCertificate && !errors.Is(err, http.ErrSchemeMismatch)
}

// Retry makes a request, which must be safe to repeat, until it succeeds, fails for good or has had its retries.
// The pauses double from half a second, and are no shorter than the server asks.
func (s *Sender) Retry(ctx context.Context, what string, request func() error) error {
	const longestPause = time.Minute
	var last error
	backoff := retry.WithMaxRetries(s.Retries, retry.WithJitterPercent(20, retry.NewExponential(500*time.Millisecond)))
	return retry.Do(ctx, func(attempt uint64) (time.Duration, bool) {
		pause, stop := backoff(attempt)
		if pause = min(max(pause, client.RetryAfter(last)), longestPause); !stop {
			s.Progress.Println(fmt.Sprintf("%s: %v; trying again in %s", what, last, pause.Round(100*time.Millisecond)))
		}
		return pause, stop
	}, func(context.Context) error {
		if last = request(); isPassing(last) && ctx.Err() == nil {
			return retry.RetryableError(last)
		}
		return last
	})
}
