#!/bin/sh
# Installs the outside programs that the tests use, from conda-forge into .tools:
#   .tools/bin       tofu, pulumi, minio, moto_server, cfn-lint, actionlint, opa, conftest, node24, uv, python3
#   .tools/plugins   Terraform providers, in the unpacked mirror layout
#   .tools/python    an interpreter in the form that users download, and from PyPI the wheels of Pulumi's SDK
# It also builds the tests' own provider, roster, into .tools/plugins, with the go on the PATH or else conda-forge's.
# Chromium and strace are the system's. As root on Debian, which is how CI runs, this installs Debian's.
# What is already there is left alone. Files are hard links into micromamba's package cache where the disk allows it.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
tools=$root/.tools

if ! command -v micromamba >/dev/null; then
  echo 'micromamba is not on your PATH. Install it (see the Mamba user guide), then run "npm run tools" again.' >&2
  exit 1
fi

# system_packages: it runs beside the other installs.
system_packages() {
  missing=
  for name in chromium strace; do command -v $name >/dev/null || missing="$missing $name"; done
  [ -z "$missing" ] && return
  if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
    echo "Some tests need these on your PATH, from your system's packages:$missing"
    return
  fi
  echo "Installing$missing"
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing >/dev/null
}
system_packages &
system=$!

case $(uname -m) in
  x86_64) arch=amd64 ;;
  *) arch=arm64 ;;
esac
platform=$(uname -s | tr '[:upper:]' '[:lower:]')_$arch

# environment NAME PACKAGE...: the stamp is written last, so a broken-off install is done again.
environment() {
  prefix=$tools/envs/$1
  shift
  [ "$(cat "$prefix.installed" 2>/dev/null)" = "$*" ] && return
  echo "Installing $*"
  rm -rf "$prefix" "$prefix.installed"
  micromamba create --yes --quiet --no-pyc --prefix "$prefix" --override-channels --channel conda-forge "$@"
  echo "$*" >"$prefix.installed"
}

# program ENVIRONMENT FILE [NAME]
program() {
  ln -sf "../envs/$1/bin/$2" "$tools/bin/${3:-$2}"
}

