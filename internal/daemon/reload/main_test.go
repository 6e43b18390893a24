package reload_test

import (
	"testing"

	"github.com/yarn-authzd/authzd/internal/testing/testenv"
)

func TestMain(m *testing.M) {
	testenv.OverlapWaits()
	m.Run()
}
