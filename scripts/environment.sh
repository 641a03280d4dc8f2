# Sourced by the other scripts: makes .venv on first use, installs the package there with the
# extras named in $1, and puts it on PATH. It installs again when setup.cfg or the extras change.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${VENV:-$root/.venv}
python=${PYTHON:-python3}
extras=${1:-}

if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
  echo "Python 3.10 or later is needed. Install it, or name it in PYTHON." >&2
  exit 2
fi
if ! "${JAVA_HOME:+$JAVA_HOME/bin/}java" -version >/dev/null 2>&1; then
  echo "Spark needs Java 17, and none runs here. Install it and point JAVA_HOME at it." >&2
  exit 2
fi

stamp="$venv/.installed-$extras"
if ! cmp -s "$root/setup.cfg" "$stamp"; then
  echo "Installing into $venv; this takes a few minutes the first time..." >&2
  [ -x "$venv/bin/pip" ] || "$python" -m venv "$venv"
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
    --editable "$root${extras:+[$extras]}" >&2
  cp "$root/setup.cfg" "$stamp"
fi
export PATH="$venv/bin:$PATH"
