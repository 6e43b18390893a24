// Package suite runs a policy's own tests: the requests in its YAML, and the
// test_ rules in its Rego.
package suite

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/engine/customrego"
	"github.com/yarn-authzd/authzd/policies/model"
)

// A Result is the outcome of one test.
type Result struct {
	Name   string `json:"name"`
	Source string `json:"source"`
	// Failure sets what was expected against what happened. It is empty where
	// the test passed.
	Failure []string `json:"failure,omitempty"`
	Skipped bool     `json:"skipped,omitzero"`
	// Test and Decision are those of a YAML test.
	Test     *model.Test      `json:"-"`
	Decision *entity.Decision `json:"decision,omitempty"`
	Took     time.Duration    `json:"-"`

	at model.Position
}

// A Report is the outcome of all a policy's tests.
type Report struct {
	Results []Result `json:"tests"`
	// Unreached are the rules that decided nothing in any test.
	Unreached []Rule `json:"unreached"`
}

// A Pipeline decides the tests' requests, as admission.Pipeline does.
type Pipeline interface {
	Policy() *model.Policy
	Try(ctx context.Context, request entity.Request) entity.Decision
}

// Run runs every test of the pipeline's policy.
func Run(ctx context.Context, pipeline Pipeline) (*Report, error) {
	policy, report, reached := pipeline.Policy(), &Report{}, map[string]bool{}
	report.runRequests(ctx, pipeline, reached)
	results, fired, err := customrego.Test(ctx, policy.Sources)
	if err != nil {
		return nil, err
	}
	for _, r := range results {
		report.Results = append(report.Results, Result{Name: r.Name, Source: r.At.String(), Failure: r.Failure, Skipped: r.Skipped, Took: r.Took, at: r.At})
	}
	for at := range fired {
		reached[at.String()] = true
	}
	report.Unreached, err = unreached(policy, reached)
	return report, err
}

func (r *Report) runRequests(ctx context.Context, pipeline Pipeline, reached map[string]bool) {
	policy := pipeline.Policy()
	for _, test := range policy.Tests {
		start := time.Now()
		decision := pipeline.Try(ctx, test.Request.WithoutHost())
		r.Results = append(r.Results, Result{
			Name: test.Name, Source: test.At.String(), Failure: compare(policy, &test, &decision), Decision: &decision, Took: time.Since(start),
			Test: &test, at: model.Position{File: test.At.File, Line: test.At.Line},
		})
		for _, reason := range decision.Reasons {
			reached[reason.Source] = true
		}
	}
}

// Count returns how many tests passed, failed and were skipped.
func (r *Report) Count() (passed, failed, skipped int) {
	for _, result := range r.Results {
		switch {
		case len(result.Failure) > 0:
			failed++
		case result.Skipped:
			skipped++
		default:
			passed++
		}
	}
	return passed, failed, skipped
}

// Err returns a model.Errors that names the failing tests, or nil if none fails.
func (r *Report) Err() error {
	var faults model.Errors
	for _, result := range r.Results {
		if len(result.Failure) > 0 {
			faults = append(faults, model.Error{At: result.at, Message: fmt.Sprintf("the test %q fails: %s", result.Name, strings.Join(result.Failure, "; "))})
		}
	}
	return faults.Err()
}
