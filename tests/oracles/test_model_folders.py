"""Folders as transformers, timm, optimum and Ultralytics write them, with toy models.

test_hub_models.py checks the same conventions against those libraries themselves.
"""

import json
import math

import cv2
import numpy as np
import onnx
import openvino
import pytest
from folder_support import (
    FREE,
    REGRESSION,
    assert_input,
    attributes,
    constant_toy,
    detections,
    echo,
    run_step,
    texture,
    toy,
    write_folder,
)
from onnx import TensorProto
from PIL import Image

RED = Image.new("RGB", (64, 48), "red")
COLOURS = {"0": "red", "2": "bleu é 🟦", "1": "green"}
CLASSIFIER = {"architectures": ["ViTForImageClassification"], "model_type": "vit", "id2label": COLOURS}
SMALL = {"size": 8}
IMAGENET = ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
CLIP = ([0.48145466, 0.4578275, 0.40821073], [0.26862954, 0.26130258, 0.27577711])
MEANS = toy(
    [
        ("ReduceMean", ["pixel_values"], "means", {"axes": [2, 3], "keepdims": 0}),
        ("MatMul", ["means", "w"], "logits"),
    ],
    {"w": np.eye(3, dtype=np.float32)},
    {"logits": ("n", 3)},
)


def answer(ocellus, model, **more):
    return attributes(run_step(ocellus, "classify", model, RED, **more)[0])


def inspect(ocellus, model):
    return json.loads(ocellus("inspect", model, "--json").stdout)


def assert_red(ocellus, model):
    """The means are 1, -1 and -1."""
    [found] = answer(ocellus, model)
    assert (found["label"], found["confidence"]) == ("red", pytest.approx(1 / (1 + 2 / math.e**2), abs=1e-4))
    return found


@pytest.mark.parametrize(
    ("config", "processor", "resized", "resample", "crop", "statistics"),
    [
        ({"model_type": "vit"}, {"size": 16}, (16, 16), Image.BILINEAR, None, (0.5, 0.5)),
        ({"model_type": "deit"}, {"size": 24, "crop_size": 16}, (24, 24), Image.BICUBIC, (4, 4), (0.5, 0.5)),
        ({"model_type": "dinov2"}, {"size": 19, "crop_size": 16}, (30, 19), Image.BICUBIC, (7, 1), CLIP),
        (
            {},
            {"feature_extractor_type": "ConvNextFeatureExtractor", "size": 16},
            (28, 18),
            Image.BICUBIC,
            (6, 1),
            (0.5, 0.5),
        ),
        (
            {},
            {"image_processor_type": "SegformerImageProcessorFast", "size": {"height": 12, "width": 20}},
            (20, 12),
            Image.BILINEAR,
            None,
            IMAGENET,
        ),
        ({"model_type": "detr"}, {"size": 16, "max_size": 40}, (25, 16), Image.BILINEAR, None, IMAGENET),
        (
            {"model_type": "rt_detr"},
            {"size": {"height": 16, "width": 16}, "image_mean": IMAGENET[0]},
            (16, 16),
            Image.BILINEAR,
            None,
            (0, 1),
        ),
        (
            {"architecture": "resnet18", "pretrained_cfg": {"input_size": [3, 16, 16], "crop_pct": 0.8}},
            None,
            (31, 20),
            Image.BICUBIC,
            (8, 2),
            IMAGENET,
        ),
    ],
)
def test_each_processor_has_its_own_defaults(ocellus, config, processor, resized, resample, crop, statistics):
    expected = texture(97, 61).resize(resized, resample)
    expected = expected.crop((*crop, crop[0] + 16, crop[1] + 16)) if crop else expected
    values = (np.asarray(expected) / 255 - statistics[0]) / statistics[1]
    [line] = run_step(
        ocellus, "classify", write_folder(ocellus, echo(), REGRESSION | config, processor), texture(97, 61)
    )
    assert_input(line, values.transpose(2, 0, 1), 1.3 / 255 / np.min(statistics[1]))


def test_another_way_to_resize_drops_the_folders_crop(ocellus):
    config = {
        "architecture": "resnet18",
        "pretrained_cfg": {"input_size": [3, 16, 16], "mean": [0], "std": [1]},
    }
    folder = write_folder(ocellus, echo(), REGRESSION | config)
    [line] = run_step(ocellus, "classify", folder, texture(97, 61), resize="stretch")
    assert_input(
        line, np.transpose(texture(97, 61).resize((16, 16), Image.BICUBIC), (2, 0, 1)) / 255, 1.3 / 255
    )


