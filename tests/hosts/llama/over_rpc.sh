#!/usr/bin/env bash
# Usage: over_rpc.sh SERVER_PROGRAM LOGITS_ARGUMENT...
# Starts two RPC servers on Clatch's device, and runs ./llama-logits with a model split over them.
set -euo pipefail

server=${1:?usage: $0 SERVER_PROGRAM LOGITS_ARGUMENT...}
work=$(mktemp -d)
servers=() endpoints=()
trap 'kill "${servers[@]}" 2>/dev/null; rm -rf "$work"' EXIT

fail() {
    tail -n 6 "$work"/*
    echo "$1"
    exit 1
}

free_port() {
    python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

listens_on() {
    grep -q "0100007F:$(printf %04X "$1") 00000000:0000 0A" /proc/net/tcp
}

for log in first second; do
    port=$(free_port)
    ./clatch run -- "$server" --host 127.0.0.1 --port "$port" --device Clatch0 >"$work/$log" 2>&1 &
    servers+=($!) endpoints+=(-r "127.0.0.1:$port")
    until listens_on "$port"; do
        { kill -0 $! && ((SECONDS < 120)); } || fail "the $log server did not start"
        sleep 0.1
    done
done

# The client has no device of its own.
env -u GGML_BACKEND_PATH ./llama-logits -v "${endpoints[@]}" "${@:2}" 2>"$work/client" ||
    fail "the client failed"
for device in RPC0 RPC1; do
    grep -q "layer .* assigned to device $device" "$work/client" || fail "$device got no layer"
done
