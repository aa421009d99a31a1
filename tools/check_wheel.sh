#!/usr/bin/env bash
# Installs the wheel where there is no ROS and no torch, with the Python and NumPy of Humble and of Jazzy, and runs the
# ROS-free tests on it. ./weed test calls this.
set -euo pipefail
root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
source "$root/tools/environment.sh"
WEED_PORTABLE=1 activate
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cp -a "$root"/{src,config,worlds,launch,pyproject.toml,requirements.txt,README.md,LICENSE} "$work"
python -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir "$work/wheel" "$work"
rm -rf "$work"/{src,config,worlds,build}
unset PYTHONPATH LD_LIBRARY_PATH AMENT_PREFIX_PATH

build_plain() {
    conda_command create --prefix "$plain" --override-channels --channel conda-forge "python=$python" pip
    "$plain/bin/python" -m pip install --requirement "$root/requirements.txt" "numpy==$numpy.*" \
        hypothesis onnx pytest pytest-timeout
}

check() {
    local python=$1 numpy=$2 plain
    plain=$cache/python-$python-$(digest <"$root/requirements.txt")
    build_once "$plain" "$plain/.complete" "Python $python with NumPy $numpy" build_plain
    "$plain/bin/python" -m pip install --quiet --no-deps --no-compile --target "$work/$python" "$work"/wheel/*.whl
    cd "$root"
    PYTHONPATH=$work/$python "$plain/bin/python" -m pytest -q -p no:cacheprovider --basetemp "$work/tests-$python" \
        test/weed_{core,perception,treatment} test/weed_nav/test_{astar,maps,safety}.py test/weed_eval/test_replay.py
}

check 3.10 1.21 >"$work/humble.log" 2>&1 &
check 3.12 1.26 >"$work/jazzy.log" 2>&1 &
status=0
for job in $(jobs -p); do wait "$job" || status=1; done
cat "$work"/*.log
exit $status