def test_a_folder_or_its_file_gives_labels_and_preprocessing(ocellus):
    write_folder(ocellus, MEANS, CLASSIFIER, SMALL, "my net")
    config = ocellus.folder / "my net/config.json"
    config.write_bytes(b"\xef\xbb\xbf" + json.dumps(CLASSIFIER, indent=2).replace("\n", "\r\n").encode())
    assert assert_red(ocellus, "my net")["model"]["name"] == "my net"
    assert_red(ocellus, "my net/model.onnx")
    assert_red(ocellus, ocellus.write("card.yaml", "model: my net"))
    [line] = run_step(ocellus, "classify", "my net/", Image.new("RGB", (9, 9), "blue"))
    assert line["answer"]["label"] == COLOURS["2"]


def test_a_bare_name_is_a_folder_beside_the_site(ocellus):
    write_folder(ocellus, MEANS, CLASSIFIER, SMALL, "site/net")
    step = {"classify": {"model": "net", "inference-region": "full-frame"}}
    site = {"version": 1, "sources": {"a": {"gst": "videotestsrc"}}, "pipeline": [step]}
    ocellus("check", ocellus.write("site/site.yaml", json.dumps(site)))


def test_the_plain_export_is_chosen_from_an_onnx_subfolder(ocellus):
    write_folder(ocellus, MEANS, CLASSIFIER, SMALL)
    (ocellus.folder / "net/model.onnx").unlink()
    for name in ("model_fp16", "model_quantized"):
        ocellus.write(f"net/onnx/{name}.onnx", MEANS)
    assert "onnx/model_fp16.onnx, onnx/model_quantized.onnx" in ocellus("inspect", "net", status=2).stderr
    assert_red(ocellus, "net/onnx/model_quantized.onnx")
    ocellus.write("net/onnx/model.onnx", MEANS)
    assert "net/onnx/model.onnx" in ocellus("inspect", "net").stdout
    assert_red(ocellus, "net/onnx")


def test_optimums_openvino_export(ocellus):
    folder = ocellus.folder / write_folder(ocellus, MEANS, CLASSIFIER, SMALL)
    openvino.save_model(openvino.Core().read_model(folder / "model.onnx"), folder / "openvino_model.xml")
    (folder / "model.onnx").unlink()
    assert_red(ocellus, "net")


def test_an_ultralytics_folder(ocellus):
    source = ocellus.write("m.onnx", constant_toy(output0=[[0.8, 0.1, 0.1]]))
    ocellus.write(
        "best_openvino_model/metadata.yaml",
        "{task: classify, stride: 1, imgsz: [8, 8], names: {0: r, 1: g, 2: b}}",
    )
    ocellus.write("best_openvino_model/config.json", json.dumps(CLASSIFIER))
    openvino.save_model(
        openvino.Core().read_model(ocellus.folder / source), ocellus.folder / "best_openvino_model/best.xml"
    )
    [found] = answer(ocellus, "best_openvino_model")
    assert (found["label"], found["model"]["name"]) == ("r", "best")


def test_ultralytics_predictor_trims_a_free_size_and_antialiases_for_a_classifier(ocellus):
    def run(task):
        model = echo(task=task, stride="8", imgsz="[32, 32]", names="{0: 'a'}")
        [line] = run_step(
            ocellus, "classify", ocellus.write("m.onnx", model), texture(97, 41), decoder="embedding"
        )
        # The first value was 1 before the vector was normalised.
        values = np.divide(line["answer"]["embedding"], line["answer"]["embedding"][0])
        return values[4:].reshape(values[1:4].round().astype(int)).transpose(1, 2, 0) * 255

    padded = np.pad(
        cv2.resize(np.asarray(texture(97, 41)), (32, 14)), ((1, 1), (0, 0), (0, 0)), constant_values=114
    )
    np.testing.assert_allclose(run("detect"), padded, atol=1.05)
    cropped = texture(97, 41).resize((75, 32), Image.BILINEAR).crop((22, 0, 54, 32))
    np.testing.assert_allclose(run("classify"), cropped, atol=1.05)


