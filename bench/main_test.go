package main

import (
	"strings"
	"testing"
	"time"
)

// A small run shows that every peer still gives the right verdicts. Its figures
// mean nothing.
func TestEveryPartRuns(t *testing.T) {
	b := &bench{size: size{queues: [3]int{4, 16, 64}, common: 200, rounds: 1, perRound: 50, stream: 2000, turn: time.Second, soak: time.Second}}
	var out strings.Builder
	if err := b.run(t.Context(), &out, []string{"engines", "growth", "daemon", "reload", "soak"}); err != nil {
		t.Fatal(err)
	}
	if rows := strings.Count(out.String(), "\n") - 2; rows != 20 {
		t.Errorf("the table has %d rows:\n%s", rows, &out)
	}
}
