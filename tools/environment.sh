# shellcheck shell=bash
# The set-up behind ./run, which sources this file with $root set to the checkout.
# Each stage leaves a stamp of the files that it depends on, and is skipped while that holds.

WITHOUT_ROS="Without ROS, 'pip install .' gives training, benchmarks and an in-process demo."

fail() {
  echo "run: $*" >&2
  exit 1
}

# prepare [EXTRA]: bring the environment up to date, with an extra of pyproject.toml, and enter it.
prepare() {
  [[ $OSTYPE == linux* ]] || fail "the ROS 2 graph needs Linux. $WITHOUT_ROS"
  find_ros
  home=$(realpath -m "${MAGSERVO_ENV:-$root/.run}/$ros")
  venv=$home/venv
  prepend PATH "$venv/bin"
  if [[ $ros == wheels ]]; then
    unset _ROS_WHEELS_BOOTSTRAP_COMPLETE # or Python would not look for these wheels' libraries
    prepend AMENT_PREFIX_PATH "$venv"
    prepend CMAKE_PREFIX_PATH "$venv"
  fi

  stage venv "Creating a Python environment in $home" make_venv tools/ros-wheels.txt
  stage "pip${1:+-$1}" "Installing the Python libraries${1:+ for $1, PyTorch among them}" \
    "install_libraries ${1:-}" pyproject.toml
  stage messages "Building the messages" "build --packages-select magservo_msgs" \
    'src/magservo_msgs/*.*' 'src/magservo_msgs/*/*'
  stage packages "Building the packages" "build --packages-skip magservo_msgs" \
    'src/*/package.xml' 'src/*/setup.*' 'launch/*.*' 'config/*.*'

  # This is what colcon's setup.bash adds. Sourcing it is slow, and fails on a space in the path.
  prepend AMENT_PREFIX_PATH "$home/install"
  prepend CMAKE_PREFIX_PATH "$home/install"
  prepend LD_LIBRARY_PATH "$home/install/lib"
  prepend PYTHONPATH "$home"/install/{,local/}lib/python3*/*-packages
  local info
  for info in "$home"/build/*/*.egg-info; do
    prepend PYTHONPATH "${info%/*}"
  done
  if [[ $ros == humble ]]; then
    export ROS_LOCALHOST_ONLY=${ROS_LOCALHOST_ONLY:-1}
  else
    export ROS_AUTOMATIC_DISCOVERY_RANGE=${ROS_AUTOMATIC_DISCOVERY_RANGE:-LOCALHOST}
  fi
}

# prepend VARIABLE FOLDER...: put folders, but no unmatched pattern, at the front of a search path.
prepend() {
  local folder
  for folder in "${@:2}"; do
    [[ $folder == *"*"* ]] || export "$1=$folder${!1:+:${!1}}"
  done
}

# Sets $ros to the sourced distribution's name, or to "wheels". A prefix that is a virtual
# environment holds wheels, and comes from an outer ./run.
find_ros() {
  local prefix prefixes
  ros=wheels
  IFS=: read -ra prefixes <<<"${AMENT_PREFIX_PATH:-}"
  for prefix in "${prefixes[@]}"; do
    if [[ -e $prefix/share/rclpy/package.xml && ! -e $prefix/pyvenv.cfg ]]; then
      ros=${ROS_DISTRO:-sourced}
    fi
  done
}

# stage NAME MESSAGE COMMAND PATTERN...: run COMMAND unless it has succeeded for these files.
stage() {
  local stamp=$home/stamps/$1 log=$home/$1.log message=$2 command=$3 wanted
  # shellcheck disable=SC2068  # the patterns are meant to expand
  wanted="$root $home $(cd "$root" && shopt -s nullglob && cksum ${@:4} </dev/null)"
  is_stamped "$stamp" "$wanted" && return
  mkdir -p "$home"
  # The subshell holds the lock, so that commands started side by side wait for one set-up.
  (
    flock -n 9 || { echo "Waiting for another ./run to finish its set-up" >&2 && flock 9; }
    is_stamped "$stamp" "$wanted" && exit
    check_machine
    echo "$message" >&2
    rm -f "$stamp"
    cd "$root" || exit
    if ! $command >"$log" 2>&1 </dev/null; then
      tail -n 20 "$log" >&2
      fail "the set-up failed at this step. Its whole log is $log"
    fi
    mkdir -p "$home/stamps"
    echo "$wanted" >"$stamp"
  ) 9>"$home/lock"
}

