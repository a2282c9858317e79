"""A chat model that transformers runs here, by its own template and `generate`."""

import copy
import threading
from collections.abc import Callable, Sequence
from functools import partial, wraps
from itertools import accumulate
from typing import Any

import numpy as np
import torch
import transformers
from torch.utils._pytree import tree_leaves
from transformers import (
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoProcessor,
    AutoTokenizer,
    GenerationConfig,
)
from xxhash import xxh3_128_digest

from ..bases.chat_models import Pinned
from ..config.schema import Chat
from ..support.errors import InputError
from ..translating.engine import Photo, Scored, Search, Source
from .chat import ChatEngine, Reply

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "auto": "auto"}
TILING = ("do_image_splitting", "do_pan_and_scan", "crop_to_patches")  # as processors call it
ROOM = 2**29  # bytes of encoded photos that are kept
PROBE = "Zzyzx"  # an answer, to see what the template writes around one


class LocalEngine(ChatEngine):
    scores, spare = True, 32

    def __init__(
        self,
        found: Pinned,
        languages: tuple[str, str],
        settings: Chat,
        device: torch.device,
        precision: str | None = None,
    ) -> None:
        self.found, self.device = found, device
        self.precision = precision or ("fp32" if device.type == "cpu" else "auto")
        if self.precision not in DTYPES:
            raise InputError(f"a chat model's precision is one of {', '.join(DTYPES)}")
        self.processor, self.network = _loaded(found, DTYPES[self.precision])
        self.tokenizer = self.processor.tokenizer if found.has_eyes else self.processor
        special = (t.content for t in self.tokenizer.added_tokens_decoder.values() if t.special)
        super().__init__(found.name, languages, settings, special)
        self.takes_photos &= found.has_eyes
        if found.has_eyes:
            inner, cutter = self.network.base_model, self.processor.image_processor
            if hasattr(inner, "get_image_features"):
                inner.get_image_features = _once_a_photo(inner.get_image_features)
            for name in TILING * (not settings.tiles):
                if getattr(cutter, name, False):
                    setattr(cutter, name, False)
        self._lead, self._end = self._around_an_answer()
        ends = np.ravel(self.network.generation_config.eos_token_id or self._end).tolist()
        self._ends = sorted({self._end, *ends})
        # The model's own settings are for chat: they draw at random, and penalise copying.
        self.network.generation_config = GenerationConfig(
            eos_token_id=self._ends, pad_token_id=self._end
        )
        self.network.to(device)
        self._running = threading.Lock()  # some networks keep state between their steps

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.found, self.languages, self.settings, self.device, self.precision)

    @property
    def identity(self) -> dict[str, Any]:
        return {
            "model": self.name,
            "revision": self.found.revision,
            "tiles": self.settings.tiles,
            "run by": f"transformers {transformers.__version__}, {self.device.type}, {self.precision}",
        }

    def score(self, sources: Sequence[Source], translations: Sequence[str]) -> list[Scored]:
        return self._each(self._scored, list(zip(sources, translations, strict=True)))

    def _scored(self, source: Source, translation: str) -> Scored:
        """Of the translation's tokens and the end of the turn, as the answer to the question."""
        question = next(self.prompter.questions(source))
        words = question.words(translation)
        starts = list(accumulate((len(w) + bool(w) for w in words), initial=len(self._lead)))
        answer = self._lead + " ".join(filter(None, words))
        tokens = self.tokenizer(
            answer, add_special_tokens=False, split_special_tokens=True, return_offsets_mapping=True
        )
        asked = question.text, source.photo, [*tokens.input_ids, self._end]
        each = self._cached(asked[::2], source.photo, partial(self._forced, *asked))
        owners = np.searchsorted(starts[1:], [end - 1 for _, end in tokens.offset_mapping], "right")
        by_word = np.bincount(owners, each[:-1], len(words))
        return Scored(sum(each), len(each), by_word[: len(words)].tolist())

    def _ask(self, text: str, photo: Photo | None, limit: int, search: Search) -> list[Reply]:
        beams: dict[str, Any] = {"num_beams": search.beam, "num_return_sequences": search.beam}
        beams |= {"length_penalty": search.length_penalty} if search.beam > 1 else {}
        ask = partial(self._generated, text, photo, max_new_tokens=limit, **beams)
        return [Reply(*each) for each in self._cached((text, limit, beams), photo, ask)]

    @torch.inference_mode()
    def _generated(self, text: str, photo: Photo | None, **options: Any) -> list[Reply]:
        with self._running:
            inputs = self._inputs(text, photo)
            output = self.network.generate(
                **inputs, **options, return_dict_in_generate=True, output_logits=True
            )
        scores = self.network.compute_transition_scores(
            output.sequences, output.logits, output.get("beam_indices"), normalize_logits=True
        )
        replies = []
        for ids, each in zip(
            output.sequences[:, inputs["input_ids"].shape[1] :].tolist(), scores, strict=True
        ):
            end = next((i for i, token in enumerate(ids) if token in self._ends), len(ids))
            answer, each = (
                self.tokenizer.decode(ids[:end], skip_special_tokens=True),
                each[: end + 1],
            )
            replies.append(Reply(answer, end == len(ids), float(each.sum()), len(each)))
        return replies

    @torch.inference_mode()
    def _forced(self, text: str, photo: Photo | None, ids: list[int]) -> list[float]:
        """The log-probability of each token of an answer."""
        answer = torch.tensor([ids], device=self.device)
        given = answer[:, :-1]
        added = {"input_ids": given, "attention_mask": torch.ones_like(given)}
        added |= dict.fromkeys(("token_type_ids", "mm_token_type_ids"), torch.zeros_like(given))
        with self._running:
            inputs = self._inputs(text, photo)
            inputs |= {
                key: torch.cat([inputs[key], added[key]], 1) for key in added.keys() & inputs.keys()
            }
            logits = self.network(**inputs, use_cache=False, logits_to_keep=len(ids)).logits
        return (
            logits[:, -len(ids) :]
            .float()
            .log_softmax(2)
            .gather(2, answer[..., None])
            .flatten()
            .tolist()
        )

    def _inputs(self, text: str, photo: Photo | None) -> dict[str, Any]:
        inputs = self._templated(
            [self._turn("user", text, photo)],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        ).to(self.device)
        return {
            k: v.to(self.network.dtype) if v.is_floating_point() else v for k, v in inputs.items()
        }

    def _turn(self, role: str, text: str, photo: Photo | None = None) -> dict[str, Any]:
        images = [{"type": "image", "image": self._image(photo)}] if photo else []
        parts = [*images, {"type": "text", "text": text}]
        return {"role": role, "content": parts if self.found.has_eyes else text}

    def _templated(self, turns: list[dict[str, Any]], **options: Any) -> Any:
        if "enable_thinking" in str(self.processor.chat_template):
            options["enable_thinking"] = False
        return self.processor.apply_chat_template(turns, **options)

    def _around_an_answer(self) -> tuple[str, int]:
        """The space with which an answer starts, if any, and the token that ends it."""
        asked = [self._turn("user", "?")]
        prompt = self._templated(asked, add_generation_prompt=True, tokenize=False)
        whole = self._templated([*asked, self._turn("assistant", PROBE)], tokenize=False)
        before, _, after = whole.rpartition(PROBE)
        ends = self.tokenizer.encode(after.strip(), add_special_tokens=False)
        lead = " " * (before.endswith(" ") and not prompt.endswith(" "))
        special = self.tokenizer.added_tokens_decoder
        return lead, ends[0] if ends and ends[0] in special else self.tokenizer.eos_token_id


