# Starts a service, and keeps its container alive until a line arrives in $1/stop.
# The stop command runs here too, so that it sees the same processes and files.
control=$1 start=$2 stop=$3
(
    # A standard input that never ends: at its end, an Erlang shell would halt the node.
    /bin/sh -c "$start" <>"$control/input"
    echo $? >"$control/status"
) &
read -r _ <"$control/stop"
/bin/sh -c "$stop"
exit 0
