"""A real language model on loopback: SmolLM2 in llama.cpp's server.

To keep one running: python test/language/small_model.py [HUB_ID]
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import gguf
import numpy as np
from safetensors import deserialize

from piphen_ros.language.hub import fetch

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
SERVER = shutil.which("llama-server") or shutil.which(Path(sys.prefix, "llama/bin/llama-server"))


def convert(model, target):
    """Write a SmolLM2 checkpoint as GGUF, in 8 bits."""
    config, tokenizer, chat = (
        json.loads(fetch(model, f"{name}.json").read_bytes())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    tokens, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    ordered = sorted(tokens, key=tokens.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(ordered)
    writer.add_token_types(
        [gguf.TokenType["CONTROL" if t in special else "NORMAL"] for t in ordered]
    )
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in deserialize(fetch(model, "model.safetensors").read_bytes()):
        bfloats = np.frombuffer(tensor["data"], np.uint16).reshape(tensor["shape"])
        values = (bfloats.astype(np.uint32) << 16).view(np.float32)
        if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the rotary halves.
            halves = values.reshape(count, 2, -1, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        kind = gguf.GGMLQuantizationType["Q8_0" if values.ndim == 2 else "F32"]
        writer.add_tensor(
            names.get_name(name, [".weight"]), gguf.quantize(values, kind), None, kind
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def converted(model):
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "piphen", "gguf")
    if not (path := cache / f"{model.replace('/', '--')}.gguf").exists():
        cache.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=cache) as folder:
            convert(model, draft := Path(folder, "model.gguf"))
            draft.rename(path)
    return path


@contextmanager
def serving(model=SMALLEST, *options):
    """The URL of a one-thread server on a free port."""
    command = [SERVER, "--model", converted(model), "--host", "127.0.0.1", "--port", "0"]
    command += ["--threads", "1", "--parallel", "1", "--ctx-size", "4096", "--offline", *options]
    command += ["--flash-attn", "off"]  # In conda-forge's build it would take most of the time.
    with TemporaryDirectory() as folder, (log := Path(folder, "log")).open("w") as output:
        server = subprocess.Popen(command, stdout=output, stderr=output)
        try:
            deadline = time.monotonic() + 120
            while not (ready := re.search(r"listening on (http\S+)\n", log.read_text())):
                assert server.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield f"{ready[1]}/v1"
        finally:
            server.kill()
            server.wait()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    name = sys.argv[1] if sys.argv[1:] else SMALLEST
    with serving(name) as url:
        print(f"export PIPHEN_LLM_URL={url} PIPHEN_LLM_MODEL={name}", flush=True)
        signal.pause()
