# shellcheck shell=bash
# Another architecture's libraries, unpacked into a folder. Installing them would remove this machine's own
# libimobiledevice-dev, so apt runs on lists, a cache and a package database of its own, and only downloads.

download_packages() {
    local arch=$1 state=$2
    shift 2
    mkdir -p "$state"/{lists,archives}/partial
    : >"$state/status"
    # The machine's sources and proxies count. Its hooks, which work on its own caches, do not.
    cat >"$state/apt.conf" <<END
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Architectures;
APT::Architecture "$arch";
APT::Architectures { "$arch"; };
APT::Sandbox::User "$(id -un)";
Dir::State "$state";
Dir::State::lists "$state/lists";
Dir::State::status "$state/status";
Dir::Cache "$state";
Dir::Cache::archives "$state/archives";
Dir::Log "$state";
END
    apt-get -c "$state/apt.conf" -qq update
    apt-get -c "$state/apt.conf" -qq install --download-only --no-install-recommends "$@"
}

# unpack_sysroot ARCH FOLDER PACKAGE...: does nothing if the folder already holds these.
unpack_sysroot() {
    local arch=$1 sysroot=$2 deb link kind
    shift 2
    [ "$(cat "$sysroot/packages" 2>/dev/null)" != "$*" ] || return 0
    echo "Unpacking the $arch libraries into $sysroot"
    rm -rf "$sysroot"
    download_packages "$arch" "$sysroot/apt" "$@"

    # dpkg-shlibdeps takes the sysroot for one package's tree, and learns from DEBIAN/ what provides each library.
    mkdir "$sysroot/DEBIAN"
    for deb in "$sysroot"/apt/archives/*.deb; do
        dpkg-deb --extract "$deb" "$sysroot"
        for kind in shlibs symbols; do
            dpkg-deb --info "$deb" "$kind" >>"$sysroot/DEBIAN/$kind" 2>/dev/null || true
        done
    done
    find "$sysroot" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
        ln -sfn "$sysroot$(readlink "$link")" "$link"
    done
    rm -rf "$sysroot/apt"
    echo "$*" >"$sysroot/packages"
}

# use_sysroot arm64|armhf: prepares what cmake/cross.cmake needs. $JANKD_SYSROOT/qemu then runs a program on the
# processor of the oldest Pi that takes this architecture, so that a newer instruction fails here too.
use_sysroot() {
    local qemu
    case $1 in
    arm64) export JANKD_TRIPLET=aarch64-linux-gnu; qemu="qemu-aarch64 -cpu cortex-a53" ;;
    armhf) export JANKD_TRIPLET=arm-linux-gnueabihf; qemu="qemu-arm -cpu cortex-a7" ;;
    esac
    export JANKD_SYSROOT=$ROOT/build/sysroot-$1
    need_packages clang lld llvm qemu-user "binutils-$JANKD_TRIPLET"
    unpack_sysroot "$1" "$JANKD_SYSROOT" "${LIBRARY_PACKAGES[@]}" libgcc-12-dev libcmocka-dev coreutils >&2
    cat >"$JANKD_SYSROOT/qemu" <<END
#!/bin/sh
exec $qemu -L "\${0%/*}" "\$@"
END
    chmod +x "$JANKD_SYSROOT/qemu"
}
