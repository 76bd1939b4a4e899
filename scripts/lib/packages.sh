# shellcheck shell=bash
# Installs Debian packages: system-wide where that is allowed, and else under the user's cache.
# Sourced by environment.sh, which defines `cache`, `say` and `die`.

# shellcheck disable=SC2154
prefix=$cache/packages

# need_packages PACKAGE...: installs those that are missing, after saying which.
need_packages() {
    if ! command -v apt-get >/dev/null; then
        say "This system has no apt-get; assuming that it has the equivalents of: $*"
        return
    fi

    local package missing=()
    for package in "$@"; do
        if ! is_system_package "$package" && [[ ! -e $prefix/unpacked/$package ]]; then
            missing+=("$package")
        fi
    done
    if ((${#missing[@]} == 0)); then
        return
    fi

    if ((EUID == 0)); then
        install_for_everyone env "${missing[@]}"
    elif sudo -n true 2>/dev/null; then
        install_for_everyone sudo "${missing[@]}"
    else
        install_for_this_user "${missing[@]}"
    fi || die "the packages could not be installed. Check the network, or ask an administrator" \
        "to run: apt-get install ${missing[*]}"
    use_private_packages
}

is_system_package() {
    dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

# install_for_everyone LAUNCHER PACKAGE...
install_for_everyone() {
    local launcher=$1
    shift
    say "Installing with apt-get: $*"
    # An unrelated source that is out of reach must not stop the installation.
    "$launcher" apt-get update -qq >&2 || true
    "$launcher" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes \
        --no-install-recommends -o DPkg::Lock::Timeout=300 "$@" >&2
}

# Has apt work out and download what the system lacks, and unpacks that under $prefix.
install_for_this_user() {
    say "Not root, so unpacking into $prefix, with what they depend on: $*"
    local state=$cache/apt archive package unpacked=()
    local options=(-qq -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state"
        -o Debug::NoLocking=true)
    mkdir -p "$state/lists/partial" "$state/archives/partial" "$prefix"/{unpacked,usr/lib}
    # As in the system, /lib is /usr/lib.
    ln -sfn usr/lib "$prefix/lib"
    # The system's update hooks need root, so their complaints are shown only after a failure.
    apt-get "${options[@]}" update >"$state/update.log" 2>&1 || true
    if ! apt-get "${options[@]}" install --yes --download-only --no-install-recommends "$@" >&2; then
        cat "$state/update.log" >&2
        return 1
    fi

    for archive in "$state"/archives/*.deb; do
        package=$(dpkg-deb --field "$archive" Package) || return
        # Upgrades are left out: a second libc on the library path would break every program.
        if ! is_system_package "$package" && [[ ! -e $prefix/unpacked/$package ]]; then
            dpkg-deb --fsys-tarfile "$archive" |
                tar --extract --keep-directory-symlink --directory "$prefix" || return
            unpacked+=("$package")
        fi
    done
    mend_links
    mend_linker_scripts
    for package in "${unpacked[@]}"; do
        touch "$prefix/unpacked/$package"
    done
}

# A package's symbolic link may lead into another package, which is either here or in the system.
mend_links() {
    local link target
    while IFS= read -r -d '' link; do
        target=$(readlink "$link")
        if [[ $target != /* ]]; then
            target=$(realpath --canonicalize-missing --no-symlinks "${link%/*}/$target")
        fi
        target=${target#"$prefix"}
        if [[ -e $prefix$target || -L $prefix$target ]]; then
            ln -sfn "$prefix$target" "$link"
        else
            ln -sfn "$target" "$link"
        fi
    done < <(find "$prefix" -path "$prefix/usr/share/doc" -prune -o -xtype l -print0)
}

# libc.so and libm.so are text files that name static libraries by their system paths.
mend_linker_scripts() {
    local script
    for script in "$prefix"/usr/lib/*/lib[cm].so; do
        if [[ -f $script ]]; then
            sed -i -E 's| /usr/lib/[^ ]*/([^ /]*\.a)| \1|g' "$script"
        fi
    done
}

# Lets the shell, CMake, the compiler and the loader find what is under $prefix, if anything is.
use_private_packages() {
    if [[ ! -d $prefix/usr || :$PATH: == *":$prefix/usr/bin:"* ]]; then
        return
    fi
    local triplet
    triplet=$(uname -m)-linux-gnu
    local libraries=$prefix/usr/lib/$triplet
    local headers="-idirafter $prefix/usr/include -idirafter $prefix/usr/include/$triplet"

    export PATH=$prefix/usr/bin:$PATH
    export LD_LIBRARY_PATH=$libraries:$prefix/usr/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    export CMAKE_PREFIX_PATH=$prefix/usr${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
    if [[ -d $prefix/etc/OpenCL/vendors ]]; then
        export OCL_ICD_VENDORS=${OCL_ICD_VENDORS:-$prefix/etc/OpenCL/vendors}
    fi
    if [[ -d $prefix/usr/share/vulkan ]]; then
        export XDG_DATA_DIRS=$prefix/usr/share:${XDG_DATA_DIRS:-/usr/local/share:/usr/share}
    fi
    export CFLAGS="$headers ${CFLAGS:-}"
    export CXXFLAGS="$headers ${CXXFLAGS:-}"
    # With this run path, what is built also runs outside these scripts.
    export LDFLAGS="-B$libraries -Wl,--disable-new-dtags,-rpath,$libraries ${LDFLAGS:-}"
}

# The sanitizers look for llvm-symbolizer under that name, with no version after it.
use_symbolizer() {
    export PATH=$PATH:$prefix/usr/lib/llvm-19/bin:/usr/lib/llvm-19/bin
}
