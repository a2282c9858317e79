"""Tiny random chat models in their families' layouts, and a scripted server on loopback."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import torch
import transformers as hf
from PIL import Image
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

CONTENT = (
    "{% if m['content'] is string %}{{ m['content'] }}{% else %}{% for part in m['content'] %}"
    "{% if part['type'] == 'image' %}IMAGE{% else %}{{ part['text'] }}{% endif %}"
    "{% endfor %}{% endif %}"
)
GEMMA = (
    "{{ bos_token }}{% for m in messages %}"
    "{{ '<start_of_turn>' + ('model' if m['role'] == 'assistant' else m['role']) + '\\n' }}"
    + CONTENT.replace("IMAGE", "<start_of_image>")
    + "{{ '<end_of_turn>\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<start_of_turn>model\\n' }}{% endif %}"
)
QWEN = (
    "{% for m in messages %}{{ '<|im_start|>' + m['role'] + '\\n' }}"
    + CONTENT.replace("IMAGE", "<|vision_start|><|image_pad|><|vision_end|>")
    + "{{ '<|im_end|>\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
SMOL = (
    "{% for m in messages %}{{ m['role'] + ': ' }}"
    + CONTENT.replace("IMAGE", "<image>")
    + "{{ '<end_of_utterance>\\n' }}{% endfor %}{% if add_generation_prompt %}assistant:{% endif %}"
)
UNTHINKING = "{% if enable_thinking is false %}{{ '<think>\\n\\n</think>\\n\\n' }}{% endif %}"
QWEN_TOKENS = [
    f"<|{name}|>" for name in ("im_start", "vision_start", "vision_end", "image_pad", "video_pad")
]
SMALL = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}
TEXT = SMALL | {"num_key_value_heads": 1, "head_dim": 16, "initializer_range": 0.3}


def _tokenizer(**special):
    """Of single bytes."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    inner = Tokenizer(models.BPE({sign: i for i, sign in enumerate(alphabet)}, []))
    inner.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    inner.decoder = decoders.ByteLevel()
    return hf.PreTrainedTokenizerFast(tokenizer_object=inner, **special)


def _gemma():
    own = {
        "boi_token": "<start_of_image>",
        "eoi_token": "<end_of_image>",
        "image_token": "<image_soft_token>",
    }
    tokenizer = _tokenizer(
        bos_token="<bos>", eos_token="<eos>", pad_token="<pad>", extra_special_tokens=own
    )
    tokenizer.add_tokens(["<start_of_turn>", "<end_of_turn>"], special_tokens=True)
    ids = {f"{name}_index": tokenizer.convert_tokens_to_ids(token) for name, token in own.items()}
    ends = {
        f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in ("bos", "eos", "pad")
    }
    config = hf.Gemma3Config(
        text_config=TEXT | ends | {"vocab_size": len(tokenizer), "sliding_window": 64},
        vision_config=SMALL | {"image_size": 32, "patch_size": 8},
        mm_tokens_per_image=4,
        **ids,
    )
    network = hf.Gemma3ForConditionalGeneration(config)
    torch.nn.init.normal_(network.model.multi_modal_projector.mm_input_projection_weight)
    images = hf.Gemma3ImageProcessor(size={"height": 32, "width": 32})
    return network, hf.Gemma3Processor(images, tokenizer, GEMMA, image_seq_length=4)


def _qwen_tokenizer():
    return _tokenizer(
        eos_token="<|im_end|>", pad_token="<|endoftext|>", extra_special_tokens=QWEN_TOKENS
    )


