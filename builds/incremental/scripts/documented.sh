# OTP's own build, as HOWTO/INSTALL.md gives it.
source "$(dirname "$0")/common.sh"
echo "otp-bisect: starting the documented build"

step "configuring"
generate_configure
./configure "$@"
use_ccache
step "making"
make
step "releasing"
make release RELEASE_ROOT="$RELEASE"
deliver
