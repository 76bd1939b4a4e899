# shellcheck shell=bash
# Sourced by every script: where things are, and how to speak to the user.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
# Shared by all of a user's checkouts, and safe to delete.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/tenon
mkdir -p "$cache"

# Paths in compile commands are made relative to the checkout, so that another checkout hits.
export CCACHE_BASEDIR=$root
export CCACHE_NOHASHDIR=true

# ONNX Runtime and the Hugging Face client would otherwise report usage over the network.
export ORT_DISABLE_TELEMETRY=1
export HF_HUB_DISABLE_TELEMETRY=1

say() {
    printf '%s\n' "$*" >&2
}

die() {
    say "error: $*"
    exit 1
}

# Prints the comment at the head of the running script.
print_usage() {
    sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
}

# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"
use_private_packages
# shellcheck source=scripts/lib/sysroot.sh
source "$root/scripts/lib/sysroot.sh"