def test_the_hubs_cache_links_every_file_into_blobs(ocellus):
    model = onnx.load_from_string(MEANS)
    repository = ocellus.folder / "models--someone--colours"
    snapshot = ocellus.folder / write_folder(
        ocellus, b"", CLASSIFIER, SMALL, f"{repository.name}/snapshots/abc"
    )
    onnx.save(
        model,
        snapshot / "model.onnx",
        save_as_external_data=True,
        location="model.onnx_data",
        size_threshold=0,
    )
    (repository / "blobs").mkdir()
    for number, file in enumerate(list(snapshot.iterdir())):
        file.rename(repository / f"blobs/{number}")
        file.symlink_to(f"../../blobs/{number}")
    ocellus.write(f"{repository.name}/refs/main", "abc")
    for path in (snapshot, repository):
        assert assert_red(ocellus, path)["model"]["name"] == "colours"

    data = snapshot / "model.onnx_data"
    data.resolve().rename(ocellus.folder / "elsewhere")
    data.unlink()
    data.symlink_to(ocellus.folder / "elsewhere")
    assert "inside the model's folder" in ocellus("inspect", snapshot, status=2).stderr


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("model.safetensors", "optimum-cli export onnx --model 'net'"),
        ("best.pt", "yolo export model='net/best.pt'"),
        ("a.xml", "no .onnx"),
    ],
)
def test_a_folder_with_no_export_says_how_to_make_one(ocellus, file, words):
    ocellus.write(f"net/{file}", "")
    assert words in ocellus("inspect", "net", status=2).stderr


@pytest.mark.parametrize(
    ("config", "processor", "words"),
    [
        ({}, {"image_processor_type": "DonutImageProcessor"}, "'DonutImageProcessor' is not supported"),
        ({}, {"do_thumbnail": True}, "'do_thumbnail' is not supported"),
        ({}, {"resample": 5}, "'resample' to be"),
        ({}, {"size": {"longest_edge": 8}}, "a shortest_edge"),
        ({}, {"size": 0}, "a size from 1"),
        ({}, {"image_std": 0}, "cannot be 0"),
        ({}, None, "no preprocessor_config.json"),
        ({"model_type": "novel"}, SMALL, "model type 'novel' is not known"),
        ({"architectures": ["DPTForDepthEstimation"]}, SMALL, "'DPTForDepthEstimation' is not supported"),
        ({"architectures": ["DetaForObjectDetection"]}, SMALL, "model type 'vit' are not supported"),
        ({"id2label": {"0": "a", "1": "b"}}, SMALL, "2 labels"),
        ({"architecture": "x", "pretrained_cfg": {}, "num_classes": 5}, None, "there are 5 classes"),
        ({"architecture": "x", "pretrained_cfg": {"crop_mode": "rrc"}}, None, "rrc"),
    ],
)
def test_what_is_not_understood_is_an_error(ocellus, config, processor, words):
    assert (
        words in inspect(ocellus, write_folder(ocellus, MEANS, CLASSIFIER | config, processor))["problems"][0]
    )


def test_a_card_replaces_a_processor_that_is_not_understood_and_keeps_the_labels(ocellus):
    write_folder(ocellus, MEANS, CLASSIFIER, {"image_processor_type": "DonutImageProcessor"})
    assert_red(
        ocellus,
        ocellus.write(
            "card.yaml", "{model: net, input: {color: RGB, resize: stretch, mean: 127.5, scale: 127.5}}"
        ),
    )


def test_another_programs_config_json_is_left_alone(ocellus):
    assert "config.json" not in str(inspect(ocellus, write_folder(ocellus, MEANS, {"port": 80})))


def test_multi_label_and_lone_scores_take_a_sigmoid(ocellus):
    config = CLASSIFIER | {"problem_type": "multi_label_classification"}
    found = answer(ocellus, write_folder(ocellus, constant_toy(logits=[[0.1, -1, 2]]), config, SMALL))
    assert [(each["label_id"], each["confidence"]) for each in found] == [
        (2, pytest.approx(0.8808, abs=1e-4)),
        (0, pytest.approx(0.525, abs=1e-4)),
    ]
    [found] = answer(
        ocellus,
        write_folder(ocellus, constant_toy(logits=[[2]]), CLASSIFIER | {"id2label": {"0": "a"}}, SMALL),
    )
    assert (found["label"], found["confidence"]) == ("a", pytest.approx(0.8808, abs=1e-4))


def test_timms_labels_and_its_models_without_a_head(ocellus):
    config = {"architecture": "resnet18", "num_features": 3, "pretrained_cfg": {"input_size": [3, 8, 8]}}
    named = config | {"num_classes": 3, "label_names": ["r", "g", "b"]}
    assert answer(ocellus, write_folder(ocellus, MEANS, named))[0]["label"] == "r"
    for classes in (0, 1000):
        assert (
            len(
                answer(ocellus, write_folder(ocellus, MEANS, config | {"num_classes": classes}))[0][
                    "embedding"
                ]
            )
            == 3
        )