is_stamped() { [[ -f $1 && $(<"$1") == "$2" ]]; }

check_machine() {
  python=$(command -v "${PYTHON:-python3}") || fail "${PYTHON:-python3} was not found. Install it."
  local tool missing=()
  for tool in c++ cmake make; do
    command -v $tool >/dev/null || missing+=("$tool")
  done
  "$python" -c 'import ensurepip' 2>/dev/null || missing+=("Python's venv")
  [[ -e $(python_headers "$python")/Python.h ]] || missing+=("Python's headers")
  ((${#missing[@]} == 0)) || fail "building the ROS 2 messages needs: ${missing[*]}." \
    "On Debian or Ubuntu: sudo apt install build-essential cmake python3-dev python3-venv"

  if [[ $ros != wheels ]]; then
    "$python" -c 'import rclpy.node' 2>/dev/null ||
      fail "ROS 2 $ros is sourced, but $python cannot import its rclpy." \
        "Name the interpreter that it was built for, as in: PYTHON=/usr/bin/python3 ./run demo"
  elif [[ $(uname -m) != x86_64 ]] ||
    ! "$python" -c 'import sys; sys.exit(not (3, 10) <= sys.version_info < (3, 14))'; then
    fail "no ROS 2 is sourced, and its wheels exist only for x86-64 with Python 3.10 to 3.13" \
      "(this is $(uname -m) with $("$python" -V)). Source a ROS 2, or set PYTHON. $WITHOUT_ROS"
  fi
}

python_headers() { "$1" -c 'import sysconfig; print(sysconfig.get_path("include"))'; }

make_venv() {
  # A virtual environment cannot be moved or changed in kind, so everything on it starts afresh.
  python=$("$python" -c 'import sys; print(sys._base_executable)')
  rm -rf "$venv" "$home/build" "$home/install" "$home/stamps"
  if [[ $ros == wheels ]]; then
    "$python" -m venv "$venv" && pip_install -r tools/ros-wheels.txt && mend_wheels
  else
    "$python" -m venv --system-site-packages "$venv" && pip_install
  fi
}

# The wheels name include folders of the machine that built them, and CMake rejects those.
mend_wheels() {
  local numpy
  numpy=$("$venv/bin/python" -c 'import numpy; print(numpy.get_include())') &&
    sed -i -E "s|\"/opt/python/[^\"]*\"|\"$(python_headers "$venv/bin/python");$numpy\"|" \
      "$venv"/share/*/cmake/*generator_pyExport.cmake
}

# colcon's --symlink-install needs the `develop` command, which setuptools 80 dropped. The bound is
# repeated on every install, because PyTorch would otherwise upgrade past it. That setuptools in
# turn needs a newer `packaging` than apt's.
pip_install() {
  "$venv/bin/python" -m pip install colcon-common-extensions "setuptools<80" "packaging>=24.2" "$@"
}

install_libraries() {
  pip_install --editable ".${1:+[$1]}" || return
  # Where apt's pytest or mypy satisfied pip, its command would run outside this environment.
  if [[ ${1:-} == test && ! (-x $venv/bin/pytest && -x $venv/bin/mypy) ]]; then
    "$venv/bin/python" -m pip install --ignore-installed pytest mypy
  fi
}

build() {
  "$venv/bin/python" -m colcon --log-base "$home/log" build "$@" \
    --base-paths src --build-base "$home/build" --install-base "$home/install" \
    --merge-install --symlink-install --event-handlers desktop_notification- status- \
    --cmake-force-configure \
    --cmake-args -DBUILD_TESTING=OFF -DPython3_EXECUTABLE="$venv/bin/python"
}
