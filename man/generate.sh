#!/bin/sh
# generate.sh TEMPLATE PAGE PROGRAM...: fills a man page's @COMMANDS@ from the program's tables of commands and options.
set -eu

template=$1 page=$2
shift 2
version=$("$@" --version)

{
    sed -e "s/@VERSION@/$version/" -e '/^@COMMANDS@$/,$d' "$template"
    "$@" --manual
    sed '1,/^@COMMANDS@$/d' "$template"
} >"$page.new"
mv "$page.new" "$page"
