package api

import (
	"encoding/binary"
	"net/http"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/events"
)

// A larger buffer is not kept for the next page, which may need little of it.
const maxPooledBytes = 4 << 20

// page collects one page of a list. Each add method takes an item and the
// bookmark that continues after it, and returns false once the page is full.
type page struct {
	limit    int
	maxBytes int
	count    int
	body     []byte
	bookmark []byte
	more     bool
	failure  error
}

var pages = sync.Pool{New: func() any { return new(page) }}

func (r *reading) limit() (uint64, error) {
	limit, err := r.number("limit", events.DefaultLimit)
	if err == nil && (limit < 1 || limit > events.MaxLimit) {
		err = events.Malformed("limit: %d is not between 1 and the limit of %s", limit, events.FormatCount(events.MaxLimit))
	}
	return limit, err
}

func (r *reading) sendPage(fill func(*reading, *page) error) error {
	limit, err := r.limit()
	if err != nil {
		return err
	}
	p := pages.Get().(*page)
	defer p.recycle()
	*p = page{limit: int(limit), maxBytes: r.pageBytes(), body: append(p.body[:0], `{"items":[`...), bookmark: p.bookmark[:0]}
	if err := fill(r, p); err != nil {
		return err
	}
	if p.failure != nil {
		return p.failure
	}
	p.body = append(p.body, ']')
	if p.more {
		p.body = append(append(append(p.body, `,"next":"`...), encodeCursor(r.list(), r.view, p.bookmark)...), '"')
	}
	p.body = append(p.body, '}')
	return r.replyRaw(http.StatusOK, p.body)
}

func (p *page) recycle() {
	if cap(p.body) <= maxPooledBytes {
		pages.Put(p)
	}
}

// check fails the page if err is set, and reports whether to go on.
func (p *page) check(err error) bool {
	p.failure = err
	return err == nil
}

// open makes room for another item, if the page has any.
func (p *page) open(bookmark []byte) bool {
	if p.count == p.limit || len(p.body) > p.maxBytes {
		p.more = true
		return false
	}
	if p.count++; p.count > 1 {
		p.body = append(p.body, ',')
	}
	p.bookmark = append(p.bookmark[:0], bookmark...)
	return true
}

// add takes an item that is JSON already.
func (p *page) add(bookmark, item []byte) bool {
	if !p.open(bookmark) {
		return false
	}
	// append grows a large slice by a quarter, and would leave four times the page as garbage.
	if need := len(p.body) + len(item); need > cap(p.body) {
		most := p.maxBytes + events.MaxRequestBytes*2
		if need < maxPooledBytes {
			most = min(most, maxPooledBytes)
		}
		p.body = append(make([]byte, 0, max(need, min(2*need, most))), p.body...)
	}
	p.body = append(p.body, item...)
	return true
}

func (p *page) addVersion(bookmark []byte, version *events.Version) bool {
	if !p.open(bookmark) {
		return false
	}
	p.body = version.AppendJSON(p.body)
	return true
}

func (p *page) addText(bookmark, text []byte) bool {
	if !p.open(bookmark) {
		return false
	}
	p.body, p.failure = jsontext.AppendQuote(p.body, text)
	return p.failure == nil
}

func (p *page) addValue(bookmark []byte, value any) bool {
	item, err := json.Marshal(value, json.Deterministic(true))
	return p.check(err) && p.add(bookmark, item)
}

// addAt takes an item of a list in order of position.
func (p *page) addAt(position uint64, item []byte) bool {
	var bookmark [binary.MaxVarintLen64]byte
	return p.add(binary.AppendUvarint(bookmark[:0], position), item)
}

// room is what is left of a page's size, for an answer that holds versions in a shape of its own.
type room struct {
	bytes   int
	scratch []byte
}

func (r *room) full() bool { return r.bytes < 0 }

func (r *room) spend(version *events.Version) {
	r.scratch = version.AppendJSON(r.scratch[:0])
	r.bytes -= len(r.scratch)
}

// afterPosition is the position that addAt ended the previous page with, or 0.
func (r *reading) afterPosition() uint64 {
	position, _ := binary.Uvarint(r.after)
	return position
}
