#!/bin/sh
# Install into .venv, and run pytest with these arguments.
set -eu
cd "$(dirname "$0")/.."
EXTRAS=test . scripts/environment.sh
exec python -m pytest "$@"
