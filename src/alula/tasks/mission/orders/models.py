"""Language models that answer within a JSON schema: one on this machine, or one behind an OpenAI-compatible server."""

import json
import os
from dataclasses import dataclass
from functools import lru_cache
from http.client import HTTPException
from itertools import takewhile
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np

from alula.core.errors import InputError

DEFAULT = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
KEY = "ALULA_API_KEY"  # not another program's variable, whose key would go to any server that is named
PATIENCE = 300  # s
MOST_BYTES = 1_000_000
SPACING = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}  # as in the examples

Messages = list[dict[str, str]]


class Local:
    """A chat model from the Hugging Face hub or a folder, loaded when it is first asked.

    It can only choose tokens that fit the schema, and those that the schema dictates cost no pass of their own.
    What it has read of one conversation is kept for the next.
    """

    def __init__(self, name: str = DEFAULT) -> None:
        self.name, self._read = name, list[int]()
        self._network: Any = None

    def __call__(self, messages: Messages, schema: dict[str, Any]) -> str:
        if self._network is None:
            self._load()
        from llguidance import LLMatcher

        matcher = LLMatcher(self._vocabulary, LLMatcher.grammar_from_json_schema(schema, defaults=SPACING))
        text = self._tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, tokenize=False, enable_thinking=False
        )
        prompt, answer = self._tokenizer.encode(text, add_special_tokens=False), list[int]()
        while not matcher.is_stopped():
            if not (tokens := matcher.compute_ff_tokens()):
                allowed = np.flatnonzero(np.frombuffer(matcher.compute_logit_bias(), np.uint8))
                tokens = [int(allowed[self._logits(prompt + answer)[allowed].argmax() if len(allowed) > 1 else 0])]
            matcher.consume_tokens(tokens)
            answer += tokens
        return self._tokenizer.decode(answer, skip_special_tokens=True, clean_up_tokenization_spaces=False)

    def _load(self) -> None:
        try:
            import transformers
            from llguidance.hf import from_tokenizer

            transformers.utils.logging.disable_progress_bar()
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(self.name, trust_remote_code=False)
            if not self._tokenizer.chat_template:
                raise ValueError("it is not a chat model")
            network = transformers.AutoModelForCausalLM.from_pretrained(self.name, trust_remote_code=False)
        except ImportError:
            raise InputError('a local model needs: pip install ".[language]"; or give --server and --model') from None
        except (OSError, ValueError) as error:
            raise InputError(f"{self.name}: cannot be loaded: {str(error).splitlines()[0]}") from None
        self._vocabulary, self._cache = from_tokenizer(self._tokenizer), transformers.DynamicCache()
        self._network = network

    def _logits(self, tokens: list[int]) -> np.ndarray:
        import torch

        known = len(list(takewhile(bool, map(int.__eq__, self._read, tokens[:-1]))))
        with torch.inference_mode():
            if known < len(self._read):
                self._cache.crop(known - len(self._read))
            result = self._network(torch.tensor([tokens[known:]]), cache=self._cache, logits_to_keep=1)
        self._read = tokens
        return result.logits[0, -1].float().numpy()


@dataclass(frozen=True)
class Server:
    url: str  # up to /chat/completions
    name: str

    def __call__(self, messages: Messages, schema: dict[str, Any]) -> str:
        if not self.url.lower().startswith(("http://", "https://")):
            raise InputError(f"--server {self.url}: should begin with http:// or https://, and usually ends in /v1")
        wanted = {"type": "json_schema", "json_schema": {"name": "plan", "strict": True, "schema": schema}}
        body = {"model": self.name, "messages": messages, "temperature": 0, "response_format": wanted}
        address = self.url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        try:
            request = Request(address, json.dumps(body).encode(), {"Content-Type": "application/json"})
            if key := os.environ.get(KEY, "").strip():
                request.add_unredirected_header("Authorization", f"Bearer {key}")
            with urlopen(request, timeout=PATIENCE) as response:
                return str(json.loads(response.read(MOST_BYTES))["choices"][0]["message"]["content"])
        except HTTPError as error:
            hint = f"; is its key in {KEY}?" * (error.code in (401, 403))
            raise InputError(f"{address}: answered {error.code}, {error.read(200)!r}{hint}") from None
        except (OSError, HTTPException) as error:
            raise InputError(f"{address}: no answer: {getattr(error, 'reason', error)}") from None
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{address}: gave no chat completion; is it an OpenAI-compatible server?") from None


@lru_cache(1)
def model_of(name: str | None, server: str | None) -> Local | Server:
    """The last is kept, so that a program's later orders need not wait for it."""
    if not server:
        return Local(name or DEFAULT)
    if not name:
        raise InputError("--server needs --model too: the name of one that it serves")
    return Server(server, name)
