# Builds what a workload needs with OTP's own make targets, in a tree that may hold earlier work.
# Besides the variables of common.sh:
#   STEPS         which of these are due: configure emulator relink libraries modules
#   APPLICATIONS  those to build beyond the core, in order
#   CHANGED       for the step `modules`, the applications in which some changed
#   FRONT_END     the modules of stdlib that are part of the compiler
#   CONFIGURED    the archive that holds, or is to hold, what configure makes of this tree
#   ANSWERS       where remembering-cc.pl keeps its work, and BEAMS, where the compile server does
#   IN_FULL       non-empty to make more of compiler, parsetools and erl_interface than we need
#   IDLE_SASL     non-empty when sasl is only there to make the boot scripts
SCRIPTS=$(dirname "$0")
source "$SCRIPTS/common.sh"
echo "otp-bisect: starting the fast build"

# No object file outlives a change to a header, so make need not know who includes what.
export ERTS_SKIP_DEPEND=true
# erl_interface's single-threaded libraries are half of its work, and nothing in OTP links them.
[ -n "$IN_FULL" ] || MAKEFLAGS+=" -- ST_EILIB= ST_ERLLIB="
CORE="stdlib kernel sasl parsetools"

due() { [[ " $STEPS " == *" $1 "* ]]; }

configure() {
  if [ ! -f "$CONFIGURED" ] || ! tar -xzmf "$CONFIGURED"; then
    touch .exported
    find . | sort > "$TOOLS/before"
    generate_configure
    masquerade "$TOOLS/answers" "$SCRIPTS/remembering-cc.pl"
    touch "$TOOLS/configuring"
    compile_ahead &> /dev/null &
    REAL_PATH=$PATH PATH=$TOOLS/answers:$PATH ./configure "$@"
    rm "$TOOLS/configuring"
    wait
    if [ -f .disturbed ]; then
      cat .disturbed
      echo "otp-bisect: the compiler could not run a test"
      exit 1
    fi
    find . -name autom4te.cache -prune -exec rm -r {} +
    # Oldest first, so that make finds the same order of ages after unpacking.
    { find . | sort | comm -13 "$TOOLS/before" -; find . -type f -newer .exported; } | sort -u |
      xargs -d '\n' ls -dtr > "$TOOLS/made"
    draft=$(mktemp "$CONFIGURED.XXXXXX")
    tar -c --no-recursion -T "$TOOLS/made" | gzip -1 > "$draft"
    mv "$draft" "$CONFIGURED"
  fi
  tar -tzf "$CONFIGURED" > .configured
}

# The configure of erts keeps one core busy long after erl_interface's has ended. Another core
# builds a copy of that meanwhile, of which nothing is kept but what ccache remembers.
compile_ahead() {
  has_ccache || return 0
  until [ -f make/output.mk ] && compgen -G 'lib/erl_interface/src/*/config.h'; do
    [ -f "$TOOLS/configuring" ] || return
    sleep 0.5
  done
  ERL_TOP=$TOOLS/ahead
  mkdir "$ERL_TOP"
  cp -r --parents .headers erts/autoconf lib/erl_interface make "$ERL_TOP"
  ln -s "$PWD/erts/emulator" "$ERL_TOP/erts"
  use_ccache
  make_erl_interface
}

# In OTP 29, the rule that lists its dependencies also copies the emulator's MD5 code.
make_erl_interface() {
  ERTS_SKIP_DEPEND= nice -n 19 make -C "$ERL_TOP/lib/erl_interface/src" opt
}

emulator() {
  local -x MAKEFLAGS=${MAKEFLAGS/-j$JOBS/-j$((JOBS + 1))} # One is often waiting for the disk.
  # Its many small files fill the gaps that the emulator's few large ones leave.
  [ -f lib/erl_interface/SKIP ] || make_erl_interface &
  local erl_interface=$! # use_trimming's process substitution changes $!.
  use_trimming
  # Left for last, PCRE's largest file would keep one core busy and the others waiting.
  make_after '$(PCRE_GENINC)' generate
  make_after '$(DEPLIBS)' all
  wait "$erl_interface"
  make emulator USE_PGO=false
}

# make_after FILES GOAL: makes a goal of the emulator's makefile, starting with those files.
make_after() {
  make -C erts/emulator -f "$TARGET/Makefile" -f - TYPE=opt first "$2" <<< "first: $1"
}

use_trimming() {
  # A ccache that compiles the original file would store its object under the trimmed text.
  has_ccache && [ "$(ccache --get-config run_second_cpp 2> /dev/null)" = false ] || return 0
  read -r HEADER_NAMES _ < <(md5sum .headers)
  export HEADER_NAMES TRIM=$TOOLS/trim UNTRIMMED_PATH=$PATH
  # Copies, since ccache's variables cannot hold every path.
  cp "$SCRIPTS/trim.c" "$TRIM.c"
  cp "$SCRIPTS/trimming-cpp.sh" "$TRIM-cpp.sh"
  ${CC:-gcc} -O2 -c "$SCRIPTS/trim.c" -o "$TRIM.o"
  ${CC:-gcc} "$TRIM.o" -o "$TRIM"
  masquerade "$TOOLS/trimming" "$SCRIPTS/trimming-cc.sh"
  PATH=$TOOLS/trimming:$PATH
}

