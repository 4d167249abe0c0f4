# shellcheck shell=sh
# What scripts/lint and scripts/format share. FILES narrows both to some files or folders.
PATH=$PWD/.deps/linters/bin:$PWD/.deps/python/bin:$PATH

# The names in the repository have no spaces, so the list is split on purpose.
# shellcheck disable=SC2086
all_files=$(find ${FILES:-.} \( -name build -o -name .deps -o -name .git \) -prune -o \
    -type f -not -name '*~' -print)

files_matching() {
    printf '%s\n' "$all_files" | xargs -r -d '\n' realpath --relative-to=. | grep -E "$1" | sort
}

is_installed() {
    command -v "$1" >/dev/null
}
