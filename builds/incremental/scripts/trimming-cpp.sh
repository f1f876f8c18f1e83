#!/bin/sh
# ccache starts the preprocessor through this, and both hashes and compiles what comes out. So what
# is cached under a text is the object of that very text. TRIM names the program made of trim.c.
previous=
for word; do
  shift
  if [ "$previous" = -o ]; then exec > "$word"; elif [ "$word" != -o ]; then set -- "$@" "$word"; fi
  previous=$word
done
# gcc spends a sixth of its time on noting which macro each token came from, for its messages.
case $1 in *gcc) set -- "$@" -ftrack-macro-expansion=0 ;; esac
# sh has no pipefail, but trim.c refuses a zero byte. What it refuses is cached whole.
{ "$@" || printf '\0'; } | "$TRIM" || exec "$@"
