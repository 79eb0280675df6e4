#!/usr/bin/env bash
# CLATCH_TRACE leaves strict JSON in the Trace Event format.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

run 0 CLATCH_TRACE=" $scratch/trace.json " clatch check --device cpu add.f32
python3 -c '
import json, sys
events = json.load(open(sys.argv[1]), parse_constant=sys.exit)
spans = [event for event in events if event["ph"] == "X"]
tracks = {event["tid"] for event in events if event["name"] == "thread_name"}
assert any(span["name"] == "map" for span in spans)
assert all(span["dur"] >= 0 and span["ts"] > 0 and span["tid"] in tracks for span in spans)
' "$scratch/trace.json" || fail "the trace is not as expected"

run 4 CLATCH_TRACE="$scratch/missing/trace.json" clatch check --device cpu add.f32
has err 'missing/trace\.json'