def _qwen():
    tokenizer = _qwen_tokenizer()
    names = "vision_start", "vision_end", "image", "video"
    ids = {
        f"{n}_token_id": i
        for n, i in zip(names, tokenizer.convert_tokens_to_ids(QWEN_TOKENS[1:]), strict=True)
    }
    rope = {
        "rope_type": "default",
        "rope_theta": 100.0,
        "mrope_section": [4, 2, 2],
        "mrope_interleaved": True,
    }
    vision = {
        "depth": 2,
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_heads": 2,
        "out_hidden_size": 32,
    }
    config = hf.Qwen3VLConfig(
        text_config=TEXT | {"vocab_size": len(tokenizer), "rope_parameters": rope},
        vision_config=vision
        | {
            "deepstack_visual_indexes": [0],
            "num_position_embeddings": 16,
            "initializer_range": 0.3,
        },
        **ids,
    )
    images = hf.Qwen2VLImageProcessor(
        patch_size=16, size={"shortest_edge": 1024, "longest_edge": 2**14}
    )
    processor = hf.Qwen3VLProcessor(images, tokenizer, hf.Qwen3VLVideoProcessor(), QWEN)
    return hf.Qwen3VLForConditionalGeneration(config), processor


def _qwen_text():
    tokenizer = _qwen_tokenizer()
    tokenizer.chat_template = QWEN + "{% if add_generation_prompt %}" + UNTHINKING + "{% endif %}"
    return hf.Qwen3ForCausalLM(hf.Qwen3Config(vocab_size=len(tokenizer), **TEXT)), tokenizer


def _smol():
    own = {
        "fake_image_token": "<fake_token_around_image>",
        "image_token": "<image>",
        "global_image_token": "<global-img>",
    }
    tokenizer = _tokenizer(
        eos_token="<end_of_utterance>", pad_token="<pad>", extra_special_tokens=own
    )
    config = hf.Idefics3Config(
        text_config=TEXT | {"model_type": "llama", "vocab_size": len(tokenizer)},
        vision_config=SMALL | {"image_size": 32, "patch_size": 8},
        image_token_id=tokenizer.image_token_id,
        pad_token_id=tokenizer.pad_token_id,
    )
    images = hf.Idefics3ImageProcessor(
        size={"longest_edge": 64}, max_image_size={"longest_edge": 32}
    )
    processor = hf.Idefics3Processor(images, tokenizer, image_seq_len=4, chat_template=SMOL)
    return hf.Idefics3ForConditionalGeneration(config), processor


FAMILIES = {"smol": _smol, "gemma": _gemma, "qwen": _qwen, "qwen_text": _qwen_text}


def write_chat_model(folder, family):
    """As the real ones do, it asks to be sampled from, with a penalty on repeating."""
    torch.manual_seed(0)
    network, processor = FAMILIES[family]()
    network.generation_config.update(do_sample=True, temperature=0.7, repetition_penalty=1.5)
    network.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def noise(seed, size=(96, 64)):
    return Image.fromarray(
        np.random.default_rng(seed).integers(256, size=(*size[::-1], 3), dtype=np.uint8)
    )


def completion(text, finish="stop"):
    return 200, {}, {"choices": [{"message": {"content": text}, "finish_reason": finish}]}


def text_of(body):
    content = body["messages"][0]["content"]
    return content if isinstance(content, str) else content[-1]["text"]


def sentence_of(body):
    """In the default prompt."""
    return text_of(body).splitlines()[-2].partition(": ")[2]


class Mock(ThreadingHTTPServer):
    """It gives the answers in `queue`, and then those of `answer`: a text, or status, headers and body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.queue, self.bodies, self.headers, self.paths = [], [], [], []
        self.answer = lambda body: sentence_of(body).upper()
        self.closing = threading.Event()


HANG, HANG_UP = object(), object()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        mock, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        mock.bodies.append(body)
        mock.headers.append(self.headers)
        mock.paths.append(self.path)
        answer = mock.queue.pop(0) if mock.queue else mock.answer(body)
        if answer is HANG:
            mock.closing.wait()
        if answer in (HANG, HANG_UP):
            return
        status, headers, content = completion(answer) if isinstance(answer, str) else answer
        data = (content if isinstance(content, str) else json.dumps(content)).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(data)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@contextmanager
def mocked():
    with Mock() as mock:
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield mock
        finally:
            mock.closing.set()
            mock.shutdown()
