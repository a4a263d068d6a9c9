"""Neural networks on video and audio: pipelines, their results, and the inference runtime."""

from ocellus import _native, _native_errors, ops, passes, results
from ocellus._decoders import Sample, register_decoder
from ocellus._frames import Frame
from ocellus._image_models import Classifier, Detector
from ocellus._native import Model, Node, Port, PrePostProcessor, Tensor
from ocellus._onnx import OnnxNode, register_onnx_converter
from ocellus._pipeline import OutputStatus, Pipeline, SourceStatus, run
from ocellus._runtime import CompiledModel, Core, InferRequest, Outputs, save_model
from ocellus._stream_steps import ImageStream, Tracker, Zones
from ocellus._streams import find_results, pull_model, register_elements
from ocellus._types import Cancelled, Error, PartialShape, Type, Unsupported

__version__: str = _native.version
__all__ = [
    "Cancelled",
    "Classifier",
    "CompiledModel",
    "Core",
    "Detector",
    "Error",
    "Frame",
    "ImageStream",
    "InferRequest",
    "Model",
    "Node",
    "OnnxNode",
    "OutputStatus",
    "Outputs",
    "PartialShape",
    "Pipeline",
    "Port",
    "PrePostProcessor",
    "Sample",
    "SourceStatus",
    "Tensor",
    "Tracker",
    "Type",
    "Unsupported",
    "Zones",
    "find_results",
    "ops",
    "passes",
    "pull_model",
    "register_decoder",
    "register_elements",
    "register_onnx_converter",
    "results",
    "run",
    "save_model",
]

_native_errors.wrap_native_module()
# Make tracebacks and pickles use the public names (ocellus.Model), not those of the private modules.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
