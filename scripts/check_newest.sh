#!/bin/sh
# Install on the newest Python for which every dependency has a wheel. Run the demo there, and the
# tests of video, streams and the service.
set -eu
project="$(cd "$(dirname "$0")/.." && pwd)"
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
cd "$work"

# find_python MINOR: the newest Python before 3.MINOR, from conda-forge, pyenv or the PATH.
find_python() {
    if command -v micromamba >/dev/null; then
        micromamba create -qy -p "$work/3.$1" -c conda-forge "python<3.$1" >&2 &&
            echo "$work/3.$1/bin/python" && return
    fi
    for minor in $(seq $(($1 - 1)) -1 11); do
        for each in "$(pyenv prefix "3.$minor" 2>/dev/null)/bin/python3.$minor" "python3.$minor"; do
            "$each" -c '' 2>/dev/null && echo "$each" && return
        done
    done
    echo "The dependencies install on no Python that was found." >&2 && false
}
pip() { env/bin/python -m pip --quiet --disable-pip-version-check "$@"; }

mkdir source
(cd "$project" && cp -R pyproject.toml README.md LICENSE detector "$work/source")
minor=99
while :; do
    python="$(find_python "$minor")"
    minor="$("$python" -c 'import sys; print(sys.version_info.minor)')"
    "$python" -m venv --clear env
    pip install --dry-run --only-binary :all: "./source[web]" && break
    echo "Python 3.$minor lacks wheels, so the one before it is tried." >&2
done
pip install "./source[test]"

env/bin/detector demo --quiet
env/bin/detector detect demo/faces.npz demo/astronaut.png --format csv | grep ,face,
cd "$project"
"$work/env/bin/python" -m pytest -q tests/io/video tests/cli/test_video.py tests/cli/test_live.py \
    tests/web/test_hosting.py tests/web/test_service.py tests/runtime/test_processes.py
echo "The package works on Python 3.$minor."
