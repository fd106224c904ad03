#!/bin/sh
# Runs the first Python that has pytest and numpy. The one on PATH may not see Debian's packages.
for python in ${PYTHON:-} "$(dirname "$0")/../.venv/bin/python" python3 /usr/bin/python3; do
    if "$python" -c "import numpy, pytest" 2>/dev/null; then
        exec "$python" "$@"
    fi
done
echo "No Python here has pytest and numpy: install them, or set PYTHON to one that does." >&2
exit 1