def _loaded(found: Pinned, dtype: Any) -> tuple[Any, Any]:
    """No code of the model's own is run."""
    reader: Any = AutoProcessor if found.has_eyes else AutoTokenizer
    kind: Any = AutoModelForImageTextToText if found.has_eyes else AutoModelForCausalLM
    where = {"revision": found.commit, "trust_remote_code": False}
    transformers.logging.disable_progress_bar()
    try:
        processor = reader.from_pretrained(found.name, **where)
        network, report = kind.from_pretrained(
            found.name, dtype=dtype, output_loading_info=True, **where
        )
    except Exception as error:  # each of transformers' readers has its own kinds
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"transformers cannot load {found.name}: {reason}") from None
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{found.name} lacks {len(missing)} of its weights, such as {missing[0]}")
    if not processor.chat_template:
        raise InputError(f"{found.name} has no chat template for its processor")
    return processor, network


def _once_a_photo(encode: Callable[..., Any]) -> Callable[..., Any]:
    """A network's `get_image_features`, which remembers the latest photos."""
    kept: dict[bytes, Any] = {}

    @wraps(encode)
    def remembering(*arguments: Any, **options: Any) -> Any:
        pixels = _tensors((arguments, options))[0]
        key = (
            xxh3_128_digest(pixels.cpu().contiguous().view(torch.uint8).numpy().data)
            + repr(pixels.shape).encode()
        )
        if key not in kept:
            while sum(each.nbytes for each in _tensors(kept)) > ROOM:
                del kept[next(iter(kept))]
            kept[key] = encode(*arguments, **options)
            kept[key].last_hidden_state = None  # large, and not read
        return copy.copy(kept[key])  # a beam search repeats its parts in place

    return remembering


def _tensors(tree: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]
