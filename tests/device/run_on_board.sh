#!/usr/bin/env bash
# Copies a static program to a Linux or Android board, runs it there and removes it. Its output and
# exit status are this script's.
#
#   run_on_board.sh ssh user@board PROGRAM
#   run_on_board.sh adb shell PROGRAM
set -euo pipefail

if (($# < 2)) || [[ ! -f ${!#} ]]; then
  echo "usage: $0 REMOTE_SHELL_COMMAND... PROGRAM" >&2
  exit 2
fi

# shellcheck disable=SC2016  # The board's shell expands these.
exec "${@:1:$#-1}" \
  'program=$(mktemp) && trap '\''rm -f "$program"'\'' EXIT && cat >"$program" && chmod +x "$program" && "$program"' \
  <"${!#}"
