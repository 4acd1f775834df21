"""SigLIP's two transformers as ONNX graphs, built from the published safetensors without torch.

The architecture is that of Zhai et al., "Sigmoid Loss for Language Image Pre-Training" (2023).
"""

import math
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper, numpy_helper

Weights = Callable[[str], NDArray[np.float32]]
"""Reads one tensor by its name in the checkpoint."""

_BLOCK = 128
_CONTRIB = "com.microsoft"


def image_encoder(weights: Weights, layers: int, heads: int, side: int) -> ModelProto:
    """The image's graph.

    It takes RGB in [-1, 1], shape (1, 3, side, side). It gives the embedding, shape (1, 1, D), and
    the features of the patches two layers before the end, row by row, shape (1, P, D). Those tell
    one object from another better than the embedding, which is trained to match captions.
    """
    net = _Graph(lambda name: weights(f"vision_model.{name}"), heads)
    kernel = net.weights("embeddings.patch_embedding.weight")
    width, _, patch, _ = kernel.shape
    bias = net.weights("embeddings.patch_embedding.bias")
    x = net.op("Conv", "input", kernel, bias, strides=[patch, patch])
    x = net.op("Transpose", net.op("Reshape", x, np.array([1, width, -1])), perm=[0, 2, 1])
    places = net.weights("embeddings.position_embedding.weight")
    x = net.op("Add", x, _resampled(places, side // patch))
    x = net.encode(x, range(layers - 2))
    patches = net.norm(x, f"encoder.layers.{layers - 2}.layer_norm1")
    x = net.norm(net.encode(x, range(layers - 2, layers)), "post_layernorm")

    # One learned query pools the patches.
    matrices = np.split(net.weights("head.attention.in_proj_weight"), 3)
    biases = np.split(net.weights("head.attention.in_proj_bias"), 3)
    query = net.weights("head.probe") @ matrices[0].T + biases[0]
    keys, values = (net.affine(x, matrices[i], biases[i]) for i in (1, 2))
    x = net.linear(net.attend(query, keys, values), "head.attention.out_proj")
    x = net.op("Add", x, net.perceptron(net.norm(x, "head.layernorm"), "head.mlp"))
    return net.finish([1, 3, side, side], x, patches)


def text_encoder(weights: Weights, layers: int, heads: int) -> ModelProto:
    """The graph from embedded tokens, shape (1, T, D), to an embedding, shape (1, 1, D)."""
    net = _Graph(lambda name: weights(f"text_model.{name}"), heads)
    places = net.weights("embeddings.position_embedding.weight")
    x = net.norm(net.encode(net.op("Add", "input", places), range(layers)), "final_layer_norm")
    last = net.op("Gather", x, np.array([-1]), axis=1)
    return net.finish([1, *places.shape], net.linear(last, "head"))


def _resampled(places: NDArray[np.float32], count: int) -> NDArray[np.float32]:
    """Position embeddings of a square grid, for one of `count` patches a side."""
    grids = places.T.reshape(places.shape[1], math.isqrt(len(places)), -1)
    resized = [cv2.resize(grid, (count, count), interpolation=cv2.INTER_CUBIC) for grid in grids]
    return np.array(resized, np.float32).reshape(len(grids), -1).T


class _Graph:
    """An ONNX graph under construction. Methods take and return the names of its values."""

    def __init__(self, weights: Weights, heads: int) -> None:
        self.weights, self._heads = weights, heads
        versions = [helper.make_opsetid("", 20), helper.make_opsetid(_CONTRIB, 1)]
        self._model = helper.make_model(
            helper.make_graph([], "siglip", [], []), opset_imports=versions, ir_version=9
        )

    def op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        graph = self._model.graph
        output = f"v{len(graph.node)}"
        names = [x if isinstance(x, str) else f"{output}_{i}" for i, x in enumerate(inputs)]
        for name, value in zip(names, inputs, strict=True):
            if not isinstance(value, str):
                graph.initializer.append(numpy_helper.from_array(value, name))
        graph.node.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def affine(self, x: str, matrix: NDArray[np.float32], bias: NDArray[np.float32]) -> str:
        """The product in 8-bit integers, with one scale for all the activations."""
        # Seven-bit weights cannot overflow the 16-bit sums of x86 processors without VNNI.
        scales = np.abs(matrix).max(1) / 63 + np.float32(1e-12)
        levels = np.rint(matrix.T / scales).astype(np.int8)
        return self.op("DynamicQuantizeMatMul", x, levels, scales, "", bias, domain=_CONTRIB)

    def blockwise(self, x: str, name: str) -> str:
        """A slower 8-bit layer, for activations whose outliers would swamp a single scale."""
        matrix = self.weights(f"{name}.weight")
        rows, columns = matrix.shape
        blocks = np.pad(matrix, ((0, 0), (0, -columns % _BLOCK))).reshape(rows, -1, _BLOCK)
        scales = np.abs(blocks).max(-1) / 127 + np.float32(1e-12)
        levels = (np.rint(blocks / scales[..., None]) + 128).astype(np.uint8)
        layout = {"K": columns, "N": rows, "bits": 8, "block_size": _BLOCK, "accuracy_level": 4}
        product = self.op("MatMulNBits", x, levels, scales, domain=_CONTRIB, **layout)
        return self.op("Add", product, self.weights(f"{name}.bias"))

    def linear(self, x: str, name: str) -> str:
        return self.affine(x, self.weights(f"{name}.weight"), self.weights(f"{name}.bias"))

    def norm(self, x: str, name: str) -> str:
        scale, bias = self.weights(f"{name}.weight"), self.weights(f"{name}.bias")
        return self.op("LayerNormalization", x, scale, bias, epsilon=1e-6)

    def attend(self, *query_keys_values: str | NDArray[np.float32]) -> str:
        return self.op(
            "MultiHeadAttention", *query_keys_values, domain=_CONTRIB, num_heads=self._heads
        )

    def perceptron(self, x: str, name: str) -> str:
        hidden = self.op("FastGelu", self.linear(x, f"{name}.fc1"), domain=_CONTRIB)
        return self.blockwise(hidden, f"{name}.fc2")

    def encode(self, x: str, layers: range) -> str:
        for layer in (f"encoder.layers.{index}" for index in layers):
            normed = self.norm(x, f"{layer}.layer_norm1")
            mixed = self.attend(
                *(self.linear(normed, f"{layer}.self_attn.{p}_proj") for p in "qkv")
            )
            x = self.op("Add", x, self.linear(mixed, f"{layer}.self_attn.out_proj"))
            normed = self.norm(x, f"{layer}.layer_norm2")
            x = self.op("Add", x, self.perceptron(normed, f"{layer}.mlp"))
        return x

    def finish(self, input_shape: list[int], *outputs: str) -> ModelProto:
        graph = self._model.graph
        graph.input.append(helper.make_tensor_value_info("input", TensorProto.FLOAT, input_shape))
        for output in outputs:
            graph.output.append(helper.make_tensor_value_info(output, TensorProto.FLOAT, None))
        return self._model
