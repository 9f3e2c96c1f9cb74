# Sourced by the other scripts: stops at the first error and moves to the repository's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Install those of the named Debian packages that are missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian: going on in the hope that the equivalents of these are installed: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *"ok installed"* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get -qq update
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -o DPkg::Lock::Timeout=120 install -y --no-install-recommends "${missing[@]}"
}

install_listed_packages() {
  local packages
  mapfile -t packages < <(sed 's/#.*//' scripts/packages.txt | grep -o '[^[:space:]]\+')
  install_packages "${packages[@]}"
}

# Create a Python environment in the given folder, unless a whole one is there.
create_environment() {
  [[ -x $1/bin/python && -x $1/bin/pip ]] || python3 -m venv "$1"
}