relink() {
  make -C erts/emulator opt
}

# with_compiler COMMAND...: runs it with an erlc that uses one VM and remembers its work.
with_compiler() {
  local ready=$TOOLS/ready status=0
  mkfifo "$ready"
  ERL_CRASH_DUMP_SECONDS=0 escript "$SCRIPTS/compile_server.escript" \
    "$ERLC_SOCKET" "$BEAMS" "$ERL_TOP" > "$ready" &
  local server=$!
  read -r _ < "$ready"
  PATH=$TOOLS/erlc:$PATH MAKEFLAGS=-j$((JOBS * 2)) "$@" || status=$?
  kill "$server"
  wait "$server" 2>/dev/null || true
  rm -f "$ready" "$ERLC_SOCKET"
  return $status
}

make_applications() {
  for application; do
    [ -f "lib/$application/SKIP" ] || make -C "lib/$application" opt || return
  done
}

# Without optimisation it is made in a third of the time, and puts out the same code. The modules
# in which it spends half of its time repay theirs on the first use.
make_own_compiler() {
  local busy="beam_ssa beam_ssa_opt beam_ssa_pre_codegen beam_ssa_type beam_types beam_validator"
  busy+=" beam_ssa_codegen beam_ssa_dead cerl cerl_sets cerl_trees"
  local plain="+no_bool_opt +no_share_opt +no_bsm_opt +no_ssa_opt +no_recv_opt"
  local -x ERLC_FLAGS="+no_inline \$(if \$(filter $busy,\$(basename \$(@F))),,$plain)"
  # Generating unicode_util.erl takes the core that the parser leaves idle.
  make_applications parsetools compiler ${IDLE_SASL:+sasl} &&
    make -C lib/stdlib/src erl_parse.erl unicode_util.erl $(printf '../ebin/%s.beam ' $FRONT_END)
}

make_core() {
  # The two largest modules first, so that neither is left to finish alone.
  make -C lib/stdlib/src ../ebin/{erl_parse,unicode_util}.beam opt || return
  make_applications $CORE ${IN_FULL:+compiler} && make -C erts/preloaded/src opt
}

libraries() {
  for application in sasl parsetools $APPLICATIONS; do
    rm -rf "bootstrap/lib/$application"
    ln -s "../../lib/$application" "bootstrap/lib/$application"
  done
  # The checked-in bootstrap lags its source. Replacing it lets a change to the compiler take
  # effect at the commit that makes it.
  step "compiling the compiler"
  with_compiler make_own_compiler
  cp lib/compiler/ebin/*.beam bootstrap/lib/compiler/ebin
  mv lib/stdlib/ebin/*.beam bootstrap/lib/stdlib/ebin
  [ -z "$IN_FULL" ] || rm lib/{compiler,parsetools}/ebin/*.beam
  step "compiling the libraries"
  with_compiler make_core
  for application in $APPLICATIONS; do
    with_compiler make_applications "$application"
  done
  # So do the preloaded modules that are checked in.
  step "embedding the preloaded modules"
  make -C erts/preloaded/src copy
  relink
}

release() {
  for folder; do
    [ -f "$folder/SKIP" ] || make -C "$folder" release TESTROOT="$RELEASE"
  done
}

if due configure; then step "configuring"; configure "$@"; fi
use_ccache
# As the top Makefile does. Without it, every make starts the C compiler to guess the target.
TARGET=$(sed -n 's/^TARGET[[:space:]]*:= *//p' Makefile)
export TARGET
export ERLC_SOCKET=$TOOLS/socket REAL_ERLC=$ERL_TOP/bootstrap/bin/erlc
mkdir "$TOOLS/erlc"
ln -s "$SCRIPTS/erlc.pl" "$TOOLS/erlc/erlc"
PATH=$ERL_TOP/bootstrap/bin:$PATH

if due emulator; then step "compiling the emulator"; emulator; fi
if due relink; then step "relinking the emulator"; use_trimming; relink; fi
if due emulator || due libraries; then make bootstrap_setup; fi
if due libraries; then libraries; fi
if due modules; then step "compiling modules"; with_compiler make_applications $CHANGED; fi

step "releasing"
if due emulator || due libraries; then
  rm -rf "$RELEASE"
  release erts &
  release $(printf 'lib/%s ' $CORE compiler erl_interface $APPLICATIONS)
  wait $!
  rm -rf "$RELEASE"/lib/*/examples # They are blank stand-ins.
  cp OTP_VERSION "$RELEASE"/releases/[0-9]*/
else
  ! due relink || release erts/emulator
  ! due modules || release $(printf 'lib/%s ' $CHANGED)
fi
deliver
step "done"
