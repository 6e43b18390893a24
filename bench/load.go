package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const manyClients = 64

// A call is a request as it goes over the wire. It is made beforehand, since
// the clients share the machine with the server.
type call struct {
	request
	wire []byte
	want bool
}

func (s *server) calls(requests []request) []call {
	calls, made := make([]call, len(requests)), map[request]call{}
	for i, r := range requests {
		if _, ok := made[r]; !ok {
			body, _ := json.Marshal(s.body(r)) // plain maps and structs
			wire := fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
				s.route, s.address, s.token, len(body), body)
			made[r] = call{r, wire, r.allowed()}
		}
		calls[i] = made[r]
	}
	return calls
}

// A load is what some clients saw.
type load struct {
	perSecond    float64
	p99, longest time.Duration
}

// send has the clients, each on its own connection, make the calls in order until
// ctx ends. They begin again at the first call only if loop is set. Every answer
// is checked.
func (s *server) send(ctx context.Context, calls []call, clients int, loop bool) (load, error) {
	var next atomic.Int64
	var group sync.WaitGroup
	errs, waits := make([]error, clients), make([][]time.Duration, clients)
	start := time.Now()
	for i := range clients {
		group.Go(func() {
			errs[i] = s.client(func() *call {
				if n := int(next.Add(1) - 1); ctx.Err() == nil && (loop || n < len(calls)) {
					return &calls[n%len(calls)]
				}
				return nil
			}, &waits[i])
		})
	}
	group.Wait()
	took, all := time.Since(start), slices.Concat(waits...)
	if failed := slices.IndexFunc(errs, func(err error) bool { return err != nil }); failed >= 0 {
		return load{}, fmt.Errorf("%s: %w", s.name, errs[failed])
	}
	if len(all) == 0 {
		return load{}, errors.Join(fmt.Errorf("%s was sent nothing", s.name), ctx.Err())
	}
	slices.Sort(all)
	return load{float64(len(all)) / took.Seconds(), all[len(all)*99/100], all[len(all)-1]}, nil
}

func (s *server) client(next func() *call, waits *[]time.Duration) error {
	conn, err := net.Dial("tcp", s.address)
	if err != nil {
		return err
	}
	defer conn.Close()
	in := bufio.NewReader(conn)
	var body bytes.Buffer
	for c := next(); c != nil; c = next() {
		start := time.Now()
		_ = conn.SetDeadline(start.Add(time.Minute)) // a failure shows in the write
		if _, err := conn.Write(c.wire); err != nil {
			return err
		}
		response, err := http.ReadResponse(in, nil)
		if err != nil {
			return err
		}
		body.Reset()
		_, err = body.ReadFrom(response.Body)
		response.Body.Close()
		*waits = append(*waits, time.Since(start))
		// A refusal for an error of the server's own is no verdict.
		if err != nil || response.StatusCode != http.StatusOK || s.allows(body.Bytes()) != c.want || bytes.Contains(body.Bytes(), []byte(`_error"`)) {
			return errors.Join(wrongVerdict(c.request), err, fmt.Errorf("%s: %.300s", response.Status, body.Bytes()))
		}
	}
	return nil
}
