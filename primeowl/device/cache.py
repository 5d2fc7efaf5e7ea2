"""What is slow to find out again, kept between runs. A cache that is damaged, full or read-only only costs time."""

import hashlib
import json
import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

_DIGEST_BYTES = hashlib.sha256().digest_size
_ENTRIES_KEPT = 1000  # of each kind


def folder() -> Path:
    return platformdirs.user_cache_path("primeowl", appauthor=False)


def key_of(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:40]


def load(kind: str, key: str) -> bytes | None:
    """The stored bytes, or None when they are absent or damaged."""
    try:
        entry = (folder() / kind / key).read_bytes()
    except OSError:
        return None
    content = entry[_DIGEST_BYTES:]
    return content if entry[:_DIGEST_BYTES] == _digest(key, content) else None


def store(kind: str, key: str, content: bytes) -> None:
    write_file(kind, key, _digest(key, content) + content)


def load_json(kind: str, key: str) -> Any:
    return json.loads(load(kind, key) or b"null")


def store_json(kind: str, key: str, value: object) -> None:
    store(kind, key, json.dumps(value).encode())


def forget(kind: str, key: str) -> None:
    with suppress(OSError):
        (folder() / kind / key).unlink()


def write_file(kind: str, name: str, content: bytes) -> None:
    """Put a file in the cache folder, whole or not at all."""
    path = folder() / kind / name
    draft_name = f"{name}.{os.getpid()}.{threading.get_ident()}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_name(draft_name).write_bytes(content)
        path.with_name(draft_name).replace(path)
    except OSError:
        forget(kind, draft_name)
    _drop_oldest(path.parent)


def _digest(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def _drop_oldest(entries_folder: Path) -> None:
    with suppress(OSError):  # another process may be pruning too
        entries = list(entries_folder.iterdir())
        if len(entries) > _ENTRIES_KEPT:
            for entry in sorted(entries, key=lambda entry: entry.stat().st_mtime)[:-_ENTRIES_KEPT]:
                entry.unlink()
