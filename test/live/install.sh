#!/bin/sh
# install.sh FOLDER MODEL: installs what `npm run test:live` talks to: llama.cpp, Ollama, LiteLLM and a SmolLM2 model.
# It needs micromamba and Python 3.10 or later, and about 3 GB; 8 GB with the largest model.
set -eu
[ -x "$1/llama/bin/llama-server" ] || micromamba create -q -y -p "$1/llama" -c conda-forge 'llama.cpp=*=cpu*'
[ -x "$1/ollama/bin/ollama" ] || micromamba create -q -y -p "$1/ollama" -c conda-forge 'ollama=*=cpu*'
if [ ! -x "$1/python/bin/litellm" ]; then
  python3 -m venv "$1/python"
  "$1/python/bin/pip" install -q 'litellm[proxy]' gguf numpy huggingface_hub
fi
[ -f "$1/$2.gguf" ] || HF_HOME="$1/hub" "$1/python/bin/python" "$(dirname "$0")/to-gguf.py" "HuggingFaceTB/$2" "$1/$2.gguf"
