# What the fast and the documented build share. Both start in the source tree, with
# OTP's configure options as arguments and these variables:
#   PREFIX        where the runtime will stand, and OUTPUT, where to write it now
#   JOBS          how many processes make may run
#   LAYERS        the cache that builds share; empty for none
#   SSL           an OpenSSL that is not the system's, or empty
#   TAKE_ALONG    non-empty to copy the system's shared libraries into the runtime
#   WANTED_AUTOCONF  the version that generates the tree's checked-in configure scripts, if any
#   AUTOCONF_PACKAGE that version where the toolchain lacks it, as installed for AUTOCONF_PREFIX
set -euo pipefail

export ERL_TOP=$PWD LC_ALL=C.UTF-8 MAKEFLAGS="-j$JOBS"
# From erts-*/bin, and from lib/*/priv/lib.
export LD_RUN_PATH='$ORIGIN/../../shared:$ORIGIN/../../../../shared'
[ -z "$SSL" ] || export LD_LIBRARY_PATH=$SSL/lib
RELEASE=$ERL_TOP/release
TOOLS=$(mktemp -d)
trap 'rm -rf "$TOOLS"' EXIT

step() { echo "otp-bisect: $1 at $SECONDS s"; }

require() {
  for tool; do
    command -v "$tool" >/dev/null || { echo "otp-bisect: missing tool: $tool"; exit 1; }
  done
}

# masquerade FOLDER PROGRAM: a folder for PATH in which PROGRAM stands for the C compilers.
masquerade() {
  mkdir -p "$1"
  for name in cc gcc c++ g++; do
    ! command -v "$name" >/dev/null || ln -sf "$2" "$1/$name"
  done
}

has_ccache() { [ -n "$LAYERS" ] && command -v ccache >/dev/null; }

use_ccache() {
  has_ccache || return 0
  masquerade "$TOOLS/ccache" "$(command -v ccache)"
  # ccache cannot see that a new header hides an old one, so their names are part of its key.
  export CCACHE_DIR=$LAYERS/c CCACHE_BASEDIR=$ERL_TOP CCACHE_NOHASHDIR=1 CCACHE_NOCPP2=1
  export CCACHE_EXTRAFILES=$ERL_TOP/.headers CCACHE_TEMPDIR=$ERL_TOP/.ccache-tmp CCACHE_MAXSIZE=5G
  export CCACHE_CONFIGPATH=/dev/null
  PATH=$TOOLS/ccache:$PATH
}

generate_configure() (
  require m4
  use_autoconf
  if [ -n "$WANTED_AUTOCONF" ]; then
    # otp_build refuses every version but the one it names, even when the input needs a newer one.
    sed -E "s/^(\w*AUTOCONF_VERSION=)[0-9.]+/\1$WANTED_AUTOCONF/" otp_build > "$TOOLS/otp_build"
    sh "$TOOLS/otp_build" update_configure --no-commit
  elif [ ! -f configure ]; then
    require autoconf
    ./otp_build autoconf
  fi
)

use_autoconf() {
  local home=$TOOLS/autoconf
  mkdir -p "$home/bin"
  if [ -n "$AUTOCONF_PACKAGE" ]; then
    cp -R "$AUTOCONF_PACKAGE"/{bin,share} "$home"
    sed -i "s|$AUTOCONF_PREFIX|$home|g" "$home"/bin/* "$home/share/autoconf/autom4te.cfg"
    ln -s "$(command -v perl)" "$(command -v m4)" "$home/bin"
  elif [ "${WANTED_AUTOCONF:-2.69}" = 2.69 ]; then
    # Debian keeps the autoconf that these trees were written for under other names.
    for name in autoconf autoheader; do
      ! old=$(command -v "${name}2.69") || ln -s "$old" "$home/bin/$name"
    done
  fi
  PATH=$home/bin:$PATH
}

take_along() {
  local wanted=${SSL:-/nowhere}
  [ -z "$TAKE_ALONG" ] || wanted=/
  mkdir -p "$OUTPUT/shared"
  # All but the C library's own parts, which only work with the host's loader.
  { ldd "$OUTPUT"/erts-*/bin/* "$OUTPUT"/lib/*/priv/lib/*.so 2>/dev/null || true; } |
    awk -v wanted="$wanted" '$2 == "=>" && index($3, wanted) == 1 &&
      $1 !~ /^lib(c|m|dl|rt|util|pthread|resolv)\.so/ { print $3 }' |
    sort -u | xargs -r cp -L -t "$OUTPUT/shared"
}

deliver() {
  step "installing"
  cp -a "$RELEASE/." "$OUTPUT"
  take_along
  (cd "$OUTPUT" && ./Install -cross -minimal "$PREFIX")
}

compiler=${CC:-gcc}
require make perl tar "${compiler%% *}"
