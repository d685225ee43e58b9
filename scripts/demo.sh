#!/bin/sh
# Install into .venv, and run `detector demo` with these arguments.
set -eu
here="$PWD"
cd "$(dirname "$0")/.."
EXTRAS= . scripts/environment.sh
cd "$here"
exec detector demo "$@"
