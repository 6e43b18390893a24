# The committed gRPC code must be what provider.proto gives.
need_debian protoc protobuf-compiler libprotobuf-dev
generated=$(mktemp -d)
on_exit rm -rf "$generated"
plugins/generate.sh "$generated"
for file in "$generated"/*.go; do
	diff -u "plugins/internal/wire/${file##*/}" "$file"
done
