#!/bin/sh
# Makes a small Neuron compile cache, with a duplicate and three broken modules in it.
# Usage: sh examples/make_cache.sh FOLDER
set -eu
examples=$(dirname "$0")
cache=$1
for module in a b c d e f; do
    mkdir -p "$cache/MODULE_$module"
done

# Two good programs.
npukit pack "$examples/softmax" -o "$cache/MODULE_a/model.neff" >/dev/null 2>&1
npukit pack "$examples/allreduce" -o "$cache/MODULE_b/model.neff" >/dev/null
# The first again, in a file with other bytes.
npukit pack "$examples/softmax" --name again -o "$cache/MODULE_c/model.neff" >/dev/null 2>&1
# A copy that was interrupted.
head -c 1500 "$cache/MODULE_a/model.neff" >"$cache/MODULE_d/model.neff"
# What a failed compile leaves.
printf ERROR >"$cache/MODULE_e/model.neff"
# MODULE_f stays empty, like that of a compile that was killed.
