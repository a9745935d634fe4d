# shellcheck shell=bash
# Formatting, static analysis and type checks, for the files named or for the whole tree.

lint_files() {
    local file c_files=() c_sources=() python_files=() typed_files=() scripts=()
    for file in "$@"; do
        case $file in
        *.c) c_files+=("$file") c_sources+=("$file") ;;
        *.h) c_files+=("$file") ;;
        */test_*.py | */conftest.py) python_files+=("$file") ;;
        *.py) python_files+=("$file") typed_files+=("$file") ;;
        *.sh | run | .ci/run | debian/*.post* | debian/*.prerm) scripts+=("$file") ;;
        esac
    done
    [ ${#c_files[@]} = 0 ] || clang-format --dry-run -Werror "${c_files[@]}"
    [ ${#scripts[@]} = 0 ] || shellcheck -x "${scripts[@]}"
    [ ${#python_files[@]} = 0 ] || "$PYTHON" -m flake8 "${python_files[@]}"
    [ ${#typed_files[@]} = 0 ] || "$PYTHON" -m mypy --cache-dir build/mypy "${typed_files[@]}"
    [ ${#c_sources[@]} = 0 ] || "$PYTHON" scripts/check_32_bit.py "${c_sources[@]}"
    [ ${#c_sources[@]} = 0 ] || printf '%s\0' "${c_sources[@]}" |
        xargs -0 -n 4 -P "$(nproc)" clang-tidy --quiet -p build/test --extra-arg=-fno-caret-diagnostics
}

lint() {
    local files=("$@")
    if [ $# = 0 ]; then
        mapfile -t files < <(find . \( -name build -o -name .git \) -prune -o -type f -printf '%P\n')
    fi
    lint_files "${files[@]}"
}
