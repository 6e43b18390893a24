package model

import (
	"time"

	"github.com/yarn-authzd/authzd/entity"
)

// A Test is a request, and what the policy's authors expect of its decision.
type Test struct {
	Name    string
	Request entity.Request
	Expect  Expectation
	At      Position
}

// An Expectation is some fields of a decision. Apart from Allowed, one that is
// nil or zero is not checked.
type Expectation struct {
	Allowed         bool
	Queue           string
	Priority        *int
	LifetimeSeconds *int64
	ExpiresAt       time.Time
	Kill, Created   *bool
	// Reasons must all be among the decision's.
	Reasons []entity.Code
	// Message must be part of one reason's.
	Message string
}
