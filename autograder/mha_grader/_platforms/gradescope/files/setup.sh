#!/usr/bin/env bash
# Gradescope runs this once, as root, when it builds the image.
set -euo pipefail
umask 022
unset PYTHONPATH
source=$(cd "$(dirname "$0")" && pwd)
env=$(dirname "$source")/env
python=$env/bin/python

# The default image has Python 3.10. Only the system's own will do, since all must be able to run it.
make_environment() {
  for candidate in /usr/{,local/}bin/python3.{13,12,11}; do
    if "$candidate" -c 'import ensurepip' 2>/dev/null; then
      "$candidate" -m venv "$env"
      return
    fi
  done
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install -y python3.11 python3.11-venv libseccomp2
  /usr/bin/python3.11 -m venv "$env"
}

if [ ! -x "$python" ]; then
  make_environment
  # pip's default torch brings several GB of CUDA.
  "$python" -m pip install --quiet --no-cache-dir --retries 1 --no-deps torch \
    --index-url https://download.pytorch.org/whl/cpu ||
    echo "No CPU build of torch was found, so pip takes its default one."
fi
"$python" -m pip install --quiet --no-cache-dir "$source"/mha_grader-*.whl

# Of the grader, others may read only what runs in the student's process.
cd "$("$python" -I -c 'import mha_grader; print(mha_grader.__path__[0])')"
find . -mindepth 1 -maxdepth 1 ! -name __init__.py ! -name _settings.py ! -name _sandbox \
  -exec chmod go= {} +
chmod go= "$source"
setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups \
  "$python" -I -c 'import mha_grader._sandbox.student.portable'
