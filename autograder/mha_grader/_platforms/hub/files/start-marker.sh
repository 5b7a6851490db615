#!/bin/sh
# Starts a marker's server on the course folder, under the marker's own account.
set -eu
export PATH=@hub@/markers/packages/bin:@hub@/env/bin:/usr/local/bin:/usr/bin:/bin
export PYTHONPATH=@hub@/markers/packages
export JUPYTER_CONFIG_PATH=@hub@/markers/config
export JUPYTER_RUNTIME_DIR="$HOME/.kernels" # short, since it holds sockets

chmod go= "$HOME" # exports and copies of the masters end up here
umask 002         # the other markers may change what this one writes
cd @course@
exec jupyterhub-singleuser "$@"
