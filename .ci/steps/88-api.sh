# Every package that can be imported must stay compatible with the released commit.
go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261211212107-2c960c75c82f
(
	module=$(go list -m)
	released=$(mktemp -d)
	trap 'rm -rf "$released"' EXIT
	git archive 726bcbb | tar -x -C "$released"
	(cd "$released" && apidiff -m -w api "$module")
	changes=$(apidiff -m -incompatible "$released/api" "$module" 2>/dev/null)
	[ -z "$changes" ] || { echo "the Go API has changed incompatibly:"$'\n'"$changes" >&2; exit 1; }
)
