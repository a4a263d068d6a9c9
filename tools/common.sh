# shellcheck shell=bash disable=SC2034
# Variables and functions shared by the scripts in this folder.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# The cache is outside the checkout, so that every clone uses the same downloads.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/ocellus
venv=${OCELLUS_VENV:-$cache/venv}
sample_clip=$cache/vtest.avi
arm_root=$cache/arm64
bochs_root=$cache/bochs
new_gstreamer=$cache/gstreamer-1.28
new_venv=$cache/new-python
# A unity build includes its sources by absolute path. Have ccache make those relative, so that clones share
# its cache.
export CCACHE_BASEDIR=${CCACHE_BASEDIR:-$root}

# Reports a usage error, and exits with status 2.
refuse() {
  echo "${0##*/}: $*" >&2
  exit 2
}

# Prints the comment at the top of the calling script.
usage() {
  sed -n '2,/^$/s/^# \?//p' "$0"
}

# configure FOLDER [MESON OPTION]...
configure() {
  local folder=$root/$1
  shift
  if [[ ! -f $folder/build.ninja ]]; then
    meson setup "$folder" "$root" "$@"
  elif (($#)); then
    meson configure "$folder" "$@"
  fi
}

# One build serves the fuzzers and the tests under AddressSanitizer and UndefinedBehaviorSanitizer.
configure_address() {
  # Leave the build folder's path, which is in the debug information, out of ccache's hash, so that clones
  # share objects.
  export CCACHE_NOHASHDIR=1
  CXX='ccache clang++-19' configure build-address -Dtests=true -Dwerror=true -Doptimization=1 \
    -Db_sanitize=address,undefined -Db_lundef=false -Db_ndebug=false \
    -Dcpp_args='-g1 -D_GLIBCXX_ASSERTIONS -fsanitize-coverage=inline-8bit-counters,pc-table'
}
