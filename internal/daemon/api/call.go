package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/format/text"
)

// A call is one request and its answer.
type call struct {
	w      http.ResponseWriter
	r      *http.Request
	ctx    context.Context // names the caller's token
	query  url.Values
	dryRun bool
	status int
}

func (c *call) parseQuery(known []string) (err error) {
	if c.r.URL.RawQuery == "" {
		return nil
	}
	if c.query, err = url.ParseQuery(c.r.URL.RawQuery); err != nil {
		return badRequest(err)
	}
	for name, values := range c.query {
		if !slices.Contains(known, name) {
			return refuse(http.StatusBadRequest, "unknown parameter %.64q%s", name, text.DidYouMean(name, known))
		}
		if len(values) > 1 {
			return refuse(http.StatusBadRequest, "parameter %s is given twice", name)
		}
	}
	if c.query.Has("dry_run") {
		if c.dryRun, err = strconv.ParseBool(c.query.Get("dry_run")); err != nil {
			return refuse(http.StatusBadRequest, "dry_run must be true or false")
		}
	}
	return nil
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func recycle(buffer *bytes.Buffer) {
	if buffer.Cap() <= 64<<10 {
		buffer.Reset()
		buffers.Put(buffer)
	}
}

// read parses a body of at most limit bytes, strictly.
func (c *call) read(target any, limit int64) (err error) {
	buffer := buffers.Get().(*bytes.Buffer)
	defer recycle(buffer)
	if c.r.ContentLength <= limit {
		_, err = buffer.ReadFrom(io.LimitReader(c.r.Body, limit+1))
	}
	body := buffer.Bytes()
	switch {
	case max(c.r.ContentLength, int64(len(body))) > limit:
		c.w.Header().Set("Connection", "close") // in place of reading the rest
		return refuse(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d bytes", limit)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return refuse(http.StatusRequestTimeout, "the body did not arrive in time")
	case err != nil:
		return badRequest(err)
	}
	content, err := text.Decode(body)
	if err != nil {
		return badRequest(err)
	}
	if err := entity.ParseJSON([]byte(content), target); err != nil {
		return badRequest(err)
	}
	return nil
}

// Shared by all answers, which saves making them for each.
var (
	jsonType = []string{"application/json"}
	noSniff  = []string{"nosniff"}
	lenient  = jsontext.AllowInvalidUTF8(true)
)

func (c *call) reply(value any) error {
	buffer := buffers.Get().(*bytes.Buffer)
	defer recycle(buffer)
	if err := json.MarshalWrite(buffer, value, lenient); err != nil {
		return err
	}
	buffer.WriteByte('\n')
	return c.send(jsonType, buffer.Bytes())
}

func (c *call) send(contentType []string, body []byte) error {
	header := c.w.Header()
	header["Content-Type"], header["X-Content-Type-Options"] = contentType, noSniff
	c.w.WriteHeader(c.status)
	_, _ = c.w.Write(body) // the caller may be gone
	return nil
}

// takeTime lifts the server's limit on the time to answer, for work that is slow by nature.
func (c *call) takeTime() {
	_ = http.NewResponseController(c.w).SetWriteDeadline(time.Now().Add(5 * time.Minute))
}
