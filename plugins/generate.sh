#!/bin/sh
# Writes the Go code for provider.proto to internal/wire, or to the folder given.
# It needs protoc (Debian: protobuf-compiler and libprotobuf-dev).
set -eu
cd "$(dirname "$0")"
out=${1:-internal/wire}

tools=$(mktemp -d)
trap 'rm -rf "$tools"' EXIT
GOBIN=$tools go install google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
GOBIN=$tools go install google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2

PATH=$tools:$PATH protoc provider.proto \
	--go_out="$tools" --go_opt=paths=source_relative \
	--go-grpc_out="$tools" --go-grpc_opt=paths=source_relative

# Without protoc's version in the header, every protoc writes the same files.
for file in provider.pb.go provider_grpc.pb.go; do
	grep -Ev '^//[[:space:]-]+protoc +v' "$tools/$file" >"$out/$file"
done
