package whocan_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/review/whocan"
	"github.com/yarn-authzd/authzd/internal/testing/policytest"
)

func TestAnExceptionToADenyHasItsRow(t *testing.T) {
	policy := policytest.YAML(t, `version: 1
deny: {groups: temps, except: {groups: [ops, vetted]}}
queues: {default: {submit: {groups: [eng, ops]}}}
`)
	holders, err := whocan.WhoCan(t.Context(), policy, whocan.Question{Queue: "default", Right: "submit", Time: policytest.Hours[0]})
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, holders.WriteText(&out))
	for _, row := range []string{`never +group temps  `, `yes +group ops \+ group temps  `, `no +group temps \+ group vetted  `} {
		assert.Regexp(t, row, out.String())
	}
}

func TestPlacementThatMayOverruleTheAnswerIsOwnedUpTo(t *testing.T) {
	for _, c := range []struct {
		override, queue string
		whoCan, whatCan int
	}{{"false", "etl", 0, 0}, {"false", "default", 1, 0}, {"true", "etl", 1, 1}} {
		policy := policytest.YAML(t, "version: 1\nsubmit: everyone\nqueues: {default: {}, etl: {}}\n"+
			"placement: {override: "+c.override+", rules: [{users: bot, reject: true}]}\n")
		holders, err := whocan.WhoCan(t.Context(), policy, whocan.Question{Queue: c.queue, Right: "submit", Time: policytest.Hours[0]})
		require.NoError(t, err)
		assert.Len(t, holders.Notes, c.whoCan, c)
		reach, err := whocan.WhatCan(t.Context(), policy, entity.Subject{User: "bot"}, policytest.Hours[0])
		require.NoError(t, err)
		assert.Len(t, reach.Notes, c.whatCan, c)
	}
}
