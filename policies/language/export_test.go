package language

import (
	"reflect"

	"github.com/yarn-authzd/authzd/entity"
)

// KeysByDefinition pairs the reader's keys with the schema's definitions.
var KeysByDefinition = map[string][]string{
	"": documentKeys, "team": teamKeys, "who": whoKeys, "grant": grantKeys, "standingGrant": termKeys, "deny": denyKeys, "range": rangeKeys,
	"exception": exceptionKeys, "schedule": scheduleKeys, "revoke": revokeKeys, "block": blockKeys, "quota": quotaKeys, "delegate": delegateKeys,
	"lifetime": lifetimeKeys, "queue": queueKeys, "leaf": templateKeys, "parent": parentTemplateKeys,
	"share": shareKeys, "capacity": capacityKeys, "autoCreate": autoCreateKeys, "rule": ruleKeys, "placement": placementKeys,
	"hadoop": topicKeys, "test": testKeys, "request": requestKeys, "expect": expectKeys, "usage": jsonKeys(reflect.TypeFor[entity.Usage]()),
	"endUser": jsonKeys(reflect.TypeFor[entity.EndUser]()), "application": jsonKeys(reflect.TypeFor[entity.Application]()),
}
