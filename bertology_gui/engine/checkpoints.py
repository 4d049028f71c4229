"""Reading safetensors checkpoints into memory that the process owns.

transformers memory-maps the files, so overwriting one would change a loaded model, and truncating or unplugging it
would raise SIGBUS. Its `disable_mmap` option holds two copies of the weights, and safetensors' `pread` backend holds
the GIL while it reads, which freezes the window for seconds.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from types import EllipsisType

import torch
from safetensors import safe_open

from bertology_gui.engine.hub.model_directory import SHARD_INDEX_NAME

_SINGLE_FILE_NAME = "model.safetensors"
_HEADER_LENGTH_BYTES = 8
_DTYPES_BY_NAME = {
    "F64": torch.float64,
    "F32": torch.float32,
    "F16": torch.float16,
    "BF16": torch.bfloat16,
    "I64": torch.int64,
    "I32": torch.int32,
    "U8": torch.uint8,
    "BOOL": torch.bool,
}


@dataclass(frozen=True)
class LazyTensor:
    """A tensor at byte `offset` of a file. Like a safetensors slice, it is read by `tensor[...]`."""

    path: Path
    offset: int
    dtype: torch.dtype
    shape: list[int]

    def __getitem__(self, _: EllipsisType) -> torch.Tensor:
        tensor = torch.empty(self.shape, dtype=self.dtype, device="cpu")
        with self.path.open("rb") as stream:
            stream.seek(self.offset)
            if stream.readinto(tensor.view(-1).view(torch.uint8).numpy().data) != tensor.nbytes:
                raise OSError(f"{self.path.name} was truncated while it was being read")
        return tensor


def _list_weight_files(model_directory: Path) -> list[Path]:
    """Return the single weight file, or else the shards that the index names."""
    if (model_directory / _SINGLE_FILE_NAME).is_file() or not (model_directory / SHARD_INDEX_NAME).is_file():
        return [model_directory / _SINGLE_FILE_NAME]
    shard_names = sorted(set(json.loads((model_directory / SHARD_INDEX_NAME).read_bytes())["weight_map"].values()))
    for name in shard_names:
        if Path(name).name != name:
            raise ValueError(f"{SHARD_INDEX_NAME} names a file outside the model directory: {name}")
    return [model_directory / name for name in shard_names]


def _read_header(path: Path) -> dict[str, LazyTensor]:
    """Return the tensors of a safetensors file by name, without reading their data."""
    # safe_open validates the header's shapes and offsets against the file's size.
    with safe_open(path, framework="pt", backend="pread") as checkpoint, path.open("rb") as stream:
        header_length = int.from_bytes(stream.read(_HEADER_LENGTH_BYTES), "little")
        header = json.loads(stream.read(header_length))
        tensors_by_name = {}
        for name in checkpoint.offset_keys():
            metadata = header[name]
            if metadata["dtype"] not in _DTYPES_BY_NAME:
                raise ValueError(f"{name} has the unsupported type {metadata['dtype']}")
            offset = _HEADER_LENGTH_BYTES + header_length + metadata["data_offsets"][0]
            tensors_by_name[name] = LazyTensor(path, offset, _DTYPES_BY_NAME[metadata["dtype"]], metadata["shape"])
    return tensors_by_name


def open_state_dict(model_directory: Path) -> dict[str, LazyTensor]:
    """Return a state dict from which transformers reads only the tensors that it needs, converting each in turn."""
    state_dict: dict[str, LazyTensor] = {}
    for path in _list_weight_files(model_directory):
        state_dict |= _read_header(path)
    return state_dict
