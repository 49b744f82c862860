# Installs programs from Debian and conda-forge.

programs=${XDG_CACHE_HOME:-$HOME/.cache}/gonogo-test

install_packages() {
  if ! dpkg -s "$@" >/dev/null 2>&1; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
  fi
}

# install_from_conda NAME PACKAGE... puts programs in $programs/NAME/bin.
install_from_conda() {
  local folder=$programs/$1
  shift
  [ "$(cat "$folder/packages" 2>/dev/null)" != "$*" ] || return 0
  command -v micromamba >/dev/null || { echo "micromamba is needed to install $*" >&2; return 1; }
  rm -rf "$folder"
  micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@"
  echo "$*" >"$folder/packages"
}
