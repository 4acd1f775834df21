"""PIPN's network, written once for training in torch and for running in NumPy.

Senses -> PhysGCN -> task vector by cross-attention -> PC-TCN -> a correction to the prior, and
three variances. Equation numbers are the paper's.
"""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from piphen_ros.pipn.inputs import Basis, Inputs
from piphen_ros.pipn.maths import Maths, Tensor
from piphen_ros.pipn.rotations import PRODUCT
from piphen_ros.scene.forecast import AHEAD, SOURCES, VECTOR_SIZE

_Width = Annotated[int, Field(ge=8, le=4096, multiple_of=8)]
_Depth = Annotated[int, Field(ge=1, le=8)]
_LOG_RANGE = 5.0
"""A standard deviation lies within e to this power of the basis's scale, either way."""


class Design(BaseModel):
    """The network's sizes and parts, as a model file's notes hold them.

    Attributes:
        width: Of an object's features.
        graph_layers: Of the PhysGCN.
        time_blocks: Of the PC-TCN. Block k has two convolutions of kernel 3 and dilation 2^k.
        task_width: Of the Transformer.
        task_layers: Of the Transformer.
        hybrid: Whether there is a task vector at all.
        split: Whether uncertainty is reported by source.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    width: _Width
    graph_layers: _Depth
    time_blocks: _Depth
    task_width: _Width
    task_layers: _Depth
    hybrid: bool = True
    split: bool = True


class Output(NamedTuple):
    """A forecast for N objects at the K times in AHEAD.

    Attributes:
        path: Positions in the map, from where each object is believed to be [m], shape (N, K, 3).
        orientations: Unit quaternions, shape (N, K, 4).
        variances: By source, along the axes of the heading frame [m^2], shape (N, K, 3, 3).
        vector: The hybrid representation, within -1 and 1, shape (VECTOR_SIZE,).
    """

    path: Tensor
    orientations: Tensor
    variances: Tensor
    vector: Tensor


def forward(m: Maths, design: Design, inputs: Inputs, basis: Basis) -> Output:
    """One pass."""
    nodes, vector = look_around(m, design, inputs)
    nodes = look_back(m, nodes, inputs.age, inputs.calm, design.time_blocks)
    return Output(*look_ahead(m, nodes, basis), vector)


def look_around(m: Maths, design: Design, inputs: Inputs) -> tuple[Tensor, Tensor]:
    """Each object's features among its neighbours and in the light of the task; and the vector."""
    nodes = _sense(m, inputs, design.width)
    for layer in range(design.graph_layers):
        nodes = nodes + _relate(m, f"graph{layer}", m.normalise(nodes), inputs)
    if not design.hybrid:
        return nodes, m.constant(np.zeros((*nodes.shape[:-2], VECTOR_SIZE)))
    vector = _fuse(m, _encode_task(m, inputs.task, design), m.normalise(nodes), inputs.focus)
    return nodes + m.linear("context", vector, design.width, 0.3)[..., None, :], vector


def look_back(m: Maths, nodes: Tensor, age: Tensor, calm: Tensor, blocks: int) -> Tensor:
    """The PC-TCN, over each object's own past. `age` and `calm` are as in `Inputs`."""
    clocks = age[..., None], calm[..., None]
    for block in range(blocks):
        inner = _convolve(m, f"time{block}a", m.normalise(nodes), clocks, 2**block, 1.4)
        nodes = nodes + _convolve(m, f"time{block}b", m.relu(inner), clocks, 2**block, 0.5)
    return nodes


def look_ahead(m: Maths, nodes: Tensor, basis: Basis) -> tuple[Tensor, Tensor, Tensor]:
    """The path, orientations and variances of `Output`, for each object by itself."""
    hidden = m.relu(m.linear("head", m.normalise(nodes), 2 * nodes.shape[-1], 1.4))
    return *_correct(m, hidden, basis), _variances(m, hidden, basis)


