# shellcheck shell=bash
# Unpacks Debian's arm64 packages under the user's cache, to build against and to emulate with.
# Installing them beside the host's own (multiarch) would need root and could upgrade its libc.
# Sourced by environment.sh, which defines `cache`, `say` and `die`.

# shellcheck disable=SC2154
sysroot=$cache/sysroot-arm64

is_arm_host() {
    [[ $(uname -m) == aarch64 ]]
}

# need_sysroot PACKAGE...: unpacks those that are missing, with everything that they depend on.
need_sysroot() {
    local package missing=()
    for package in "$@"; do
        if [[ ! -e $sysroot/unpacked/$package ]]; then
            missing+=("$package")
        fi
    done
    if ((${#missing[@]} == 0)); then
        return
    fi

    command -v apt-get >/dev/null || die "making a sysroot needs apt-get. With a sysroot of your" \
        "own, run: cmake --preset arm64 -DTENON_SYSROOT=FOLDER"
    say "Unpacking into $sysroot, with what they depend on: ${missing[*]}"
    (flock 9 && download_for_arm "${missing[@]}" && unpack_for_arm) 9>"$sysroot.lock" ||
        die "the arm64 packages could not be fetched. Check the network, and that apt's sources" \
            "are not limited to this machine's architecture"
}

# With an empty list of installed packages, apt downloads every dependency.
download_for_arm() {
    local state=$cache/apt-arm64
    local options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o "Dir::State::Lists=$state/lists" -o "Dir::State::Status=$state/status"
        -o "Dir::Cache=$state" -o Debug::NoLocking=true -o "APT::Sandbox::User=$(id -un)")
    mkdir -p "$state/lists/partial" "$state/archives/partial"
    : >"$state/status"
    # A source without arm64 packages complains, which matters only after a failure.
    apt-get "${options[@]}" update >"$state/update.log" 2>&1 || true
    if ! apt-get "${options[@]}" install --yes --download-only --no-install-recommends "$@" >&2; then
        cat "$state/update.log" >&2
        return 1
    fi
}

unpack_for_arm() {
    local archive package link unpacked=()
    mkdir -p "$sysroot"/{unpacked,usr/lib}
    ln -sfn usr/lib "$sysroot/lib"
    for archive in "$cache"/apt-arm64/archives/*.deb; do
        package=$(dpkg-deb --field "$archive" Package) || return
        if [[ ! -e $sysroot/unpacked/$package ]]; then
            # The emulator prefers any path that exists here to the host's, so there is no /etc.
            dpkg-deb --fsys-tarfile "$archive" |
                tar --extract --keep-directory-symlink --directory "$sysroot" --anchored \
                    --exclude=./{etc,var,usr/share/doc,usr/share/man,usr/share/locale} || return
            unpacked+=("$package")
        fi
    done
    while IFS= read -r -d '' link; do
        ln -sfnr "$sysroot$(readlink "$link")" "$link" || return
    done < <(find "$sysroot" -lname '/*' -print0)
    for package in "${unpacked[@]}"; do
        touch "$sysroot/unpacked/$package"
    done
}

# emulated_root CPU: prints a folder for QEMU's -L, which holds the sysroot and a /proc/cpuinfo.
# QEMU 7 would show the host's, from which ONNX Runtime picks kernels, and on x86-64's it crashes.
emulated_root() {
    local folder=$cache/emulated-$1 implementer=0x41 part features="fp asimd" index
    case $1 in
    cortex-a53) part=0xd03 ;;
    cortex-a76) part=0xd0b features+=" fphp asimdhp asimdrdm asimddp" ;;
    *) implementer=0x00 part=0x051 ;;
    esac
    mkdir -p "$folder/proc"
    [[ -e $folder/usr ]] || ln -sf "$sysroot"/{usr,lib} "$folder"
    for ((index = 0; index < $(nproc --all); index++)); do
        printf '%s\t: %s\n' processor "$index" Features "$features" "CPU implementer" "$implementer" \
            "CPU architecture" 8 "CPU variant" 0x0 "CPU part" "$part" "CPU revision" 0
        echo
    done >"$folder/proc/cpuinfo.$$"
    mv "$folder/proc/cpuinfo.$$" "$folder/proc/cpuinfo"
    echo "$folder"
}
