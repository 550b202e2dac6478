"""A quantized model's products as 1x1 convolutions, which give the same numbers.

With AVX2 alone, OpenVINO multiplies matrices of bytes no faster than floats, and convolves them twice as fast. A
convolution takes *images*, whose axes are text, number, token and 1, where the model has text, token and number.
"""

import openvino
from openvino import opset13 as ops

#: These treat each number alone, so they can stay on images and spare the turn from one convolution to the next.
_ELEMENTWISE = ("Gelu", "Add", "Multiply", "FakeQuantize")


def as_convolutions(graph: openvino.Model) -> openvino.Model:
    """Changes the graph in place."""
    images: dict[str, openvino.Node] = {}  # by the name of the node that turns each back
    for node in graph.get_ordered_ops():
        sources = [value.get_node() for value in node.input_values()]
        if _is_quantized_layer(node):
            image = _convolved(images.get(sources[0].name) or _as_image(sources[0]), sources[1])
        elif node.get_type_name() in _ELEMENTWISE and _takes_only_images(sources, images):
            for port, source in zip(node.inputs(), sources, strict=True):
                port.replace_source_output((images.get(source.name) or _constant(source, 1, -1)).output(0))
            node.validate_and_infer_types()
            image = node
        else:
            continue
        readers = node.output(0).get_target_inputs()
        turned_back = ops.reshape(ops.transpose(image, [0, 2, 3, 1]), [0, 0, -1], special_zero=True)
        for reader in readers:
            reader.replace_source_output(turned_back.output(0))
        images[turned_back.name] = image
    graph.validate_nodes_and_infer_types()
    return graph


def _is_quantized_layer(node: openvino.Node) -> bool:
    """Each token's numbers, times a matrix that is stored as bytes with a scale for each row."""
    if node.get_type_name() != "MatMul" or not node.get_attributes()["transpose_b"]:
        return False
    states, weights = node.input_values()
    return len(states.get_partial_shape()) == 3 and weights.get_node().friendly_name.endswith("/fq_weights_1")


def _takes_only_images(sources: list[openvino.Node], images: dict[str, openvino.Node]) -> bool:
    varying = [source for source in sources if source.get_type_name() != "Constant"]
    return bool(varying) and all(source.name in images for source in varying)


def _as_image(states: openvino.Node) -> openvino.Node:
    return ops.transpose(ops.reshape(states, [0, 0, 1, -1], special_zero=True), [0, 3, 1, 2])


def _convolved(image: openvino.Node, weights: openvino.Node) -> openvino.Node:
    widened, scales = (value.get_node() for value in weights.input_values())
    stored = widened.input_value(0).get_node()
    kernel = ops.multiply(ops.convert(_constant(stored, *stored.data.shape), "f32"), _constant(scales, -1, 1))
    return ops.convolution(image, kernel, [1, 1], [0, 0], [0, 0], [1, 1])


def _constant(original: openvino.Node, rows: int, columns: int) -> openvino.Node:
    return ops.constant(original.data.reshape(rows, columns, 1, 1).copy())