def _sense(m: Maths, inputs: Inputs, width: int) -> Tensor:
    """Encode each sense, and merge them. Dropout here stands for what perception loses."""
    encoded = [
        m.linear("state", m.xp.concatenate([inputs.body, inputs.state], axis=-1), 2 * width, 1.4),
        m.linear("image", inputs.image, width // 8),
        m.linear("cloud", inputs.cloud, width // 8),
        m.linear("loads", inputs.loads, width // 8),
    ]
    return m.linear("senses", m.dropout(m.relu(m.xp.concatenate(encoded, axis=-1))), width)


def _relate(m: Maths, name: str, nodes: Tensor, inputs: Inputs) -> Tensor:
    """A PhysGCN layer (9) with relational attention (10). Edges also enter the messages."""
    width = nodes.shape[-1]
    size = width // 4
    query = m.linear(f"{name}.query", nodes, size)
    keys = m.gather(m.linear(f"{name}.key", nodes, size), inputs.rows)
    physical = m.linear(f"{name}.edge", inputs.edges, 1)[..., 0]
    scores = (keys * query[..., None, :]).sum(-1) * size**-0.5 + physical
    weights = m.softmax(scores + 1e4 * (inputs.linked - 1))[..., None, :]
    # The map is linear, so it may follow the weighted sum: once for a node, not for each edge.
    heard = [(weights @ part)[..., 0, :] for part in (m.gather(nodes, inputs.rows), inputs.edges)]
    return m.relu(m.linear(f"{name}.update", m.xp.concatenate([nodes, *heard], axis=-1), width))


def _encode_task(m: Maths, tokens: Tensor, design: Design) -> Tensor:
    """A Transformer encoder over the skill and the hands. The skill's token is the result."""
    width = design.task_width
    x = m.linear("task", tokens, width, 2.0)
    for layer in range(design.task_layers):
        name, normal = f"task{layer}", m.normalise(x)
        query, key, value = (m.linear(f"{name}.{part}", normal, width) for part in "qkv")
        attended = m.softmax(query @ key.swapaxes(-1, -2) * width**-0.5) @ value
        x = x + m.linear(f"{name}.out", attended, width)
        inner = m.relu(m.linear(f"{name}.up", m.normalise(x), 2 * width))
        x = x + m.linear(f"{name}.down", inner, width)
    return m.normalise(x[..., 0, :])


def _fuse(m: Maths, task: Tensor, nodes: Tensor, focus: Tensor) -> Tensor:
    """Cross-attention: the task asks, and the objects answer, those near its focus loudest."""
    width = nodes.shape[-1]
    query = m.linear("fuse.query", task, width)[..., None, :]
    weights = m.softmax((nodes * query).sum(-1) / width + focus)
    answer = (weights[..., None] * nodes).sum(-2)
    return m.xp.tanh(
        m.linear("fuse.out", m.xp.concatenate([task, answer], axis=-1), VECTOR_SIZE, 0.7)
    )


def _convolve(
    m: Maths, name: str, x: Tensor, clocks: tuple[Tensor, Tensor], dilation: int, gain: float
) -> Tensor:
    """A dilated causal convolution under the dynamic mask.

    A tap from before the object's first frame is shut. One from before its last collision passes
    a learned gate, which keeps what a collision leaves true, such as friction, and drops the rest.
    """
    width, (age, calm) = x.shape[-1], clocks
    gate = 0.5 + 0.5 * m.xp.tanh(m.linear(f"{name}.gate", m.constant(np.ones(1)), width))
    taps = [
        past * ((calm >= lag) + gate * ((calm < lag) & (age >= lag)))
        for past, lag in zip(m.earlier(name, x, dilation), (dilation, 2 * dilation), strict=True)
    ]
    # The past's weights start at zero, so taps longer than the training sequences stay silent.
    past = m.linear(f"{name}.past", m.xp.concatenate(taps, axis=-1), width, 0.0)
    return m.linear(f"{name}.now", x, width, gain) + past


def _correct(m: Maths, hidden: Tensor, basis: Basis) -> tuple[Tensor, Tensor]:
    """Stretch and shift the prior's path, and turn its orientations. What rests is left alone."""
    shape = (*hidden.shape[:-1], len(AHEAD))
    stretch, shift, turn = (
        m.linear(name, hidden, size * len(AHEAD), 0.0).reshape(*shape, size) * basis.awake
        for name, size in (("stretch", 1), ("shift", 3), ("turn", 3))
    )
    travel = basis.path - basis.path[..., :1, :]
    path = basis.path + 0.5 * (stretch * travel + basis.scale * (shift @ basis.frame))
    turn = m.xp.concatenate([m.xp.ones_like(stretch), 0.2 * turn @ basis.frame], axis=-1)
    products = (turn[..., None] * basis.orientations[..., None, :]).reshape(*shape, 16)
    turned = products @ m.constant(PRODUCT)
    return path, turned / m.xp.sqrt((turned * turned).sum(-1))[..., None]


def _variances(m: Maths, hidden: Tensor, basis: Basis) -> Tensor:
    logs = m.linear("variances", hidden, len(AHEAD) * len(SOURCES) * 3, 0.0)
    logs = logs.reshape(*hidden.shape[:-1], len(AHEAD), len(SOURCES), 3)
    return basis.scale[..., None] ** 2 * m.xp.exp(
        2 * _LOG_RANGE * m.xp.tanh(logs / _LOG_RANGE - 0.3)
    )