# providers ENVIRONMENT: the packages use another registry's folder name.
providers() {
  for binary in "$tools/envs/$1"/plugins/*/hashicorp/*/*/*/terraform-provider-*; do
    file=${binary##*/}
    release=${file#terraform-provider-}
    folder=$tools/plugins/registry.opentofu.org/hashicorp/${release%_v*}/${release##*_v}/$platform
    mkdir -p "$folder"
    [ "$binary" -ef "$folder/$file" ] || ln -f "$binary" "$folder/$file"
  done
}

# roster: it is compiled once, and only linked again for each further version.
roster() {
  source=$root/test/fixtures/plugins/roster
  releases=$tools/plugins/registry.opentofu.org/hashicorp/roster
  stamp=$tools/envs/roster.installed
  versions='1.0.0 2.0.0 2.1.0'
  wanted="$versions $(cat "$source"/*.go "$source/go.mod" "$source/go.sum" | cksum)"
  [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && return
  go=$(command -v go) || {
    environment go-compiler go-nocgo=1.26
    go=$tools/envs/go-compiler/bin/go
  }
  echo "Building the provider roster $versions"
  rm -rf "$releases" "$stamp"
  for version in $versions; do
    # Optimisation and debugging data would only make the build slower, and so would collecting garbage often.
    CGO_ENABLED=0 GOGC=400 "$go" build -C "$source" -buildvcs=false -gcflags='all=-N -l -dwarf=false' \
      -ldflags="-s -w -X main.version=$version" -o "$releases/$version/$platform/terraform-provider-roster_v$version"
  done
  echo "$wanted" >"$stamp"
}

# wheels FOLDER REQUIREMENT...: downloads exactly these from PyPI.
wheels() {
  folder=$tools/python/$1
  shift
  [ "$(cat "$folder.installed" 2>/dev/null)" = "$*" ] && return
  echo "Downloading $1 and other wheels"
  rm -rf "$folder" "$folder.installed"
  "$tools/envs/python/bin/python3" -m pip download --quiet --no-deps --only-binary :all: --dest "$folder" "$@"
  echo "$*" >"$folder.installed"
}

# interpreter VERSION: conda-forge's Python, in an archive with the name and the layout of python-build-standalone's.
interpreter() {
  case $platform in
    linux_*) system_name=unknown-linux-gnu ;;
    *) system_name=apple-darwin ;;
  esac
  archive=$tools/python/cpython-$1+20260929-$(uname -m | sed s/arm64/aarch64/)-$system_name-install_only_stripped.tar.gz
  [ -f "$archive" ] && return
  from=$tools/envs/python
  minor=python${1%.*}
  work=$tools/python/work
  rm -rf "$work" "$tools"/python/cpython-*
  mkdir -p "$work/python/bin" "$work/python/lib"
  cp "$from/bin/$minor" "$work/python/bin"
  ln -s "$minor" "$work/python/bin/python3"
  tar -C "$from/lib" -cf - --exclude site-packages --exclude __pycache__ --exclude idlelib --exclude ensurepip \
    --exclude 'config-*' --exclude '_test*' "$minor" | tar -C "$work/python/lib" -xf -
  # Debugging data is over half of the bytes, which every test would unpack and upload.
  strip -S "$work/python/bin/$minor" "$work/python/lib/$minor"/lib-dynload/*.so 2>/dev/null || true
  # The published builds have these libraries linked in.
  for name in bz2 crypto expat ffi lzma ssl uuid z; do
    for library in "$from/lib/lib$name".so.? "$from/lib/lib$name".so.?.0 "$from/lib/lib$name".?.dylib; do
      [ ! -f "$library" ] || cp "$library" "$work/python/lib"
    done
  done
  tar -C "$work" -cf - python | gzip -1 >"$work/archive"
  mv "$work/archive" "$archive"
  rm -rf "$work"
}

mkdir -p "$tools/bin" "$tools/envs" "$tools/python"

# The build needs the processor while the other installs mostly wait for the network.
roster &
building=$!

environment go terraform-provider-random=3.9.0 terraform-provider-tls=4.3.0 terraform-provider-local=2.9.0 \
  terraform-provider-null=3.3.0 terraform-provider-time=0.14.0 opentofu=1.11.5 pulumi-core=3.125.0 \
  minio-server=2025.01.20.14.49.07
providers go
program go tofu
program go pulumi
program go minio

environment files terraform-provider-archive=2.8.0 terraform-provider-external=2.4.0
providers files

environment actionlint actionlint=1.7.12
program actionlint actionlint

environment policy opa=1.17.0 conftest=0.68.0
program policy opa
program policy conftest

# An environment holds one version of a package.
for version in 3.6.3 3.7.2; do
  environment "random-$version" "terraform-provider-random=$version"
  providers "random-$version"
done

environment runtimes python=3.12 moto=5.1.22 flask flask-cors cfn-lint nodejs=24
program runtimes moto_server
# The package's launcher names a module that cfn-lint no longer has. This one calls its declared entry point.
rm -f "$tools/bin/cfn-lint"
cat >"$tools/bin/cfn-lint" <<'LAUNCHER'
#!/bin/sh
exec "$(dirname "$0")/../envs/runtimes/bin/python" -c 'import sys; from cfnlint.runner import main; sys.exit(main())' "$@"
LAUNCHER
chmod +x "$tools/bin/cfn-lint"
program runtimes node node24

# This environment has a `pulumi` of its own, with Python's language host beside it.
environment python python=3.12.15 pip uv=0.12.21 pulumi-sdk-python=3.125.0
program python uv
program python python3
interpreter 3.12.15
wheels wheels $(cat "$root/test/fixtures/python-wheels.txt")
# `npm run tools -- long` adds what only test/long needs.
[ "${1:-}" != long ] || wheels aws-wheels pulumi-aws==7.51.1

environment aws terraform-provider-aws=6.46.0
providers aws

wait "$system"
wait "$building"
echo "The tools are in $tools"
