# shellcheck shell=bash
# Sourced by the other scripts here: where tools are kept, and how they are installed.
export CHUNKDEX_TOOLS=${CHUNKDEX_TOOLS:-${TMPDIR:-/tmp}/chunkdex-tools} AWS_EC2_METADATA_DISABLED=true
tools=$CHUNKDEX_TOOLS
mkdir -p "$tools"

step() { echo "== ${SECONDS}s: $*"; }

# conda FOLDER [OPTION]... NAME=VERSION...: installs the packages, unless the folder has those very versions.
conda() {
  local package
  for package in "${@:2}"; do
    if [[ $package == *=* ]] && ! compgen -G "$tools/$1/conda-meta/${package/=/-}-*.json" >/dev/null; then
      micromamba create -qy -p "$tools/$1" -c conda-forge "${@:2}"
      return
    fi
  done
}

install_minio() { [ -n "${CHUNKDEX_MINIO:-}" ] || conda minio minio-server=2025.01.20.14.49.07; }
