#!/bin/sh
# Puts this copy of BERTology in your applications menu, and has it open its files. With --remove, undoes that.
set -eu
here=$(dirname "$(readlink -f "$0")")
share=${XDG_DATA_HOME:-$HOME/.local/share}
entry=$share/applications/bertology.desktop
icon=$share/icons/hicolor/scalable/apps/bertology.svg
types=$share/mime/packages/bertology-files.xml

if [ "${1:-}" = --remove ]; then
    rm -f "$entry" "$icon" "$types"
    echo "BERTology is no longer in the menu. To remove the program, delete $here."
else
    install -D -m 644 "$here/bertology.svg" "$icon"
    install -D -m 644 "$here/_internal/bertology-files.xml" "$types"
    install -d "$share/applications"
    # Escaped for a quoted argument, and then again for the file.
    folder=$(printf %s "$here" | sed -e 's/[\\"`$]/\\&/g' -e 's/\\/\\\\/g' -e 's/%/%%/g')
    grep -v '^Exec=' "$here/_internal/bertology.desktop" >"$entry"
    printf 'Exec="%s/bertology" %%f\n' "$folder" >>"$entry"
    echo "BERTology is in the menu. Run this again if you move $here."
fi
# A desktop without these reads the files itself.
update-mime-database "$share/mime" >/dev/null 2>&1 || true
update-desktop-database "$share/applications" >/dev/null 2>&1 || true
