package main

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/yarn-authzd/authzd/internal/testing/policytest"
	"github.com/yarn-authzd/authzd/internal/testing/testenv"
)

var update = flag.Bool("update", false, "rewrite the expected files inside the scripts")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"authzd": main})
}

// The scripts have $EXAMPLES, the command "status N authzd …", which is exec for
// one exact exit status, and "keypair", which writes private.pem and public.pem.
func TestScripts(t *testing.T) {
	examples := filepath.Join(testenv.Root(t), "examples")
	keyPair := func(ts *testscript.TestScript, _ bool, _ []string) {
		private, public := policytest.KeyPair(t)
		ts.Check(os.WriteFile(ts.MkAbs("private.pem"), private, 0o600))
		ts.Check(os.WriteFile(ts.MkAbs("public.pem"), public, 0o600))
	}
	testscript.Run(t, testscript.Params{
		Dir:           "testdata",
		UpdateScripts: *update,
		Cmds:          map[string]func(*testscript.TestScript, bool, []string){"status": status, "keypair": keyPair},
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", examples)
			// The race detector otherwise sleeps for a second at each exit.
			env.Setenv("GORACE", "atexit_sleep_ms=0 "+os.Getenv("GORACE"))
			return nil
		},
	})
}

func status(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status N command [argument…]")
	}
	got, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}