@pytest.mark.parametrize(("side", "fraction"), [(8, "0.75"), (12, "0.95"), (16, "0.75")])
def test_timms_test_crop_goes_with_its_test_size(ocellus, side, fraction):
    sizes = {"input_size": [3, 8, 8], "crop_pct": 0.75, "test_input_size": [3, 12, 12], "test_crop_pct": 0.95}
    model = constant_toy({"pixel_values": (1, 3, side, side)}, logits=[[1, 2]])
    folder = write_folder(ocellus, model, {"architecture": "resnet18", "pretrained_cfg": sizes})
    rows = [line.split()[:2] for line in ocellus("inspect", folder).stdout.splitlines()]
    assert ["input.crop-fraction", fraction] in rows


TOKENS = [[[3, 4], [5, 2], [4, -1]]]


@pytest.mark.parametrize(
    ("model_type", "outputs", "expected"),
    [
        ("dinov2", {"last_hidden_state": TOKENS}, [3, 4]),
        ("swin", {"last_hidden_state": TOKENS}, [12, 5]),
        ("resnet", {"last_hidden_state": [[[[1, 2], [3, 6]], [[0, 0], [5, 0]]]]}, [12, 5]),
        ("resnet", {"last_hidden_state": np.ones((1, 2, 2, 2)), "pooler_output": [[[[4]], [[3]]]]}, [4, 3]),
        ("vit", {"last_hidden_state": TOKENS, "pooler_output": [[1, 0]]}, [3, 4]),
        ("clip_vision_model", {"last_hidden_state": TOKENS, "image_embeds": [[0, 2]]}, [0, 1]),
    ],
)
def test_embeddings_are_pooled_as_the_model_type_pools(ocellus, model_type, outputs, expected):
    folder = write_folder(ocellus, constant_toy(**outputs), CLASSIFIER | {"model_type": model_type}, SMALL)
    np.testing.assert_allclose(
        answer(ocellus, folder)[0]["embedding"], expected / np.linalg.norm(expected), atol=1e-5
    )


def test_an_unknown_pooling_is_asked_for(ocellus):
    folder = write_folder(ocellus, constant_toy(last_hidden_state=TOKENS), {"model_type": "beit"}, SMALL)
    assert "set decoder.pool" in inspect(ocellus, folder)["problems"][0]
    assert answer(ocellus, folder, decoder={"pool": "cls"})[0]["embedding"] == pytest.approx([0.6, 0.8])


DETECTOR = {"architectures": ["AnyForObjectDetection"], "id2label": {"0": "cat", "1": "dog"}}
BOXES = [[[0.5, 0.5, 0.5, 0.5], [0.1, 0.1, 0.1, 0.1]]]


@pytest.mark.parametrize(
    ("model_type", "logits", "expected"),
    [
        ("detr", [[[0, math.log(6), 0], [0, 1, 5]]], [(0.75, 1)]),
        ("rt_detr", [[[math.log(3), math.log(4)], [-1, -5]]], [(0.8, 1), (0.75, 0)]),
    ],
)
def test_the_model_type_chooses_detrs_activation(ocellus, model_type, logits, expected):
    model = constant_toy(logits=logits, pred_boxes=BOXES)
    folder = write_folder(ocellus, model, DETECTOR | {"model_type": model_type}, SMALL)
    found = detections(run_step(ocellus, "detect", folder, RED)[0])
    np.testing.assert_allclose(found, [[16, 12, 48, 36, *each] for each in expected], atol=1e-3)


@pytest.mark.parametrize(
    ("processor", "mask", "ones"),
    [
        ({"size": 12}, ("n", "h", "w"), 12 * 16),
        ({"size": 12}, ("n", 5, 5), 25),
        (
            {"size": {"max_height": 16, "max_width": 16}, "pad_size": {"height": 16, "width": 16}},
            ("n", "h", "w"),
            12 * 16,
        ),
    ],
)
def test_pixel_mask_marks_the_picture(ocellus, processor, mask, ones):
    nodes = [
        ("Cast", ["pixel_mask"], "ones", {"to": TensorProto.FLOAT}),
        ("ReduceSum", ["ones", "axes"], "count", {"keepdims": 0}),
        ("Unsqueeze", ["count", "one"], "logits"),
    ]
    inputs = {"pixel_values": FREE, "pixel_mask": {TensorProto.INT64: mask}}
    model = toy(nodes, {"axes": [1, 2], "one": [1]}, {"logits": ("n", 1)}, inputs)
    assert (
        answer(ocellus, write_folder(ocellus, model, REGRESSION | {"model_type": "detr"}, processor))[0][
            "value"
        ]
        == ones
    )


