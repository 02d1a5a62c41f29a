#!/usr/bin/env bash
# Usage: warm_and_ship.sh AUTOTUNE EXAMPLE_DEPLOYED
# The life of a cache: an application fills it with its problems, `warm` tunes them without the application's
# sources, and the application starts on the export with no compiler and nowhere to write.
set -euo pipefail
autotune=$(readlink -f "$(command -v "$1")")
deployed=$(readlink -f "$2")
work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
cd "$work"

install_application() {
  mkdir app
  cp "$deployed" "$(dirname "$deployed")"/axpy.{cu,toml} app
  ldd "$deployed" | awk '/libautotune/ { print $3 }' | xargs -I LIBRARY cp LIBRARY app
}

install_application
LD_LIBRARY_PATH=app AUTOTUNE_CACHE=old.db app/example_deployed
rm -r app

"$autotune" warm --from old.db --cache new.db
rm old.db
install_application
"$autotune" cache export app/tuned.db --cache new.db
rm new.db
chmod -R a+rX,a-w "$work"

# Root may write anywhere, so it steps down.
user=()
((EUID != 0)) || user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
output=$(LD_LIBRARY_PATH=app AUTOTUNE_CACHE=app/tuned.db AUTOTUNE_NVRTC=/absent "${user[@]}" app/example_deployed 2>&1)
echo "$output"
[[ $(grep -c 'an exact hit' <<<"$output") == 3 && $output != *warning* ]]
