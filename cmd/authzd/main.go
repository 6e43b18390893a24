// Command authzd decides what a Hadoop YARN ResourceManager may admit.
package main

import (
	"os"

	"github.com/yarn-authzd/authzd/internal/cli"
)

func main() {
	os.Exit(cli.Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
