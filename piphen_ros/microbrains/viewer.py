"""A vision-language model that completes one sentence about an object in a crop.

Each blank has a few words to choose from, so the model cannot ramble, and its preference among
them is a confidence. The adapter acts only on that sentence, as an activated LoRA does. What the
model makes of the picture and the question never changes, so training works it out only once.
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from piphen_ros.language.hub import fetch
from piphen_ros.perception.naming.view import View
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.weights import Weights

SIDE = 192
"""Of the picture that the model is given [pixels]. A robot's crops have at most 160."""
ANSWER_ONLY = "answer_only"
"""A note in an adapter's file. One without it was tuned on the picture and the question too."""
_QUESTION = "What is the bright object?"
_DIMMED = 0.35
"""The brightness that is left to everything else."""
_LORA = {"r": 8, "lora_alpha": 16, "target_modules": r".*(text|language)_model.*\.[qvo]_proj"}
_INDEX = "model.safetensors.index.json"
_COMMON = (
    *("chat_template.json", "preprocessor_config.json"),
    *("tokenizer.json", "tokenizer_config.json"),
)
_FILES = {"idefics3": ("processor_config.json", "model.safetensors"), "qwen2_5_vl": (_INDEX,)}
"""What else a checkpoint has, for each architecture that is known."""
_OPTIONS = {"idefics3": {"do_image_splitting": False}}
"""SmolVLM gets one tile, not 17. That keeps its own size: on a smaller one the model is blind."""


class Blank(NamedTuple):
    """The words before a blank, and those that may fill it. Each of those is one token."""

    lead: str
    words: tuple[str, ...]


SENTENCE = (
    Blank(
        "It is a", ("box", "can", "bottle", "ball", "tool", "cup", "bowl", "plate", "tray", "fork")
    ),
    Blank(", which is", ("solid", "hollow")),
    Blank(". On a slope it", ("stays", "falls")),
)


def portrait(view: View) -> NDArray[np.uint8]:
    """What the model is shown: the object, with its surroundings dimmed. Shape (SIDE, SIDE, 3)."""
    color, cover = view.square(SIDE)
    return (color * (_DIMMED + (1 - _DIMMED) * cover[..., None])).astype(np.uint8)


