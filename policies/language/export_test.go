package language

// KeysByDefinition pairs the reader's keys with the schema's definitions.
var KeysByDefinition = map[string][]string{
	"": documentKeys, "team": memberKeys, "who": whoKeys, "grant": grantKeys, "deny": denyKeys, "range": rangeKeys,
	"lifetime": lifetimeKeys, "queue": queueKeys, "leaf": templateKeys, "parent": parentTemplateKeys,
	"share": shareKeys, "capacity": capacityKeys, "autoCreate": autoCreateKeys, "rule": ruleKeys, "placement": placementKeys,
	"hadoop": topicKeys, "test": testKeys, "request": requestKeys, "endUser": endUserKeys, "application": applicationKeys, "expect": expectKeys,
}
