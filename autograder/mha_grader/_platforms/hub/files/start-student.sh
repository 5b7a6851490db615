#!/bin/sh
# Starts a student's server, under the student's own account.
set -eu
export PATH=@hub@/env/bin:/usr/local/bin:/usr/bin:/bin
export JUPYTER_CONFIG_PATH=@hub@/students/config
export JUPYTER_RUNTIME_DIR="$HOME/.kernels" # short, since it holds sockets
# Otherwise each kernel takes a thread for every core of the server.
export OMP_NUM_THREADS=1

chmod go= "$HOME" # many systems make homes that classmates can read
umask 077
mha copy "$HOME/mha-course"
cd "$HOME/mha-course"
exec jupyterhub-singleuser "$@"
