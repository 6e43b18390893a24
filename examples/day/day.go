// Package day holds this example for `authzd demo`, which runs without a checkout.
package day

import "embed"

// Files are the cluster, its workload and its change of policy.
//
//go:embed policy afternoon.xml workload.yaml
var Files embed.FS
