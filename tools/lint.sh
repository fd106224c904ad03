#!/bin/sh
# Checks all code: lint.sh BUILD JOBS. Or formats it in place: lint.sh --fix
set -eu
cd "$(dirname "$0")/.."
PATH=$PWD/.venv/bin:$PATH

files() { git ls-files --cached --others --exclude-standard -- "$@"; }

if [ "$1" = --fix ]; then
    files '*.c' '*.h' ':!stdlib' | xargs clang-format -i
    ruff format --quiet .
    exit
fi

failed=0
python3 tools/check_layers.py || failed=1
files '*.c' '*.h' ':!stdlib' | xargs clang-format --dry-run --Werror || failed=1
ruff check --quiet . || failed=1
ruff format --quiet --check . || failed=1
files '*.py' ':!tests' | xargs mypy || failed=1
# The analyser gets a fifth of its usual budget of paths, which would take a quarter of an hour.
budget="--extra-arg=-Xclang --extra-arg=-analyzer-config --extra-arg=-Xclang --extra-arg=max-nodes=45000"
# Device code and benchmarks that CMake does not compile have no flags to be checked with.
files '*.c' | while read -r file; do
    if grep -qF "/$file\"" "$1/compile_commands.json"; then echo "$file"; fi
done | xargs -P "$2" -n 4 clang-tidy --quiet -p "$1" --extra-arg=-fno-caret-diagnostics $budget || failed=1
exit $failed