class Viewer:
    """A pretrained model with a LoRA adapter, which at first changes nothing.

    Args:
        base: A hub id or an absolute folder. Its weights must be safetensors. No code is run.

    Attributes:
        adapter: The parameters that may be tuned, by name.

    Raises:
        PiphenError: If the model cannot be had, or is of an architecture that is not known.
    """

    def __init__(self, base: str) -> None:
        model, self._processor = _load(base)
        import peft

        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._model = peft.inject_adapter_in_model(peft.LoraConfig(**_LORA), model)
        self._model.to(self._device).eval()
        self.adapter = {n: p for n, p in self._model.named_parameters() if p.requires_grad}
        turns = [
            {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": _QUESTION}]},
            {"role": "assistant", "content": [{"type": "text", "text": SENTENCE[0].lead}]},
        ]
        self._text = self._processor.apply_chat_template(turns, continue_final_message=True)
        self._prompt = self._prepare([np.zeros((SIDE, SIDE, 3), np.uint8)])
        self._leads = [self._tokens(blank.lead) for blank in SENTENCE[1:]]
        self._asked = self._prompt["input_ids"].shape[1] - len(self._tokens(SENTENCE[0].lead))
        self._opening = self._prompt["input_ids"][:, self._asked :]
        self._layers = [m for m in self._model.modules() if isinstance(m, peft.tuners.lora.Linear)]
        self._answer_only = True
        self._choices = [torch.cat([self._tokens(f" {w}") for w in b.words]) for b in SENTENCE]
        if [len(tokens) for tokens in self._choices] != [len(blank.words) for blank in SENTENCE]:
            raise PiphenError(f"{base}: its tokeniser splits common words; choose another model")

    def adopt(self, weights: Weights) -> None:
        """Set the adapter, or raise ValueError if it is another model's."""
        arrays = weights.arrays
        if {n: a.shape for n, a in arrays.items()} != {n: p.shape for n, p in self.adapter.items()}:
            raise ValueError("the adapter does not fit its base model")
        self._model.load_state_dict({n: torch.tensor(a) for n, a in arrays.items()}, strict=False)
        self._answer_only = bool(weights.notes.get(ANSWER_ONLY))

    @torch.no_grad()
    def features(self, portraits: Sequence[NDArray[np.uint8]]) -> Tensor:
        """What the frozen vision half makes of B portraits, shape (B, tokens, width)."""
        inputs = self._prepare(portraits)
        found = self._model.get_image_features(inputs["pixel_values"], inputs.get("image_grid_thw"))
        return torch.stack(list(found.pooler_output)).float()

    @torch.no_grad()
    def context(self, features: Tensor) -> Tensor:
        """The attention's keys and values for the question about one portrait's features.

        Returns:
            Shape (layers, 2, heads, tokens, width), at half precision.
        """
        from transformers.modeling_outputs import BaseModelOutputWithPooling

        prompt = self._prompt
        inputs = {"input_ids": prompt["input_ids"][:, : self._asked]}
        if "image_grid_thw" in prompt:  # Qwen numbers a picture's tokens by row and column.
            inputs["mm_token_type_ids"] = prompt["mm_token_type_ids"][:, : self._asked]
            inputs["image_grid_thw"] = prompt["image_grid_thw"]
        seen: Any = [features.to(self._device)]
        known = {"image": BaseModelOutputWithPooling(pooler_output=seen)}
        self._adapt(not self._answer_only)
        output = self._model(**inputs, mm_encoder_outputs=known, use_cache=True, logits_to_keep=1)
        self._adapt(True)
        return torch.stack([torch.cat(layer[:2]) for layer in output.cache]).half().cpu()

    def loss(self, contexts: Sequence[Tensor], answers: Tensor) -> Tensor:
        """The cross-entropy of the right words, whose indices have shape (B, blanks)."""
        answers = answers.to(self._device)
        parts = [self._opening.expand(len(answers), -1)]
        parts += [self._filled(n, answers[:, n]) for n in range(len(self._leads))]
        places = torch.tensor([part.shape[1] for part in parts]).cumsum(0) - 1
        logits = self._model(
            input_ids=torch.cat(parts, 1), cache=self._cache(contexts), logits_to_keep=places
        ).logits
        losses = [
            torch.nn.functional.cross_entropy(logits[:, n, words].float(), answers[:, n])
            for n, words in enumerate(self._choices)
        ]
        return torch.stack(losses).mean()

    @torch.no_grad()
    def complete(self, contexts: Sequence[Tensor]) -> list[Tensor]:
        """Each blank's probabilities, shape (B, words), given the likeliest words before it."""
        tokens, cache, chances = self._opening.expand(len(contexts), -1), self._cache(contexts), []
        for number, words in enumerate(self._choices):
            logits = self._model(input_ids=tokens, cache=cache, logits_to_keep=1).logits
            chances.append(logits[:, -1, words].float().softmax(1))
            if number < len(self._leads):
                tokens = self._filled(number, chances[-1].argmax(1))
        return [chance.cpu() for chance in chances]

    def _filled(self, blank: int, picks: Tensor) -> Tensor:
        """The tokens of each picked word, and of what leads on to the next blank."""
        lead = self._leads[blank].expand(len(picks), -1)
        return torch.cat([self._choices[blank][picks, None], lead], 1)

    def _cache(self, contexts: Sequence[Tensor]) -> Any:
        from transformers import DynamicCache

        layers: Any = torch.stack(list(contexts), 2).to(self._device, self._model.dtype)
        return DynamicCache(layers)

    def _adapt(self, on: bool) -> None:
        for layer in self._layers:
            layer.enable_adapters(on)

    def _prepare(self, portraits: Sequence[NDArray[np.uint8]]) -> Any:
        texts, images = [self._text] * len(portraits), [[image] for image in portraits]
        return self._processor(text=texts, images=images, return_tensors="pt").to(self._device)

    def _tokens(self, text: str) -> Tensor:
        ids = self._processor.tokenizer.encode(text, add_special_tokens=False)
        return torch.tensor(ids, device=self._device)


def check_model(base: str) -> tuple[Path, str]:
    """A checkpoint's folder and architecture, if it could run here. No weights are fetched.

    Raises:
        PiphenError: If it cannot be had, is of another architecture, or is too large.
    """
    if not all(map(find_spec, ("peft", "transformers"))):
        raise PiphenError(f"{base} needs the `vlm` extra; install it as docs/install.md describes")
    with _naming(base):
        path = fetch(base, "config.json")
        if (kind := json.loads(path.read_bytes())["model_type"]) not in _FILES:
            raise PiphenError("not a model that is known; give a Qwen2.5-VL, or SmolVLM-256M")
        if _INDEX in _FILES[kind] and not torch.cuda.is_available():
            # It is stored at half precision, and a CPU holds it at full.
            needed = 2.2 * json.loads(fetch(base, _INDEX).read_bytes())["metadata"]["total_size"]
            if needed > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
                raise PiphenError(
                    f"it needs a GPU or {needed / 1e9:.0f} GB of memory; "
                    "choose a smaller model, such as HuggingFaceTB/SmolVLM-256M-Instruct"
                )
    return path.parent, kind


def _load(base: str) -> tuple[Any, Any]:
    """The model and its processor. A CPU is slow at half precision."""
    folder, kind = check_model(base)
    with _naming(base):
        for name in (*_COMMON, *_FILES[kind]):
            fetch(base, name)
        if _INDEX in _FILES[kind]:
            for name in set(json.loads((folder / _INDEX).read_bytes())["weight_map"].values()):
                fetch(base, name)
        import transformers

        transformers.logging.disable_progress_bar()
        processor = transformers.AutoProcessor.from_pretrained(
            folder, trust_remote_code=False, **_OPTIONS.get(kind, {})
        )
        dtype = torch.bfloat16 if torch.cuda.is_available() else torch.float32
        model = transformers.AutoModelForImageTextToText.from_pretrained(
            folder, trust_remote_code=False, use_safetensors=True, dtype=dtype
        )
    return model, processor


@contextmanager
def _naming(base: str) -> Iterator[None]:
    """Say which model is at fault."""
    try:
        yield
    except PiphenError as error:
        raise PiphenError(f"{base}: {error}") from error
    except (OSError, ValueError, KeyError, TypeError) as error:
        reason = str(error).strip().partition("\n")[0][:200]
        raise PiphenError(f"cannot load {base} ({reason}); give a whole checkpoint") from error
