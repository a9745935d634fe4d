# shellcheck shell=bash
# Formatting, static analysis and type checks, for the files named or for the whole tree.

# All that can change a finding, but for the source file itself.
c_surroundings() {
    clang-tidy --version
    dpkg-query -W 2>/dev/null || date # Without a list of the libraries, nothing is remembered.
    cat .clang-tidy scripts/lint.sh scripts/check_32_bit.py build/test/compile_commands.json
    find . \( -name build -o -name .git \) -prune -o \( -name '*.h' -o -name '*.proto' \) -print0 | sort -z | xargs -0 cat
}

# This takes minutes for the whole tree, so a file that passed is remembered until it or its surroundings change.
analyse_c() {
    local passed sum file sources=() marks=()
    passed=build/test/lint-passed/$(c_surroundings | md5sum | cut -c-32)
    [ -d "$passed" ] || rm -rf build/test/lint-passed
    mkdir -p "$passed"
    while read -r sum file; do
        [ -e "$passed/$sum" ] || sources+=("$file") marks+=("$passed/$sum")
    done < <(md5sum "$@")
    [ ${#sources[@]} != 0 ] || return 0
    "$PYTHON" scripts/check_32_bit.py "${sources[@]}"
    printf '%s\0' "${sources[@]}" |
        xargs -0 -n 4 -P "$(nproc)" clang-tidy --quiet -p build/test --extra-arg=-fno-caret-diagnostics
    touch "${marks[@]}"
}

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
    [ ${#c_sources[@]} = 0 ] || analyse_c "${c_sources[@]}"
}

lint() {
    local files=("$@")
    if [ $# = 0 ]; then
        mapfile -t files < <(find . \( -name build -o -name .git \) -prune -o -type f -printf '%P\n')
    fi
    lint_files "${files[@]}"
}
