// Command authzd decides what a Hadoop YARN ResourceManager may admit.
package main

import (
	"os"
	"runtime"

	"github.com/yarn-authzd/authzd/internal/cli"
)

// ballastBytes is a floor under the heap. Go collects whenever the heap has
// doubled, which under a small policy is so often that it costs a busy daemon
// an eighth of its throughput. A higher GOGC would multiply a large policy's
// memory too.
const ballastBytes = 16 << 20

func main() {
	ballast := make([]byte, ballastBytes)
	status := cli.Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	runtime.KeepAlive(ballast)
	os.Exit(status)
}
