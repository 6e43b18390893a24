// Package wire is the protobuf form of what hosts and providers say to each other.
package wire

import (
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/timestamppb"
)

// Text makes a string fit for protobuf, where one byte that is not UTF-8 would
// fail its whole batch.
func Text[S ~string](s S) string {
	if utf8.ValidString(string(s)) {
		return string(s)
	}
	return strings.ToValidUTF8(string(s), "\uFFFD")
}

// Each converts a list. An empty one gives nil.
func Each[From, To any](list []From, convert func(From) To) []To {
	if len(list) == 0 {
		return nil
	}
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

func fromTime(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

func toTime(t *timestamppb.Timestamp) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.AsTime()
}

func optional[To, From int | int64](n *From) *To {
	if n == nil {
		return nil
	}
	return new(To(*n))
}

func convert[To, From int | int64](n From) To { return To(n) }

// eachValue converts a map. An empty one gives nil.
func eachValue[From, To any](values map[string]From, convert func(From) To) map[string]To {
	if len(values) == 0 {
		return nil
	}
	converted := make(map[string]To, len(values))
	for key, value := range values {
		converted[Text(key)] = convert(value)
	}
	return converted
}
