package broker

import (
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"sync/atomic"
)

// corruptBlock matches the warning with which the server cuts a damaged block short.
var corruptBlock = regexp.MustCompile(`^Filestore \[(\S+)\] indexCacheBuf corrupt record`)

// serverLog passes the server's log to slog. It picks out the first fatal error,
// and any damage, which the server reports in no other way.
type serverLog struct {
	log     *slog.Logger
	fatal   atomic.Pointer[error]
	damaged func(stream string, cause error)
}

func newServerLog(config Config) *serverLog {
	log := config.Logger
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	return &serverLog{log: log.With("component", "nats"), damaged: config.Damaged}
}

func (l *serverLog) failure() error {
	if err := l.fatal.Load(); err != nil {
		return *err
	}
	return nil
}

func (l *serverLog) Fatalf(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	l.log.Error(err.Error())
	for _, arg := range args {
		if cause, ok := arg.(error); ok {
			err = cause
		}
	}
	l.fatal.CompareAndSwap(nil, &err)
}

func (l *serverLog) Warnf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	l.log.Warn(text)
	if match := corruptBlock.FindStringSubmatch(text); match != nil && l.damaged != nil {
		l.damaged(match[1], errors.New(text))
	}
}

func (l *serverLog) Errorf(format string, args ...any)  { l.log.Error(fmt.Sprintf(format, args...)) }
func (l *serverLog) Noticef(format string, args ...any) { l.log.Debug(fmt.Sprintf(format, args...)) }
func (l *serverLog) Debugf(string, ...any)              {}
func (l *serverLog) Tracef(string, ...any)              {}
