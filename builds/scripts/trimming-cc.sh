#!/bin/sh
# ccache starts the C compiler through this, on preprocessed source. The source goes through
# trim.c, the program that TRIM names, and the rest through ccache again. So an edit to a header
# costs only the files that use it, and what is cached under a text is the object of that very text.
for word; do
  case $word in
    -g0) ;;
    # These put line numbers or unused functions into the object.
    -g* | --coverage | -f*keep* | -flto* | -fno-toplevel* | -fprofile* | -fsanitize* | -ftest-cov*)
      exec "$@" ;;
  esac
done
source=$word
[ "${source##*.}" = i ] || exec "$@"
trimmed=$source.trimmed.i

compile_trimmed() (
  for word; do
    shift
    [ "$word" = "$source" ] || set -- "$@" "$word"
  done
  unset CCACHE_DISABLE CCACHE_EXTRAFILES CCACHE_PREFIX
  # A lost declaration must be an error, where C would guess one.
  "$TRIM" < "$source" > "$trimmed" &&
    CCACHE_NODIRECT=1 ccache "$@" -Werror=implicit "$trimmed" 2>/dev/null
)

compile_trimmed "$@"
status=$?
rm -f "$trimmed"
[ $status != 0 ] || exit 0
# The whole file has the last word, and its messages have line numbers.
exec "$@"
