#!/bin/sh
# ccache starts the preprocessor through this. gcc spends a sixth of that time on noting which
# macro each token came from, which only its messages use.
case $1 in
  *gcc | *g++) exec "$@" -ftrack-macro-expansion=0 ;;
  *) exec "$@" ;;
esac
