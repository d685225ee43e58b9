# Sourced from the project's folder: makes .venv, installs the package with $EXTRAS, and enters it.
python="${PYTHON:-python3}"
if [ ! -x .venv/bin/pip ]; then
    if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
        echo "detector needs Python 3.11 or later. Name one, as in: PYTHON=python3.12 $0" >&2
        exit 1
    fi
    "$python" -m venv .venv
fi
PATH="$PWD/.venv/bin:$PATH"
echo "Installing into .venv" >&2
python -m pip install --quiet --disable-pip-version-check --editable ".${EXTRAS:+[$EXTRAS]}"
