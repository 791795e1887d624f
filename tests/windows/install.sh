#!/usr/bin/env bash
# Installs Wine, Windows' Python and our dependencies into .cache/windows.
# With --engine, also cross-compiles llama.cpp. What is already there is kept.
set -euo pipefail
cd "$(dirname "$0")/../.."

mkdir -p .cache/windows
folder="$(cd .cache/windows && pwd -P)"
packages="$folder/venv/Lib/site-packages"
wine=tests/windows/wine.sh
python_version=3.12
PATH="$PWD/.venv/bin:$PATH"

main() {
    for program in apt-get dpkg-deb micromamba; do
        if ! command -v $program >/dev/null; then
            echo "$0 needs $program, which is not on PATH." >&2
            exit 1
        fi
    done
    step wine
    step python $python_version
    step prefix
    step venv "$(requirements | cksum)"
    echo "Z:$PWD" >"$packages/lsp_llm.pth"
    if [[ ${1:-} == --engine ]]; then
        step mingw
        step engine "$(requirements | grep ^llama-cpp-python)"
    fi
}

# Fills $folder/NAME, unless that was done with the same function and inputs.
step() {
    local name=$1 recipe
    recipe=$({ declare -f "install_$name"; echo "$folder" "${@:2}"; } | cksum)
    if [[ ! -f $folder/$name/.installed || $(<"$folder/$name/.installed") != "$recipe" ]]; then
        echo "Installing $name"
        rm -rf "${folder:?}/$name"
        "install_$name" "${@:2}"
        echo "$recipe" >"$folder/$name/.installed"
    fi
}

install_wine() {
    unpack "$folder/wine" wine64 libwine libunwind8 libz-mingw-w64 binutils-mingw-w64-x86-64
    ln -sf wineserver64 "$folder/wine/usr/lib/wine/wineserver" # In place of a script for /usr.
}

install_python() {
    micromamba create --yes --quiet --prefix "$folder/python" --platform win-64 \
        --override-channels --channel conda-forge "python=$1"
    # On Linux, micromamba puts pip in a `lib` beside `Lib`. To Windows, those are one folder.
    rm -r "${folder:?}/python/lib"
    # Wine's WMI crashes `platform.uname`, which works without it.
    rm "$folder/python/DLLs/_wmi.pyd"
    # Outside an activated environment, only this folder is searched for OpenSSL and SQLite.
    cp "$folder"/python/Library/bin/*.dll "$folder/python/DLLs"
}

install_prefix() {
    local system="$folder/prefix/drive_c/windows/system32"
    mkdir -p "$system"
    cp "$folder/wine/usr/x86_64-w64-mingw32/lib/zlib1.dll" "$system"
    # Rust's standard library gets its random numbers from a library that Wine 8 lacks.
    echo "EXPORTS ProcessPrng = advapi32.SystemFunction036" >"$folder/prefix/random.def"
    "$folder/wine/usr/bin/x86_64-w64-mingw32-ld" --shared --entry 0 \
        -o "$system/bcryptprimitives.dll" "$folder/prefix/random.def"
    $wine winecfg -v win10
    $wine --wait
}

install_venv() {
    $wine "$folder/python/python.exe" -m venv --without-pip "Z:$folder/venv"
    # uv, unlike pip, chooses dependencies by the target's platform.
    requirements | grep -v ^llama-cpp-python | uv pip install --quiet --link-mode copy \
        --python-platform x86_64-pc-windows-msvc --python-version $python_version \
        --only-binary :all: --target "$packages" --requirements -
    # The launcher that pip would write.
    $wine python -c "from pip._vendor.distlib.scripts import ScriptMaker
ScriptMaker(None, 'Z:$folder/venv/Scripts').make('lsp-llm = lsp_llm.__main__:main')"
}

install_mingw() {
    unpack "$folder/mingw" binutils-mingw-w64-x86-64 mingw-w64-{common,x86-64-dev} \
        {gcc,g++}-mingw-w64-x86-64-posix gcc-mingw-w64-x86-64-posix-runtime
}

install_engine() {
    local work="$folder/engine/work" tools="$folder/mingw/usr"
    python -m pip download --quiet --no-deps --no-binary llama-cpp-python --dest "$work" "$1"
    tar --extract --file "$work"/*.tar.gz --strip-components 1 --directory "$work"
    cmake -S tests/windows -B "$work/build" --log-level ERROR -D "SOURCE=$work/vendor/llama.cpp" \
        -D CMAKE_SYSTEM_NAME=Windows -D CMAKE_SYSTEM_PROCESSOR=AMD64 \
        -D "CMAKE_C_COMPILER=$tools/bin/x86_64-w64-mingw32-gcc-posix" \
        -D "CMAKE_CXX_COMPILER=$tools/bin/x86_64-w64-mingw32-g++-posix" >/dev/null
    nice -n 15 cmake --build "$work/build" --target llama --parallel "$(nproc)" >/dev/null
    mkdir "$work/llama_cpp/lib"
    cp "$work"/build/bin/*.dll "$tools"/x86_64-w64-mingw32/lib/libwinpthread-1.dll \
        "$tools"/lib/gcc/*/*-posix/lib{gcc_s_seh-1,stdc++-6}.dll "$work/llama_cpp/lib"
    mv "$work/llama_cpp" "$folder/engine"
    rm -r "$work"
}

unpack() {
    local target=$1
    mkdir -p "$target/apt/lists/partial"
    local apt=(apt-get -qq -o "Dir::State::Lists=$target/apt/lists" -o "Dir::Cache=$target/apt"
        -o "APT::Sandbox::User=$(id -un)")
    (cd "$target/apt" && "${apt[@]}" update && "${apt[@]}" download "${@:2}")
    for archive in "$target"/apt/*.deb; do
        dpkg-deb --extract "$archive" "$target"
    done
    rm -r "$target/apt"
}

requirements() {
    python -c "import tomllib
with open('pyproject.toml', 'rb') as file:
    print(*tomllib.load(file)['project']['dependencies'], sep='\n')"
    printf '%s\n' diskcache hypothesis pip pytest pytest-timeout
}

main "$@"
