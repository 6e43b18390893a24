package wire

import (
	"reflect"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/yarn-authzd/authzd/entity"
)

// fill gives every field a value of its own, so that a field which is added to
// an entity and not to the protocol fails the test.
func fill(v reflect.Value, n *int64) {
	*n++
	switch v.Kind() {
	case reflect.String:
		v.SetString(strconv.FormatInt(*n, 10))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), n)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), n)
	case reflect.Map:
		item := reflect.New(v.Type().Elem()).Elem()
		fill(item, n)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("gpu"), item)
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			v.Set(reflect.ValueOf(time.Unix(*n, *n).UTC()))
			return
		}
		for _, field := range v.Fields() {
			fill(field, n)
		}
	default:
		v.Set(reflect.ValueOf(*n).Convert(v.Type()))
	}
}

func roundTrip[E any, M proto.Message](t *testing.T, to func(*E) M, from func(M) E) {
	var empty, full E
	fill(reflect.ValueOf(&full).Elem(), new(int64))
	for _, want := range []E{empty, full} {
		message := to(&want)
		data, err := proto.Marshal(message)
		require.NoError(t, err)
		require.NoError(t, proto.Unmarshal(data, message))
		assert.Equal(t, want, from(message))
	}
}

func TestEveryFieldCrossesTheWire(t *testing.T) {
	roundTrip(t, FromRequest, (*Request).Entity)
	roundTrip(t, FromDecision, (*Decision).Entity)
	roundTrip(t, FromSnapshot, (*Snapshot).Entity)
	roundTrip(t, func(c *entity.QueueEntitlementChange) *QueueEntitlementChange { return FromChange(*c) }, (*QueueEntitlementChange).Entity)
}
