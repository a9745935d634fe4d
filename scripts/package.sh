#!/usr/bin/env bash
# Builds the .deb files from debian/, and checks them with lintian. Everything is written under build/.
set -euo pipefail

ROOT=$(cd "$(dirname "$0")/.." && pwd)

# shellcheck source=scripts/packages.sh
. "$ROOT/scripts/packages.sh"
# shellcheck source=scripts/sysroot.sh
. "$ROOT/scripts/sysroot.sh"

usage() {
    cat <<'END'
usage: ./run package [--arch arm64|armhf]

Builds the packages jankd and jankctl for Debian 12 into build/packages/.

  --arch ARCH   for a 64-bit or a 32-bit Pi, rather than for this machine; its libraries are unpacked under build/
END
}

refuse() {
    echo "./run package: $1" >&2
    exit 2
}

# dpkg-buildpackage writes into and beside its source, so it gets a copy. Times are kept, for only changes to compile.
copy_source() {
    rm -rf "$1"
    mkdir -p "$1"
    tar -C "$ROOT" --format=posix --exclude=./build --exclude=./.git -cf - . | tar -C "$1" --no-same-owner -xf -
}

check_version() {
    local packaged
    packaged=$(dpkg-parsechangelog -l "$ROOT/debian/changelog" -S Version)
    grep -qF "project(jankd VERSION $packaged " "$ROOT/CMakeLists.txt" || {
        echo "./run package: debian/changelog has version $packaged, and CMakeLists.txt another" >&2
        exit 1
    }
}

build_packages() {
    local arch=$1 work=$ROOT/build/package-$1 options=(--build=binary --no-sign --no-pre-clean)

    if [ "$arch" != "$(dpkg --print-architecture)" ]; then
        use_sysroot "$arch"
        options+=(--host-arch="$arch" --no-check-builddeps)
    fi
    copy_source "$work/source"
    rm -f "$work"/*.{deb,changes,buildinfo}
    (cd "$work/source" && DEB_BUILD_OPTIONS="terse nocheck" JANKD_OBJECTS=../objects dpkg-buildpackage "${options[@]}" >&2)
    lintian --allow-root --fail-on error,warning "$work"/*.changes >&2
    mkdir -p "$ROOT/build/packages"
    rm -f "$ROOT"/build/packages/*_"$arch".deb
    cp "$work"/{jankd,jankctl}_*.deb "$ROOT/build/packages/"
    ls "$ROOT"/build/packages/*_"$arch".deb
}

command -v dpkg >/dev/null || refuse "this needs Debian's tools; elsewhere, use cmake --install"
arch=$(dpkg --print-architecture)
while [ $# -gt 0 ]; do
    case $1 in
    --arch) [ $# -gt 1 ] || refuse "--arch needs a value"; arch=$2; shift ;;
    --arch=*) arch=${1#*=} ;;
    -h | --help) usage; exit ;;
    *) refuse "unknown option $1" ;;
    esac
    shift
done
[ "$arch" = arm64 ] || [ "$arch" = armhf ] || [ "$arch" = "$(dpkg --print-architecture)" ] ||
    refuse "cannot build for '$arch'; --arch takes arm64, armhf, or this machine's $(dpkg --print-architecture)"

umask 022
need_for package
check_version
build_packages "$arch"