def test_a_semantic_mask_covers_what_the_crop_shows(ocellus):
    config = CLASSIFIER | {"architectures": ["MobileViTForSemanticSegmentation"], "model_type": "mobilevit"}
    model = toy([("Identity", ["pixel_values"], "logits")], {}, {"logits": FREE})
    folder = write_folder(ocellus, model, config, {"size": 12, "crop_size": 8})
    mask = run_step(ocellus, "classify", folder, RED, **{"attribute-name": None})[0]["mask"]
    # MobileViT takes BGR, so red is the last channel.
    assert [mask[key] for key in ("x", "y", "w", "h", "runs")] == [16, 8, 32, 32, [2, 64]]


def torchvision_toy(mean, shape, order, **more):
    """Its one box is the top left quarter of the input, and its score is the largest value less `mean`."""
    nodes = [
        ("Sub", ["image", "mean"], "centred"),
        ("ReduceMax", ["centred"], "most", {"keepdims": 0}),
        ("Reshape", ["most", "one"], "scores"),
        ("Shape", ["image"], "shape"),
        ("Gather", ["shape", "sides"], "size"),
        ("Cast", ["size"], "corners", {"to": TensorProto.FLOAT}),
        ("Mul", ["corners", "quarter"], "boxes"),
        ("Identity", ["class"], "labels"),
        *[("Identity", [f"{name}_value"], name) for name in more],
    ]
    constants = {"mean": np.float32(mean).reshape(3, 1, 1), "one": [1], "sides": [[2, 1, 2, 1]], "class": [3]}
    constants |= {"quarter": np.float32([0, 0, 0.5, 0.5])} | {
        f"{name}_value": np.float32(value) for name, value in more.items()
    }
    outputs = {"boxes": ("n", 4), "scores": ("n",), "labels": {TensorProto.INT64: ("n",)}}
    outputs = {name: outputs[name] for name in order.split()} | {
        name: np.shape(value) for name, value in more.items()
    }
    return toy(nodes, constants, outputs, {"image": shape})


@pytest.mark.parametrize(
    ("mean", "shape", "order", "expected"),
    [
        (IMAGENET[0], (3, "h", "w"), "boxes labels scores", [0, 0, 32, 24, 0.515, 3]),
        (IMAGENET[0], (3, 32, 32), "boxes labels scores", [0, 0, 32, 32, 0.515, 3]),
        ([0.5] * 3, (3, 32, 32), "boxes scores labels", [0, 0, 32, 24, 0.5, 3]),
    ],
)
def test_torchvisions_detectors_are_known_by_their_graph(ocellus, mean, shape, order, expected):
    model = ocellus.write("m.onnx", torchvision_toy(mean, shape, order))
    np.testing.assert_allclose(
        detections(run_step(ocellus, "detect", model, RED, threshold=0.3)[0]), [expected], atol=1e-3
    )


def test_the_same_outputs_without_torchvisions_means_are_not_guessed(ocellus):
    model = ocellus.write("m.onnx", torchvision_toy([123, 117, 104], (3, 32, 32), "boxes labels scores"))
    assert "input.color" in inspect(ocellus, model)["problems"][0]


def test_torchvisions_masks_and_keypoints(ocellus):
    def found(**more):
        model = ocellus.write(
            "m.onnx", torchvision_toy(IMAGENET[0], (3, 6, 8), "boxes labels scores", **more)
        )
        return run_step(ocellus, "detect", model, RED)[0]["objects"][0]

    masks = np.full((1, 1, 6, 8), 0.4)
    masks[0, 0, 1] = 0.6
    assert [found(masks=masks)["mask"][key] for key in ("w", "h", "runs")] == [32, 24, [0, 4, 1, 4, 0, 4]]
    points = found(keypoints=[[[1, 2, 1], [3, 1, 1]]], logits=[[0, math.log(3)]])["keypoints"]
    np.testing.assert_allclose(
        [list(point.values()) for point in points], [[8, 16, 0.5], [24, 8, 0.75]], atol=1e-4
    )
