#!/bin/sh
# Builds the tests' provider, roster, as a native Pulumi plugin into .tools/bin. Only a long test uses it.
# The first build fetches and compiles Pulumi's Terraform bridge, which takes minutes. Run "npm run tools" first.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
tools=$root/.tools
plugins=$root/test/fixtures/plugins
stamp=$tools/envs/bridged.installed

wanted=$(cat "$plugins"/roster/*.go "$plugins"/bridged/* | cksum)
[ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && exit
go=$(command -v go) || go=$tools/envs/go-compiler/bin/go
if [ ! -x "$go" ]; then
  echo 'Go is not installed. Run "npm run tools", or put go on your PATH.' >&2
  exit 1
fi

# The second folder's serve.go takes the place of the first's.
source=$(mktemp -d)
trap 'rm -rf "$source"' EXIT
cp "$plugins"/roster/*.go "$source"
cp "$plugins"/bridged/* "$source"

echo 'Building the Pulumi plugin roster'
CGO_ENABLED=0 GOGC=400 "$go" build -C "$source" -buildvcs=false -gcflags='all=-N -l -dwarf=false' \
  -ldflags='-s -w -X main.version=2.0.0' -o "$tools/bin/pulumi-resource-roster"
echo "$wanted" >"$stamp"
