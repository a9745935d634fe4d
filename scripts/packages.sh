# shellcheck shell=bash
# The packages that each job needs, and the function that installs the missing ones. The names hold for Debian 12 and
# 13, Ubuntu 22.04 and 24.04, and Raspberry Pi OS, but for those of lacks_package.

LIBRARY_PACKAGES=(
    libc6-dev zlib1g-dev libzstd-dev liblz4-dev libsystemd-dev libsqlite3-dev libpaho-mqtt-dev libprotobuf-c-dev
    libssl-dev libjansson-dev libimobiledevice-dev libusbmuxd-dev libplist-dev liblwip-dev libcurl4-openssl-dev
    libmicrohttpd-dev libarchive-dev
)
BUILD_PACKAGES=(gcc cmake ninja-build pkg-config protobuf-c-compiler "${LIBRARY_PACKAGES[@]}")
DEB_PACKAGES=(build-essential debhelper lintian)
LAB_PACKAGES=(python3 adb mosquitto openssl zstd)
FUZZ_PACKAGES=(clang libclang-rt-dev)
LINT_PACKAGES=(clang-format clang-tidy shellcheck flake8 mypy)
TEST_PACKAGES=(
    libcmocka-dev python3-pytest python3-pytest-xdist
    python3-protobuf python3-paho-mqtt mosquitto-clients protobuf-compiler systemd groff-base
    prometheus prometheus-alertmanager python3-prometheus-client
    chromium fonts-dejavu-core libfaketime
)

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

os_release() {
    sed -n "s/^$1=//p" /etc/os-release 2>/dev/null | tr -d "\"'"
}

has_apt() {
    [[ " $(os_release ID) $(os_release ID_LIKE) " =~ \ (debian|ubuntu)\  ]]
}

# Warnings, formats and findings change with each release of the tools, so only those of Debian 12 fail a test run.
has_reference_tools() {
    [ "$(os_release VERSION_CODENAME)" = bookworm ]
}

# Ubuntu's Chromium is a snap, which cannot read the tests' files, and 22.04 has clang's runtime in clang itself.
lacks_package() {
    case $1@$(os_release UBUNTU_CODENAME) in
    chromium@?* | libclang-rt-dev@jammy) return 0 ;;
    *) return 1 ;;
    esac
}

# Debian starts a service, Mosquitto here, as it installs it, unless policy-rc.d forbids that.
install_without_services() (
    local policy=/usr/sbin/policy-rc.d service
    if [ ! -e "$policy" ]; then
        trap 'as_root rm -f /usr/sbin/policy-rc.d' EXIT
        printf '#!/bin/sh\nexit 101\n' | as_root tee "$policy" >/dev/null
        as_root chmod +x "$policy"
    fi
    as_root apt-get update -qq
    if ! as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"; then
        [ -z "$(os_release UBUNTU_CODENAME)" ] || echo "Several are in universe: sudo add-apt-repository universe"
        return 1
    fi
    for service in mosquitto prometheus prometheus-alertmanager; do
        if [[ " $* " == *" $service "* ]] && command -v systemctl >/dev/null; then
            as_root systemctl disable "$service" # Or it would start at the next boot; tests run their own.
        fi
    done
)

need_packages() {
    local name missing=()
    for name in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null)" = installed ] || lacks_package "$name" ||
            missing+=("$name")
    done
    if [ ${#missing[@]} = 0 ]; then
        return
    elif has_apt; then
        echo "Installing ${missing[*]}" >&2
        install_without_services "${missing[@]}" >&2
    else
        echo "This is neither Debian nor Ubuntu, so nothing is installed. If the next step fails, install your" >&2
        echo "system's equivalents of: ${missing[*]}" >&2
    fi
}

need_for() {
    case $1 in
    build) need_packages "${BUILD_PACKAGES[@]}" ;;
    desk) need_packages "${BUILD_PACKAGES[@]}" adb ;;
    lab) need_packages "${LAB_PACKAGES[@]}" ;;
    demo) need_packages "${BUILD_PACKAGES[@]}" "${LAB_PACKAGES[@]}" ;;
    bench) need_packages "${BUILD_PACKAGES[@]}" "${LAB_PACKAGES[@]}" time ;;
    chaos) need_packages "${BUILD_PACKAGES[@]}" "${LAB_PACKAGES[@]}" libfaketime ;;
    package) need_packages "${BUILD_PACKAGES[@]}" "${DEB_PACKAGES[@]}" ;;
    cross) need_packages "${BUILD_PACKAGES[@]}" "${LAB_PACKAGES[@]}" python3-pytest systemd libfaketime ;;
    boot) need_packages "${BUILD_PACKAGES[@]}" "${LAB_PACKAGES[@]}" python3-pytest debootstrap systemd-container ;;
    fuzz) need_packages "${BUILD_PACKAGES[@]}" "${LAB_PACKAGES[@]}" "${FUZZ_PACKAGES[@]}" ;;
    lint) need_packages "${BUILD_PACKAGES[@]}" "${LAB_PACKAGES[@]}" "${TEST_PACKAGES[@]}" "${LINT_PACKAGES[@]}" ;;
    test) need_packages "${BUILD_PACKAGES[@]}" "${LAB_PACKAGES[@]}" "${TEST_PACKAGES[@]}" ;;
    esac
}
