# shellcheck shell=bash
# Formatting, static analysis and type checks, for the files named or for the whole tree.

# All that can change a finding, but for the source file, its headers and its compiler options.
c_surroundings() {
    clang-tidy --version
    dpkg-query -W 2>/dev/null || date # Without a list of the libraries, nothing is remembered.
    cat .clang-tidy scripts/lint.sh scripts/*.py schemas/*.proto
}

# This takes minutes for the whole tree, so a file that passed is remembered until something that it depends on changes.
analyse_c() {
    local passed sums sum file sources=() jobs=()
    passed=build/test/lint-passed/$(c_surroundings | md5sum | cut -c-32)
    [ -d "$passed" ] || rm -rf build/test/lint-passed
    mkdir -p "$passed"
    sums=$("$PYTHON" scripts/includes.py fingerprints "$@")
    while read -r sum file; do
        [ -e "$passed/$sum" ] || sources+=("$file") jobs+=("$file" "$passed/$sum")
    done <<<"$sums"
    [ ${#sources[@]} != 0 ] || return 0
    "$PYTHON" scripts/check_32_bit.py "${sources[@]}"
    # shellcheck disable=SC2016
    printf '%s\0' "${jobs[@]}" | xargs -0 -n 2 -P "$(nproc)" \
        sh -c 'clang-tidy --quiet -p build/test --extra-arg=-fno-caret-diagnostics "$1" && touch "$2"' sh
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
    [ ${#c_files[@]} = 0 ] || "$PYTHON" scripts/includes.py circles "${c_files[@]}"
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
