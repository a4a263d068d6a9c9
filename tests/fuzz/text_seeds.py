"""Valid inputs for the targets that read text or arrays, and the files that those inputs name."""

import io
import json
import re
from pathlib import Path

import numpy as np
import onnx
import openvino as ov
from model_seeds import parsed, with_constants

ROOT = Path(__file__).parents[2]
IMAGE = "float[1,3,32,32] x"
YUNET = {
    f"{kind}_{stride}": [1, (32 // stride) ** 2, values]
    for kind, values in {"cls": 1, "obj": 1, "bbox": 4, "kps": 10}.items()
    for stride in [8, 16, 32]
}
# The inputs of each model, and the shapes of its outputs.
MODELS = {
    "rows": (IMAGE, {"y": [1, 21, 7]}),
    "columns": ("float[?,3,?,?] x", {"y": [1, 6, 21]}),
    "pose": (IMAGE, {"y": [1, 11, 21]}),
    "masks": (IMAGE, {"y": [1, 10, 21], "prototypes": [1, 4, 8, 8]}),
    "grids": ("uint8[1,32,32,3] x", {"coarse": [1, 14, 2, 2], "fine": [1, 14, 4, 4]}),
    "pairs": (f"{IMAGE}, float[1,3] info", {"boxes": [1, 5, 4], "scores": [1, 5, 3]}),
    "boxes": (IMAGE, {"boxes": [5, 5], "labels": [5]}),
    "instances": (IMAGE, {"boxes": [5, 5], "labels": [5], "masks": [5, 8, 8]}),
    "joints": (IMAGE, {"heatmaps": [1, 19, 4, 4], "fields": [1, 38, 4, 4]}),
    "axes": (IMAGE, {"y": [1, 2, 8], "z": [1, 2, 8]}),
    "flat": (IMAGE, {"y": [1, 2]}),
    "clip": ("float[1,3,?,8,8] x", {"y": [1, 2], "z": [1, 3]}),
    "maps": ("float[1,1,?,?] x", {"y": [1, 3, 4, 4]}),
    "map": (IMAGE, {"y": [1, 1, 8, 8]}),
    "faces": (IMAGE, YUNET),
    "logits": ("float[1,3,?,?] x", {"logits": [1, 2]}),
    "queries": ("float[1,3,?,?] x", {"logits": [1, 5, 3], "pred_boxes": [1, 5, 4]}),
    "classes": ("float[1,3,?,?] x", {"logits": [1, 2, 4, 4]}),
    "features": ("float[1,3,?,?] x", {"last_hidden_state": [1, 5, 4], "pooler_output": [1, 4]}),
    "audio": ("float[1,?] x, float[2,1,4] state, int64 rate", {"y": [1, 1], "next": [2, 1, 4]}),
}

INPUT = "input: {color: RGB, resize: letterbox, align: top-left, pad: 114, mean: [1, 2, 3], scale: 255}"
ANCHORS = "anchors: [1, 2, 3, 4, 5, 6, 7, 8], masks: [2, 3, 0, 1], labels: [a, b]"
CARDS = [
    *(
        f"version: 1\nmodel: {model}.onnx\n{INPUT}\ndecoder: {{type: {decoder}}}\n"
        for model, decoder in [
            ("rows", "yolox, labels: labels.txt, strides: [8, 16, 32], threshold: 0.1, max-objects: 5"),
            ("rows", "yolov5, labels: {0: a, 1: b}, iou-threshold: 0.4"),
            ("rows", "ssd, labels: coco"),
            ("rows", "yolo-oriented"),
            ("rows", "rt-detr"),
            ("rows", "ctc, labels: [a, b, c, d, e, f], blank: last, name: text"),
            ("columns", "yolo, labels: labels.json"),
            ("pose", "yolo-pose, keypoints: [nose, tail], keypoint-values: 3, limbs: [[0, 1]]"),
            ("masks", "yolo-segment, prototypes: prototypes"),
            ("grids", f"yolov3, {ANCHORS}, activation: sigmoid"),
            ("grids", f"yolov5-grids, {ANCHORS}"),
            ("boxes", "boxes-labels, coordinates: pixels, class-ids: labels"),
            ("grids", "yolov2, anchors: [1, 2, 3, 4, 5, 6, 7, 8], labels: [a, b], nms: across-classes"),
            ("instances", "mask-rcnn, class-offset: 1, mask-area: box, box-scale: 2"),
            ("joints", "openpose"),
            ("axes", "simcc"),
            ("flat", "landmarks"),
            ("flat", "hierarchical, groups: [[a], [b]], parents: [[b, a]]"),
            ("map", "depth, cells: 4"),
            ("flat", "classification, top-k: 2, activation: softmax"),
            ("flat", "multi-label, labels: [a, b, c, d]"),
            ("flat", "regression, scale: 100, decimals: 1"),
            ("flat", "indices, labels: coco"),
            ("map", "blobs, min-area: 0.01"),
            ("faces", "yunet"),
        ]
    ),
    *(
        f"model: pairs.onnx\n{INPUT}\nconstants: {{info: image-info}}\ndecoder: {{type: {decoder}}}\n"
        for decoder in ["ultraface, labels: [a, b]", "detr, logits: scores, activation: softmax"]
    ),
    *(
        f"model: maps.onnx\ninput: {{resize: crop, mean: 0, multiple: 8, max-side: 64, margin: 0.1}}\n"
        f"decoder: {{type: {decoder}}}\n"
        for decoder in ["heatmaps, keypoints: 3", "openseeface", "semantic-mask, labels: [a, b, c]"]
    ),
    """model: clip.onnx
input: {layout: NCTHW, frames: 4, width: 8, height: 8, color: BGR, resize: stretch, scale: 1, name: x}
decoder: [&head {type: embedding, output: y}, {<<: *head, output: z}]
""",
    """model: audio.onnx
input: {rate: 16000, window: 512, context: 64}
constants: {rate: [16000]}
state: [{input: state, output: next, batch-axis: 1}]
decoder: {type: multi-label, output: y, labels: [speech]}
""",
    f"model: flat.onnx\nlicense: MIT\ndownload: {{url: nowhere, sha256: {'a' * 64}}}\n",
    "model: builtin:motion\ninput: {color: RGB, resize: stretch, mean: 0}\ndecoder: {type: blobs}\n",
]

PREPROCESSING = {
    "resize": "aspect-ratio",
    "color_space": "RGB",
    "range": [0, 1],
    "mean": [0.4, 0.5, 0.6],
    "std": 0.2,
    "padding": {"stride": 0, "fill_value": [1, 2, 3]},
}
CONVERTERS = [
    ("flat", {"converter": "label", "method": "softmax", "labels": ["a", "😀"], "attribute_name": "kind"}),
    ("flat", {"converter": "tensor_to_text", "text_scale": 100, "text_precision": 0, "layer_name": "y"}),
    ("rows", {"converter": "detection_output", "labels_file": "labels.txt", "threshold": 0.5}),
    ("columns", {"converter": "yolo_v8", "classes": 2, "iou_threshold": 0.4}),
    ("map", {"converter": "keypoints_hrnet", "point_names": ["nose"]}),
    ("pairs", {"converter": "semantic_mask", "layer_name": "boxes"}),
    (
        "grids",
        {
            "converter": "yolo_v3",
            "classes": 2,
            "anchors": [*range(1, 9)],
            "masks": [2, 3, 0, 1],
            "output_sigmoid_activation": True,
        },
    ),
]


def model_proc(model, output):
    inputs = [{"format": "image", "params": PREPROCESSING | ({"crop": "central"} if model == "flat" else {})}]
    if model == "pairs":
        inputs.append({"format": "image_info", "layer_name": "info"})
    contents = {"json_schema_version": "2.2.0", "input_preproc": inputs, "output_postproc": [output]}
    return f"{model}.onnx\n{json.dumps(contents)}"


NAMES = "names: {0: 'cat', 1: \"dog's\"}\nstride: 32\nimgsz: [32, 32]\n"
METADATA = [
    f"columns.onnx\ntask: detect\nhead: Detect\n{NAMES}",
    f"rows.onnx\n{NAMES}",
    f"flat.onnx\ntask: classify\n{NAMES}",
    f"masks.onnx\ntask: segment\ndescription: Ultralytics YOLO11n/a\n{NAMES}",
    f"columns.onnx\ntask: detect\nhead: RTDETRDecoder\n{NAMES}",
    "pose.onnx\ntask: pose\nnames: ['person']\nstride: 32\nkpt_shape: (2, 3)\n",
    "columns.onnx\ntask: obb\nnames: ['caf\\xe9']\nstride: 32\n",
    f"columns.xml\ntask: detect\n{NAMES}",
    "columns.xml\nstride: 32\ntask: detect\nnames:\n  0: cat\n  1: dog\nimgsz:\n- 32\n- 32\n",
    "columns.onnx\n"
    + "".join(
        f"model_info {entry}\n"
        for entry in [
            "model_type: YOLOv8",
            "labels: a b_c",
            "resize_type: fit_to_window",
            "reverse_input_channels: YES",
            "pad_value: 114",
            "mean_values: 1 2 3",
            "scale_values: 255",
            "layout: x:NCHW",
            "confidence_threshold: 0.5",
            "iou_threshold: 0.7",
        ]
    ),
    "flat.onnx\nmodel_info model_type: Classification\nmodel_info multilabel: True\n",
]

SQUARE = "[[0, 0], [0.5, 0], [0.5, 0.5], [0, 1]]"
STEPS = [
    "detect: {model: detector.yaml, threshold: 0.3, classes: [cat], tiles: 2x2, name: first}",
    "classify: {model: flat.onnx, color: RGB, resize: crop, scale: 255, decoder: {type: embedding},"
    " inference-region: full-frame}",
    "audio: {model: audio.yaml, min-gap: 0.5}",
    "\n  - ".join(f"{stage}: {{model: detector.yaml}}" for stage in ["preprocess", "infer", "decode"]),
    "detect: {model: detector.yaml}\n  - track: {max-age: 2}\n"
    f"  - zones: {{areas: {{bay: {SQUARE}}}, lines: {{door: [[0, 1], [1, 1]]}}}}",
    f"redact: {{areas: {{window: {SQUARE}}}, method: blur}}\n  - overlay",
    "import: {file: results.jsonl, stream: gate}",
    "gst: identity silent=true ! queue",
    f"detect: {{model: detector.yaml, ignore: {{tree: {SQUARE}}}, min-size: 0.1}}\n"
    "  - track: {max-age: 1m}\n"
    f"  - zones: {{areas: {{bay: {{points: {SQUARE}, object-class: cat, dwell-time: 2h}}}}}}\n"
    "  - alerts: {rules: {late: {zone: bay, for: 2, at-least: 2, cooldown: 5m,"
    " during: [Mon-Fri 6pm-8am, 'Sat, Sun 00:00-24:00; Fri 18:00-Mon 08:00']}}}",
]
OUTPUTS = [
    'json: {path: "${OUT:-out}-$${1}{stream}.jsonl", append: true, rotate-size: 1}',
    'video: {path: "out/{stream}.mp4", segment: 10, keep: 2, steps: [overlay]}',
    "video: out/{stream}.jpg\n  - window",
    'mqtt: {address: "localhost:1883", topic: "a/{stream}", username: u, password: p}',
    'kafka: {address: "localhost:9092", tls: true, username: u, sasl-mechanism: scram-sha-256}',
    "snapshot: {path: 'out/{stream}-{time}.png', events: [enter]}",
    "rtsp: rtsp://u:p@localhost:8554/{stream}",
]
SOURCES = [
    "gate: clips/a.mp4\n  own: {push: live}",
    'old: clips\n  some: "clips/*.mp4"',
    "gate: {<<: *camera, uri: 'rtsp://u:p@localhost/a', latency: 100}",
    "test: {gst: videotestsrc ! queue, set: {track: {threshold: 0.5}}}",
]


def pipelines():
    for index, step in enumerate(STEPS):
        # The redaction step raises no event for a snapshot.
        output = OUTPUTS[0 if step.startswith(("audio", "redact")) else index % len(OUTPUTS)]
        source = SOURCES[3 if "track:" in step else index % 3]
        yield (
            f"version: 1\nx-camera: &camera {{timeout: 5, transport: udp}}\nsources:\n  {source}\n"
            f"pipeline:\n  - {step}\noutputs:\n  - {output}\n"
        )
    for output in OUTPUTS:
        yield f"sources: {{a: clips/a.mp4}}\npipeline:\n  - {STEPS[4]}\noutputs:\n  - {output}\n"


def hub_files():
    """A model's name, then its config.json, preprocessor_config.json and processor_config.json."""

    def text(model, *files):
        return f"{model}.onnx\n" + "\n---\n".join(
            json.dumps(each, indent=1) if each else "" for each in files
        )

    def config(model_type, architecture, **keys):
        labels = {"0": "cat", "1": "dog"}
        return {"model_type": model_type, "architectures": [architecture], "id2label": labels, **keys}

    def processor(name, size, **keys):
        pixels = {"do_rescale": True, "rescale_factor": 1 / 255, "do_normalize": True, "resample": 2}
        pixels |= {"image_mean": [0.5, 0.4, 0.3], "image_std": [0.2, 0.3, 0.4]}
        return {"image_processor_type": f"{name}ImageProcessor", "size": size, **pixels, **keys}

    square, edge = {"height": 32, "width": 32}, {"shortest_edge": 32}
    crop = {"do_center_crop": True, "crop_size": {"height": 24, "width": 24}}
    for model_type, settings in {
        "vit": processor("ViT", square),
        "resnet": processor("ConvNext", edge, crop_pct=0.875),
        "mobilevit": processor("MobileViT", edge, **crop, do_flip_channel_order=True),
        "efficientnet": processor("EfficientNet", square, rescale_offset=True, include_top=True),
        "levit": processor("Levit", edge, **crop),
        "poolformer": processor("PoolFormer", edge, **crop, crop_pct=0.9),
        "deit": {"feature_extractor_type": "DeiTFeatureExtractor", "size": 32, "crop_size": 24},
    }.items():
        problem = "multi_label_classification" if model_type == "vit" else None
        yield text("logits", config(model_type, "AForImageClassification", problem_type=problem), settings)
    detr = processor("Detr", {"shortest_edge": 32, "longest_edge": 48})
    yield text("queries", config("detr", "DetrForObjectDetection"), detr)
    padded = processor("RTDetr", {"max_height": 32, "max_width": 32}, do_pad=True, pad_size=square)
    yield text(
        "queries", config("rt_detr", "RTDetrForObjectDetection", num_queries=5, use_focal_loss=True), padded
    )
    yield text(
        "classes", config("segformer", "SegformerForSemanticSegmentation"), processor("Segformer", square)
    )
    yield text("features", config("vit", "ViTModel"), processor("ViT", square))
    yield text(
        "features",
        config("clip", "CLIPVisionModel"),
        None,
        {"image_processor": processor("CLIP", edge, **crop)},
    )
    timm = {"input_size": [3, 32, 32], "crop_pct": 0.9, "interpolation": "bicubic", "crop_mode": "center"}
    timm |= {"mean": [0.5, 0.4, 0.3], "std": [0.2, 0.3, 0.4]}
    head = {"architecture": "resnet18", "num_classes": 2, "num_features": 8, "label_names": ["cat", "dog"]}
    yield text(
        "logits", head | {"pretrained_cfg": timm | {"test_input_size": [3, 40, 40], "test_crop_pct": 1.0}}
    )
    yield text("flat", head | timm)


def arrays():
    for kind in "?", "u1", "<i2", ">i4", "<f2", ">f8":
        for array in np.ones((), kind), np.ones((0, 3), kind), np.ones((2, 3, 2), kind, order="F"):
            for version in (1, 0), (3, 0):
                file = io.BytesIO()
                np.lib.format.write_array(file, array, version)
                yield file.getvalue()


def inputs():
    return {
        "npy": list(arrays()),
        "yaml": list(pipelines()),
        "card": CARDS,
        "model-proc": [model_proc(*each) for each in CONVERTERS],
        "metadata": METADATA,
        "hub": list(hub_files()),
    }


def words(target, texts):
    """The mutator's words: those in the seeds, and those that the manual or the reader's source quotes."""
    sources = {
        "yaml": ["docs/elements.md", "docs/pipelines.md", "docs/sources.md", "docs/outputs.md"],
        "card": ["docs/cards.md", "docs/decoders.md"],
        "model-proc": ["models/cards/model_proc.cpp"],
        "hub": ["models/cards/hub_config.cpp", "models/cards/image_processors.cpp"],
        "metadata": [f"models/cards/{name}.cpp" for name in ("metadata", "model_info", "model_info_decoder")],
    }
    text = "\n".join(each.decode("latin-1") if isinstance(each, bytes) else each for each in texts)
    quoted = [
        word
        for path in sources.get(target, [])
        for word in re.findall(r'[`"]([\w-]+)[`"]', (ROOT / path).read_text())
    ]
    syntax = [
        "&a",
        "*a",
        "<<",
        "~",
        '""',
        "!!binary",
        "|",
        "---",
        "? a",
        "1e39",
        ".nan",
        '"\\0"',
        "'\\ud83d'",
    ]
    yield from (("word", word) for word in [*re.findall(r"[\w<>|][\w.-]*", text, re.A), *quoted, *syntax])
    yield from (("entry", entry) for entry in re.findall(r'"?[\w-]+"?: (?:\[[^][]*\]|[\w."-]+)', text))
    yield from (("entry", f"{word}: 1") for word in quoted)


def write_files(folder):
    for name, (ports, outputs) in MODELS.items():
        results = ", ".join(f"float[] {output}" for output in outputs)
        nodes = " ".join(f"{output} = Expand (mean, shape_of_{output})" for output in outputs)
        start = "real = Cast <to = 1> (x)  mean = ReduceMean <keepdims = 0> (real)"
        model = parsed(f"graph ({ports}) => ({results}) {{ {start} {nodes} }}")
        shapes = {f"shape_of_{output}": np.array(shape) for output, shape in outputs.items()}
        onnx.save(with_constants(model, shapes), folder / f"{name}.onnx")
    ov.save_model(ov.Core().read_model(folder / "columns.onnx"), folder / "columns.xml")
    (folder / "clips").mkdir()
    for name, text in {
        "labels.txt": "cat\ndog\n",
        "labels.json": '{"names": ["cat", "dog"]}',
        "detector.yaml": CARDS[0],
        "audio.yaml": next(card for card in CARDS if "audio.onnx" in card),
        "results.jsonl": '{"stream": "gate", "frame": 0, "resolution": {"width": 4, "height": 4}}\n',
        "clips/a.mp4": "",
        "clips/b.mp4": "",
    }.items():
        (folder / name).write_text(text)
