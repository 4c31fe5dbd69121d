#!/usr/bin/env bash
# The action behind aotc_library. Each list is its length, then its items.
#
#   generate.sh NAME DESTINATION KEPT_FILES AOTC_COMMAND [C_COMMAND CXX_COMMAND AR ARCHIVE]
set -euo pipefail

quoted() { printf '"%s" ' "${@//\"/\\\"}"; }

name=$1 destination=$2
shift 2
kept=("${@:2:$1}") && shift $(($1 + 1))
aotc=("${@:2:$1}") && shift $(($1 + 1))
if (($# > 0)); then
  cc=("${@:2:$1}") && shift $(($1 + 1))
  cxx=("${@:2:$1}") && shift $(($1 + 1))
  ar=$1 archive=$2
  CC=$(quoted "${cc[@]}") CXX=$(quoted "${cxx[@]}")
  export CC CXX # aotc measures the code with these for --flash-limit.
fi

# A fixed path, because the compiler may record it.
folder=${destination}build
trap 'rm -rf "$folder"' EXIT
"${aotc[@]}" -o "$folder" >/dev/null
for file in "${kept[@]}"; do cp "$folder/$file" "$destination$file"; done
(($# > 0)) || exit 0

# The Makefile has the recipe, so that every build system follows the same one.
setting() { sed -n "s/^$(tr '[:lower:]' '[:upper:]' <<<"$name")_$1 := //p" "$folder/$name.mk"; }
read -ra defaults <<<"$(setting DEFAULTS)"
read -ra required <<<"$(setting REQUIRED)"
read -ra cxx_flags <<<"$(setting CXX_FLAGS)"

objects=()
for source in $(setting SOURCES); do
  compiler=("${cc[@]}")
  [[ $source != *.cc ]] || compiler=("${cxx[@]}" "${cxx_flags[@]}")
  # A default is FLAG:START:START..., and yields to any flag of the toolchain with such a start.
  flags=()
  for default in "${defaults[@]}"; do
    starts=${default#*:}
    [[ " ${compiler[*]}" =~ \ (${starts//:/|}) ]] || flags+=("${default%%:*}")
  done
  read -ra own <<<"$(setting "FLAGS_$source")"
  objects+=("$folder/$source.o")
  "${compiler[@]}" "${flags[@]}" "${required[@]}" "${own[@]}" -I "$folder" \
    -c "$folder/$source" -o "$folder/$source.o"
done
"$ar" rcs "$archive" "${objects[@]}"
