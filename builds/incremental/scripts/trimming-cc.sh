#!/bin/sh
# Stands in for the C compiler, in front of ccache, and has it compile the trimmed source. So an
# edit to a header costs only the files that use it. UNTRIMMED_PATH leads to ccache, and
# HEADER_NAMES is a digest of the names of all headers.
PATH=$UNTRIMMED_PATH
compiler=${0##*/}
compiles= source=
for word in "$compiler" "$@"; do
  case $word in
    -c) compiles=yes ;;
    *.c) source=$word ;;
    *++ | -x* | *.cc | *.cpp | *.S) exec "$compiler" "$@" ;; # Only C is trimmed.
    -g0) ;;
    # These put line numbers or unused functions into the object.
    -g* | --coverage | -f*keep* | -flto* | -fno-toplevel* | -fprofile* | -fsanitize* | -ftest-cov*)
      exec "$compiler" "$@" ;;
  esac
done
if [ "$compiles" ] && [ "$source" ]; then
  # A lost declaration must be an error, where C would guess one. A -D is in the key of ccache's
  # direct mode alone, which is all that a new header can mislead.
  CCACHE_PREFIX_CPP=$TRIM-cpp.sh CCACHE_EXTRAFILES=$TRIM.c:$TRIM-cpp.sh \
    "$compiler" "$@" -Werror=implicit "-DOTP_BISECT_HEADERS=$HEADER_NAMES" 2> /dev/null && exit
fi
# The whole file has the last word, and its messages have line numbers.
exec "$compiler" "$@"
